"""The search for the best document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import Candidate, DocumentResult, Pool, SentenceResult
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.search.fast import FastSearch
from nc_doc_mt.search.objective import Weights, own_scores, weigh
from nc_doc_mt.search.pruning import pruned_scores

MODES = ("doc", "sent", "proposal")
PROPOSAL_ONLY = Weights(lm=0.0, proposal=1.0, channel=0.0, length=0.0)


@dataclass(frozen=True)
class _Extension:
    parent: int
    candidate: Candidate
    lm: float | None


def search(
    pool: Pool,
    lm: PrefixScorer[Any] | None,
    weights: Weights,
    *,
    mode: str = "doc",
    beam: int = 5,
    shortcut: FastSearch | None = None,
    context: Sequence[str] = (),
    on_sentence: Callable[[], object] = lambda: None,
) -> DocumentResult:
    """Chooses a candidate for each sentence of a scored pool.

    In mode "doc" the `beam` best prefixes are kept. In "sent" every sentence is scored as the
    document's first, and in "proposal" by its proposal score alone. `lm` may be None when its
    weight is 0. Of equal scores, the earlier prefix and then the earlier candidate wins.
    """
    if mode == "proposal":
        weights = PROPOSAL_ONLY
    if not weights.lm:
        lm = None
    elif lm is None:
        raise ValueError("the LM has a weight, so it is needed")
    in_context = lm is not None and mode == "doc"
    scores = shortcut.scores if shortcut else pruned_scores
    states = [lm.start(context) if lm else None]
    totals = np.zeros(1)
    history: list[list[_Extension]] = []
    for index, sentence in enumerate(pool.sentences):
        candidates = eligible(pool, index)
        own = weigh(candidates, weights)
        # An empty line of aligned input is no sentence, so the LM does not read it.
        reader = lm if sentence.source.strip() or candidates[0].text else None
        lm_scores = np.zeros((len(states), len(candidates)))
        if reader:
            texts = [candidate.text for candidate in candidates]
            try:
                lm_scores = scores(reader, states, texts, totals[:, None] + own, weights.lm, beam)
            except UserError as error:
                raise UserError(f"{pool.locate(index)}: {error}") from error
        table = totals[:, None] + own + weights.lm * lm_scores
        order = np.argsort(-table, axis=None, kind="stable")  # the unscored are NaN, and sort last
        order = order[: min(beam if in_context else 1, np.count_nonzero(~np.isnan(table)))]
        if not len(order):
            raise UserError(f"{pool.locate(index)}: no candidate has a score that is a number")
        parents, chosen = np.unravel_index(order, table.shape)
        totals = table[parents, chosen]
        history.append(
            [
                _Extension(int(p), candidates[c], float(lm_scores[p, c]) if lm else None)
                for p, c in zip(parents, chosen, strict=True)
            ]
        )
        states = [states[parent] for parent in parents]
        if reader and in_context and index + 1 < len(pool.sentences):
            states = reader.advance(states, [candidates[c].text for c in chosen])
        on_sentence()
    return DocumentResult(pool.id, float(totals[0]), _trace_back(pool, history), pool.extra)


def _trace_back(pool: Pool, history: list[list[_Extension]]) -> tuple[SentenceResult, ...]:
    results = []
    row = 0
    for sentence, extensions in zip(reversed(pool.sentences), reversed(history), strict=True):
        extension = extensions[row]
        lm = {} if extension.lm is None else {"lm": extension.lm}
        scores = {**lm, **own_scores(extension.candidate)}
        results.append(SentenceResult(sentence, extension.candidate, scores))
        row = extension.parent
    return tuple(reversed(results))
