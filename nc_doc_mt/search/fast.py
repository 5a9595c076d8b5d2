"""The fast search, which is not exact: rank the candidates, and score only the best in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.protocols import Estimator, PrefixScorer
from nc_doc_mt.search.pruning import worst_kept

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

    def scores(
        self,
        lm: PrefixScorer[Any],
        states: Sequence[Any],
        texts: Sequence[str],
        others: np.ndarray,
        lm_weight: float,
        beam: int,
    ) -> np.ndarray:
        """Returns [prefixes, candidates] LM scores, NaN where an extension is skipped.

        `others` has the rest of each extension's total.
        """

        def best(among: np.ndarray, lm_scores: np.ndarray | float, count: int) -> np.ndarray:
            totals = others[0, among] + lm_weight * lm_scores
            return among[np.argsort(-totals, kind="stable")[:count]]

        kept = np.sort(best(np.arange(len(texts)), 0.0, self.first))
        shortlist = max(_SHORTLIST * self.rest, beam)
        if len(kept) > shortlist and isinstance(lm, Estimator):
            guesses = lm.estimate(states[0], [texts[i] for i in kept])
            kept = np.sort(best(kept, guesses, shortlist))
        scores = np.full(others.shape, np.nan)
        scores[:1, kept] = lm.score(states[:1], [texts[i] for i in kept])
        if len(states) == 1:
            return scores
        if len(kept) > self.rest:
            kept, expected = best(kept, scores[0, kept], self.rest), others + lm_weight * scores[0]
            bar = worst_kept(expected, beam) - abs(lm_weight) * _MARGIN
            kept = kept[: max(1, np.count_nonzero(expected[1, kept] >= bar))]
        scores[1:, kept] = lm.score(states[1:], [texts[i] for i in kept])
        return scores
