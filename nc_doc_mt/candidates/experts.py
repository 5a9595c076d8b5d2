"""Several proposal models as one."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer


class Experts:
    """A `Proposer` whose experts take turns to add their next best, until there are `k` texts.

    One expert's scores say nothing of another's candidates, so the candidates come without.
    """

    def __init__(self, proposers: Sequence[Proposer]) -> None:
        self._proposers = proposers

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        for lists in zip(*(each.propose(passages, k) for each in self._proposers), strict=True):
            in_turn = [c for turn in itertools.zip_longest(*lists) for c in turn if c]
            kept = list(dict.fromkeys(c.text.strip() for c in in_turn))[:k]
            yield [c.with_scores({"proposal": None}) for c in in_turn if c.text.strip() in kept]


class MeanScorer:
    """A `PairScorer` that gives the mean of the experts' scores."""

    def __init__(self, scorers: Sequence[PairScorer]) -> None:
        self._scorers = scorers

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        return np.mean([scorer.score(inputs, outputs) for scorer in self._scorers], axis=0)
