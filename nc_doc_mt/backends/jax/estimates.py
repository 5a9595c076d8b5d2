"""Estimating the scores of many like candidates from the beginnings of a few.

The candidates of a beam search repeat each other's phrases, also after the point where their prefix
tree has branched. So a token is run only where it first follows the `CONTEXT` tokens before it, and
the other candidates borrow that score. A phrase is far likelier when it is said again, so each
repeat within a candidate counts as another phrase.
"""

import collections
from collections.abc import Mapping, Sequence

import numpy as np

from nc_doc_mt.backends.jax.tree import Ids

CONTEXT = 3


def _grams(ids: Ids) -> list[Ids]:
    """Each token with its context, after the number of times that the two have come before."""
    grams, repeats = [], collections.Counter[Ids]()
    for index in range(len(ids)):
        gram = ids[max(0, index - CONTEXT) : index + 1]
        grams.append((repeats[gram], *gram))
        repeats[gram] += 1
    return grams


def cover(candidates: Sequence[Ids]) -> dict[int, int]:
    """By index, the candidates that must be read, and how many of their tokens."""
    seen: set[Ids] = set()
    counts = {}
    for index, grams in enumerate(map(_grams, candidates)):
        if new := [place for place, gram in enumerate(grams) if gram not in seen]:
            counts[index] = new[-1] + 1
            seen.update(grams)
    return counts


def completed(candidates: Sequence[Ids], read: Mapping[int, np.ndarray]) -> np.ndarray:
    """Each candidate's estimate, given the scores of the tokens that `cover` asked for."""
    exact: dict[Ids, float] = {}
    borrowed: dict[Ids, float] = {}
    for index, scores in read.items():
        ids = candidates[index]
        for place, (gram, score) in enumerate(zip(_grams(ids), scores.tolist(), strict=False)):
            exact[ids[: place + 1]] = score
            borrowed.setdefault(gram, score)

    def total(ids: Ids) -> float:
        return sum(exact.get(ids[: i + 1], borrowed[gram]) for i, gram in enumerate(_grams(ids)))

    return np.array([total(ids) for ids in candidates])
