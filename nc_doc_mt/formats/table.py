"""Tab-separated rows, as scripts write them or as spreadsheets quote them."""

import csv
import re
from typing import NamedTuple

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.lines import TextFile

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')


class Row(NamedTuple):
    cells: list[str]
    place: str


def read_table(file: TextFile) -> tuple[list[Row], bool]:
    """Returns the rows, with their cells stripped, and whether the file quotes its cells."""
    lines = list(file.lines())
    if not _is_quoted("\n".join(line.text for line in lines)):
        return [
            Row([c.strip() for c in line.text.split("\t")], line.place) for line in lines
        ], False
    reader = csv.reader((line.text.replace("\r", " ") + "\n" for line in lines), delimiter="\t")
    rows, start = [], 0
    try:
        for cells in reader:
            rows.append(Row([c.replace("\n", " ").strip() for c in cells], lines[start].place))
            start = reader.line_num
    except csv.Error as error:
        raise UserError(f"{lines[start].place}: {error}") from None
    return rows, True


def quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if re.search('["\t]', cell) else cell


def _is_quoted(text: str) -> bool:
    """Quotation marks are the writers' own unless all of them fit a spreadsheet's quoting."""
    cells = _QUOTED_CELL.findall(text)
    rest = _QUOTED_CELL.sub("", text)
    if not cells or '"' in rest:
        return False
    # A line of dialogue fits too, so there must be a reason for the quoting, or no exception to it.
    needed = any('""' in cell or ("\t" in cell) != ("\n" in cell) for cell in cells)
    return needed or not re.search(r"[^\d\s]", rest.partition("\n")[2] if "\n" in rest else rest)
