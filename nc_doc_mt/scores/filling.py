"""Giving the candidates of a pool the scores that they lack."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from nc_doc_mt.core.documents import Candidate, Pool
from nc_doc_mt.core.errors import UserError, is_finite
from nc_doc_mt.core.pools import distinct, eligible, open_sentences, parent_text, with_candidates
from nc_doc_mt.scores.own import OwnScore
from nc_doc_mt.scores.registry import SCORES
from nc_doc_mt.scores.score import Resources, Score, Unavailable

Filler = Callable[[Pool, Iterable[str]], Pool]

logger = logging.getLogger(__name__)


def lacking(pool: Pool, name: str) -> list[int]:
    """The sentences in which some candidate lacks the score `name`."""
    return [
        index
        for index in open_sentences(pool)
        if pool.sentences[index].candidates
        and any(name not in candidate.scores for candidate in eligible(pool, index))
    ]


def fill(pool: Pool, name: str, score: Score) -> Pool:
    """Where one candidate lacks the score, all get it afresh: two models must never compete.

    Variants alone do not bring that about. Each gets its parent's value, moved by the difference
    that `score` finds between the two.
    """
    indices = lacking(pool, name) if score.keeps_given else open_sentences(pool)
    by_parent = indices if score.keeps_given and not score.is_relative else ()
    families = {index: found for index in by_parent if (found := _new(pool, index, name))}
    asked, scored = with_candidates(pool, families), {}
    for index, values in zip(indices, score.values(asked, indices), strict=True):
        for value in values:
            if not is_finite(value):
                raise UserError(f"{pool.locate(index)}: the score {name!r} is {value!r:.40}")
        pairs = zip(asked.sentences[index].candidates, map(float, values), strict=True)
        if index in families:
            ours = {candidate.text.strip(): value for candidate, value in pairs}
            scored[index] = _inheriting(pool.sentences[index].candidates, name, ours)
        else:
            scored[index] = [candidate.with_scores({name: value}) for candidate, value in pairs]
    return with_candidates(pool, scored)


def _new(pool: Pool, index: int, name: str) -> list[Candidate]:
    """Where only variants lack the score, those and their parents."""
    candidates = eligible(pool, index)
    known = {c.text: c for c in candidates if name in c.scores}
    new = [c for c in candidates if c.text not in known]
    parents = dict.fromkeys(parent_text(candidate, known) for candidate in new)
    return [] if None in parents else [*(known[text] for text in parents if text), *new]


def _inheriting(
    candidates: Sequence[Candidate], name: str, ours: Mapping[str, float]
) -> list[Candidate]:
    known = {c.text: c.scores[name] for c in distinct(candidates) if name in c.scores}

    def filled(candidate: Candidate) -> Candidate:
        parent = parent_text(candidate, known)
        if parent is None or name in candidate.scores:
            return candidate
        change = ours.get(candidate.text.strip(), 0.0) - ours.get(parent, 0.0)
        return candidate.with_scores({name: known[parent] + change})

    return [filled(candidate) for candidate in candidates]


def _without_model(pool: Pool, name: str) -> Pool:
    """A missing log-probability would count as 0, the best of all, so its rivals lose theirs."""
    changes = {}
    for index in lacking(pool, name):
        candidates = pool.sentences[index].candidates
        if _new(pool, index, name):
            changes[index] = _inheriting(candidates, name, {})
        elif name in ("proposal", "channel"):
            changes[index] = [candidate.with_scores({name: None}) for candidate in candidates]
    return with_candidates(pool, changes)


class Scores:
    """The registry's scores and the user's own. Each is made once, when it is first needed."""

    def __init__(self, resources: Resources, own: Mapping[str, Any]) -> None:
        self._resources = resources
        self._made: dict[str, Score | None] = {n: OwnScore(n, f) for n, f in own.items()}
        self.names = list(dict.fromkeys([*SCORES, *own]))
        if resources.glossary:
            self.get("glossary")

    def get(self, name: str) -> Score | None:
        """None, with a notice the first time, for a score that cannot be had."""
        if name not in self._made:
            try:
                self._made[name] = SCORES[name](self._resources)
            except Unavailable as reason:
                logger.warning("the %s score is left out where it is missing: %s", name, reason)
                self._made[name] = None
        return self._made[name]

    def filler(self) -> Filler:
        """A function that gives one document's pool the named scores, as often as it changes."""
        afresh = functools.cache(lambda score: score.afresh())

        def filled(pool: Pool, names: Iterable[str]) -> Pool:
            for name in names:
                score = self.get(name) if lacking(pool, name) else self._made.get(name)
                pool = fill(pool, name, afresh(score)) if score else _without_model(pool, name)
            return pool

        return filled
