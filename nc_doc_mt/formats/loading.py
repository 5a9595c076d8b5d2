"""Reading one file: its format's pieces, as raw text, in the documents that `--docids` names."""

import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.formats import limits, registry
from nc_doc_mt.formats.corpus import Block, Corpus, Piece, ReadOptions, UniqueIds
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.sides import is_blank
from nc_doc_mt.text.restore import Processing, diagnose

logger = logging.getLogger(__name__)

_SAMPLE = 500  # sentences that show how a file's text was prepared


def load(path: PathLike, options: ReadOptions, held: bool = True) -> Corpus:
    """Reads a whole file, and raises its first fault.

    Unless it is `held`, it may be of any size, and a bad document is a block with an error.
    """
    file = TextFile(path, options.encoding, held)
    format = registry.choose(file, options.format)
    if file.line_count > (most := limits.HELD_LIST_LINES if format.decoded else limits.HELD_LINES):
        raise limits.too_much(file.name, most, "lines")
    if options.docids is not None and format.one_piece:
        raise UserError(f"{file.name}: {format.name} has its own documents; omit --docids")
    pieces = format.read(file, replace(options, every_line=True) if options.docids else options)
    if options.restore and format.restorable and (format.decoded or not options.verbatim):
        pieces = _restored(pieces, file.name, options)
    pieces = regrouped(pieces, file.name, options)
    corpus = Corpus(file.name, format, pieces if format.streams and not held else tuple(pieces))
    for block in corpus.blocks if held else ():
        if block.error:
            raise block.error
    return corpus


def load_side(path: PathLike, options: ReadOptions, format: str | None = None) -> Corpus:
    """Reads a file whose sentences are to be aligned with another's."""
    language = options.target_lang if format is None else options.source_lang
    side = replace(options, format=format, docids=None, every_line=True, source_lang=language)
    return load(path, side)


def _restored(pieces: Iterator[Piece], name: str, options: ReadOptions) -> Iterator[Piece]:
    """Undoes tokenisation and subwords. Sources, references and each system are judged apart."""
    head, sample, texts = [], list[Sentence](), dict[str, list[str]]()
    while len(sample) < _SAMPLE and (piece := next(pieces, None)) is not None:
        head.append(piece)
        sample += piece.document.sentences if isinstance(piece, Block) else ()

    def collect(kind: str, text: str) -> str:
        texts.setdefault(kind, []).append(text[: limits.SENTENCE_WORDS])
        return text

    def undo(kind: str, text: str) -> str:
        language = options.source_lang if kind == "source" else options.target_lang
        too_long = len(text) > limits.SENTENCE_CHARACTERS
        return text if too_long else found.get(kind, Processing()).undo(text, language)

    for sentence in sample[:_SAMPLE]:
        _with_texts(replace(sentence, candidates=sentence.candidates[:20]), collect)
    found = {kind: diagnose(lines) for kind, lines in texts.items()}
    if undone := dict.fromkeys(step for each in found.values() for step in each.describe()):
        logger.info("%s: undid %s; --no-restore keeps the text as it is", name, ", ".join(undone))
    for piece in itertools.chain(head, pieces):
        if undone and isinstance(piece, Block):
            piece = piece.with_sentences(_with_texts(s, undo) for s in piece.document.sentences)
        yield piece


def _with_texts(sentence: Sentence, change: Callable[[str, str], str]) -> Sentence:
    references = tuple(change("reference", text) for text in sentence.references)
    systems = ((f"system {each.extra.get('system')}", each) for each in sentence.candidates)
    offered = tuple(replace(each, text=change(kind, each.text)) for kind, each in systems)
    source = change("source", sentence.source)
    return replace(sentence, source=source, references=references, candidates=offered)


def regrouped(pieces: Iterator[Piece], name: str, options: ReadOptions) -> Iterator[Piece]:
    """With `options.docids`, makes a document of each run of equal ids."""
    if options.docids is None:
        yield from pieces
        return
    unique, tail, ids = UniqueIds(), list[str](), TextFile(options.docids, options.encoding)
    rows = _with_ids(_single_sentences(pieces, tail), name, ids)
    for id, group in itertools.groupby(rows, key=lambda pair: pair[0]):
        blocks = [block for _, block in group]
        between = (a.gaps[1] + b.gaps[0] for a, b in itertools.pairwise(blocks))
        gaps = (blocks[0].gaps[0], *between, blocks[-1].gaps[1])
        document = Document(unique(id), tuple(block.document.sentences[0] for block in blocks))
        error = next((block.error for block in blocks if block.error), None)
        yield Block(document, gaps, error, blocks[0].layout) if id else "".join(gaps)
    yield "".join(tail)


def _single_sentences(pieces: Iterator[Piece], pending: list[str]) -> Iterator[Block]:
    """Yields a block for each sentence, and leaves in `pending` what follows the last."""
    for piece in pieces:
        pending.append(piece if isinstance(piece, str) else piece.gaps[0])
        if isinstance(piece, str):
            continue
        if piece.error and not piece.document.sentences:
            raise piece.error
        for sentence, after in zip(piece.document.sentences, piece.gaps[1:], strict=True):
            yield replace(piece, document=Document("", (sentence,)), gaps=("".join(pending), after))
            pending.clear()


def _with_ids(rows: Iterator[Block], name: str, file: TextFile) -> Iterator[tuple[str, Block]]:
    """A blank line among the ids is skipped, with any blank sentence that it faces."""
    ids, row_count, id_count, is_short = (line.text.strip() for line in file.lines()), 0, 0, False
    for row in rows:
        blank = is_blank(row.document.sentences[0])
        id = next(ids if blank else filter(None, ids), "")
        row_count, id_count = row_count + 1, id_count + bool(id)
        if not (is_short := is_short or not (id or blank)):
            yield id, row
    if (surplus := sum(map(bool, ids))) or is_short:
        found = f"{id_count + surplus} document ids"
        raise UserError(f"{name} has {row_count} lines but {file.name} has {found}")
