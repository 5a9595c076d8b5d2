"""The entry points for reading documents: all at once, or one at a time."""

from collections.abc import Iterator
from dataclasses import replace

from nc_doc_mt.documents import Document
from nc_doc_mt.errors import UserError
from nc_doc_mt.files import PathLike
from nc_doc_mt.formats import limits
from nc_doc_mt.formats.alignment import align
from nc_doc_mt.formats.corpus import BadDocument, Block, Corpus, Format, Piece, ReadOptions
from nc_doc_mt.formats.sides import candidates_of, load, load_side, open_pieces, references_of

_DEFAULTS = ReadOptions()


def read(path: PathLike, options: ReadOptions = _DEFAULTS) -> Corpus:
    """Reads and checks a file, with the source, candidates and references that `options` name."""
    corpus = _assemble(path, options)
    for document in corpus.documents:
        limits.check_document(document)
    return corpus


def stream(path: PathLike, options: ReadOptions = _DEFAULTS) -> Iterator[Document | BadDocument]:
    """Yields each document, or why it cannot be read. A fault of the whole file is raised.

    Memory is flat for plain text, with or without document ids, and for JSON Lines.
    """
    for piece in stream_pieces(path, options)[1]:
        if isinstance(piece, Block):
            document, error = piece.document, piece.error
            try:
                limits.check_document(document)
            except UserError as excess:
                error = error or excess
            yield BadDocument(document.id, len(document.sentences), error) if error else document


def stream_pieces(path: PathLike, options: ReadOptions) -> tuple[Format, Iterator[Piece]]:
    if options.source or options.candidates or options.references:
        corpus = _assemble(path, options)
        return corpus.format, iter(corpus.pieces)
    return open_pieces(path, options)[1:]


def _assemble(path: PathLike, options: ReadOptions) -> Corpus:
    corpus = load(path, options)
    sentences = list(corpus.sentences)
    for other in options.candidates:
        rows = align(load_side(other, options), corpus)
        sentences = [
            replace(s, candidates=s.candidates + candidates_of(row, str(other)))
            for s, row in zip(sentences, rows, strict=True)
        ]
    for other in options.references:
        rows = align(load_side(other, options), corpus)
        sentences = [
            replace(s, references=s.references + references_of(row))
            for s, row in zip(sentences, rows, strict=True)
        ]
    return corpus.with_sentences(sentences)
