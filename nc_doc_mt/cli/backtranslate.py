"""`nc-doc-mt backtranslate`: monolingual documents to synthetic parallel ones."""

import argparse

from nc_doc_mt.cli.gin_options import add_gin_options
from nc_doc_mt.core import config
from nc_doc_mt.core.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", metavar="INPUT", help="target-language documents between blank lines")
    add("-o", "--output-dir", required=True, metavar="DIR", help="where to write, and to resume")
    add("--docids", metavar="FILE", help="one id per line; a run of equal ids is a document")
    add("--channel", metavar="MODEL", help="translates the target language into the source")
    add("-k", dest="beam", type=int, metavar="N", help="the beam's width (default: 4)")
    add("--sample", action="store_true", default=None, help="sample in place of the beam search")
    add("--source-lang", metavar="CODE", help="the language to write, for a pretrained model")
    add("--target-lang", metavar="CODE", help="the language of INPUT, for a pretrained model")
    add_gin_options(parser)


def run(args: argparse.Namespace) -> None:
    from nc_doc_mt.preparation.backtranslate import Backtranslation, backtranslate

    config.parse(args.gin_file, args.gin_bindings, args.gin_search_paths)
    flags = ("channel", "beam", "sample", "source_lang", "target_lang")
    given = {name: getattr(args, name) for name in flags if getattr(args, name) is not None}
    if args.input:
        given["text"] = [{"target": args.input, "docids": args.docids}]
    elif args.docids:
        raise UserError("--docids needs an INPUT")
    with config.configuring():
        settings = Backtranslation(**given)
    backtranslate(settings, args.output_dir)
