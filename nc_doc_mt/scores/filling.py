"""Giving the candidates of a pool the scores that they lack."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError, is_finite
from nc_doc_mt.core.pools import eligible, open_sentences, with_candidates
from nc_doc_mt.scores.own import OwnScore
from nc_doc_mt.scores.registry import SCORES
from nc_doc_mt.scores.score import Resources, Score, Unavailable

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
    """Where one candidate lacks the score, all get it afresh: two models must never compete."""
    indices = lacking(pool, name) if score.keeps_given else open_sentences(pool)
    scored = {}
    for index, values in zip(indices, score.values(pool, indices), strict=True):
        for value in values:
            if not is_finite(value):
                raise UserError(f"{pool.locate(index)}: the score {name!r} is {value!r:.40}")
        pairs = zip(pool.sentences[index].candidates, values, strict=True)
        scored[index] = [candidate.with_scores({name: float(value)}) for candidate, value in pairs]
    return with_candidates(pool, scored)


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

    def fill(self, pool: Pool, names: Iterable[str]) -> Pool:
        for name in names:
            missing = lacking(pool, name)
            if score := self.get(name) if missing else self._made.get(name):
                pool = fill(pool, name, score)
            else:  # a missing log-probability would count as 0, the best of all
                rows = {index: pool.sentences[index].candidates for index in missing}
                bare = {i: [c.with_scores({name: None}) for c in row] for i, row in rows.items()}
                pool = with_candidates(pool, bare) if name in ("proposal", "channel") else pool
        return pool
