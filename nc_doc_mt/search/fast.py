"""The fast search, which is not exact: rank the candidates, and score only the best in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.protocols import Estimator, PrefixScorer
from nc_doc_mt.search.keeping import Best
from nc_doc_mt.search.objective import Weights, weigh

_FEWEST = 4  # candidates that the channel reads, of twice as many; fewer cost BLEU
_SHORTLIST = 2  # times `rest`
_MARGIN = 1.5  # nats by which another prefix may suit a candidate better than the best prefix does


@dataclass(frozen=True)
class FastSearch:
    """Two stages.

    The `first` best candidates by their other scores are scored after the best prefix; an LM that
    can estimate its scores narrows them to a shortlist beforehand. Of the `rest` best, those that
    may then stay in the beam are scored after the other prefixes. With no more than `rest`
    candidates, all are.
    """

    first: int = 50
    rest: int = 5

    def beams(self, k: int) -> int:
        """How many candidates the proposal is asked for, in place of `k`."""
        return max(min(k, max(self.rest, 2 * _FEWEST)), -(-k // 3))

    def for_channel(self, candidates: Sequence[Candidate], weights: Weights) -> list[Candidate]:
        """The better half without the channel and the LM, in their given order.

        The length reward also offsets those two's cost of a word, so only half of it counts.
        """
        if len(candidates) <= max(self.rest, _FEWEST):
            return list(candidates)
        own = weigh(candidates, weights.updated({"length": weights.length / 2}))
        return [candidates[i] for i in np.sort(_best(own, max(_FEWEST, -(-len(own) // 2))))]

    def shortlist(
        self,
        lm: PrefixScorer[Any],
        state: Any,
        candidates: Sequence[Candidate],
        weights: Weights,
        beam: int,
    ) -> list[Candidate]:
        """The candidates that are worth scoring after the best prefix, in their given order."""
        own = weigh(candidates, weights)
        kept = np.sort(_best(own, self.first))
        count = max(_SHORTLIST * self.rest, beam)
        if len(kept) > count and isinstance(lm, Estimator):
            guesses = lm.estimate(state, [candidates[i].text for i in kept])
            kept = np.sort(kept[_best(own[kept] + weights.lm * guesses, count)])
        return [candidates[i] for i in kept]

    def scores(
        self,
        lm: PrefixScorer[Any],
        states: Sequence[Any],
        texts: Sequence[str],
        others: np.ndarray,
        lm_weight: float,
        keeper: Best,
    ) -> np.ndarray:
        """Returns [prefixes, candidates] LM scores, NaN where an extension is skipped.

        `others` has the rest of each extension's total.
        """
        scores = np.full(others.shape, np.nan)
        scores[:1] = lm.score(states[:1], texts)
        if len(states) == 1:
            return scores
        kept = np.arange(len(texts))
        if len(kept) > self.rest:
            expected = others + lm_weight * scores[0]
            near = expected >= keeper.bars(expected) - abs(lm_weight) * _MARGIN
            kept = _best(expected[0], self.rest)
            kept = kept[near[1:, kept].any(axis=0) | (kept == kept[0])]
        scores[1:, kept] = lm.score(states[1:], [texts[i] for i in kept.tolist()])
        return scores


def _best(totals: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-totals, kind="stable")[:count]
