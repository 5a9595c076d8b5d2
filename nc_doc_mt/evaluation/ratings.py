"""Blind A/B rating of whole documents by people: drawing the sample, and counting the votes."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, as_path, make_folder
from nc_doc_mt.core.stored import Fields, Format
from nc_doc_mt.evaluation.sheets import Item, read_sheet, write_sheet
from nc_doc_mt.text.metrics import TER_WORDS, metric_for, sign_test

logger = logging.getLogger(__name__)

_FORMAT = Format("the key of a rating study")
KEY_NAME = "key.json"
_TIE = -1  # a vote is this, or a system's index


@dataclass(frozen=True)
class Rivals:
    """A document's reference, and its translations by the baseline and by the other system."""

    id: str
    reference: Sequence[str]
    translations: tuple[Sequence[str], Sequence[str]]


@dataclass(frozen=True)
class Verdict:
    """The documents on which `system` was judged better than `baseline`, worse, or as good."""

    baseline: str
    system: str
    better: int
    worse: int
    tied: int
    p_value: float
    votes: int


def sample_documents(
    documents: Sequence[Rivals], count: int, min_ter: float, seed: int = 0
) -> list[Rivals]:
    """Draws `count` of the documents whose translations differ by a TER above `min_ter`."""
    metric = metric_for([document.reference for document in documents], "ter")
    drawn: list[Rivals] = []
    highest = 0.0
    for document in random.Random(seed).sample(documents, len(documents)):
        if len(drawn) == count:
            break
        pairs = list(zip(*document.translations, strict=True))
        short = [pair for pair in pairs if not any(map(metric.too_long, pair))]
        if len(short) < len(pairs):
            logger.warning(
                "document %r: its TER leaves out sentences of over %d words", document.id, TER_WORDS
            )
        baseline, other = [pair[:1] for pair in short], [pair[1] for pair in short]
        ter = metric.corpus_score(other, baseline) if short else 0.0
        highest = max(highest, ter)
        if ter > min_ter:
            drawn.append(document)
    if not drawn:
        raise UserError(
            f"no document differs by a TER above {min_ter:g}; the most is {highest:.1f}"
        )
    if len(drawn) < count:
        logger.warning(
            "only %d of %d documents differ by a TER above %g", len(drawn), len(documents), min_ter
        )
    return drawn


def write_study(
    folder: PathLike,
    documents: Sequence[Rivals],
    systems: tuple[str, str],
    raters: int,
    seed: int = 0,
) -> None:
    """Writes a sheet for each rater, with its own order and sides, and the key to them all."""
    names = [f"rater-{number}.xlsx" for number in range(1, raters + 1)]
    for name in (KEY_NAME, *names):
        if (as_path(folder) / name).exists():
            raise UserError(f"{folder} already has {name}, which ratings may depend on")
    home = make_folder(folder)
    # The ids depend on the texts, so that a sheet of another study never fits this key.
    generator = random.Random(repr((seed, documents)))
    ids = iter(generator.sample(range(16**6), raters * len(documents)))
    key: dict[str, Any] = {}
    for name in names:
        items = []
        # Each system is A equally often, so a rater's liking for one side cancels out.
        sides = [(index + len(key)) % 2 for index in range(len(documents))]
        generator.shuffle(sides)
        for document, a in zip(generator.sample(documents, len(documents)), sides, strict=True):
            columns = document.reference, document.translations[a], document.translations[1 - a]
            items.append(Item(f"doc-{next(ids):06x}", list(zip(*columns, strict=True))))
            key[items[-1].id] = {"document": document.id, "A": a}
        write_sheet(home / name, items)
    _FORMAT.write(home / KEY_NAME, {"systems": systems, "items": key})


def count_votes(key_path: PathLike, sheets: Sequence[PathLike]) -> Verdict:
    """Gives each document to its most frequent answer; where two are level, it is a tie."""
    systems, key = _FORMAT.read(key_path, _parse_key)
    votes: dict[str, Counter[int]] = {}
    places: dict[str, str] = {}
    for answer in (answer for sheet in sheets for answer in read_sheet(sheet)):
        if answer.item not in key:
            raise UserError(f"{answer.place}: {key_path} has no item {answer.item!r}")
        if answer.choice is None:
            continue
        if answer.item in places:
            raise UserError(f"{answer.place}: this item is also rated in {places[answer.item]}")
        places[answer.item] = answer.place
        document, a = key[answer.item]
        vote = {"A": a, "B": 1 - a}.get(answer.choice, _TIE)
        votes.setdefault(document, Counter())[vote] += 1
    if not votes:
        raise UserError("the sheets have no ratings yet")
    if len(places) < len(key):
        logger.warning("%d of %d ratings are missing", len(key) - len(places), len(key))
    won = Counter(map(_winner, votes.values()))
    baseline, system = systems
    return Verdict(
        baseline, system, won[1], won[0], won[_TIE], sign_test(won[1], won[0]), len(places)
    )


def _winner(votes: Counter[int]) -> int:
    (first, most), *rest = votes.most_common()
    return _TIE if rest and rest[0][1] == most else first


def _parse_key(content: Fields) -> tuple[tuple[str, str], dict[str, tuple[str, int]]]:
    baseline, system = content["systems"]
    entries = content["items"].items()
    key = {id: (str(entry["document"]), (0, 1).index(entry["A"])) for id, entry in entries}
    return (baseline, system), key
