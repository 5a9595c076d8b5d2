"""The fast search, which is not exact: rank the candidates once, and score only the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.protocols import Estimator, PrefixScorer


def estimated(lm: PrefixScorer[Any], state: Any, texts: Sequence[str]) -> np.ndarray:
    """The LM's estimates, or its scores if it has nothing cheaper."""
    return lm.estimate(state, texts) if isinstance(lm, Estimator) else lm.score([state], texts)[0]


@dataclass(frozen=True)
class Shortcut:
    """Two stages.

    The `first` best candidates by their other scores are ranked with the LM's estimate after the
    best prefix. The `rest` best of those are then scored exactly, after every prefix.
    """

    first: int = 50
    rest: int = 5

    def scores(
        self,
        lm: PrefixScorer[Any],
        states: Sequence[Any],
        texts: Sequence[str],
        own: np.ndarray,
        lm_weight: float,
    ) -> np.ndarray:
        """Returns [prefixes, candidates] LM scores, NaN where an extension is skipped."""
        kept = np.sort(np.argsort(-own, kind="stable")[: self.first])
        if len(kept) > self.rest:
            guesses = estimated(lm, states[0], [texts[i] for i in kept])
            kept = kept[np.argsort(-(own[kept] + lm_weight * guesses), kind="stable")[: self.rest]]
        scores = np.full((len(states), len(texts)), np.nan)
        scores[:, kept] = lm.score(states, [texts[i] for i in kept])
        return scores
