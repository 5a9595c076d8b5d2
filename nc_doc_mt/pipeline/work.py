"""Finished work, kept on disk under a hash of all that decides it."""

import dataclasses
import functools
import json
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nc_doc_mt.core.code import cache_key
from nc_doc_mt.core.documents import Candidate, DocumentResult, Pool, SentenceResult
from nc_doc_mt.core.errors import first_line, require_count
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer

VERSION = 1
_PAIRS = 512  # scored at once: enough to batch well, and little to lose

logger = logging.getLogger(__name__)


class Work:
    """JSON values by key, within `megabytes`. What was used longest ago goes first.

    A cache that cannot be used costs a warning, and never the run.
    """

    def __init__(self, megabytes: int = 0) -> None:
        require_count("cache_size", megabytes, least=0)
        home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        self._folder, self.megabytes = home / "nc-doc-mt" / f"work-{VERSION}", megabytes

    def get(self, key: Any) -> Any:
        stored = self._using(lambda store: store.get(cache_key(key)))
        return None if stored is None else json.loads(stored)

    def put(self, key: Any, value: Any) -> None:
        self._using(lambda store: store.set(cache_key(key), json.dumps(value)))

    def _using(self, action: Callable[[Any], Any]) -> Any:
        if not self.megabytes:
            return None
        import diskcache

        try:
            return action(self._store)
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            logger.warning("warning: %s: no work is kept: %s", self._folder, first_line(error))
            self.megabytes = 0
            return None

    @functools.cached_property
    def _store(self) -> Any:
        import diskcache

        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
        limit, policy = self.megabytes * 10**6, "least-recently-used"
        store = diskcache.Cache(os.fspath(self._folder), size_limit=limit, eviction_policy=policy)
        store.cull()
        return store


@dataclasses.dataclass(frozen=True)
class Keys:
    """Where one model's answers are kept."""

    work: Work
    model: Any  # all that decides the model's answers, but for the passage
    context: int  # the earlier sentences that it reads

    def of(self, passage: ModelInput, *more: Any) -> Any:
        earlier = passage.context[-self.context :] if self.context else ()
        return self.model, passage.text, earlier, passage.terms, *more


@dataclasses.dataclass(frozen=True)
class KeepingProposer:
    proposer: Proposer
    keys: Keys

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        """Keeps each sentence's candidates as they come."""
        found = [self.keys.work.get(self.keys.of(passage, k)) for passage in passages]
        missing = [passage for passage, kept in zip(passages, found, strict=True) if not kept]
        answers = iter(self.proposer.propose(missing, k) if missing else ())
        for passage, kept in zip(passages, found, strict=True):
            candidates = [Candidate(**fields) for fields in kept] if kept else next(answers)
            if not kept:
                self.keys.work.put(
                    self.keys.of(passage, k), list(map(dataclasses.asdict, candidates))
                )
            yield candidates


@dataclasses.dataclass(frozen=True)
class KeepingScorer:
    scorer: PairScorer
    keys: Keys

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        keys = [self.keys.of(*pair) for pair in zip(inputs, outputs, strict=True)]
        scores = [self.keys.work.get(key) for key in keys]
        missing = [index for index, score in enumerate(scores) if score is None]
        for start in range(0, len(missing), _PAIRS):
            part = missing[start : start + _PAIRS]
            found = self.scorer.score([inputs[i] for i in part], [outputs[i] for i in part])
            for index, score in zip(part, found.tolist(), strict=True):
                scores[index] = score
                self.keys.work.put(keys[index], score)
        return np.array(scores)


def kept_search(
    work: Work, search: Any, pool: Pool, run: Callable[[], DocumentResult]
) -> DocumentResult:
    """The result of `run`, which only `search` and the pool's texts and scores decide."""
    key = search, [(s.source, s.pinned, s.candidates) for s in pool.sentences]
    if (kept := work.get(key)) is None:
        result = run()
        work.put(key, (result.score, [(s.translation, dict(s.scores)) for s in result.sentences]))
        return result
    chosen = (
        SentenceResult(pool.sentences[i], {c.text: c for c in eligible(pool, i)}[text], scores)
        for i, (text, scores) in enumerate(kept[1])
    )
    return DocumentResult(pool.id, kept[0], tuple(chosen), pool.extra)


def deciding(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that change only the pace."""
    return {n: value for n, value in settings.items() if n not in ("requests", "request_timeout")}
