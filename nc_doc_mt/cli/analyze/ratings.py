"""Blind A/B rating by people."""

import argparse
import logging
from dataclasses import asdict

from nc_doc_mt.cli import evaluate, scoring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.discourse import by_document

logger = logging.getLogger(__name__)


def add_sheets(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("hypotheses", metavar="HYP", nargs=2, help="the baseline's output, then the other system's")
    add("--output-dir", required=True, metavar="DIR", help="for the sheets and their key")
    add("--documents", type=scoring.positive, default=50, metavar="N", help="default: 50")
    add("--raters", type=scoring.positive, default=4, metavar="N", help="default: 4")
    about = "draw only documents on which the systems differ by more (default: 17.5)"
    add("--min-ter", type=float, default=17.5, metavar="PERCENT", help=about)
    add("--seed", type=int, default=0, metavar="N", help="for random choices (default: 0)")
    evaluate.add_reference_options(parser)
    parser.set_defaults(analysis=_sheets)


def add_ratings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", metavar="KEY.json", help="written with the sheets")
    parser.add_argument("sheets", metavar="SHEET.xlsx", nargs="+", help="as the raters filled them")
    parser.set_defaults(analysis=_ratings)


def _sheets(args: argparse.Namespace) -> None:
    from nc_doc_mt.evaluation import ratings

    parallel = evaluate.read_parallel(args)
    if len(parallel.hypotheses) != 2:
        raise UserError(f"the files hold {len(parallel.hypotheses)} systems; raters compare two")
    baseline, other = parallel.hypotheses
    documents = parallel.corpus.documents
    shown = parallel.references[0], baseline, other
    sizes = [len(document.sentences) for document in documents]
    sides = [by_document(side.sentences, sizes) for side in shown]
    rivals = [
        ratings.Rivals(document.id, reference, (first, second))
        for document, reference, first, second in zip(documents, *sides, strict=True)
    ]
    drawn = ratings.sample_documents(rivals, args.documents, args.min_ter, args.seed)
    ratings.write_study(args.output_dir, drawn, (baseline.name, other.name), args.raters, args.seed)
    logger.info(
        "%s: a sheet of %d documents for each rater; keep %s from them",
        *(args.output_dir, len(drawn), ratings.KEY_NAME),
    )


def _ratings(args: argparse.Namespace) -> None:
    from nc_doc_mt.evaluation import ratings

    scoring.check_output(args.output, [args.key, *args.sheets])
    verdict = ratings.count_votes(args.key, args.sheets)
    counts = verdict.better, verdict.worse, verdict.tied
    row = [verdict.system, *counts, scoring.p_value(verdict.p_value)]
    note = f"Documents, against {verdict.baseline}, from {verdict.votes} votes; p is one-tailed."
    scoring.show(args, asdict(verdict), [["system", "better", "worse", "tied", "p"], row], note)
