"""`consensus`: a candidate's mean chrF against the sentence's other candidates."""

import collections
from collections.abc import Sequence

import fastchrf
import numpy as np

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.core.pools import originals, parent_text, votes
from nc_doc_mt.scores.score import Score


class Consensus(Score):
    """A text counts once for each source that gave it. Variants have their parent's value."""

    def of(self, sentence: Sentence) -> Sequence[float]:
        given = collections.Counter[str]()
        for candidate in originals(sentence.candidates):
            given[candidate.text.strip()] += votes(candidate)
        texts, counts = list(given), np.array(list(given.values()), dtype=float)
        others = counts - np.eye(len(texts))
        chrf = np.array(fastchrf.pairwise_chrf([texts], [texts])[0])
        means = (chrf * others).sum(axis=1) / max(1.0, counts.sum() - 1)
        by_text = dict(zip(texts, means.tolist(), strict=True))
        return [by_text[parent_text(c, by_text) or c.text.strip()] for c in sentence.candidates]
