"""The entry points for reading documents: all at once, or one at a time."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nc_doc_mt.core.documents import Candidate, Document
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.formats import limits, sides
from nc_doc_mt.formats.corpus import BadDocument, Block, Corpus, ReadOptions
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.loading import load, load_side

logger = logging.getLogger(__name__)

_DEFAULTS = ReadOptions()
_Offer = list[tuple[Candidate, ...]]


def read(path: PathLike, options: ReadOptions = _DEFAULTS) -> Corpus:
    """Reads and checks a file, with the source, candidates and references that `options` name."""
    corpus = _assemble(path, options)
    for document in corpus.documents:
        if error := limits.excess_in(document):
            raise error
    return corpus


def streamed(path: PathLike, options: ReadOptions) -> Corpus:
    """Opens a file for one pass. Memory is flat for plain text, with any ids, and JSON Lines."""
    if options.source or options.candidates or options.references or options.pins:
        return _assemble(path, options)
    return load(path, options, held=False)


def stream(path: PathLike, options: ReadOptions = _DEFAULTS) -> Iterator[Document | BadDocument]:
    """Yields each document, or why it cannot be read. A fault of the whole file is raised."""
    for block in (piece for piece in streamed(path, options).pieces if isinstance(piece, Block)):
        document, error = block.document, block.error or limits.excess_in(block.document)
        yield BadDocument(document.id, len(document.sentences), error) if error else document


def _assemble(path: PathLike, options: ReadOptions) -> Corpus:
    systems = [load_side(other, options) for other in options.candidates]
    referring = [load_side(other, options) for other in options.references]
    pins = load_side(options.pins, replace(options, restore=False)) if options.pins else None
    if options.source is None or os.fspath(options.source) == os.fspath(path):
        beside = [*systems, *referring, *([pins] if pins and pins.format.by_cue else [])]
        corpus = sides.fitted(load(path, options), beside)
    else:
        corpus = _with_source(path, options.source, options)
    own = corpus.sentences
    offers = [[s.candidates for s in own], *(sides.outputs_in(side, corpus) for side in systems)]
    given = [[s.references for s in own], *(sides.references_in(s, corpus) for s in referring)]
    columns: list[Any] = [zip(*files, strict=True) for files in (_comparable(offers), given)]
    rows = zip(own, *columns, _pins(pins, corpus), strict=True)
    return corpus.with_sentences(
        replace(s, candidates=sum(offered, ()), references=sum(texts, ()), pinned=pin or s.pinned)
        for s, offered, texts, pin in rows
    )


def _pins(pins: Corpus | None, corpus: Corpus) -> list[str]:
    if pins is None:
        return [""] * len(corpus.sentences)
    rows = pins.sentences
    # A line for each sentence will do, unless it could be a line for each line, cut short.
    if not (pins.format.by_line and len(rows) == len(corpus.sentences) > 0 and not rows[-1].source):
        rows = tuple(sides.align(pins, corpus))
    return [given[0].text if given else "" for given in sides.candidates_in(pins, rows)]


def _with_source(path: PathLike, source: PathLike, options: ReadOptions) -> Corpus:
    """The input gives the candidates, and the source the documents and the layout."""
    # No list of candidates is in these formats, so they must be meant for the source.
    layout = options.format if options.format in ("prose", "markdown") else None
    side = load_side(path, options, None if layout else options.format)
    corpus = sides.fitted(load(source, replace(options, format=layout)), [side])
    side = sides.grouped(side, corpus, plain_too=True)
    pairs = list(zip(rows := sides.align(side, corpus), corpus.sentences, strict=True))
    for row, sentence in pairs if side.format is JSONL else ():
        if row.source and row.source.split() != sentence.source.split():
            logger.warning("%s: made from another source than %s", row.place, sentence.place)
            break
    return corpus.with_sentences(
        replace(
            sentence,
            candidates=candidates,
            references=sentence.references or (row.references if row.candidates else ()),
            pinned=sentence.pinned if row.pinned is None else row.pinned,
            extra={**row.extra, **sentence.extra},
        )
        for (row, sentence), candidates in zip(pairs, sides.candidates_in(side, rows), strict=True)
    )


def _comparable(offers: list[_Offer]) -> list[_Offer]:
    """Drops a score that comes from several files, since two models' numbers must not compete."""
    for name in ("proposal", "channel"):
        scored = [any(getattr(c, name) is not None for row in o for c in row) for o in offers]
        if sum(scored) > 1:
            logger.info("the candidates' %s scores come from several files, and are redone", name)
            change: dict[str, Any] = {name: None}
            offers = [[tuple(replace(c, **change) for c in row) for row in o] for o in offers]
    return offers
