"""Moses and Marian n-best lists: `0 ||| text ||| F0= -1.6 ||| -1.6`."""

import logging
import re
import statistics
from collections.abc import Iterator, Mapping

from nc_doc_mt.core.documents import Candidate, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import numbered
from nc_doc_mt.formats.corpus import Format, Piece, ReadOptions
from nc_doc_mt.formats.jsonl import BUILT_IN_SCORES
from nc_doc_mt.formats.lines import TextFile

logger = logging.getLogger(__name__)

_Fields = Mapping[str, list[float]]
_FIELD = re.compile(r"(.+[=:])?(.*)")
_ALIGNMENT = re.compile(r"(?:\d[\d.,e=-]*[-=,][\d.,e=-]*(?:\s+|$))+")
_MARIAN_MODEL = re.compile(r"F\d+")
_PHRASE_SPAN = re.compile(r" ?\|\d+-\d+\|")


def _read(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    candidates: dict[int, list[Candidate]] = {}
    places: dict[int, str] = {}
    for line in (line for line in file.lines() if line.text.strip()):
        number, text, fields = _parse(line.text, line.place)
        places.setdefault(number, line.place)
        numbered.check_room(candidates.setdefault(number, []), number, line.place)
        candidates[number].append(_candidate(text, fields, options.score_feature, line.place))
    unscored = any(c.proposal is None for group in candidates.values() for c in group)
    if unscored and options.score_feature is None:
        logger.info(
            "%s: no score is known to be a log-probability, so the proposal model gives its own; "
            "`--score-feature total` takes the list's",
            file.name,
        )
    sentences = {n: Sentence("", tuple(group), place=places[n]) for n, group in candidates.items()}
    yield from numbered.in_order(sentences, file.name)


def _parse(line: str, place: str) -> tuple[int, str, _Fields]:
    number, *parts = (part.strip() for part in line.split("|||"))
    if not (parts and number.isdecimal() and len(number) < 19):
        raise UserError(f"{place}: expected `NUMBER ||| TEXT ||| FEATURES ||| TOTAL`")
    fields: dict[str, list[float]] = {}
    for part in parts[1:]:
        if not part or _ALIGNMENT.fullmatch(part):
            continue
        name, unnamed = None, list[float]()
        for word in part.split():
            # A sparse feature's name may hold any character, and may have its value attached.
            label, value = _FIELD.findall(word)[0]
            name = label[:-1] if label else name
            values = unnamed if name is None else fields.setdefault(name, [])
            values += [numbered.parse_score(value, place)] if value else []
        if unnamed:
            fields["total"] = unnamed
    fields.pop("WordScores", None)
    return int(number), numbered.without_marks(_PHRASE_SPAN.sub("", parts[0])), fields


def _candidate(text: str, fields: _Fields, chosen: str | None, place: str) -> Candidate:
    """Marian's F0, F1... are raw sums, one for each model, even where its total is normalised.

    Moses' total is a tuned sum of features, and no probability.
    """
    single = {name: values[0] for name, values in fields.items() if len(values) == 1}
    models = [name for name in single if _MARIAN_MODEL.fullmatch(name)]
    if chosen not in (None, "none") and chosen not in single:
        raise UserError(
            f"{place}: no single score is called {chosen!r}; "
            f"--score-feature can be {', '.join([*single, 'none'])}"
        )
    used = models if chosen is None else [] if chosen == "none" else [chosen]
    if models:
        features = {n: v for n, v in single.items() if n not in ("total", *BUILT_IN_SCORES)}
    else:
        features = {"total": single["total"]} if "total" in single else {}
    proposal = statistics.mean(single[name] for name in used) if used else None
    return Candidate(text, proposal, features={n: v for n, v in features.items() if n not in used})


NBEST = Format(
    "nbest",
    _read,
    extensions=(".nbest",),
    recognises=re.compile(r"\s*\d+\s*\|\|\|").match,
    by_line=True,
    decoded=True,
    restorable=True,
)
