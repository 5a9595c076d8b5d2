"""The files of a job's output folder.

    results.jsonl-00001-of-00004             a line for each of documents 1, 5, 9, ...
    results.jsonl-00001-of-00004.COMPLETED
    .batch/00001-of-00004.json               what the shard was made from
    .batch/00001-of-00004/START-END.jsonl    each group's lines, until the shard is complete

Every file is written once and whole, because a bucket cannot append.
"""

import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from etils import epath

from nc_doc_mt.core import files, stored
from nc_doc_mt.core.documents import DocumentResult
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import result_from_json

# Version 1 held only a hash of its settings, which nothing can be compared with.
_MANIFEST = stored.Format("the job's manifest", (lambda fields: {**fields, "settings": None},))


@dataclass(frozen=True)
class Manifest:
    """What a shard was made from. `source` only spares `--merge` the options; it may differ."""

    num_shards: int
    documents: int
    input: str
    settings: Mapping[str, Any] | None
    source: Mapping[str, Any]

    def check(self, folder: epath.Path, wanted: "Manifest") -> None:
        """Refuses another job. With a manifest of version 1, only the counts can be compared."""
        ours, theirs = self.settings or {}, wanted.settings or {}
        changed = [name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name)]
        if self.num_shards != wanted.num_shards:
            reason = f"with {self.num_shards} shards, not {wanted.num_shards}"
        elif self.documents != wanted.documents or (ours and theirs and self.input != wanted.input):
            reason = "from other input"
        elif ours and theirs and changed:
            was = "; ".join(f"{name} was {ours.get(name)!r:.80}" for name in changed[:3])
            reason = f"with other models or settings ({was})"
        else:
            return
        raise UserError(f"{folder} holds output made {reason}; use another --output-dir")


@dataclass(frozen=True)
class Shard:
    """Shard `index` of `count` holds every `count`-th document, starting with the `index`-th."""

    folder: epath.Path
    index: int = 0
    count: int = 1

    @classmethod
    def first_in(cls, folder: epath.Path) -> "Shard | None":
        """The first shard that has saved anything in `folder`."""
        for name in _names(folder / ".batch"):
            if found := re.fullmatch(r"(\d+)-of-(\d+)\.json", name):
                return cls(folder, int(found[1]), int(found[2]))
        return None

    @property
    def name(self) -> str:
        return f"{self.index:05d}-of-{self.count:05d}"

    @property
    def path(self) -> epath.Path:
        return self.folder / f"results.jsonl-{self.name}"

    @property
    def _marker(self) -> epath.Path:
        return self.path.with_name(f"{self.path.name}.COMPLETED")

    def _private(self, suffix: str = "") -> epath.Path:
        return self.folder / ".batch" / f"{self.name}{suffix}"

    @property
    def siblings(self) -> list["Shard"]:
        """All shards of the job, this one too."""
        return [dataclasses.replace(self, index=index) for index in range(self.count)]

    def size(self, manifest: Manifest) -> int:
        return len(range(self.index, manifest.documents, self.count))

    def is_complete(self) -> bool:
        return self._marker.exists() and self.path.exists()

    def lock(self) -> contextlib.AbstractContextManager[None]:
        files.make_folder(self.folder / ".batch")
        return files.sole_writer(self._private(".lock"), f"shard {self.index} of {self.folder}")

    def manifest(self) -> Manifest | None:
        path = self._private(".json")
        if not path.exists():
            if self.path.exists():
                raise UserError(f"{self.path} is of unknown origin: {path} is missing")
            return None
        names = [field.name for field in dataclasses.fields(Manifest)]
        return _MANIFEST.read(path, lambda fields: Manifest(*(fields[name] for name in names)))

    def save_manifest(self, manifest: Manifest) -> None:
        _MANIFEST.write(self._private(".json"), dataclasses.asdict(manifest))

    def results(self, manifest: Manifest) -> Iterator[DocumentResult | None]:
        """Those of a complete shard, with None for each skipped document."""
        lines, size = self._lines(), self.size(manifest)
        for number in range(1, size + 1):
            try:
                result = _result(next(lines, b""))
                if number == size and any(lines):
                    raise ValueError("too many lines")
            except (ValueError, TypeError) as error:
                advice = "delete this file and run its shard again"
                raise UserError(f"{self.path}:{number}: damaged; {advice}") from error
            yield result

    def all_results(self, manifest: Manifest) -> Iterator[DocumentResult | None]:
        """Those of the whole job, in input order."""
        for shard in self.siblings:
            (shard.manifest() or manifest).check(self.folder, manifest)
        streams = [shard.results(manifest) for shard in self.siblings]
        return (next(streams[index % self.count]) for index in range(manifest.documents))

    def _lines(self) -> Iterator[bytes]:
        """The lines of a complete shard. No file stays open, for a merge of thousands of shards."""
        position = 0
        while True:
            with files.open_bytes(self.path) as file:
                file.seek(position)
                lines = file.read(1 << 18) + file.readline()
            if not lines:
                return
            position += len(lines)
            yield from lines.removesuffix(b"\n").split(b"\n")

    def journal(self) -> "Journal":
        return Journal(self._private())

    def complete(self, journal: "Journal") -> None:
        with files.atomic_write(self.path) as file:
            file.writelines(journal.lines())
        files.write_text(self._marker, "")

    def drop_journal(self) -> None:
        if self._private().exists():
            self._private().rmtree()


class Journal:
    """The first `size` lines of a shard, in files that are named for their range of lines."""

    def __init__(self, folder: epath.Path) -> None:
        self._folder, self._parts, self.size = folder, list[epath.Path](), 0
        for name in _names(folder):
            found = re.fullmatch(r"(\d+)-(\d+)\.jsonl", name)
            if found and int(found[1]) == self.size:
                self._parts.append(folder / name)
                self.size = int(found[2])

    def lines(self) -> Iterator[bytes]:
        for part in self._parts:
            yield from part.read_bytes().splitlines(keepends=True)

    def results(self) -> Iterator[DocumentResult | None]:
        return map(_result, self.lines())

    def extend(self, lines: Sequence[str]) -> None:
        start, self.size = self.size, self.size + len(lines)
        self._parts.append(files.make_folder(self._folder) / f"{start:09d}-{self.size:09d}.jsonl")
        with files.atomic_write(self._parts[-1]) as file:
            file.writelines(f"{line}\n".encode(errors="replace") for line in lines)


def _result(line: bytes) -> DocumentResult | None:
    return result_from_json(line.decode()) if "sentences" in json.loads(line) else None


def _names(folder: epath.Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir()) if folder.is_dir() else []
