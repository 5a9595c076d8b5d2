"""What `translate` and `rerank` have in common."""

import argparse
import functools
import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, model_options
from nc_doc_mt.core.documents import Document, DocumentResult
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.formats import writing
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.lines import extension
from nc_doc_mt.formats.sides import is_result
from nc_doc_mt.search.document_search import pool_of

if TYPE_CHECKING:
    from nc_doc_mt.pipeline import Translator

INCOMPLETE = 3  # the exit status where the output was written, but some text has no translation
_LISTED = 5

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser, *, pool: bool) -> None:
    inputs.add_input_options(parser, pool=pool)
    what = "*.jsonl adds scores; any other name keeps the input's format (default: stdout)"
    parser.add_argument("-o", "--output", metavar="FILE", help=what)
    parser.add_argument("--report", metavar="FILE.html", help="a page on what was chosen, and why")
    model_options.add_model_options(parser)
    model_options.add_cache_options(parser)


def run(args: argparse.Namespace, *, propose: bool) -> int:
    inputs.check_output(args, args.output, args.report)
    corpus = inputs.read_input(args)
    writing.check_extension(args.output, corpus)
    if not propose and _only_layout(args, corpus):
        writing.write_translations(corpus, args.output)
        return 0
    write = functools.partial(formats.write_results, corpus, path=args.output)
    return decode(args, corpus.name, corpus.documents, write, propose=propose)


def decode(
    args: argparse.Namespace,
    title: str,
    documents: Sequence[Document],
    write: Callable[[list[DocumentResult]], object],
    *,
    propose: bool = True,
    related: bool = False,
) -> int:
    """Translates or reranks, writes the results and any report, and returns the exit status."""
    context = model_options.read_context(args)
    translator = model_options.build_translator(args, documents)
    if propose:
        results = list(translator.translate_all(documents, context, related=related))
    else:
        results = list(translator.rerank_all(documents, context))
    write(results)
    if args.report:
        _write_report(args.report, title, translator, context, results)
    for used in translator.usage():
        logger.info("used %s", used)
    return _reviewed(results)


def _reviewed(results: Sequence[DocumentResult]) -> int:
    """Says what is to be reviewed, and returns the exit status."""
    flagged = [
        (pool_of(result).locate(index), sentence)
        for result in results
        for index, sentence in enumerate(result.sentences)
        if sentence.review
    ]
    missing = sum(not sentence.is_translated for _, sentence in flagged)
    for place, sentence in sorted(flagged, key=lambda each: each[1].is_translated)[:_LISTED]:
        logger.warning("review: %s: %s", place, "; ".join(sentence.review))
    if flagged:
        logger.warning(
            "%d of %d sentences to review%s%s",
            *(len(flagged), sum(len(result.sentences) for result in results)),
            f", {missing} of them with no translation" if missing else "",
            "; --report or -o FILE.jsonl lists all" if len(flagged) > _LISTED else "",
        )
    return INCOMPLETE if missing else 0


def _only_layout(args: argparse.Namespace, corpus: formats.Corpus) -> bool:
    """Whether a result is to be put into its source's layout, which takes no model."""
    asks_more = args.candidates or args.report or extension(args.output or "") == ".jsonl"
    return bool(args.source) and not asks_more and corpus.format is not JSONL and is_result(corpus)


def _write_report(
    path: str,
    title: str,
    translator: "Translator",
    context: Sequence[str],
    results: Sequence[DocumentResult],
) -> None:
    from nc_doc_mt.evaluation.report import Report

    search = translator.search([*map(pool_of, results)], context)
    report = Report(search, translator.settings.weights, title)
    for result in progress_bar(results, label="explaining", unit="documents"):
        report.add(result)
    report.write(path)
