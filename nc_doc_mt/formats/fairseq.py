"""The output of `fairseq-generate` and `fairseq-interactive`, log lines and all."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from nc_doc_mt.core.documents import Candidate, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import numbered
from nc_doc_mt.formats.corpus import Format, Piece, ReadOptions, line_block
from nc_doc_mt.formats.lines import TextFile

logger = logging.getLogger(__name__)

_RECORD = re.compile(r"\s*([STHDP])-(\d{1,18})(?:\s|$)(.*)", re.DOTALL)
_SIGN = re.compile(r"^ *[HD]-\d+[\t ]+(?:-\d|0\.0|-inf|nan)\S*(?:\s|$)", re.MULTILINE)
_UNKNOWN_IN_REFERENCE = "<<unk>>"


@dataclass
class _Entry:
    """A sentence's records so far. `score` and `kind` are of the last H or D line.

    `unit` is the natural log of the scores' base.
    """

    place: str
    unit: float
    source: str | None = None
    references: tuple[str, ...] = ()
    candidates: list[Candidate] = field(default_factory=list)
    score: float = 0.0
    kind: str = ""

    def add(self, kind: str, number: int, rest: str, place: str) -> None:
        if kind == "S":
            if self.source is not None:
                raise UserError(f"{place}: S-{number} again; are these two runs in one file?")
            self.source, self.place = rest.strip(), place
        elif kind == "T":
            self.references = (rest.strip().replace(_UNKNOWN_IN_REFERENCE, "<unk>"),)
        elif kind == "P":
            self._add_token_scores(rest, place)
        else:
            score, *text = rest.strip().split(maxsplit=1) or [""]
            # D is the detokenised form of the H before it.
            if (self.kind, kind) == ("H", "D"):
                self.candidates.pop()
            numbered.check_room(self.candidates, number, place)
            self.candidates.append(Candidate(numbered.without_marks("".join(text))))
            self.score, self.kind = numbered.parse_score(score, place), kind

    def _add_token_scores(self, rest: str, place: str) -> None:
        if not self.kind:
            raise UserError(f"{place}: token scores with no hypothesis before them")
        scores = [numbered.parse_score(score, place) for score in rest.split()]
        total, unrounded = sum(scores), self.score * len(scores)
        # P is rounded to four places. H is not, but is a mean only under the default --lenpen.
        if abs(total - unrounded) <= 1e-4 * len(scores):
            total = unrounded
        proposal = numbered.parse_score(repr(total * self.unit), place) if scores else None
        self.candidates[-1] = replace(self.candidates[-1], proposal=proposal)
        self.kind = ""

    def sentence(self, number: int, scored: bool) -> Sentence:
        candidates = tuple(c if scored else Candidate(c.text) for c in self.candidates)
        source = self.source or ""
        return Sentence(source, candidates, self.references, None, {"id": number}, self.place)


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if options.score_feature not in (None, "none", "total"):
        raise UserError(f"{file.name}: fairseq has one score; --score-feature can be total or none")
    entries: dict[int, _Entry] = {}
    unit = 1.0 if options.log_base == "e" else math.log(2)
    for line in file.lines():
        if record := _RECORD.fullmatch(line.text):
            number = int(record[2])
            entries.setdefault(number, _Entry(line.place, unit)).add(
                record[1], number, record[3], line.place
            )
    if not entries and file.head.strip():
        raise UserError(f"{file.name}:1: no S-, H- or D- lines; is this fairseq's output?")
    scored = options.score_feature != "none"
    if scored and any(c.proposal is None for e in entries.values() for c in e.candidates):
        logger.info("%s: without P- lines the proposal model gives its own scores", file.name)
    sentences = {number: entries[number].sentence(number, scored) for number in sorted(entries)}
    missing = max(sentences, default=-1) + 1 - len(sentences)
    if missing and not options.every_line:
        logger.warning(
            "%s: %d sentence numbers are missing; the output has lines only for the %d here",
            *(file.name, missing, len(sentences)),
        )
        yield line_block("d1", list(sentences.values()))
    else:
        yield from numbered.in_order(sentences, file.name)


FAIRSEQ = Format(
    "fairseq", _read, recognises=_SIGN.search, by_line=True, decoded=True, restorable=True
)
