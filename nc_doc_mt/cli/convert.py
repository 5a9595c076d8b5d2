"""`convert`: show how a file is read."""

import argparse
import logging

from nc_doc_mt import formats
from nc_doc_mt.candidates.glossary import warn_of_unused
from nc_doc_mt.cli import inputs
from nc_doc_mt.formats import writing
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.lines import extension
from nc_doc_mt.scores.filling import fill
from nc_doc_mt.scores.glossary import GlossaryScore
from nc_doc_mt.text.glossary import Glossary
from nc_doc_mt.text.languages import language

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_options(parser, pool=True, references=True)
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--source-lang", metavar="CODE", help="guides sentence splitting")
    parser.add_argument("--target-lang", metavar="CODE", help="guides the undoing of tokenisation")


def run(args: argparse.Namespace) -> None:
    inputs.check_output(args, args.output)
    corpus = inputs.read_input(args, needs_source=False)
    suffix = extension(args.output or "")
    if args.source and suffix in corpus.format.extensions and corpus.format is not JSONL:
        writing.write_translations(corpus, args.output)
        return
    writing.check_extension(args.output)
    pools, glossary = corpus.documents, inputs.read_glossary(args)
    if glossary:
        source = args.source_lang and language(args.source_lang).code
        glossary = Glossary(glossary.pairs, source, language(args.target_lang or "en").code)
        pools = tuple(fill(pool, "glossary", GlossaryScore(glossary)) for pool in pools)
        for pool in pools:
            warn_of_unused(pool, glossary)
    formats.write_pools(pools, args.output)
    sentences = corpus.sentences
    counts = {
        "document": len(corpus.documents),
        "sentence": len(sentences),
        "candidate": sum(len(sentence.candidates) for sentence in sentences),
        "reference": sum(len(sentence.references) for sentence in sentences),
    }
    summary = ", ".join(f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items())
    logger.info("%s: read as %s: %s", corpus.name, corpus.format.name, summary)
