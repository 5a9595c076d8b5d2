"""Several proposal models as one."""

import itertools
from collections.abc import Sequence

import numpy as np

from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer


class Experts:
    """A `Proposer` and `PairScorer` whose score is the mean of its experts' scores."""

    def __init__(self, proposers: Sequence[Proposer], scorers: Sequence[PairScorer]) -> None:
        self._proposers, self._scorers = proposers, scorers

    def propose(self, passages: Sequence[ModelInput], k: int) -> list[list[Candidate]]:
        """The experts take turns to add their next best candidate, until there are `k`."""
        proposed = [proposer.propose(passages, k) for proposer in self._proposers]
        if len(proposed) == 1:
            return proposed[0]
        pools = []
        for lists in zip(*proposed, strict=True):
            in_turn = itertools.chain.from_iterable(itertools.zip_longest(*lists))
            pools.append(list(dict.fromkeys(c.text for c in in_turn if c))[:k])
        inputs = [passage for passage, pool in zip(passages, pools, strict=True) for _ in pool]
        scores = iter(self.score(inputs, [text for pool in pools for text in pool]).tolist())
        return [[Candidate(text, proposal=next(scores)) for text in pool] for pool in pools]

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        return np.mean([scorer.score(inputs, outputs) for scorer in self._scorers], axis=0)
