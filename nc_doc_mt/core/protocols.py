"""The three things that the method asks of its models."""

import abc
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from nc_doc_mt.core.documents import Candidate

State = TypeVar("State")
Spans = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class ModelInput:
    """What a translation model reads: a sentence, and the ones before it, oldest first.

    A model takes as much of `context` as it was trained with; most take none. An LLM is also told
    the glossary's `terms` that apply, the segment's `note`, and the `translated` sentences before
    it as (source, translation), where a sample of the target language has no source. A model that
    can branch begins every translation with `beginning`.
    """

    text: str
    context: tuple[str, ...] = ()
    place: str = field(default="", compare=False)
    terms: tuple[tuple[str, str], ...] = ()
    note: str = ""
    translated: tuple[tuple[str, str], ...] = ()
    beginning: str = ""


@dataclass(frozen=True)
class Branch:
    """A place where the proposal could have written something else than a given translation.

    `word` would begin at the character `offset`. `log_ratio` is its log-probability, less that of
    the translation's own word.
    """

    offset: int
    word: str
    log_ratio: float


class Proposer(Protocol):
    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterable[list[Candidate]]:
        """Gives up to `k` candidates for each passage, in order; none if the model refuses.

        They have proposal scores where the source of candidates knows them.
        """
        ...


class Brancher(Protocol):
    def branches(
        self, passages: Sequence[ModelInput], texts: Sequence[str], count: int
    ) -> list[list[Branch]]:
        """For each translation, up to `count` other words in place of each of its words.

        Those of the passage's `beginning` have none.
        """
        ...


class PairScorer(Protocol):
    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        """Returns log p(output | input) for each pair."""
        ...


class BranchingModel(Proposer, Brancher, PairScorer, Protocol):
    """A translation model that can be given the beginning of its translation."""


class PrefixScorer(Protocol[State]):
    """A language model of documents. A state stands for a prefix, and never changes."""

    def start(self, context: Sequence[str] = ()) -> State:
        """Returns the state at the start of a document, after reading the `context` sentences."""
        ...

    def score(self, states: Sequence[State], candidates: Sequence[str]) -> np.ndarray:
        """Returns log p(candidate | prefix), of shape [len(states), len(candidates)]."""
        ...

    def advance(self, states: Sequence[State], sentences: Sequence[str]) -> list[State]:
        """Returns, for each i, the state after `states[i]` has read `sentences[i]`."""
        ...


@dataclass(frozen=True)
class Query:
    """Candidates to score after one prefix.

    The LM may stop after `counts` tokens of each. `may_advance` says that the prefix is likely to
    go on with one of them. Queries with the same `slot` are of the same document.

    With `spans`, the texts are versions of a sentence, to be compared by the words in those places.
    An LM that looks ahead also reads the rest, and the `following` sentence. If the query
    `is_rough`, it may take each word's first token for the word.
    """

    prefix: Any
    texts: Sequence[str]
    place: str = ""
    counts: Sequence[int] = ()
    spans: Sequence[Spans] = ()
    following: str = ""
    is_rough: bool = False
    may_advance: bool = False
    slot: int = 0


class TokenScorer(PrefixScorer[State]):
    """A language model that answers many documents' queries at once, token by token."""

    @abc.abstractmethod
    def score_tokens(self, queries: Sequence[Query]) -> list[list[np.ndarray]]:
        """For each text of each query, the log-probabilities of its tokens."""

    def score(self, states: Sequence[State], candidates: Sequence[str]) -> np.ndarray:
        answers = self.score_tokens([Query(s, candidates, may_advance=True) for s in states])
        return np.array([[tokens.sum() for tokens in row] for row in answers])
