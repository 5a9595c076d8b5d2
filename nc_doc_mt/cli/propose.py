"""`nc-doc-mt propose`."""

import argparse

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, model_options
from nc_doc_mt.formats.writing import check_extension


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_options(parser, references=True)
    parser.add_argument("-o", "--output", metavar="POOL.jsonl", help="default: standard output")
    model_options.add_model_options(parser)
    model_options.add_cache_options(parser)


def run(args: argparse.Namespace) -> None:
    inputs.check_output(args, args.output)
    check_extension(args.output)
    corpus = inputs.read_input(args)
    pools = list(model_options.build_translator(args).propose_all(corpus.documents))
    formats.write_pools(pools, args.output)
