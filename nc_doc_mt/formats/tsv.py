"""TSV and CSV: a sentence a row. The output is the table with one more column."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nc_doc_mt.core.documents import Candidate, Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.corpus import (
    Block,
    Format,
    Piece,
    ReadOptions,
    UniqueIds,
    fill_gaps,
    one_line,
)
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.table import Row, read_table, written

logger = logging.getLogger(__name__)

_HEADINGS = {
    "document": r"doc(ument)?(id)?",
    "id": r"id",
    "source": r"(source|src)(text|sentence)?|text|sentence",
    "reference": r"(reference|ref|target|tgt|trg)(text|sentence|\d*|[a-d])",
    "translation": r"(translation|hypothesis|hyp|candidate|mt)\d*",
}
_LANGUAGE = re.compile(
    r"(ar|cs|de|en|es|fr|it|ja|ko|nl|pl|pt|ru|uk|zh)([-_]\w+)?"
    r"|Chinese|English|French|German|Japanese|Russian|Spanish|中文|英文"
)
_ID = re.compile(r"[!-~]*[A-Za-z0-9]")
_TITLE_ROWS = 10


@dataclass(frozen=True)
class _Columns:
    """Each column's role, which is empty where it is only carried along; and its heading."""

    roles: Sequence[str]
    headings: Sequence[str] = ()

    def cells(self, row: Row, role: str) -> list[str]:
        return [cell for cell, own in zip(row.cells, self.roles, strict=True) if own == role]


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    rows, delimiter = read_table(file)
    if not any(any(row.cells) for row in rows):
        return
    header = next((i for i, row in enumerate(rows[:_TITLE_ROWS]) if _is_header(row, i)), -1)
    body = rows[header + 1 :]
    columns = _named(rows[header], body) if header >= 0 else _guessed(body, file.name)
    if header >= 0:
        yield "".join(written(row.cells, delimiter) + "\n" for row in rows[:header])
        yield written([*columns.headings, "translation"], delimiter) + "\n"
    for id, group in _documents([_fitted(row, columns) for row in body], columns):
        if id is None:
            yield "\n" * len(group)
            continue
        starts = [written([*row.cells, ""], delimiter) for row in group]
        gaps = (starts[0], *(f"\n{start}" for start in starts[1:]), "\n")
        document = Document(id, tuple(_sentence(row, columns) for row in group))
        yield Block(document, gaps, layout=delimiter)


def _role(heading: str) -> str:
    name = re.sub(r"[\s_.-]", "", heading.lower())
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, name)), "")


def _roles(headings: Sequence[str]) -> list[str]:
    """Of columns that are headed by languages, the first is the source."""
    roles = [_role(heading) for heading in headings]
    languages = [index for index, heading in enumerate(headings) if _LANGUAGE.fullmatch(heading)]
    if len(languages) > 1 and "source" not in roles:
        for index in languages:
            roles[index] = "source" if index == languages[0] else "reference"
    return roles


def _is_header(row: Row, index: int) -> bool:
    roles = [role for role in _roles(row.cells) if role]
    has_sentence = any(re.search(r"[.!?。]", cell) for cell in row.cells)
    names_text = bool({"source", "reference", "translation"}.intersection(roles))
    return names_text and (len(roles) > 1 or (index == 0 and not has_sentence))


def _named(header: Row, body: Sequence[Row]) -> _Columns:
    headings = list(header.cells)
    while not headings[-1]:
        headings.pop()
    roles = _roles(headings)
    if roles.count("source") > 1:
        raise UserError(f"{header.place}: more than one column is named as the source")
    if "id" in roles and "document" not in roles:
        # An id that differs on every row numbers the sentences.
        index = roles.index("id")
        if _repeats([row.cells[index] for row in body if any(row.cells[index:])]):
            roles[index] = "document"
    return _Columns(roles, headings)


def _guessed(rows: Sequence[Row], name: str) -> _Columns:
    """Without a header: columns of ids, then the source, then references."""
    filled = [row.cells for row in rows if any(row.cells)]
    widths = [max(i for i, cell in enumerate(cells, 1) if cell) for cells in filled]
    usual = sorted(widths)[len(widths) // 2]
    if widths[0] == 1 < usual:
        place = next(row.place for row in rows if any(row.cells))
        raise UserError(
            f"{place}: a title? Remove it, or name the columns in a header row below it"
        )
    width = max([usual, *(width for width in widths if width <= len(filled[0]))])
    roles: list[str] = []
    for index in range(width - 1):
        values = [cells[index] for cells in filled if len(cells) > index]
        numbered = all(re.search(r"\d", value) for value in values)
        if not any(values):
            roles.append("")
        elif all(map(_ID.fullmatch, values)) and (numbered or _repeats(values)):
            numbers_rows = all(map(str.isdecimal, values)) and not _repeats(values)
            roles.append("" if numbers_rows or "document" in roles else "document")
        else:
            break
    roles += ["source", *["reference"] * (width - len(roles) - 1)]
    if width > 1:
        names = ", ".join(role or "(unused)" for role in roles)
        logger.info("%s: columns read as %s; a header row can name them otherwise", name, names)
    return _Columns(roles)


def _repeats(values: Sequence[str]) -> bool:
    return any(a == b for a, b in itertools.pairwise(values))


def _fitted(row: Row, columns: _Columns) -> Row:
    """Editors trim empty cells from a row's end, and spreadsheets add them."""
    width = len(columns.roles)
    needed = columns.roles.index("source") + 1 if "source" in columns.roles else 1
    if any(row.cells[width:]) or (any(row.cells) and len(row.cells) < needed):
        raise UserError(f"{row.place}: {len(row.cells)} columns, where the table has {width}")
    return Row([*row.cells, *[""] * width][:width], row.place)


def _documents(rows: Sequence[Row], columns: _Columns) -> Iterator[tuple[str | None, list[Row]]]:
    """Yields each document's id and rows, and with no id the blank rows between them."""
    if "document" not in columns.roles:
        numbers = itertools.count(1)
        for filled, group in itertools.groupby(rows, lambda row: any(row.cells)):
            yield f"d{next(numbers)}" if filled else None, list(group)
        return
    unique, id, keyed = UniqueIds(), "", []
    for row in (row for row in rows if any(row.cells)):
        # A merged cell holds its id on the first row alone.
        id = columns.cells(row, "document")[0] or id
        if not id:
            raise UserError(f"{row.place}: no document id")
        keyed.append((id, row))
    for id, pairs in itertools.groupby(keyed, lambda pair: pair[0]):
        yield unique(id), [row for _, row in pairs]


def _sentence(row: Row, columns: _Columns) -> Sentence:
    named = list(zip(columns.headings, columns.roles, row.cells, strict=False))
    return Sentence(
        "".join(columns.cells(row, "source")),
        tuple(
            Candidate(cell, extra={"system": heading})
            for heading, role, cell in named
            if role == "translation"
        ),
        tuple(columns.cells(row, "reference")),
        extra={heading: cell for heading, role, cell in named if heading and role in ("", "id")},
        place=row.place,
    )


def _render(block: Block, translations: Sequence[str]) -> str:
    cells = (one_line(text).replace("\t", " ") for text in translations)
    return fill_gaps(block.gaps, (written([cell], block.layout) for cell in cells))


def _recognises(head: str) -> bool:
    lines = [line.strip(" ") for line in head.split("\n")[:50] if line.strip()]
    tabs = {line.count("\t") for line in lines[:-1] or lines}
    inner = sum("\t" in line.strip() for line in lines)
    return len(lines) > 1 and len(tabs) == 1 and inner >= max(2, 0.9 * len(lines))


TSV = Format(
    "tsv",
    _read,
    _render,
    extensions=(".tsv", ".tab", ".csv"),
    recognises=_recognises,
    restorable=True,
)
