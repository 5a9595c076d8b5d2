"""The search for the best document."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import Candidate, DocumentResult, Pool, Sentence, SentenceResult
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible, is_read, originals
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.scores import context as context_score
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.search.keeping import Best, BestOfEachReading, Reading
from nc_doc_mt.search.objective import Weights, own_scores, weigh
from nc_doc_mt.search.pruning import pruned_scores

MODES = ("doc", "sent", "proposal")
PROPOSAL_ONLY = Weights(lm=0.0, proposal=1.0, channel=0.0, length=0.0)
_REMEMBERED = 3  # sentences, after which a reading is taken as settled


@dataclass(frozen=True)
class _Prefix:
    """A translation of the sentences so far: the row of its parent, and its last sentence."""

    total: float
    parent: int = 0
    last: SentenceResult | None = None
    readings: tuple[Hashable, ...] = ()


def search(
    pool: Pool,
    lm: PrefixScorer[Any] | None,
    weights: Weights,
    *,
    mode: str = "doc",
    beam: int = 5,
    shortcut: FastSearch | None = None,
    context: Sequence[str] = (),
    reading: Reading | None = None,
    on_sentence: Callable[[], object] = lambda: None,
) -> DocumentResult:
    """Chooses a candidate for each sentence of a scored pool.

    In mode "doc" the `beam` best prefixes are kept or, with `reading`, the best one of so many
    readings. In "sent" every sentence is scored as the document's first, and in "proposal" by its
    proposal score alone. `lm` may be None when nothing needs it. Of equal scores, the earlier
    prefix and then the earlier candidate wins.
    """
    weights = PROPOSAL_ONLY if mode == "proposal" else weights
    if not context_score.needs_lm(weights.as_dict(), [pool]):
        lm = None
    elif lm is None:
        raise ValueError("the LM has a weight, so it is needed")
    in_context = lm is not None and mode == "doc"
    step = _Step(lm, weights, context_score.weight(weights.as_dict(), [pool]), shortcut)
    step = replace(step, beam=beam, reading=reading) if in_context else step
    states, has_context = [lm.start(context) if lm else None], in_context and bool(context)
    history = [[_Prefix(0.0)]]
    for index, sentence in enumerate(pool.sentences):
        candidates = eligible(pool, index)
        candidates = originals(candidates) if mode == "proposal" else candidates
        try:
            prefixes = step.extend(history[-1], states, sentence, candidates, has_context)
        except UserError as error:
            raise UserError(f"{pool.locate(index)}: {error}") from error
        history.append(prefixes)
        states = [states[prefix.parent] for prefix in prefixes]
        is_last = index + 1 == len(pool.sentences)
        if lm and in_context and is_read(sentence, candidates[0]) and not is_last:
            texts = [prefix.last.translation for prefix in prefixes if prefix.last]
            states, has_context = lm.advance(states, texts), True
        on_sentence()
    return DocumentResult(pool.id, history[-1][0].total, _trace_back(history), pool.extra)


@dataclass(frozen=True)
class _Step:
    lm: PrefixScorer[Any] | None
    weights: Weights
    context_weight: float
    shortcut: FastSearch | None
    beam: int = 1
    reading: Reading | None = None

    def extend(
        self,
        prefixes: Sequence[_Prefix],
        states: Sequence[Any],
        sentence: Sentence,
        candidates: Sequence[Candidate],
        has_context: bool,
    ) -> list[_Prefix]:
        """The prefixes that stay, one sentence longer. Tables are [prefixes, candidates]."""
        lm = self.lm if is_read(sentence, candidates[0]) else None
        if lm and self.shortcut:
            candidates = self.shortcut.shortlist(lm, states[0], candidates, self.weights, self.beam)
        texts = [candidate.text for candidate in candidates]
        context_weight = self.context_weight if lm and has_context else 0.0
        lm_weight = self.weights.lm + context_weight
        own = [self.reading(sentence.source, text) if self.reading else () for text in texts]
        readings = [[(*p.readings, each)[-_REMEMBERED:] for each in own] for p in prefixes]
        keeper = Best(self.beam)
        if self.reading:
            keeper = BestOfEachReading.of(
                self.beam, readings, self.weights.lm + self.context_weight
            )

        alone = context_score.alone(lm, texts) if lm and context_weight else np.zeros(len(texts))
        totals = np.array([[prefix.total] for prefix in prefixes])
        others = totals + weigh(candidates, self.weights) - context_weight * alone
        nothing = np.zeros(others.shape)
        scores = self.shortcut.scores if self.shortcut else pruned_scores
        after = scores(lm, states, texts, others, lm_weight, keeper) if lm else nothing
        totals = others + lm_weight * after

        tables = {"lm": after} if self.lm else {}
        if self.context_weight:
            tables[context_score.NAME] = after - alone if context_weight else nothing
        kept = []
        for p, c in zip(*np.unravel_index(keeper.kept(totals), totals.shape), strict=True):
            found = {name: float(table[p, c]) for name, table in tables.items()}
            last = SentenceResult(sentence, candidates[c], {**found, **own_scores(candidates[c])})
            kept.append(_Prefix(float(totals[p, c]), int(p), last, readings[p][c]))
        if not kept:
            raise UserError("no candidate has a score that is a number")
        return kept


def _trace_back(history: Sequence[Sequence[_Prefix]]) -> tuple[SentenceResult, ...]:
    chosen, row = [], 0
    for prefixes in reversed(history):
        chosen.append(prefixes[row].last)
        row = prefixes[row].parent
    return tuple(filter(None, reversed(chosen)))
