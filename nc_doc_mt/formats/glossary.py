"""Glossary files: a source term and a target term a line, with a tab between them."""

from nc_doc_mt.errors import UserError
from nc_doc_mt.files import PathLike
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.text.glossary import Glossary


def load_glossary(path: PathLike, encoding: str | None = None) -> Glossary:
    pairs = []
    for line in TextFile(path, encoding).lines():
        cells = [cell.strip() for cell in line.text.split("\t") if cell.strip()]
        if len(cells) >= 2:
            pairs.append((cells[0], cells[1]))
        elif cells and not cells[0].startswith("#"):
            raise UserError(f"{line.place}: expected a source term, a tab and a target term")
    return Glossary(pairs)
