"""`nc-doc-mt prepare`: raw text to vocabularies and token ids."""

import argparse
from typing import Any

from nc_doc_mt.cli.gin_options import add_gin_options
from nc_doc_mt.core import config
from nc_doc_mt.core.errors import UserError

_FILES = {
    "source": "source sentences, one a line, plain or gzipped; none for monolingual text",
    "target": "their translations, or monolingual documents between blank lines",
    "docids": "one id per line; a run of equal ids is a document",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output-dir", required=True, metavar="DIR", help="where to write")
    for name, about in _FILES.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=about)
    for name in _FILES:
        parser.add_argument(f"--dev-{name}", metavar="FILE", help="the same, for development")
    parser.add_argument(
        "--vocabulary",
        metavar="DIR_OR_MODEL",
        help="use the tokenizers of a prepared folder or of a model, and learn none",
    )
    add_gin_options(parser)


def run(args: argparse.Namespace) -> None:
    from nc_doc_mt.preparation.prepare import prepare
    from nc_doc_mt.preparation.settings import Preparation

    bindings = [f"Side.vocabulary = {args.vocabulary!r}"] if args.vocabulary else []
    config.parse(args.gin_file, [*args.gin_bindings, *bindings], args.gin_search_paths)
    given: dict[str, Any] = {}
    for split, prefix in ("train", ""), ("dev", "dev-"):
        files = {name: getattr(args, f"{prefix}{name}".replace("-", "_")) for name in _FILES}
        if files["target"]:
            given[split] = [files]
        elif any(files.values()):
            raise UserError(f"--{prefix}target is missing")
    with config.configuring():
        settings = Preparation(**given)
    prepare(settings, args.output_dir)
