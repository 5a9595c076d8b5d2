"""SubRip subtitles. A file is one document, and a cue one sentence."""

import itertools
import re
from collections.abc import Iterator, Sequence

from nc_doc_mt.core.documents import Document, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.corpus import Block, Format, Piece, ReadOptions
from nc_doc_mt.formats.lines import Line, TextFile
from nc_doc_mt.text.sentences import join_lines

_TIME = r"\d+:\d\d?:\d\d?(?:[,.:]\d{1,3})?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_STYLE = re.compile(r"</?(?:[ibus]|font\b[^<>]*)>|\{\\[^{}]*\}", re.IGNORECASE)
_OPENING = re.compile(r"(?:\{\\[^{}]*\}|<(?:[ibus]|font\b[^<>]*)>)*", re.IGNORECASE)


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if file.head.startswith("WEBVTT"):
        raise UserError(f"{file.name}:1: WebVTT is not supported; convert it to SRT")
    sentences, gaps = [], [""]
    for header, place, texts in _cues(
        [line._replace(text=line.text.strip()) for line in file.lines()]
    ):
        opening, text, closing = _unstyled(texts)
        sentences.append(Sentence(text, place=place))
        gaps[-1] += header + opening
        gaps.append(f"{closing}\n\n")
    if sentences:
        yield Block(Document("d1", tuple(sentences)), tuple(gaps))


def _cues(lines: Sequence[Line]) -> list[tuple[str, str, list[str]]]:
    """Returns each cue's number and timing as text, its place, and its lines."""
    cues: list[tuple[str, str, list[str]]] = []
    filled = [index for index, line in enumerate(lines) if line.text]
    number = ""
    for index, following in itertools.zip_longest(filled, filled[1:]):
        text, place, _ = lines[index]
        after = "" if following is None else lines[following].text
        after_blank = index == 0 or not lines[index - 1].text
        timed = _TIMING.fullmatch(after)
        if _TIMING.fullmatch(text):
            cues.append((f"{number}{text}\n", place, []))
            number = ""
        elif text.isdecimal() and timed and (following == index + 1 or after_blank):
            number = f"{text}\n"
        elif not cues or re.match(rf"{_TIME}\s*-|.*-->\s*\d+:", text):
            raise UserError(f"{place}: expected a timing like 00:00:01,000 --> 00:00:02,500")
        elif text.isdecimal() and after_blank and cues[-1][2]:
            raise UserError(f"{place}: cue {text} has no timing like 00:00:01,000 --> 00:00:02,500")
        else:
            cues[-1][2].append(text)
    return cues


def _unstyled(lines: Sequence[str]) -> tuple[str, str, str]:
    """Returns a cue's bare text, between the tags that style the whole of it."""
    texts = [text for line in lines if (text := _STYLE.sub("", line).strip())]
    bare = "".join(a + join_lines(a, b) for a, b in itertools.pairwise([*texts, ""])).strip()
    whole = "".join(lines)
    opening, closing = "", ""
    for tag in _STYLE.findall(_OPENING.findall(whole)[0]):
        if tag.startswith("{"):
            opening += tag
            continue
        end = f"</{tag[1:-1].split()[0]}>"
        ending = re.search(r"(?:</\w+>)*$", whole[-100:])
        if ending and end.lower() in ending[0].lower():
            opening, closing = opening + tag, end + closing
    return opening, bare, closing


SRT = Format(
    "srt",
    _read,
    extensions=(".srt",),
    recognises=re.compile(rf"WEBVTT\b|\s*(?:\d+\s+)?{_TIME}\s*-->").match,
)
