"""Plain text: a sentence a line, and blank lines or `[doc]` lines between documents."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, line_block
from nc_doc_mt.formats.lines import Line, TextFile
from nc_doc_mt.text.sentences import split_sentences

logger = logging.getLogger(__name__)

_MARKER = re.compile(r"^[^\S\n]*\[doc\][^\S\n]*$", re.IGNORECASE | re.MULTILINE)


def _block(id: str, lines: Sequence[Line]) -> Block:
    sentences = [Sentence(line.text.strip(), place=line.place) for line in lines]
    return line_block(id, sentences, next((line.error for line in lines if line.error), None))


def _is_blank(line: Line) -> bool:
    return not line.text.strip()


def _is_marker(line: Line) -> bool:
    return bool(_MARKER.fullmatch(line.text))


def _looks_like_prose(head: str) -> bool:
    """The rules for German find the fewest ends, so they raise the fewest false alarms."""
    lines = [line for line in head.split("\n") if line.strip()][:50]
    paragraphs = sum(len(split_sentences(x, "de")) >= (2 if len(x) > 200 else 3) for x in lines)
    return paragraphs > 0 and paragraphs >= len(lines) / 4


def _read_text(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if options.every_line:
        yield from (_block("", [line]) for line in file.scan())
        return
    if options.format is None and _looks_like_prose(file.head):
        logger.info("%s: lines hold several sentences; --prose would split them", file.name)
    numbers = itertools.count(1)
    for blank, lines in itertools.groupby(file.scan(), _is_blank):
        if blank:
            yield "\n" * sum(1 for _ in lines)
        else:
            yield _block(f"d{next(numbers)}", list(lines))


def _read_marked(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if options.every_line:
        for line in file.scan():
            yield _block("", [line._replace(text="") if _is_marker(line) else line])
        return
    numbers = itertools.count(1)
    for marker, group in itertools.groupby(file.scan(), _is_marker):
        lines = list(group)
        filled = [] if marker else [i for i, line in enumerate(lines) if not _is_blank(line)]
        if not filled:
            yield "".join(f"{line.text.strip()}\n" for line in lines)
            continue
        yield "\n" * filled[0]
        yield _block(f"d{next(numbers)}", lines[filled[0] : filled[-1] + 1])
        yield "\n" * (len(lines) - 1 - filled[-1])


TEXT = Format("text", _read_text, by_line=True, restorable=True)
MARKED = Format(
    "doc-markers", _read_marked, recognises=_MARKER.search, by_line=True, restorable=True
)
