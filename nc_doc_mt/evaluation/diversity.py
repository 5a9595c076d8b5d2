"""How alike a sentence's candidates are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import distinct
from nc_doc_mt.text.metrics import Metric, default_tokenizer


@dataclass(frozen=True)
class PoolDiversity:
    """A lower `pairwise_bleu` is more diverse. `candidates` is the mean of the distinct ones."""

    pairwise_bleu: float
    candidates: float
    sentences: int


def diversity(pools: Sequence[Pool], metric: Metric | None = None) -> PoolDiversity:
    """Returns corpus BLEU over every ordered pair of a sentence's distinct candidates."""
    groups = [
        [candidate.text for candidate in distinct(sentence.candidates) if candidate.text]
        for pool in pools
        for sentence in pool.sentences
        if sentence.pinned is None
    ]
    groups = [texts for texts in groups if texts]
    if not any(len(texts) > 1 for texts in groups):
        raise UserError("no sentence has two distinct candidates to compare")
    metric = metric or Metric(tokenize=default_tokenizer(groups))
    total = np.sum([metric.pairwise_statistics(texts) for texts in groups], axis=0)
    return PoolDiversity(metric.score(total), sum(map(len, groups)) / len(groups), len(groups))
