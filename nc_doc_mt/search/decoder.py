"""Searching the same pools many times, with other weights, at the cost of the new prefixes only."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import DocumentResult, Pool
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.search.beam import search
from nc_doc_mt.search.cache import CachedScorer
from nc_doc_mt.search.candidates import eligible
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.search.objective import Weights


@dataclass(frozen=True)
class Decoder:
    """All that `search` needs but the pool and the weights.

    The LM's scores are cached, and copies made with `dataclasses.replace` share the cache.
    """

    lm: PrefixScorer[Any] | None = None
    mode: str = "doc"
    beam: int = 5
    shortcut: FastSearch | None = None
    context: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.lm is not None and not isinstance(self.lm, CachedScorer):
            object.__setattr__(self, "lm", CachedScorer(self.lm))

    def decode(
        self, pools: Sequence[Pool], weights: Weights, label: str = "search"
    ) -> list[DocumentResult]:
        """Returns the best translation of each scored pool."""
        total = sum(len(pool.sentences) for pool in pools)
        with progress_bar(label=label, unit="sentences", total=total) as bar:
            return [
                search(
                    pool,
                    self.lm,
                    weights,
                    mode=self.mode,
                    beam=self.beam,
                    shortcut=self.shortcut,
                    context=self.context,
                    on_sentence=bar.update,
                )
                for pool in pools
            ]

    def lm_scores(self, result: DocumentResult) -> list[np.ndarray]:
        """Returns the LM's score of each eligible candidate after the sentences chosen before it.

        An exact search that found `result` has left all of these in the cache.
        """
        pool, rows = pool_of(result), []
        state = self.lm.start(self.context) if self.lm else None
        for index, chosen in enumerate(result.sentences):
            texts = [candidate.text for candidate in eligible(pool, index)]
            if self.lm is None or not (chosen.sentence.source.strip() or chosen.translation):
                rows.append(np.zeros(len(texts)))
                continue
            rows.append(self.lm.score([state], texts)[0])
            if self.mode == "doc":
                [state] = self.lm.advance([state], [chosen.translation])
        return rows


def pool_of(result: DocumentResult) -> Pool:
    """Returns the scored pool that a result was chosen from."""
    return Pool(result.id, tuple(chosen.sentence for chosen in result.sentences), result.extra)


def translations_of(results: Iterable[DocumentResult]) -> list[str]:
    return [text for result in results for text in result.translations]
