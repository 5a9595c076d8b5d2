"""What `prepare` is asked to do. These classes are its gin interface."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import gin

from nc_doc_mt.core.errors import UserError, require_choice, require_count
from nc_doc_mt.preparation.corpus import TextFiles, parse_files
from nc_doc_mt.text.preprocessing import Preprocessing


@gin.configurable
@dataclass(frozen=True)
class Side(Preprocessing):
    """How one language becomes ids. It has the fields of `Preprocessing`, then its own.

    `vocabulary` names a prepared folder or a model whose tokenizer is used. Otherwise up to
    `vocabulary_size` BPE pieces are learnt from an even sample of `sample_lines` training lines.
    A training line in which the regular expression `reject` is found is dropped.
    """

    vocabulary: str | None = None
    vocabulary_size: int = 8000
    byte_level: bool = False
    sample_lines: int = 2_000_000
    reject: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("Side.vocabulary_size", self.vocabulary_size)
        require_count("Side.sample_lines", self.sample_lines)
        try:
            re.compile(self.reject or "")
        except (re.error, TypeError) as error:
            raise UserError(f"Side.reject is not a regular expression: {error}") from error

    def preprocessing(self) -> Preprocessing:
        return Preprocessing(*(getattr(self, each.name) for each in fields(Preprocessing)))


@gin.configurable
@dataclass(frozen=True)
class Filters:
    """Which training lines are dropped, besides those with an empty side.

    Words are counted after tokenisation; in unsegmented Chinese each character is one.
    `max_ratio` bounds the longer side's words over the shorter's. `duplicates` says what may not
    repeat: "sentences" (pairs, in parallel text) or whole "documents".
    """

    min_words: int = 1
    max_words: int | None = None
    max_ratio: float | None = None
    duplicates: str = "keep"

    def __post_init__(self) -> None:
        require_count("Filters.min_words", self.min_words)
        if self.max_words is not None:
            require_count("Filters.max_words", self.max_words)
        ratio = self.max_ratio
        if ratio is not None and not (isinstance(ratio, int | float) and ratio >= 1):
            raise UserError(f"Filters.max_ratio must be 1 or more, not {ratio!r}")
        require_choice("Filters.duplicates", self.duplicates, ("keep", "sentences", "documents"))


def _side(scope: str) -> Side:
    with gin.config_scope([scope]):
        return Side()


@gin.configurable
@dataclass(frozen=True)
class Preparation:
    """One corpus. `train` and `dev` list dictionaries of the fields of `TextFiles`.

    Their relative paths start at `data_dir`. Unless bound, `source` is `@source/Side()` and
    `target` is `@target/Side()`. `workers` processes share the preprocessing.
    """

    train: Sequence[Mapping[str, Any]] = ()
    dev: Sequence[Mapping[str, Any]] = ()
    data_dir: str = ""
    source: Side = field(default_factory=lambda: _side("source"))
    target: Side = field(default_factory=lambda: _side("target"))
    filters: Filters = field(default_factory=Filters)
    workers: int = field(default=1, compare=False)

    def __post_init__(self) -> None:
        require_count("workers", self.workers)
        for name, kind in (("source", Side), ("target", Side), ("filters", Filters)):
            if not isinstance(getattr(self, name), kind):
                raise UserError(f"`{name}` must be bound to a @SCOPE/{kind.__name__}()")
        if not self.train:
            raise UserError("there is no training text: give --target, or bind `train` in gin")
        if len({tuple(files.sides) for files in self.files("train") + self.files("dev")}) > 1:
            raise UserError("a corpus is parallel or monolingual: give every part a source or none")

    def files(self, split: str) -> list[TextFiles]:
        return parse_files(getattr(self, split), self.data_dir)

    def sides(self) -> dict[str, Side]:
        return {name: getattr(self, name) for name in self.files("train")[0].sides}
