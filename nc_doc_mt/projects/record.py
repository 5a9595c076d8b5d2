"""What a translated folder remembers of the last run, in its file `.nc-doc-mt.json`."""

import difflib
import hashlib
import itertools
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from nc_doc_mt import formats
from nc_doc_mt.core import stored
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import writing
from nc_doc_mt.formats.lines import TextFile

NAME = ".nc-doc-mt.json"
_FORMAT = stored.Format("the record of the last run")


@dataclass(frozen=True)
class Row:
    """A sentence. `guidance` is the glossary terms and the note that it was translated with."""

    source: str = ""
    translation: str = ""
    review: Sequence[str] = ()
    guidance: str = ""
    is_corrected: bool = False


@dataclass
class Entry:
    """A file: the `lines` of its source, its sentences, and the digests of what we wrote.

    The digest from before the last run stays, since that run may have died before it wrote.
    """

    lines: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)


@dataclass
class Record:
    language: str
    files: dict[str, Entry] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path, language: str) -> "Record":
        """Returns a folder's record, or an empty one in `language`."""

        def build(fields: stored.Fields) -> Record:
            files = {
                name: Entry(entry["lines"], [Row(**row) for row in entry["rows"]], entry["digests"])
                for name, entry in fields["files"].items()
            }
            return cls(fields["language"], files)

        return _FORMAT.read(folder / NAME, build) if (folder / NAME).exists() else cls(language)

    def write(self, folder: Path) -> None:
        fields = asdict(self, dict_factory=lambda pairs: {k: v for k, v in pairs if v or v == []})
        _FORMAT.write(folder / NAME, {"files": {}, **fields})


def rendered(corpus: formats.Corpus, rows: Sequence[Row]) -> str:
    """Returns a file's translation, given a row for each of its sentences."""
    rest = ((row.translation, tuple(row.review)) for row in rows)
    by_document = ([*itertools.islice(rest, len(each.sentences))] for each in corpus.documents)
    return "".join(writing.laid_out(corpus, by_document))


def digest_of(path: Path) -> str | None:
    """Nothing for a file that is not there. One that cannot be read is none of ours."""
    try:
        return digest(TextFile(path, "utf-8").text()) if os.path.lexists(path) else None
    except UserError:
        return "unreadable"


def digest(text: str) -> str:
    """Line ends do not count, since version control may change them."""
    lines = text.lstrip("\ufeff").splitlines()
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()


def matches(sources: Sequence[str], rows: Sequence[Row], spare: dict[str, Row]) -> list[Row | None]:
    """Each source's row: the one in the same surroundings, or any of the file's, or a spare one."""
    anywhere = {row.source: row for row in rows}
    found = [anywhere.get(source) or spare.get(source) for source in sources]
    matcher = difflib.SequenceMatcher(None, [row.source for row in rows], sources)
    for old, new, size in matcher.get_matching_blocks():
        found[new : new + size] = rows[old : old + size]
    return found
