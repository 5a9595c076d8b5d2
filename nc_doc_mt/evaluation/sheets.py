"""Rating sheets as spreadsheets. Every cell is typed as text, so none can become a formula."""

import io
import math
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

from nc_doc_mt.core.errors import UserError, first_line, needs_extra
from nc_doc_mt.core.files import PathLike, as_path, atomic_write

with needs_extra("sheets", "a rating sheet"):
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation
    from openpyxl.worksheet.worksheet import Worksheet

CHOICES = ("A", "B", "tie")
_HEADER = ("item", "better: A, B or tie", "reference", "translation A", "translation B")
_WIDTHS = (12, 20, 60, 60, 60)
_PROMPT = "Read the whole document below. Which translation is better, given the reference?"
_LINE_HEIGHT = 15  # points
_MAX_HEIGHT = 409


@dataclass(frozen=True)
class Item:
    """A document as a rater sees it: for each sentence, the reference and translations A and B."""

    id: str
    rows: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Answer:
    """`choice` is one of `CHOICES`, or None where the rater left the cell empty."""

    item: str
    choice: str | None
    place: str


def write_sheet(path: PathLike, items: Sequence[Item]) -> None:
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "ratings", "A2"
    for letter, width in zip("ABCDE", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width
    menu = DataValidation(type="list", formula1=f'"{",".join(CHOICES)}"', allow_blank=True)
    sheet.add_data_validation(menu)
    _write_row(sheet, 1, _HEADER, "D9D9D9")
    row = 2
    for item in items:
        _write_row(sheet, row, (item.id, "", _PROMPT, "", ""), "E8EEF7")
        sheet.cell(row, 2).fill = PatternFill("solid", fgColor="FFF2B3")
        menu.add(sheet.cell(row, 2))
        for offset, texts in enumerate(item.rows, 1):
            _write_row(sheet, row + offset, ("", "", *texts))
        row += len(item.rows) + 1
    content = io.BytesIO()
    book.save(content)
    with atomic_write(path) as file:
        file.write(content.getvalue())


def _write_row(sheet: Worksheet, row: int, texts: Sequence[str], colour: str = "") -> None:
    for column, text in enumerate(texts, 1):
        cell = sheet.cell(row, column)
        if text:
            cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", text)
            cell.data_type = "s"  # openpyxl takes a string that starts with = for a formula
        cell.number_format = "@"  # and a spreadsheet would, once the cell is edited
        cell.alignment = Alignment(wrap_text=True, vertical="top")
        if colour:
            cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor=colour)
    # Not every program fits a row to its text. Bytes allow for the width of Chinese.
    sizes = zip(texts, _WIDTHS, strict=True)
    lines = max(1, *(math.ceil(len(text.encode()) / width) for text, width in sizes))
    sheet.row_dimensions[row].height = min(lines * _LINE_HEIGHT + 3, _MAX_HEIGHT)


def read_sheet(path: PathLike) -> list[Answer]:
    try:
        book = openpyxl.load_workbook(io.BytesIO(as_path(path).read_bytes()), data_only=True)
    except OSError as error:
        raise UserError(f"{path}: cannot read: {error.strerror or first_line(error)}") from error
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise UserError(f"{path}: not a rating sheet; save it as .xlsx") from error
    choices = {choice.lower(): choice for choice in CHOICES}
    answers = []
    rows = book.worksheets[0].iter_rows(min_row=2, max_col=2, values_only=True)
    for row, cells in enumerate(rows, 2):
        item, choice = ("" if cell is None else str(cell).strip() for cell in cells)
        place = f"{path}: row {row}"
        if choice and choice.lower() not in choices:
            raise UserError(f"{place}: {choice!r} is not a rating; write A, B or tie")
        if choice and not item:
            raise UserError(f"{place}: a rating belongs in the row that starts its document")
        if item:
            answers.append(Answer(item, choices.get(choice.lower()), place))
    return answers
