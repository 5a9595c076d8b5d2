"""How often the objective prefers the right candidate, with the context and without."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import PrefixScorer
from nc_doc_mt.evaluation.contrastive.items import CORRECT, PHENOMENON
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.scores import context as context_score
from nc_doc_mt.search.objective import Weights, weigh
from nc_doc_mt.text.metrics import sign_test

LM_ONLY = Weights(lm=1.0, proposal=0.0, channel=0.0, length=0.0)


@dataclass(frozen=True)
class Accuracy:
    """`p_value` is the one-tailed sign test, on the items that context changed, that it helps."""

    phenomenon: str
    with_context: Rate
    without_context: Rate
    p_value: float


@dataclass(frozen=True)
class _Item:
    phenomenon: str
    prefix: tuple[str, ...]
    texts: list[str]
    right: np.ndarray
    own: np.ndarray

    def passed(self, lm_part: np.ndarray | float) -> bool:
        """A tie fails, so that the order of the candidates earns nothing."""
        totals = self.own + lm_part
        return bool(totals[self.right].max() > totals[~self.right].max())


def check_set(pools: Sequence[Pool]) -> int:
    """Returns the number of items, and refuses a set that could not be scored."""
    count = sum(1 for pool in pools for _ in _items(pool, LM_ONLY))
    if not count:
        raise UserError(f'no candidate is marked "{CORRECT}": true, so there is nothing to test')
    return count


def contrastive_accuracy(
    pools: Sequence[Pool],
    lm: PrefixScorer[Any] | None,
    weights: Weights = LM_ONLY,
    context: Sequence[str] = (),
) -> list[Accuracy]:
    """Returns a row for each phenomenon and, where there are several, one for "all"."""
    outcomes: dict[str, list[tuple[bool, bool]]] = {}
    with progress_bar(label="contrastive", unit="items", total=check_set(pools)) as bar:
        added = context_score.weight(weights.as_dict(), pools)
        blank = lm.start() if lm and (weights.lm or added) else None
        for item in (item for pool in pools for item in _items(pool, weights)):
            after = alone = np.zeros(len(item.texts))
            if lm and (weights.lm or added):
                states = [lm.start([*context, *item.prefix]), blank]
                after, alone = np.asarray(lm.score(states, item.texts))
                after, alone = weights.lm * after + added * (after - alone), weights.lm * alone
            outcome = item.passed(after), item.passed(alone)
            outcomes.setdefault(item.phenomenon, []).append(outcome)
            bar.update()
    rows = [_accuracy(name, outcomes[name]) for name in sorted(outcomes)]
    everything = [outcome for group in outcomes.values() for outcome in group]
    return rows if len(rows) == 1 else [*rows, _accuracy("all", everything)]


def _accuracy(phenomenon: str, outcomes: Sequence[tuple[bool, bool]]) -> Accuracy:
    after, alone = (Rate(sum(column), len(column)) for column in zip(*outcomes, strict=True))
    p_value = sign_test(outcomes.count((True, False)), outcomes.count((False, True)))
    return Accuracy(phenomenon, after, alone, p_value)


def _items(pool: Pool, weights: Weights) -> Iterator[_Item]:
    """Yields each marked sentence, after the right translations of those before it."""
    marked = [_marked(pool, index) for index in range(len(pool.sentences))]
    last = max((index for index, texts in enumerate(marked) if texts), default=-1)
    prefix: list[str] = []
    for index, sentence in enumerate(pool.sentences[: last + 1]):
        if marked[index]:
            candidates = eligible(pool, index)
            texts = [candidate.text for candidate in candidates]
            right = np.array([text in marked[index] for text in texts])
            if right.all() or not right.any():
                raise UserError(f"{pool.locate(index)} needs both a right and a wrong candidate")
            phenomenon = str(sentence.extra.get(PHENOMENON, "other"))
            yield _Item(phenomenon, tuple(prefix), texts, right, weigh(candidates, weights))
        if text := (marked[index][0] if marked[index] else _given(pool, index)):
            prefix.append(text)


def _marked(pool: Pool, index: int) -> list[str]:
    candidates = pool.sentences[index].candidates
    if not all(isinstance(candidate.extra.get(CORRECT, False), bool) for candidate in candidates):
        raise UserError(f'{pool.locate(index)}: "{CORRECT}" must be true or false')
    return [candidate.text.strip() for candidate in candidates if candidate.extra.get(CORRECT)]


def _given(pool: Pool, index: int) -> str:
    sentence = pool.sentences[index]
    if sentence.pinned is not None or not sentence.source.strip():
        return (sentence.pinned or "").strip()
    if sentence.references:
        return sentence.references[0].strip()
    if len(sentence.candidates) == 1:
        return sentence.candidates[0].text.strip()
    raise UserError(f"{pool.locate(index)} is context, so it needs to be pinned or a reference")
