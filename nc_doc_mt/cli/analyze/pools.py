"""The analyses of a pool."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

from nc_doc_mt import formats
from nc_doc_mt.cli import inputs, model_options, pool_options, scoring
from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.evaluation import trials
from nc_doc_mt.evaluation.pools import best_in_pool, diversity, reference_rate, with_references
from nc_doc_mt.scores.registry import NAMES
from nc_doc_mt.text.metrics import references_of

logger = logging.getLogger(__name__)


def add_ablation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dev", metavar="POOL", help="a pool on which to tune each row's weights")
    scoring.add_metric_options(parser, choice=True)
    pool_options.add_pool_options(parser)
    parser.set_defaults(analysis=_ablation)


def add_nbest(parser: argparse.ArgumentParser) -> None:
    usual = ",".join(map(str, trials.KS))
    add = parser.add_argument
    add("--ks", type=_counts, default=trials.KS, metavar="K,K", help=f"default: {usual}")
    add("--beams", type=_counts, metavar="B,B", help="default: 1 and the value of -b")
    scoring.add_metric_options(parser, choice=True)
    pool_options.add_pool_options(parser)
    parser.set_defaults(analysis=_nbest)


def add_oracle(parser: argparse.ArgumentParser) -> None:
    pool_options.add_pool_options(parser)
    parser.set_defaults(analysis=_oracle)


def add_best(parser: argparse.ArgumentParser) -> None:
    scoring.add_metric_options(parser, choice=False)
    inputs.add_input_options(parser, pool=True, references=True)
    parser.set_defaults(analysis=_best)


def add_diversity(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_options(parser, pool=True)
    parser.set_defaults(analysis=_diversity)


def _counts(text: str) -> list[int]:
    return [scoring.positive(part.strip()) for part in text.split(",")]


def _read(args: argparse.Namespace) -> Sequence[Pool]:
    if model_options.read_settings(args).mode == "proposal":
        raise UserError("--mode proposal does not rerank, so there is nothing to analyze")
    return pool_options.checked(inputs.read_input(args))


def _ablation(args: argparse.Namespace) -> None:
    pools, dev = _read(args), []
    if args.dev:
        scoring.check_output(args.output, [args.dev])
        corpus = formats.read(args.dev, formats.ReadOptions(encoding=args.encoding))
        dev = list(pool_options.checked(corpus))
    metric = scoring.build_metric(args, references_of(pools))
    scored = pool_options.score(args, [*pools, *dev])
    pools, dev = scored.pools[: len(pools)], scored.pools[len(pools) :]
    rows = trials.ablate(pools, scored.decoder, scored.weights, dev=dev or None, metric=metric)
    table = [[r.name, scoring.weights_text(r.weights), *scoring.cells(r.estimate)] for r in rows]
    note = f"Each row was tuned on {args.dev}." if dev else "The rows were not tuned; see --dev."
    records = [{"scores": r.name, "weights": r.weights, **asdict(r.estimate)} for r in rows]
    heading = ["scores", "weights", metric.label, "p"]
    scoring.show(args, records, [heading, *table], note, rows[0].estimate.signature)


def _nbest(args: argparse.Namespace) -> None:
    pools = _read(args)
    metric = scoring.build_metric(args, references_of(pools))
    scored = pool_options.score(args, pools)
    decoder = scored.decoder
    usual = [1, decoder.beam] if decoder.lm and decoder.mode == "doc" else [1]
    points = trials.nbest_curve(
        scored.pools, decoder, scored.weights, ks=args.ks, beams=args.beams or usual, metric=metric
    )
    table = [[p.k, p.beam, *scoring.cells(p.estimate)] for p in points]
    records = [{"k": p.k, "beam": p.beam, **asdict(p.estimate)} for p in points]
    heading = ["K", "B", metric.label, "p"]
    scoring.show(args, records, [heading, *table], points[0].estimate.signature)


def _oracle(args: argparse.Namespace) -> None:
    pools = [with_references(pool) for pool in _read(args)]
    scored = pool_options.score(args, pools)
    for name, weight in scored.weights.features.items():
        if weight and name not in (*NAMES, *dict(args.score)):
            logger.warning("the references have no feature %r, so it counts 0 for them", name)
    modes = {"sent-reranker": "sent", "doc-reranker": "doc"}
    modes = modes if scored.decoder.lm else {"reranker": "sent"}
    modes = {"proposal": "proposal", **modes} if scored.weights.proposal else modes
    records, table = [], []
    for name, mode in modes.items():
        results = replace(scored.decoder, mode=mode).decode(scored.pools, scored.weights, name)
        rate = reference_rate(results)
        records.append({"system": name, **rate.as_json()})
        table.append([name, rate.total, rate])
    scoring.show(args, records, [["system", "sentences", "% a reference"], *table])


def _best(args: argparse.Namespace) -> None:
    pools = pool_options.checked(inputs.read_input(args))
    references = references_of(pools)
    first = [eligible(pool, i)[0].text for pool in pools for i in range(len(pool.sentences))]
    metrics = {name: scoring.build_metric(args, references, name) for name in ("bleu", "chrf")}
    found = {
        "first candidate": {name: m.corpus_score(first, references) for name, m in metrics.items()},
        "best in pool": {name: best_in_pool(pools, m) for name, m in metrics.items()},
    }
    table = [[name, *row.values()] for name, row in found.items()]
    records = [{"choice": name, **row} for name, row in found.items()]
    scoring.show(args, records, [["choice", "BLEU", "chrF"], *table])


def _diversity(args: argparse.Namespace) -> None:
    found = diversity(inputs.read_input(args, needs_source=False).documents)
    row = [found.sentences, f"{found.candidates:.1f}", found.pairwise_bleu]
    scoring.show(args, asdict(found), [["sentences", "distinct candidates", "pairwise BLEU"], row])
