"""Lists with no sentence numbers: CTranslate2's and OpenNMT-py's, and Sockeye's JSON."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nc_doc_mt.core.documents import Candidate, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import limits, numbered
from nc_doc_mt.formats.alignment import lines_of
from nc_doc_mt.formats.corpus import Corpus, Format, Piece, ReadOptions, line_block
from nc_doc_mt.formats.lines import TextFile

logger = logging.getLogger(__name__)

_NUMBER = r"(?:-?\d+(?:\.\d*)?(?:e[-+]?\d+)?|-?inf|-?nan)"
_SCORE_FIRST = re.compile(rf"\s*({_NUMBER}) *\|\|\|(.*)", re.DOTALL)
_SCORE_LAST = re.compile(rf"(.*)\t({_NUMBER})\s*", re.DOTALL)
_ALIGNMENT = re.compile(r"\|\|\|(?: +\d+-\d+)* *$")


def _candidate(text: str, score: str | None, options: ReadOptions, place: str) -> Candidate:
    """These scores may be divided by a length, so one is a log-probability only if told so."""
    if options.score_feature not in (None, "none", "total"):
        raise UserError(f"{place}: this list has one score; --score-feature can be total or none")
    text = numbered.without_marks(text)
    if score is None and options.score_feature == "total":
        raise UserError(f"{place}: no score here for --score-feature total")
    if score is None:
        return Candidate(text)
    total = numbered.parse_score(score, place)
    if options.score_feature == "total":
        return Candidate(text, total)
    return Candidate(text, features={"total": total})


def _read_lines(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    """Each line is a sentence, until `grouped` learns from the source how many belong together."""
    sentences, scored = [], _is_scored(file.head)
    for line, place, _ in file.lines():
        if first := _SCORE_FIRST.fullmatch(line):
            score, text = first[1], first[2]
        elif last := _SCORE_LAST.fullmatch(line):
            score, text = last[2], last[1]
        elif scored and line.strip():
            raise UserError(f"{place}: expected `SCORE ||| TEXT`, or a text, a tab and a score")
        else:
            score, text = None, line
        text = _ALIGNMENT.sub("", text)
        offered = (_candidate(text, score, options, place),) if line.strip() else ()
        sentences.append(Sentence("", offered, place=place))
    if sentences:
        yield line_block("d1", sentences)


def _is_scored(head: str) -> bool:
    lines = [line for line in head.split("\n")[:20] if line.strip()]
    negative = re.search(r"^ *-\d[\d.e+-]* *\|\|\||\t-\d+\.[\de+-]+\s*$", "\n".join(lines), re.M)
    fit = (
        _SCORE_FIRST.match(x) or (_SCORE_LAST.fullmatch(x) and x.count("\t") == 1) for x in lines
    )
    return bool(negative) and 2 * sum(map(bool, fit)) >= len(lines)


def grouped(side: Corpus, source: Corpus, *, plain_too: bool = False) -> Corpus:
    """Makes a sentence of each run of n lines, if the list has n for each of the source's."""
    if side.format is not FLAT and not (plain_too and side.format.name == "text"):
        return side
    rows = side.sentences
    while rows and not (rows[-1].source or rows[-1].candidates) and not _size(len(rows), source):
        rows = rows[:-1]
    size = _size(len(rows), source)
    filled = sum(bool(row.source or row.candidates) for row in rows)
    if size < 2 or filled <= len(source.sentences):
        return side
    logger.info("%s: read as %d candidates for each line of %s", side.name, size, source.name)
    sentences = []
    for start in range(0, len(rows), size):
        run = rows[start : start + size]
        own = [Candidate(numbered.without_marks(row.source)) for row in run if row.source]
        offered = (*own, *(candidate for row in run for candidate in row.candidates))
        sentences.append(Sentence("", offered, place=run[0].place))
    return replace(side, format=FLAT, pieces=(line_block("d1", sentences),))


def _size(rows: int, source: Corpus) -> int:
    counts = (lines_of(source)[1], len(source.sentences))
    return next((rows // count for count in counts if count and rows % count == 0), 0)


def _read_sockeye(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    sentences = []
    for line, place, _ in file.lines(limits.JSON_LINE_CHARACTERS):
        if not line.strip():
            continue
        try:
            offers = _offers(json.loads(line.strip()))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            expected = 'a JSON object with "translations" and as many "scores"'
            raise UserError(f"{place}: expected {expected}") from None
        # Sockeye gives an empty line the cost infinity.
        offered = (_candidate(text, score, options, place) for text, score in offers if text)
        sentences.append(Sentence("", tuple(offered), place=place))
    if sentences:
        yield line_block("d1", sentences)


def _offers(fields: Any) -> list[tuple[str, str | None]]:
    """Sockeye's scores are costs. With target factors each is a list, whose first is the words'."""
    listed = "translations" in fields
    texts = fields["translations"] if listed else [fields["translation"]]
    costs = fields.get("scores" if listed else "score")
    costs = [None] * len(texts) if costs is None else costs if listed else [costs]
    firsts = (cost[0] if isinstance(cost, list) else cost for cost in costs)
    scores = [None if cost is None else repr(-cost) for cost in firsts]
    return list(zip((text.strip().encode().decode() for text in texts), scores, strict=True))


FLAT = Format(
    "opennmt", _read_lines, recognises=_is_scored, by_line=True, decoded=True, restorable=True
)
SOCKEYE = Format(
    "sockeye",
    _read_sockeye,
    recognises=re.compile(r'\s*\{(?!.*"sentences"\s*:).*"translations?"\s*:').match,
    by_line=True,
    decoded=True,
    restorable=True,
)
