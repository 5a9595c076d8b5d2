"""Likelihood per word, which does not depend on a model's vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.text.words import count_words

_BATCH = 64  # sentences scored in one call, where they share their prefix


@dataclass(frozen=True)
class Likelihood:
    log_probability: float
    words: int
    sentences: int

    @property
    def per_word(self) -> float:
        """The model predicts the end of each sentence too, so that counts as a word."""
        return float(np.exp(-self.log_probability / (self.words + self.sentences)))


def perplexity(
    lm: PrefixScorer[Any],
    documents: Sequence[Sequence[str]],
    *,
    in_context: bool = True,
    context: Sequence[str] = (),
) -> Likelihood:
    """Scores each sentence after the ones before it, or else as the first of its document."""
    documents = [[text.strip() for text in texts if text.strip()] for texts in documents]
    sentences = [text for texts in documents for text in texts]
    if not sentences:
        raise UserError("there is no text to score")
    start, total = lm.start(context), 0.0
    with progress_bar(label="perplexity", unit="sentences", total=len(sentences)) as bar:
        if in_context:
            for texts in documents:
                states = [start]
                for index, text in enumerate(texts):
                    states = lm.advance(states, [texts[index - 1]]) if index else states
                    total += float(lm.score(states, [text])[0, 0])
                    bar.update()
        else:
            for first in range(0, len(sentences), _BATCH):
                batch = sentences[first : first + _BATCH]
                total += float(np.sum(lm.score([start], batch), dtype=float))
                bar.update(len(batch))
    return Likelihood(total, sum(map(count_words, sentences)), len(sentences))
