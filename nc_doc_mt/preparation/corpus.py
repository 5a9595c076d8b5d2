"""Streaming line-aligned text files as sentences and document boundaries."""

import dataclasses
import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from etils import epath

from nc_doc_mt import formats
from nc_doc_mt.core.errors import UserError, require_count
from nc_doc_mt.core.files import PathLike, as_path, is_remote, open_bytes

T = TypeVar("T")

_PATHS = ("source", "target", "docids")


class TextRow(NamedTuple):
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
    def parse(cls, written: Any, folder: PathLike) -> "TextFiles":
        """Reads the dictionary that a gin file gives. Relative paths start at `folder`."""
        known = [field.name for field in dataclasses.fields(cls)]
        if not isinstance(written, Mapping) or "target" not in written or set(written) - {*known}:
            raise UserError(
                f"text files are a dictionary with 'target' and any of {known[1:]}, not {written!r}"
            )
        if written.get("max_lines") is not None:
            require_count("max_lines", written["max_lines"])
        paths = {name: under(folder, written[name]) for name in _PATHS if written.get(name)}
        return cls(**{**written, **paths})

    @property
    def sides(self) -> dict[str, str]:
        """The path of each side, in the order of `TextRow.texts`."""
        return {**({"source": self.source} if self.source else {}), "target": self.target}

    @property
    def paths(self) -> list[str]:
        return [*self.sides.values(), *([self.docids] if self.docids else [])]

    def options(self) -> dict[str, Any]:
        """Which files there are and how they are read, but not where they are."""
        given = {k: v for k, v in dataclasses.asdict(self).items() if v is not None}
        return {name: name in _PATHS or value for name, value in given.items()}

    def check(self) -> int:
        """Returns the line count. Refuses missing or unequal files now, not hours into the work."""
        for path in self.paths:
            if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
                raise UserError(f"{path}: not a file; the text is read more than once")
        counts = [sum(1 for _ in self._lines(path)) for path in self.paths]
        for path, count in zip(self.paths, counts, strict=True):
            if count != counts[0]:
                raise UserError(f"{self.paths[0]} has {counts[0]} lines, but {path} has {count}")
        return counts[0]

    def rows(self) -> Iterator[TextRow]:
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
            yield TextRow(texts, document, line)

    def _lines(self, path: str) -> Iterator[str]:
        return itertools.islice(formats.iter_lines(path, self.encoding), self.max_lines)


def parse_files(written: Any, folder: PathLike) -> list[TextFiles]:
    """Reads a gin list of `TextFiles` dictionaries, or a single one."""
    parts = written if isinstance(written, list | tuple) else [written]
    return [TextFiles.parse(part, folder) for part in parts]


def require_spare(outputs: Iterable[epath.Path], ours: bool, texts: Sequence[TextFiles]) -> None:
    """An output is replaced only in a folder that is `ours`, and if it holds none of `texts`."""
    inputs = [Path(path).resolve() for files in texts for path in files.paths]
    for output in outputs:
        holds_input = any(path.is_relative_to(Path(output).resolve()) for path in inputs)
        if output.exists() and (holds_input or not ours):
            raise UserError(f"{output} would be overwritten; choose another output folder")


def file_digest(path: PathLike) -> str:
    file: Any = open_bytes(path)
    with file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(itertools.islice(iterator, size)):
        yield batch


def under(folder: PathLike, path: PathLike) -> str:
    """Returns `path` itself if it is absolute or remote, else the path from `folder` to it."""
    return str(path) if not folder or is_remote(path) else str(as_path(folder) / path)
