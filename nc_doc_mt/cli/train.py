"""`train`: one model, from gin files."""

import argparse

from nc_doc_mt.cli.gin_options import add_gin_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: nc-doc-mt train --gin_file runs/transformer_small.gin "
        "--gin.MIXTURE_OR_TASK_NAME=\"'prepared'\" --gin.MODEL_DIR=\"'model'\". "
        "The same command resumes a run."
    )
    add_gin_options(parser)


def run(args: argparse.Namespace) -> None:
    from nc_doc_mt.core import config
    from nc_doc_mt.training.train import train

    config.parse(args.gin_file, args.gin_bindings, args.gin_search_paths)
    train()
