"""Streaming line-aligned text files as sentences and document boundaries."""

import dataclasses
import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from nc_doc_mt import formats
from nc_doc_mt.errors import UserError
from nc_doc_mt.files import PathLike, as_path, is_remote


class Row(NamedTuple):
    """One line of each side. `document` counts up within its files; `line` starts at 1."""

    texts: tuple[str, ...]
    document: int
    line: int


@dataclass(frozen=True)
class TextFiles:
    """Line-aligned files, plain or gzipped. Monolingual text has no `source`.

    A document is a run of equal `docids`. Without them, `blank_lines` says whether blank lines
    separate documents (the default for monolingual text) or each line stands alone (for pairs).
    Only the first `max_lines` lines are read.
    """

    target: str
    source: str | None = None
    docids: str | None = None
    blank_lines: bool | None = None
    max_lines: int | None = None
    encoding: str | None = None

    @classmethod
    def parse(cls, written: "Mapping[str, Any] | TextFiles", folder: PathLike = "") -> "TextFiles":
        """Reads the dictionary that a gin file gives. Relative paths start at `folder`."""
        if isinstance(written, TextFiles):
            written = dataclasses.asdict(written)
        known = [field.name for field in dataclasses.fields(cls)]
        if not isinstance(written, Mapping) or "target" not in written or set(written) - {*known}:
            raise UserError(
                f"text files are a dictionary with 'target' and any of {known[1:]}, not {written!r}"
            )
        limit = written.get("max_lines")
        if limit is not None and (not isinstance(limit, int) or limit < 1):
            raise UserError(f"max_lines must be a positive whole number, not {limit!r}")
        names = ("source", "target", "docids")
        paths = {name: under(folder, written[name]) for name in names if written.get(name)}
        return cls(**{**written, **paths})

    @property
    def sides(self) -> dict[str, str]:
        """The path of each side, in the order of `Row.texts`."""
        return {**({"source": self.source} if self.source else {}), "target": self.target}

    @property
    def paths(self) -> list[str]:
        return [*self.sides.values(), *([self.docids] if self.docids else [])]

    def check(self) -> None:
        """Refuses missing files and unequal line counts now, not hours into the work."""
        for path in self.paths:
            if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
                raise UserError(f"{path}: not a file; the text is read more than once")
        counts = [sum(1 for _ in self._lines(path)) for path in self.paths]
        for path, count in zip(self.paths, counts, strict=True):
            if count != counts[0]:
                raise UserError(f"{self.paths[0]} has {counts[0]} lines, but {path} has {count}")

    def rows(self) -> Iterator[Row]:
        """Yields every line but the blank ones that separate documents. Call `check` first."""
        by_blanks = self.source is None if self.blank_lines is None else self.blank_lines
        document, last_id = 0, None
        for line, cells in enumerate(zip(*map(self._lines, self.paths), strict=True), start=1):
            texts = tuple(cell.strip() for cell in cells)
            if self.docids:
                document += texts[-1] != last_id
                texts, last_id = texts[:-1], texts[-1]
            elif not by_blanks:
                document += 1
            elif not any(texts):
                document += 1
                continue
            yield Row(texts, document, line)

    def _lines(self, path: str) -> Iterator[str]:
        return itertools.islice(formats.iter_lines(path, self.encoding), self.max_lines)


def under(folder: PathLike, path: PathLike) -> str:
    """Returns `path` itself if it is absolute or remote, else the path from `folder` to it."""
    return str(path) if not folder or is_remote(path) else str(as_path(folder) / path)
