"""What a score is, and what it may be made from."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from nc_doc_mt.core.documents import Pool, Sentence
from nc_doc_mt.core.protocols import PairScorer
from nc_doc_mt.text.glossary import Glossary


class Score:
    """One number for each candidate, whatever comes before it. Higher is better.

    A score that judges one sentence at a time overrides `of`, and any other `values`.
    """

    keeps_given = True
    """Whether values that a pool already has stand."""

    is_relative = False
    """Whether a value depends on the other candidates, so that a new variant may change all."""

    def afresh(self) -> "Score":
        """This score for one document, whose values must not depend on another."""
        return self

    def of(self, sentence: Sentence) -> Sequence[float]:
        raise NotImplementedError

    def values(self, pool: Pool, indices: Sequence[int]) -> Iterable[Sequence[float]]:
        """For each of these sentences, a value for each candidate, repeated texts included."""
        return (self.of(pool.sentences[index]) for index in indices)


class Unavailable(Exception):
    """Raised by a maker, with the reason, when its score is to be left out."""


class Resources(Protocol):
    glossary: Glossary | None
    source_language: str | None  # an ISO code

    def pair_scorer(self, role: str) -> PairScorer:
        """The model of "proposal" or "channel". Raises `Unavailable` if none gives likelihoods."""
        ...
