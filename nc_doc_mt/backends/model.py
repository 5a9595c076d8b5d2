"""What a back end provides: a model that may play the proposal, the channel and the LM."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import CONTEXT
from nc_doc_mt.core.protocols import Brancher, ModelInput, PairScorer, PrefixScorer, Proposer

DTYPES = ("auto", "float32", "bfloat16", "int8")
DOCUMENTS = 4  # that advance together on a CPU


@dataclass(frozen=True)
class ModelOptions:
    """The settings that reach a back end. Each takes those that it has a use for."""

    sample: bool = False
    temperature: float = 1.0
    top_k: int = 0
    seed: int = 0
    max_length_ratio: float = 2.5
    proposal_context: int = 2
    max_context: int | None = None
    search: str = "exact"
    dtype: str | None = None
    model_parallelism: int = 1
    requests: int = 4
    request_timeout: float = 300.0
    key_env: Mapping[str, str] = field(default_factory=dict)  # by host, the key's variable
    request_body: Mapping[str, Any] = field(default_factory=dict)
    instruction: str | None = None
    documents: int | None = None  # that advance together on each device

    @property
    def precision(self) -> str:
        return self.dtype or ("auto" if self.search == "fast" else "float32")


@dataclass(frozen=True)
class Direction:
    """Which way a model translates in one role. `prompt` replaces the model's own.

    The channel goes `backwards`: the document's source sentences are its output.
    """

    source_lang: str | None = None
    target_lang: str | None = None
    prompt: str | None = None
    backwards: bool = False


class Model:
    """A back end overrides what its models can do. One object serves all of a model's roles."""

    is_remote = False
    """Whether it is a chat model elsewhere, which takes whole segments, and may change unseen."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self.options = name, options

    @classmethod
    def recognizes(cls, name: str) -> bool:
        """Whether this back end takes the name. It must be quick, and import nothing heavy."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """A text that changes when the model does, and not when it is moved. Loads no weights."""
        return self.name

    def proposer(self, direction: Direction, seed: int) -> Proposer:
        raise UserError(f"{self.name} cannot propose translations")

    def brancher(self, direction: Direction) -> Brancher | None:
        """None for a model whose proposer cannot be given the beginning of a translation."""
        return None

    def pair_scorer(self, direction: Direction) -> PairScorer | None:
        """None for a model that gives no likelihood of a given translation."""
        return None

    def language_model(self) -> PrefixScorer[Any]:
        raise UserError(f"{self.name} is not a language model")

    def precision(self, direction: Direction) -> str | None:
        """The type in which it computes here, with "auto" resolved; None if it does not tell."""
        return None

    def runs_as(self) -> str | None:
        """Its precision and devices, such as "int8 on 1 x cpu", once it is loaded on this host."""
        return None

    def most_requests(self, sentences: int, k: int) -> int:
        """The most requests that proposing so much takes, not counting any that are repeated."""
        return 0

    def usage(self) -> str | None:
        """The requests and tokens used so far, as a phrase; None for a model that runs here."""
        return None

    def context_sentences(self, direction: Direction) -> int:
        """How many earlier sentences, at most, can change its answers."""
        return CONTEXT

    def reads_segments(self, direction: Direction) -> bool:
        """Whether it can translate two sentences at once, as published models can."""
        return True

    def is_llm(self, direction: Direction) -> bool:
        """Whether it reads a passage's terms, note and earlier translations."""
        return self.is_remote

    def documents_at_once(self, direction: Direction) -> int:
        """How many documents should advance together, on all of its devices. Loads no weights."""
        return self.options.documents or DOCUMENTS

    def unknown_characters(self, characters: Collection[str], direction: Direction) -> set[str]:
        """Those of the document's characters that are outside the model's vocabulary."""
        return set()

    def check(self, sources: Sequence[ModelInput], direction: Direction) -> None:
        """Refuses a source sentence that the model cannot take, before any work is done."""
