"""`convert`: show how a file is read, or write it in another form."""

import argparse
import logging
import os
from dataclasses import replace

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import Slot, map_candidates
from nc_doc_mt.formats import exchange, writing
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.lines import extension
from nc_doc_mt.projects import corrections
from nc_doc_mt.projects.memory import translation_of
from nc_doc_mt.text.glossary import Glossary
from nc_doc_mt.text.languages import language
from nc_doc_mt.text.words import count_words

logger = logging.getLogger(__name__)

_LONGEST_NAME = 3  # words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_options(parser, pool=True, references=True)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="*.tmx is a memory (default: stdout)")
    add("--source-lang", metavar="CODE", help="guides sentence splitting")
    add("--target-lang", metavar="CODE", help="guides the undoing of tokenisation")


def run(args: argparse.Namespace) -> None:
    inputs.check_output(args, args.output)
    if (suffix := extension(args.output or "")) == ".tmx":
        _write_memory(args)
        return
    corpus = inputs.read_input(args, needs_source=False)
    if args.source and suffix in corpus.format.extensions and corpus.format is not JSONL:
        writing.write_translations(corpus, args.output)
        return
    writing.check_extension(args.output)
    pools, glossary = corpus.documents, inputs.read_glossary(args)
    if glossary:
        source = args.source_lang and language(args.source_lang).code
        glossary = Glossary(glossary.pairs, source, language(args.target_lang or "en").code)
        pools = tuple(map_candidates(pools, lambda slot: _with_term_counts(slot, glossary)))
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


def _with_term_counts(slot: Slot, glossary: Glossary) -> list[Candidate]:
    row, texts = slot.sentence.candidates, [c.text for c in slot.sentence.candidates]
    if texts and (unused := glossary.unused(slot.source, texts)):
        logger.warning("glossary: %s: no candidate has %s", slot.place, ", ".join(map(str, unused)))
    counts = glossary.count_used(slot.source, texts)
    return [c.with_scores({"glossary": float(n)}) for c, n in zip(row, counts, strict=True)]


def _write_memory(args: argparse.Namespace) -> None:
    options, texts = inputs.read_options(args), None
    files = [*filter(None, [args.source, args.input, *args.ref, *args.candidates])]
    if len(files) == 2 and not args.pins and all(map(os.path.isfile, files)):
        corpus = formats.read(files[0], replace(options, source=None, references=(), candidates=()))
        texts = corrections.translations_in(files[1], corpus, options)
    if texts is None:
        corpus = inputs.read_input(args)
        texts = [translation_of(sentence) for sentence in corpus.sentences]
    sources = [sentence.source for sentence in corpus.sentences]
    # A whole sentence that stands as it is in the source was never translated.
    pairs = [
        (source, text)
        for source, text in zip(sources, texts, strict=True)
        if source and text and (text != source or count_words(text) <= _LONGEST_NAME)
    ]
    if any(sources) and not pairs:
        raise UserError(f"{corpus.name} has no translations; name the source with --source")
    writing.write(exchange.tmx(pairs, options), args.output)
    logger.info("%s: %d of %d sentences have a translation", args.output, len(pairs), len(sources))
