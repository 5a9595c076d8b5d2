"""`nc-doc-mt experiment`: the stages that a gin file lists."""

import argparse
import shlex

from nc_doc_mt.cli.gin_options import add_gin_options
from nc_doc_mt.core import config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gin_options(parser)


def run(args: argparse.Namespace) -> None:
    from nc_doc_mt.experiments import Experiment, run_experiment

    config.parse(args.gin_file, args.gin_bindings, args.gin_search_paths)
    with config.configuring():
        experiment = Experiment()
    words = [
        *(f"--gin_file={file}" for file in args.gin_file),
        *(f"--gin_search_paths={path}" for path in args.gin_search_paths),
        *(f"--gin.{binding}" for binding in args.gin_bindings),
    ]
    run_experiment(experiment, " ".join(["nc-doc-mt experiment", *map(_quoted, words)]))


def _quoted(word: str) -> str:
    """For a shell. Double quotes, where they will do, keep a gin string readable."""
    return f'"{word}"' if "'" in word and not set(word) & set('"$`!\\') else shlex.quote(word)
