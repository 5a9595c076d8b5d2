"""Plain text: a sentence a line, and blank lines or `[doc]` lines between documents."""

import functools
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions, line_block
from nc_doc_mt.formats.lines import Line, TextFile
from nc_doc_mt.text.sentences import split_sentences

logger = logging.getLogger(__name__)

_MARKER = re.compile(r"(?im)^[^\S\n]*\[doc\][^\S\n]*$")


def _block(id: str, lines: Sequence[Line]) -> Block:
    sentences = [Sentence(line.text.strip(), place=line.place) for line in lines]
    return line_block(id, sentences, next((line.error for line in lines if line.error), None))


def _documents(file: TextFile, options: ReadOptions, border: re.Pattern[str]) -> Iterator[Piece]:
    if options.every_line:
        yield from (_block("", [x._replace(text=border.sub("", x.text))]) for x in file.scan())
        return
    numbers = itertools.count(1)
    for is_border, group in itertools.groupby(file.scan(), lambda x: bool(border.match(x.text))):
        lines = list(group)
        if is_border or not (filled := [i for i, line in enumerate(lines) if line.text.strip()]):
            yield "".join(f"{line.text.strip()}\n" for line in lines)
            continue
        yield "\n" * filled[0]
        yield _block(f"d{next(numbers)}", lines[filled[0] : filled[-1] + 1])
        yield "\n" * (len(lines) - 1 - filled[-1])


def _read_text(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if options.format is None and not options.every_line:
        # The rules for German find the fewest ends, so they raise the fewest false alarms.
        lines = [line for line in file.head.split("\n") if line.strip()][:50]
        long = sum(len(split_sentences(x, "de")) >= (2 if len(x) > 200 else 3) for x in lines)
        if 4 * long >= len(lines) > 0:
            logger.info("%s: lines hold several sentences; --prose would split them", file.name)
    return _documents(file, options, re.compile(r"^\s*$"))


_read_marked = functools.partial(_documents, border=_MARKER)
TEXT = Format("text", _read_text, by_line=True, restorable=True, streams=True)
MARKED = replace(TEXT, name="doc-markers", read=_read_marked, recognises=_MARKER.search)
