"""The one way into the search, for a single pool or for many tries at the same pools."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import DocumentResult, Pool
from nc_doc_mt.core.pools import eligible, is_read
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.scores import context as context_score
from nc_doc_mt.search.beam import search
from nc_doc_mt.search.cache import CachedScorer
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.search.keeping import Reading
from nc_doc_mt.search.objective import Weights


@dataclass(frozen=True)
class DocumentSearch:
    """All that `search` needs but the pool and the weights."""

    lm: PrefixScorer[Any] | None = None
    mode: str = "doc"
    beam: int = 5
    shortcut: FastSearch | None = None
    context: Sequence[str] = ()
    reading: Reading | None = None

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
            reading=self.reading,
            on_sentence=on_sentence,
        )

    def decode(
        self, pools: Sequence[Pool], weights: Weights, label: str = "searching"
    ) -> list[DocumentResult]:
        total = sum(len(pool.sentences) for pool in pools)
        with progress_bar(label=label, unit="sentences", total=total) as bar:
            return [self.run(pool, weights, bar.update) for pool in pools]

    def lm_scores(self, result: DocumentResult, weights: Weights) -> list[dict[str, np.ndarray]]:
        """For each sentence, the LM's scores of its eligible candidates after the chosen prefix.

        They are `lm` and, if it has a weight, `context`. An exact, remembering search that found
        `result` has left all of these in the cache.
        """
        pool, rows = pool_of(result), []
        with_context = bool(context_score.weight(weights.as_dict(), [pool]))
        state = self.lm.start(self.context) if self.lm else None
        has_context = self.mode == "doc" and bool(self.context)
        for index, chosen in enumerate(result.sentences):
            texts = [candidate.text for candidate in eligible(pool, index)]
            after = added = np.zeros(len(texts))
            if self.lm and is_read(chosen.sentence, chosen.candidate):
                after = self.lm.score([state], texts)[0]
                if with_context and has_context:
                    added = after - context_score.alone(self.lm, texts)
                if self.mode == "doc":
                    [state], has_context = self.lm.advance([state], [chosen.translation]), True
            rows.append({"lm": after, **({context_score.NAME: added} if with_context else {})})
        return rows


def pool_of(result: DocumentResult) -> Pool:
    """Returns the scored pool that a result was chosen from."""
    return Pool(result.id, tuple(chosen.sentence for chosen in result.sentences), result.extra)


def translations_of(results: Iterable[DocumentResult]) -> list[str]:
    return [text for result in results for text in result.translations]
