"""What the models ask of a tokenizer."""

from collections.abc import Sequence
from typing import Protocol


class Tokenizer(Protocol):
    """Raw text to ids and back, with any preprocessing inside."""

    @property
    def size(self) -> int:
        """How many ids there are. A model's output layer may be padded beyond this."""

    @property
    def start_id(self) -> int:
        """What a decoder reads first, or what a language model reads before a document."""

    @property
    def end_ids(self) -> tuple[int, ...]:
        """What follows every sentence. A translation model has exactly one."""

    @property
    def unknown_id(self) -> int | None: ...

    @property
    def reserved_ids(self) -> frozenset[int]:
        """Ids that are never generated: padding, unknown, sentinels. `end_ids` are not."""

    def encode(self, text: str) -> list[int]:
        """Returns the ids of one sentence, with neither its start nor its end."""
        ...

    def encode_line(self, text: str) -> list[int]:
        """Returns the ids of a sentence and its end, as a language model reads them."""
        ...

    def decode(self, ids: Sequence[int]) -> str:
        """Returns detokenised text, on one line."""
        ...
