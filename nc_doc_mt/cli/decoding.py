"""What `translate` and `rerank` have in common."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, model_options
from nc_doc_mt.core.documents import DocumentResult
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.formats import writing
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.lines import extension
from nc_doc_mt.formats.sides import is_result
from nc_doc_mt.search.document_search import DocumentSearch, pool_of

if TYPE_CHECKING:
    from nc_doc_mt.pipeline import Translator


def add_arguments(parser: argparse.ArgumentParser, *, pool: bool) -> None:
    inputs.add_input_options(parser, pool=pool)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="*.jsonl adds scores; any other name keeps the input's format (default: stdout)",
    )
    parser.add_argument("--report", metavar="FILE.html", help="a page on what was chosen, and why")
    model_options.add_model_options(parser)
    model_options.add_cache_options(parser)


def run(args: argparse.Namespace, *, propose: bool) -> None:
    inputs.check_output(args, args.output, args.report)
    corpus = inputs.read_input(args)
    writing.check_extension(args.output, corpus)
    if not propose and _only_layout(args, corpus):
        writing.write_translations(corpus, args.output)
        return
    context = model_options.read_context(args)
    translator = model_options.build_translator(args)
    model_options.check_feature_weights(translator.settings, corpus.documents)
    decode = translator.translate_all if propose else translator.rerank_all
    results = list(decode(corpus.documents, context))
    formats.write_results(corpus, results, args.output)
    if args.report:
        _write_report(args.report, corpus.name, translator, context, results)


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

    search = translator.search(context, [*map(pool_of, results)]) if results else DocumentSearch()
    report = Report(search, translator.settings.weights, title)
    for result in progress_bar(results, label="explaining", unit="documents"):
        report.add(result)
    report.write(path)
