"""The entry points for reading documents: all at once, or one at a time."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from nc_doc_mt.core.documents import Candidate, Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.formats import limits
from nc_doc_mt.formats.alignment import align
from nc_doc_mt.formats.corpus import BadDocument, Block, Corpus, Format, Piece, ReadOptions
from nc_doc_mt.formats.flat_lists import grouped
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.sides import (
    candidates_in,
    fitted,
    load,
    load_side,
    open_pieces,
    references_in,
)

logger = logging.getLogger(__name__)

_DEFAULTS = ReadOptions()
_Item = TypeVar("_Item")
_Offer = list[tuple[Candidate, ...]]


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
    if options.source or options.candidates or options.references or options.pins:
        corpus = _assemble(path, options)
        return corpus.format, iter(corpus.pieces)
    return open_pieces(path, options)[1:]


def _assemble(path: PathLike, options: ReadOptions) -> Corpus:
    corpus = _with_source(path, options)
    systems = [load_side(other, options) for other in options.candidates]
    referring = [load_side(other, options) for other in options.references]
    pins = load_side(options.pins, replace(options, restore=False)) if options.pins else None
    if options.source is None or os.fspath(options.source) == os.fspath(path):
        for side in [*systems, *referring, *([pins] if pins and pins.format.by_cue else [])][:1]:
            corpus = fitted(corpus, side)
    if pins:
        corpus = _pinned(corpus, pins)
    offers = [[sentence.candidates for sentence in corpus.sentences]]
    for side in systems:
        side = grouped(side, corpus)
        offers.append(candidates_in(side, align(side, corpus)))
    references = [[sentence.references for sentence in corpus.sentences]]
    references += [references_in(side, align(side, corpus)) for side in referring]
    rows = zip(corpus.sentences, _joined(_comparable(offers)), _joined(references), strict=True)
    return corpus.with_sentences(
        replace(sentence, candidates=candidates, references=texts)
        for sentence, candidates, texts in rows
    )


def _pinned(corpus: Corpus, pins: Corpus) -> Corpus:
    rows = pins.sentences
    # A line for each sentence will do, unless it could be a line for each line, cut short.
    if not (pins.format.by_line and len(rows) == len(corpus.sentences) > 0 and not rows[-1].source):
        rows = tuple(align(pins, corpus))
    offered = candidates_in(pins, rows)
    return corpus.with_sentences(
        replace(sentence, pinned=given[0].text) if given and given[0].text else sentence
        for sentence, given in zip(corpus.sentences, offered, strict=True)
    )


def _with_source(path: PathLike, options: ReadOptions) -> Corpus:
    """With a source, the input gives the candidates, and the source the documents and layout."""
    if options.source is None or os.fspath(options.source) == os.fspath(path):
        return load(path, options)
    # No list of candidates is in these formats, so they must be meant for the source.
    layout = options.format in ("prose", "markdown")
    corpus = load(options.source, replace(options, format=options.format if layout else None))
    side = load_side(path, options, None if layout else options.format)
    corpus = fitted(corpus, side)
    side = grouped(side, corpus, plain_too=True)
    rows = align(side, corpus)
    if side.format is JSONL:
        _compare_sources(rows, corpus)
    return corpus.with_sentences(
        replace(
            sentence,
            candidates=candidates,
            references=sentence.references or (row.references if row.candidates else ()),
            pinned=sentence.pinned if row.pinned is None else row.pinned,
            extra={**row.extra, **sentence.extra},
        )
        for sentence, row, candidates in zip(
            corpus.sentences, rows, candidates_in(side, rows), strict=True
        )
    )


def _compare_sources(rows: Sequence[Sentence], corpus: Corpus) -> None:
    for row, sentence in zip(rows, corpus.sentences, strict=True):
        if row.source and row.source.split() != sentence.source.split():
            logger.warning("%s: made from another source than %s", row.place, sentence.place)
            return


def _comparable(offers: list[_Offer]) -> list[_Offer]:
    """Drops a score that comes from several files, since two models' numbers must not compete."""
    for name in ("proposal", "channel"):
        scored = [any(getattr(c, name) is not None for row in o for c in row) for o in offers]
        if sum(scored) > 1:
            logger.info("the candidates' %s scores come from several files, and are redone", name)
            change: dict[str, Any] = {name: None}
            offers = [[tuple(replace(c, **change) for c in row) for row in o] for o in offers]
    return offers


def _joined(files: Sequence[Sequence[tuple[_Item, ...]]]) -> Iterator[tuple[_Item, ...]]:
    return (sum(parts, ()) for parts in zip(*files, strict=True))
