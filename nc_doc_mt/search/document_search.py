"""The one way into the search, for a single pool or for many tries at the same pools."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import DocumentResult, Pool
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.search.beam import search
from nc_doc_mt.search.cache import CachedScorer
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.search.objective import Weights


@dataclass(frozen=True)
class DocumentSearch:
    """All that `search` needs but the pool and the weights."""

    lm: PrefixScorer[Any] | None = None
    mode: str = "doc"
    beam: int = 5
    shortcut: FastSearch | None = None
    context: Sequence[str] = ()

    def remembering(self) -> "DocumentSearch":
        """This search with the LM's scores cached, so that other weights cost new prefixes only.

        It cannot prune. Copies made with `dataclasses.replace` share the cache.
        """
        if self.lm is None or isinstance(self.lm, CachedScorer):
            return self
        return replace(self, lm=CachedScorer(self.lm))

    def run(
        self, pool: Pool, weights: Weights, on_sentence: Callable[[], object] = lambda: None
    ) -> DocumentResult:
        """Returns the best translation of a scored pool."""
        return search(
            pool,
            self.lm,
            weights,
            mode=self.mode,
            beam=self.beam,
            shortcut=self.shortcut,
            context=self.context,
            on_sentence=on_sentence,
        )

    def decode(
        self, pools: Sequence[Pool], weights: Weights, label: str = "searching"
    ) -> list[DocumentResult]:
        total = sum(len(pool.sentences) for pool in pools)
        with progress_bar(label=label, unit="sentences", total=total) as bar:
            return [self.run(pool, weights, bar.update) for pool in pools]

    def lm_scores(self, result: DocumentResult) -> list[np.ndarray]:
        """Returns the LM's score of each eligible candidate after the sentences chosen before it.

        An exact, remembering search that found `result` has left all of these in the cache.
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
