"""`nc-doc-mt translate`: a file, or a whole folder."""

import argparse
import logging
import os
from pathlib import Path

from nc_doc_mt.cli import decoding, inputs
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import is_remote
from nc_doc_mt.projects.mirror import Mirror, documents_in

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    decoding.add_arguments(parser, pool=False)
    inputs.add_repeated(parser, "--exclude", "GLOB", "files or folders to leave out of a folder")


def run(args: argparse.Namespace) -> int | None:
    if args.input == "-" or not os.path.isdir(args.input):
        return decoding.run(args, propose=True)
    mirror = _mirror(args)
    documents = mirror.documents
    sentences = [s for document in documents for s in document.sentences if s.source]
    new = sum(sentence.pinned is None for sentence in sentences)
    advice = "; --retranslate does not keep the last run's" * (new < len(sentences))
    logger.info("%s: %d of %d sentences are new%s", args.input, new, len(sentences), advice)
    status = 0
    if new or args.report:
        status = decoding.decode(args, args.input, documents, mirror.write, related=True)
    else:
        mirror.write()
    return decoding.INCOMPLETE if mirror.outdated else status


def _mirror(args: argparse.Namespace) -> Mirror:
    if args.output in (None, "-") or is_remote(args.output) or os.path.isfile(args.output):
        raise UserError(f"{args.input} is a folder, so -o must name a folder on this machine")
    if args.pins or args.docids:
        raise UserError("--pins and --docids are for one file; for a folder, use --memory")
    source, target = Path(args.input), Path(args.output)
    inputs.check_output(args, args.report)
    found = documents_in(source, target, args.exclude)
    names = [name for name in found if not inputs.is_input(args, source / name)]
    if not names:
        raise UserError(f"{source} has no Markdown, text, subtitles, tables or XLIFF to translate")
    sources = {(source / name).resolve() for name in names}
    for path in [*(target / name for name in names), *map(Path, filter(None, [args.report]))]:
        if path.resolve() in sources or inputs.is_input(args, path):
            raise UserError(f"{path} is also an input; write to another folder")
    options, memory = inputs.read_options(args), inputs.read_memory(args)
    return Mirror(source, target, names, options, memory, inputs.read_glossary(args))
