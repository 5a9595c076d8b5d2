"""The same pools decoded in several ways: with scores left out, or with fewer candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.search.document_search import DocumentSearch, translations_of
from nc_doc_mt.search.objective import Weights
from nc_doc_mt.search.tuning import tune
from nc_doc_mt.text.metrics import Estimate, Metric, compare_on

KS = (1, 2, 5, 10, 20, 50, 100)
_MODEL_SETS = (
    ("proposal",),
    ("proposal", "lm"),
    ("proposal", "channel"),
    ("channel", "lm"),
    ("proposal", "channel", "lm"),
)


@dataclass(frozen=True)
class AblationRow:
    name: str
    weights: Mapping[str, float]
    estimate: Estimate


def ablate(
    pools: Sequence[Pool],
    decoder: DocumentSearch,
    weights: Weights,
    *,
    dev: Sequence[Pool] | None = None,
    dev_beam: int | None = None,
    metric: Metric | None = None,
) -> list[AblationRow]:
    """Scores subsets of the scores that have a weight, each tested against the first.

    Every subset keeps the length reward. With `dev`, it gets weights of its own, tuned there.
    Without, it keeps its part of `weights`, which flatters the full set that they were made for.
    """
    subsets = _subsets(weights)
    if len(subsets) < 2:
        raise UserError("an ablation needs two or more scores with a weight, besides length")
    decoder = decoder.remembering()
    for_dev = replace(decoder, beam=dev_beam or decoder.beam)
    settings = {" + ".join(k): _weights_for(k, weights, for_dev, dev, metric) for k in subsets}
    systems = [translations_of(decoder.decode(pools, settings[name], name)) for name in settings]
    rows = zip(settings, compare_on(pools, systems, metric), strict=True)
    return [AblationRow(name, settings[name].as_dict(), estimate) for name, estimate in rows]


def _subsets(weights: Weights) -> list[tuple[str, ...]]:
    """The paper's sets of models, then everything but each feature, then everything."""
    models = tuple(name for name in _MODEL_SETS[-1] if weights[name])
    features = tuple(name for name, weight in weights.features.items() if weight)
    subsets = [tuple(name for name in names if name in models) for names in _MODEL_SETS]
    subsets += [(*models, *(name for name in features if name != left)) for left in features]
    subsets.append((*models, *features))
    return sorted(filter(None, dict.fromkeys(subsets)), key=len)


def _weights_for(
    kept: Sequence[str],
    weights: Weights,
    decoder: DocumentSearch,
    dev: Sequence[Pool] | None,
    metric: Metric | None,
) -> Weights:
    in_pools = {n for p in dev or () for s in p.sentences for c in s.candidates for n in c.features}
    dropped = sorted({*weights.as_dict(), *in_pools} - {*kept, "length"})
    start = weights.updated(dict.fromkeys(dropped, 0.0))
    if dev is None:
        return start
    # One weight sets the scale. Holding the LM's also keeps it in the rows that are named for it.
    anchor = "lm" if "lm" in kept else kept[0]
    start = start.updated({anchor: 1.0}) if len(kept) == 1 and anchor == "proposal" else start
    return tune(dev, decoder, start, metric=metric, fixed=[*dropped, anchor]).weights


@dataclass(frozen=True)
class CurvePoint:
    k: int
    beam: int
    estimate: Estimate


def truncate(pool: Pool, k: int) -> Pool:
    """Keeps each sentence's `k` candidates of highest proposal score, or else its first `k`."""
    sentences = []
    for index, sentence in enumerate(pool.sentences):
        candidates = eligible(pool, index)
        order = list(range(len(candidates)))
        if all(candidate.proposal is not None for candidate in candidates):
            order.sort(key=lambda i: -(candidates[i].proposal or 0.0))
        kept = tuple(candidates[i] for i in sorted(order[:k]))
        sentences.append(replace(sentence, candidates=kept))
    return replace(pool, sentences=tuple(sentences))


def nbest_curve(
    pools: Sequence[Pool],
    decoder: DocumentSearch,
    weights: Weights,
    *,
    ks: Sequence[int] = KS,
    beams: Sequence[int] = (),
    metric: Metric | None = None,
) -> list[CurvePoint]:
    """Scores every pair of K and B, each tested against the smallest.

    A K beyond the size of the pools stands as that size. B is the decoder's by default.
    """
    size = max(len(eligible(pool, i)) for pool in pools for i in range(len(pool.sentences)))
    decoder, systems = decoder.remembering(), {}
    # The largest goes first: its scores, made in the fewest calls, serve many of the others.
    for k in sorted({min(k, size) for k in ks}, reverse=True):
        cut = [truncate(pool, k) for pool in pools]
        for beam in sorted(set(beams or [decoder.beam]), reverse=True):
            results = replace(decoder, beam=beam).decode(cut, weights, f"K={k} B={beam}")
            systems[k, beam] = translations_of(results)
    points = sorted(systems)
    estimates = compare_on(pools, [systems[point] for point in points], metric)
    return [CurvePoint(*point, score) for point, score in zip(points, estimates, strict=True)]
