"""Document boundaries from a file of ids, one for each sentence."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.alignment import is_blank
from nc_doc_mt.formats.corpus import Block, Piece, UniqueIds
from nc_doc_mt.formats.lines import TextFile


class _Row(NamedTuple):
    before: str
    sentence: Sentence
    after: str
    block: Block


def regroup(pieces: Iterable[Piece], name: str, ids: TextFile) -> Iterator[Piece]:
    """Makes each run of equal ids a document. `name` is the file that the pieces come from."""
    unique, tail = UniqueIds(), list[str]()
    pairs = _paired(_rows(pieces, tail), name, ids)
    for id, group in itertools.groupby(pairs, key=lambda pair: pair[0]):
        rows = [row for _, row in group]
        if not id:
            yield "".join(row.before + row.after for row in rows)
            continue
        between = (row.after + following.before for row, following in itertools.pairwise(rows))
        yield Block(
            Document(unique(id), tuple(row.sentence for row in rows)),
            (rows[0].before, *between, rows[-1].after),
            next((row.block.error for row in rows if row.block.error), None),
            rows[0].block.layout,
        )
    yield "".join(tail)


def _rows(pieces: Iterable[Piece], pending: list[str]) -> Iterator[_Row]:
    """Yields the sentences, and leaves in `pending` the output that follows the last."""
    for piece in pieces:
        if isinstance(piece, str):
            pending.append(piece)
            continue
        if piece.error and not piece.document.sentences:
            raise piece.error
        pending.append(piece.gaps[0])
        for sentence, after in zip(piece.document.sentences, piece.gaps[1:], strict=True):
            yield _Row("".join(pending), sentence, after, piece)
            pending.clear()


def _paired(rows: Iterator[_Row], name: str, file: TextFile) -> Iterator[tuple[str, _Row]]:
    """Pairs sentences with ids. A blank line among the ids is skipped, with any that it faces."""
    ids = (line.text.strip() for line in file.lines())
    row_count = id_count = 0
    for row in rows:
        row_count += 1
        blank = is_blank(row.sentence)
        id = next(ids if blank else filter(None, ids), "")
        if not (id or blank):
            row_count += sum(1 for _ in rows)
            break
        id_count += bool(id)
        yield id, row
    else:
        if not (surplus := sum(map(bool, ids))):
            return
        id_count += surplus
    raise UserError(f"{name} has {row_count} lines but {file.name} has {id_count} document ids")
