"""Reading one file: as the documents to translate, or as a translation of another file."""

from collections.abc import Iterator
from dataclasses import replace

from nc_doc_mt.documents import Candidate, Sentence
from nc_doc_mt.files import PathLike
from nc_doc_mt.formats import docids, registry
from nc_doc_mt.formats.corpus import Block, Corpus, Format, Piece, ReadOptions
from nc_doc_mt.formats.lines import TextFile


def open_pieces(path: PathLike, options: ReadOptions) -> tuple[str, Format, Iterator[Piece]]:
    """Returns a file's name for messages, its format, and its pieces as they are read."""
    file = TextFile(path, options.encoding)
    format = registry.choose(file, options.format)
    if options.docids is None:
        return file.name, format, format.read(file, options)
    pieces = format.read(file, replace(options, every_line=True))
    ids = TextFile(options.docids, options.encoding)
    return file.name, format, docids.regroup(pieces, file.name, ids)


def load(path: PathLike, options: ReadOptions) -> Corpus:
    """Reads a whole file, and raises its first fault."""
    name, format, pieces = open_pieces(path, options)
    kept = []
    for piece in pieces:
        if isinstance(piece, Block) and piece.error:
            raise piece.error
        kept.append(piece)
    return Corpus(name, format, tuple(kept))


def load_side(path: PathLike, options: ReadOptions, format: str | None = None) -> Corpus:
    """Reads a file whose sentences are to be aligned with another's."""
    return load(path, replace(options, format=format, docids=None, every_line=True))


def candidates_of(row: Sentence, system: str) -> tuple[Candidate, ...]:
    """Returns what a file of system outputs offers for one sentence."""
    return row.candidates or (Candidate(_own_text(row), extra={"system": system}),)


def references_of(row: Sentence) -> tuple[str, ...]:
    """Returns what a file of references offers for one sentence."""
    return row.references or (_own_text(row),)


def _own_text(row: Sentence) -> str:
    translation = row.extra.get("translation")
    return translation.strip() if isinstance(translation, str) else row.source
