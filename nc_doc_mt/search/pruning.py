"""Scoring only as much of each extension as shows that it cannot stay in the beam.

No token has a positive log-probability, so the score of a candidate's beginning bounds that of the
whole. The search keeps exactly the extensions that it would keep with every score.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nc_doc_mt.core.protocols import PrefixScorer, TokenScorer
from nc_doc_mt.search.keeping import Best

_FEWEST_TO_PRUNE = 8  # with fewer candidates, a further call costs more than it saves
_MARGIN = 2.0  # nats by which another prefix may suit a beginning better, without a further call


def pruned_scores(
    lm: PrefixScorer[Any],
    states: Sequence[Any],
    texts: Sequence[str],
    others: np.ndarray,
    lm_weight: float,
    keeper: Best,
) -> np.ndarray:
    """Returns [prefixes, candidates] LM scores, NaN for some that `keeper` would not keep.

    `others` has the rest of each extension's total. The scores after the first prefix predict how
    far each candidate must be read after the other prefixes.
    """
    worth_it = len(states) > 1 and len(texts) >= _FEWEST_TO_PRUNE and lm_weight > 0
    if not (worth_it and isinstance(lm, TokenScorer)):
        return np.asarray(lm.score(states, texts), dtype=float)
    running = [np.cumsum(tokens[0]) for tokens in lm.score_tokens(states[:1], texts)]
    scores = np.tile([sums[-1] for sums in running], (len(states), 1))
    expected = keeper.bars(others + lm_weight * scores) - lm_weight * _MARGIN
    counts = [
        1 + int(np.count_nonzero(best + lm_weight * sums[:-1] >= 0))
        for best, sums in zip((others - expected)[1:].max(axis=0), running, strict=True)
    ]
    read = lm.score_tokens(states[1:], texts, counts)
    scores[1:] = np.transpose([tokens.sum(axis=1) for tokens in read])
    cut = np.zeros(scores.shape, bool)
    cut[1:] = [tokens.shape[1] < len(sums) for tokens, sums in zip(read, running, strict=True)]
    bounds = others + lm_weight * scores
    in_doubt = cut & (bounds >= keeper.bars(np.where(cut, np.nan, bounds)))
    scores[cut] = np.nan
    if again := np.flatnonzero(in_doubt.any(axis=0)).tolist():
        scores[1:, again] = lm.score(states[1:], [texts[index] for index in again])
    return scores
