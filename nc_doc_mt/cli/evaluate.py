"""`evaluate`: score systems against references, and test them against the first."""

import argparse
import itertools
import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, scoring
from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation import discourse
from nc_doc_mt.evaluation.discourse import by_document
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.text.function_words import is_english
from nc_doc_mt.text.metrics import MIN_SEGMENTS, TER_WORDS, Estimate, Metric, OwnMetric, compare

logger = logging.getLogger(__name__)

_LABELS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER", "d_bleu": "d-BLEU"}
_RATES = ("pronouns", "terms", "agreement")
_TAKEN = {*_LABELS, *_RATES, "system", "signature", "p_value", "details"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("hypotheses", metavar="HYP", nargs="+", help="a system's output; the first is the baseline")
    add_reference_options(parser)
    add("--no-ter", action="store_true", help="leave out TER, the slowest")
    about = "add the mean of function(sources, translations, references); may repeat"
    add("--metric", action="append", dest="metrics", metavar="module:function", help=about)
    scoring.add_output_options(parser)
    scoring.add_metric_options(parser, choice=False)


def add_reference_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--ref", action="append", required=True, metavar="FILE", help="references; may repeat")
    add = inputs.add_format_options(parser).add_argument
    add("--source", metavar="FILE", help="the source, for its documents and recurring terms")


def read_parallel(args: argparse.Namespace) -> formats.Parallel:
    parallel = formats.read_parallel(args.hypotheses, args.ref, inputs.read_options(args))
    for reference in parallel.references:
        if parallel.corpus.sentences and not any(reference.sentences):
            raise UserError(f"{reference.name} has no text to compare with")
    return parallel


def run(args: argparse.Namespace) -> None:
    inputs.check_output(args, args.output)
    parallel = read_parallel(args)
    if not parallel.corpus.sentences:
        logger.warning("there are no sentences to score")
        scoring.show(args, [], [])
        return
    scores = _scores(args, parallel)
    rates = [_rates(args, parallel, system.sentences) for system in parallel.hypotheses]
    systems = [system.name for system in parallel.hypotheses]
    columns, notes = [["system", *systems]], []
    for name, estimates in scores.items():
        label = _LABELS.get(name, name)
        values, p_values = zip(*map(scoring.cells, estimates), strict=True)
        columns += [[label, *values], ["p", *p_values]] if any(p_values) else [[label, *values]]
        notes.append(f"{label:<6} {estimates[0].signature}")
    for name, first in rates[0].items():
        columns.append([f"{name} % of {first.total}", *(f"{r[name].percent:.1f}" for r in rates)])
    records = [
        _record(system, {name: scores[name][index] for name in scores}, rates[index])
        for index, system in enumerate(systems)
    ]
    scoring.show(args, records, list(zip(*columns, strict=True)), *notes)


def _scores(args: argparse.Namespace, parallel: formats.Parallel) -> dict[str, list[Estimate]]:
    corpus = parallel.corpus
    systems = [_scored(corpus, system.sentences) for system in parallel.hypotheses]
    sets = [_scored(corpus, reference.sentences) for reference in parallel.references]
    references = list(zip(*sets, strict=True))
    names = ["bleu", "chrf"] if args.no_ter else ["bleu", "chrf", "ter"]
    metrics = {name: scoring.build_metric(args, references, name) for name in names}
    for name in dict.fromkeys(args.metrics or ()):
        if name in ("bleu", "chrf", "ter"):
            continue
        own = OwnMetric(name)
        metrics[name if own.label in {*_TAKEN, *metrics} else own.label] = own
    if "ter" in metrics and (place := _too_long(parallel, metrics["ter"])):
        logger.warning("TER is left out, since %s has more than %d words", place, TER_WORDS)
        del metrics["ter"]
    # Without a source, the corpus is one of the translations, and has that as its text.
    known = args.source or any(s.references or "translation" in s.extra for s in corpus.sentences)
    sources = _scored(corpus, [s.source for s in corpus.sentences]) if known else None
    scores = {name: compare(systems, references, m, sources=sources) for name, m in metrics.items()}
    # Without boundaries a file is one document, though it most likely holds many.
    if len(corpus.documents) > 1 or args.docids or args.source:
        sizes = [sum(map(_is_scored, document.sentences)) for document in corpus.documents]
        scores["d_bleu"] = discourse.compare_documents(systems, sets, sizes, metrics["bleu"])
        if len(sizes) < MIN_SEGMENTS:
            logger.info("d-BLEU has no interval or p: that takes %d documents", MIN_SEGMENTS)
    if len(references) < MIN_SEGMENTS:
        logger.warning("too few sentences (%d) to trust an interval or a p-value", len(references))
    return scores


def _is_scored(sentence: Sentence) -> bool:
    """A pinned sentence that has no reference is only context."""
    return bool(sentence.references) or sentence.pinned is None


def _scored(corpus: formats.Corpus, texts: Sequence[str]) -> list[str]:
    return list(itertools.compress(texts, map(_is_scored, corpus.sentences)))


def _rates(
    args: argparse.Namespace, parallel: formats.Parallel, texts: Sequence[str]
) -> dict[str, Rate]:
    """The measures of discourse that these references allow."""
    corpus, sets = parallel.corpus, [each.sentences for each in parallel.references]
    sizes = [len(document.sentences) for document in corpus.documents]
    translated = by_document(texts, sizes)
    rates = {}
    if is_english(sets[0]):
        references = list(zip(*(_scored(corpus, each) for each in sets), strict=True))
        rates["pronouns"] = discourse.pronoun_accuracy(_scored(corpus, texts), references)
        if args.source:
            sources = by_document([sentence.source for sentence in corpus.sentences], sizes)
            documents = sources, translated, by_document(sets[0], sizes)
            rates["terms"] = sum(map(discourse.term_consistency, *documents), Rate(0, 0))
    rates["agreement"] = sum(map(discourse.agreement, corpus.documents, translated), Rate(0, 0))
    return {name: rate for name, rate in rates.items() if rate.total}


def _too_long(parallel: formats.Parallel, metric: Metric) -> str | None:
    for side in (*parallel.hypotheses, *parallel.references):
        for number, text in enumerate(side.sentences, start=1):
            if metric.too_long(text):
                return f"sentence {number} of {side.name}"
    return None


def _record(system: str, estimates: dict[str, Estimate], rates: dict[str, Rate]) -> dict[str, Any]:
    return {
        "system": system,
        **dict.fromkeys([*_LABELS, *_RATES]),
        **{name: estimate.score for name, estimate in estimates.items()},
        **{name: rate.as_json() for name, rate in rates.items()},
        "signature": estimates["bleu"].signature,
        "p_value": estimates["bleu"].p_value,
        "details": {name: asdict(estimate) for name, estimate in estimates.items()},
    }
