"""A language model that never scores a candidate twice after the same prefix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.protocols import Estimator, PrefixScorer


@dataclass(eq=False)
class _Prefix:
    """A prefix that a search holds. The model reads it only when a score after it is missing.

    Until then `unread` is what the model has still to read: a sentence after `parent`, or the
    context where there is no parent. The cache keeps no `_Prefix`, so a model's state, which may
    be tens of megabytes, lives no longer than it would without the cache.
    """

    key: int
    parent: "_Prefix | None"
    unread: tuple[str, ...] | None
    state: Any = None


class CachedScorer:
    """A `PrefixScorer` that remembers another's scores, by the text of the prefix."""

    def __init__(self, lm: PrefixScorer[Any]):
        self._lm = lm
        self._keys: dict[tuple[int | None, tuple[str, ...]], int] = {}
        self._scores: dict[int, dict[str, float]] = {}
        self._estimates: dict[tuple[int, tuple[str, ...]], np.ndarray] = {}

    def start(self, context: Sequence[str] = ()) -> _Prefix:
        return self._prefix(None, tuple(context))

    def advance(self, states: Sequence[_Prefix], sentences: Sequence[str]) -> list[_Prefix]:
        pairs = zip(states, sentences, strict=True)
        return [self._prefix(state, (sentence,)) for state, sentence in pairs]

    def score(self, states: Sequence[_Prefix], candidates: Sequence[str]) -> np.ndarray:
        by_missing: dict[tuple[str, ...], dict[int, _Prefix]] = {}
        for state in states:
            known = self._scores.setdefault(state.key, {})
            if missing := tuple(text for text in dict.fromkeys(candidates) if text not in known):
                by_missing.setdefault(missing, {})[state.key] = state
        self._read([state for group in by_missing.values() for state in group.values()])
        for missing, group in by_missing.items():
            rows = self._lm.score([state.state for state in group.values()], list(missing))
            for key, row in zip(group, np.asarray(rows).tolist(), strict=True):
                self._scores[key].update(zip(missing, row, strict=True))
        table = [[self._scores[state.key][text] for text in candidates] for state in states]
        return np.array(table, dtype=float).reshape(len(states), len(candidates))

    def estimate(self, state: _Prefix, candidates: Sequence[str]) -> np.ndarray:
        if not isinstance(self._lm, Estimator):
            return self.score([state], candidates)[0]
        key = state.key, tuple(candidates)  # an estimate depends on the other candidates
        if key not in self._estimates:
            self._read([state])
            self._estimates[key] = self._lm.estimate(state.state, candidates)
        return self._estimates[key]

    def _prefix(self, parent: _Prefix | None, unread: tuple[str, ...]) -> _Prefix:
        name = (parent.key if parent else None, unread)
        return _Prefix(self._keys.setdefault(name, len(self._keys)), parent, unread)

    def _read(self, prefixes: list[_Prefix]) -> None:
        """Gives each prefix its state, with one call of the model for each step back."""
        steps = []
        while prefixes := [p for p in dict.fromkeys(prefixes) if p.unread is not None]:
            steps.append(prefixes)
            prefixes = [prefix.parent for prefix in prefixes if prefix.parent]
        while steps:
            self._step(steps.pop())  # popping lets go of the states that were passed

    def _step(self, prefixes: list[_Prefix]) -> None:
        for prefix in prefixes:
            if prefix.unread is not None and prefix.parent is None:
                prefix.state, prefix.unread = self._lm.start(prefix.unread), None
        moves = [(p, p.parent.state, p.unread[0]) for p in prefixes if p.parent and p.unread]
        if moves:
            waiting, states, sentences = zip(*moves, strict=True)
            for prefix, state in zip(waiting, self._lm.advance(states, sentences), strict=True):
                prefix.state, prefix.parent, prefix.unread = state, None, None
