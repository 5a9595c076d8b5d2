"""`nc-doc-mt translate`."""

import argparse

from nc_doc_mt.cli import decoding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    decoding.add_arguments(parser, pool=False)


def run(args: argparse.Namespace) -> None:
    decoding.run(args, propose=True)
