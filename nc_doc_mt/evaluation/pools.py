"""What pools offer: their best choices, their diversity, and how often a reference would win."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nc_doc_mt.core.documents import Candidate, DocumentResult, Pool, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import distinct, eligible
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.text.metrics import Metric, metric_for, references_of


def with_references(pool: Pool) -> Pool:
    """Adds the references as candidates without scores, after the others so that they lose ties."""
    sentences = []
    for sentence in pool.sentences:
        present = {candidate.text.strip() for candidate in sentence.candidates}
        added = [Candidate(text) for text in _targets(sentence) if text not in present]
        sentences.append(replace(sentence, candidates=(*sentence.candidates, *added)))
    return replace(pool, sentences=tuple(sentences))


def reference_rate(results: Sequence[DocumentResult]) -> Rate:
    """Counts the sentences whose translation is a reference, of those that had the choice."""
    hits = [
        chosen.translation in _targets(chosen.sentence)
        for result in results
        for chosen in result.sentences
        if _targets(chosen.sentence)
    ]
    if not hits:
        raise UserError("no sentence has a reference to choose")
    return Rate(sum(hits), len(hits))


def _targets(sentence: Sentence) -> list[str]:
    if sentence.pinned is not None or not sentence.source.strip():
        return []
    return list(dict.fromkeys(text.strip() for text in sentence.references if text.strip()))


def best_in_pool(pools: Sequence[Pool], metric: Metric) -> float:
    """The corpus score of the best choice that is found by changing one sentence at a time."""
    candidates = (eligible(pool, index) for pool in pools for index in range(len(pool.sentences)))
    tables = [
        metric.candidate_statistics([candidate.text for candidate in options], references)
        for options, references in zip(candidates, references_of(pools), strict=True)
    ]
    chosen = [table[0] for table in tables]
    total, score = np.sum(chosen, axis=0), -1.0
    while metric.score(total) > score:
        score = metric.score(total)
        for index, table in enumerate(tables):
            rest = total - chosen[index]
            chosen[index] = table[np.argmax([metric.score(rest + row) for row in table])]
            total = rest + chosen[index]
    return score


@dataclass(frozen=True)
class PoolDiversity:
    """A lower `pairwise_bleu` is more diverse. `candidates` is the mean of the distinct ones."""

    pairwise_bleu: float
    candidates: float
    sentences: int


def diversity(pools: Sequence[Pool]) -> PoolDiversity:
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
    metric = metric_for(groups)
    total = np.sum([metric.pairwise_statistics(texts) for texts in groups], axis=0)
    return PoolDiversity(metric.score(total), sum(map(len, groups)) / len(groups), len(groups))
