"""What readers take and give."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.formats.inline import Tagged
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.markdown.anchors import Links


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file, and what to attach to it. The fields mirror the command line.

    `every_line` makes each line of plain text a sentence, an empty one too, in a block of its
    own: it is for files whose document boundaries come from elsewhere. `verbatim` restores
    nothing but a decoder's output. `links` are those of the whole folder.
    """

    format: str | None = None
    encoding: str | None = None
    docids: PathLike | None = None
    collection: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    source: PathLike | None = None
    candidates: Sequence[PathLike] = ()
    references: Sequence[PathLike] = ()
    score_feature: str | None = None
    restore: bool = True
    every_line: bool = False
    verbatim: bool = False
    pins: PathLike | None = None
    log_base: str | None = None
    retranslate: bool = False
    links: Links | None = None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = {field.name: field.default for field in fields(self)}
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


@dataclass(frozen=True)
class Block:
    """A document, and the output that surrounds its translations.

    `gaps[i]` comes before sentence i, and one more gap follows the last. A block with an
    `error` could not be read; only its id and its number of sentences mean anything. `layout` is
    whatever else the format's reader tells its writer. For the writer, `reviews` has each
    sentence's reasons for review. `tagged` has the sentences of a file that we split ourselves.
    """

    document: Document
    gaps: tuple[str, ...]
    error: UserError | None = None
    layout: Any = None
    reviews: Sequence[tuple[str, ...]] = ()
    tagged: Sequence[Tagged] = ()

    def with_sentences(self, sentences: Iterable[Sentence]) -> "Block":
        own = tuple(itertools.islice(sentences, len(self.document.sentences)))
        return replace(self, document=replace(self.document, sentences=own))


Piece = Block | str
"""A file is read as a series of pieces. A string goes to the output as it is."""


def fill_gaps(gaps: Sequence[str], texts: Iterable[str]) -> str:
    return gaps[0] + "".join(text + gap for text, gap in zip(texts, gaps[1:], strict=True))


def line_block(id: str, sentences: Sequence[Sentence], error: UserError | None = None) -> Block:
    """Returns a block that is written one translation a line."""
    return Block(Document(id, tuple(sentences)), ("", *["\n"] * len(sentences)), error)


def tagged_block(found: Sequence[Tagged], layout: Any) -> Block:
    """Returns a file's one document, which its writer puts together from `layout`."""
    document = Document("d1", tuple(Sentence(each.source, place=each.place) for each in found))
    return Block(document, ("",) * (len(found) + 1), layout=layout, tagged=found)


@dataclass(frozen=True)
class Format:
    """A file format.

    Attributes:
        render: Is given a line of text for each sentence, empty where it has no translation.
        recognises: Judges a file by its beginning.
        by_line: It aligns with other files by line, and not by document.
        decoded: It is a decoder's list of candidates.
        restorable: Its text may be tokenised, escaped or split into subwords.
        labelled: It marks its source as such, which so never stands for a translation.
        streams: It is read a document at a time, so that a file may be of any size.
        one_piece: Its markup runs from sentence to sentence, so --docids cannot divide it.
        by_cue: Of subtitles, turns a block of sentences into one with a sentence for each cue.
    """

    name: str
    read: Callable[[TextFile, ReadOptions], Iterator[Piece]]
    render: Callable[[Block, Sequence[str]], str] = lambda own, texts: fill_gaps(own.gaps, texts)
    extensions: tuple[str, ...] = ()
    recognises: Callable[[str], object] = lambda head: False
    by_line: bool = False
    decoded: bool = False
    restorable: bool = False
    labelled: bool = False
    streams: bool = False
    one_piece: bool = False
    by_cue: Callable[[Block], Block] | None = None


@dataclass(frozen=True)
class Corpus:
    """A file's documents, and the layout in which to write their translations.

    The `pieces` of a corpus that is streamed can be gone through only once.
    """

    name: str
    format: Format
    pieces: Iterable[Piece]

    @property
    def blocks(self) -> list[Block]:
        return [piece for piece in self.pieces if isinstance(piece, Block)]

    @property
    def documents(self) -> tuple[Document, ...]:
        return tuple(block.document for block in self.blocks)

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return tuple(sentence for document in self.documents for sentence in document.sentences)

    def with_sentences(self, sentences: Iterable[Sentence]) -> "Corpus":
        """Returns this corpus with other sentences, as many as it has, in the same places."""
        rest = iter(sentences)
        pieces = (p if isinstance(p, str) else p.with_sentences(rest) for p in self.pieces)
        return Corpus(self.name, self.format, tuple(pieces))


@dataclass(frozen=True)
class BadDocument:
    """A document that could not be read. `sentence_count` is 0 where not even that is known."""

    id: str
    sentence_count: int
    error: UserError


class UniqueIds:
    """Gives an id that comes again a number, `id#2`, since a pool's ids must differ."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def __call__(self, id: str) -> str:
        count = self._counts[id] = self._counts.get(id, 0) + 1
        return id if count == 1 else self(f"{id}#{count}")
