"""`evaluate`: score systems against references, and test them against the first."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, scoring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.consistency import term_consistency
from nc_doc_mt.evaluation.pronouns import pronoun_accuracy
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.evaluation.scores import by_document, compare_documents
from nc_doc_mt.text.function_words import is_english
from nc_doc_mt.text.metrics import TER_WORDS, Estimate, Metric, compare

logger = logging.getLogger(__name__)

_LABELS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER", "d_bleu": "d-BLEU"}
_FEW_SEGMENTS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "hypotheses", metavar="HYP", nargs="+", help="a system's output; the first is the baseline"
    )
    add_reference_options(parser)
    parser.add_argument("--no-ter", action="store_true", help="leave out TER, by far the slowest")
    scoring.add_output_options(parser)
    scoring.add_metric_options(parser, choice=False)


def add_reference_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ref", action="append", required=True, metavar="FILE", help="references; may repeat"
    )
    group = inputs.add_format_options(parser)
    group.add_argument(
        "--source", metavar="FILE", help="the source, for its documents and recurring terms"
    )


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
    rates = [
        _rates(parallel, system.sentences, bool(args.source)) for system in parallel.hypotheses
    ]
    records, rows = [], []
    for index, system in enumerate(parallel.hypotheses):
        own = {name: estimates[index] for name, estimates in scores.items()}
        records.append(_record(system.name, own) | _rate_fields(rates[index]))
        rows.append([system.name, *(cell for one in own.values() for cell in scoring.cells(one))])
    rows.insert(0, ["system", *(cell for name in scores for cell in (_LABELS[name], "p"))])
    notes = [f"{_LABELS[name]:<7}{estimates[0].signature}" for name, estimates in scores.items()]
    if len(records) == 1:
        rows = [[row[0], *row[1::2]] for row in rows]
    for name, first in rates[0].items():
        cells = [f"{name} % of {first.total}", *(f"{own[name].percent:.1f}" for own in rates)]
        rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    scoring.show(args, records, rows, notes)


def _scores(args: argparse.Namespace, parallel: formats.Parallel) -> dict[str, list[Estimate]]:
    systems = [system.sentences for system in parallel.hypotheses]
    sets = [reference.sentences for reference in parallel.references]
    references, documents = list(zip(*sets, strict=True)), parallel.corpus.documents
    names = ["bleu", "chrf"] if args.no_ter else ["bleu", "chrf", "ter"]
    metrics = {name: scoring.build_metric(args, references, name) for name in names}
    if "ter" in metrics and (place := _too_long(parallel, metrics["ter"])):
        logger.warning("TER is left out, since %s has more than %d words", place, TER_WORDS)
        del metrics["ter"]
    scores = {name: compare(systems, references, metric) for name, metric in metrics.items()}
    # Without boundaries a file is one document, though it most likely holds many.
    if len(documents) > 1 or args.docids or args.source:
        scores["d_bleu"] = compare_documents(systems, sets, documents, metrics["bleu"])
    if len(references) < _FEW_SEGMENTS:
        logger.warning("too few sentences (%d) to trust an interval or a p-value", len(references))
    elif "d_bleu" in scores and len(documents) < _FEW_SEGMENTS:
        logger.warning("too few documents (%d) to trust d-BLEU's interval or p", len(documents))
    return scores


def _rates(parallel: formats.Parallel, texts: Sequence[str], has_source: bool) -> dict[str, Rate]:
    """Pronoun accuracy and the consistency of terms, where English references have any."""
    sets, documents = [each.sentences for each in parallel.references], parallel.corpus.documents
    if not is_english(sets[0]):
        return {}
    sources = ([sentence.source for sentence in document.sentences] for document in documents)
    parts = map(term_consistency, sources, *(by_document(t, documents) for t in (texts, sets[0])))
    rates = {
        "pronouns": pronoun_accuracy(texts, list(zip(*sets, strict=True))),
        "terms": sum(parts if has_source else (), Rate(0, 0)),
    }
    return {name: rate for name, rate in rates.items() if rate.total}


def _rate_fields(rates: dict[str, Rate]) -> dict[str, Any]:
    return {
        name: rates[name].as_json() if name in rates else None for name in ("pronouns", "terms")
    }


def _too_long(parallel: formats.Parallel, metric: Metric) -> str | None:
    for side in (*parallel.hypotheses, *parallel.references):
        for number, text in enumerate(side.sentences, start=1):
            if metric.too_long(text):
                return f"sentence {number} of {side.name}"
    return None


def _record(system: str, estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {
        "system": system,
        **{name: estimates[name].score if name in estimates else None for name in _LABELS},
        "signature": estimates["bleu"].signature,
        "p_value": estimates["bleu"].p_value,
        "details": {name: asdict(estimate) for name, estimate in estimates.items()},
    }
