"""What a kind of variant is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from nc_doc_mt.core.documents import Pool


@dataclass(frozen=True)
class Choices:
    """A scored pool as it stands before the search.

    `parents` has the texts that may be edited, best first, for each sentence with a choice to
    make. `best` has the likeliest translation of every sentence.
    """

    pool: Pool
    language: str | None
    parents: Mapping[int, Sequence[str]]
    best: Sequence[str]


Kind = Callable[[Choices], Iterable[tuple[int, str, str]]]
"""Gives a sentence's index, a parent and its edited text; for each sentence the best first."""
