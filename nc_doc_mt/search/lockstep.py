"""Advancing many documents together, so that their questions to the LM share its calls."""

import itertools
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from nc_doc_mt.core.protocols import PrefixScorer, Query, TokenScorer

Result = TypeVar("Result")
Answer = list[np.ndarray]
"""For each text of a query, its tokens' log-probabilities."""

Task = Generator[list[Query], list[Answer], Result]
"""The work on one document. It yields queries, is sent their answers, and returns its result."""


def lockstep(
    tasks: Iterable[Task[Result]], lm: PrefixScorer[Any] | None, slots: int
) -> list[Result]:
    """Runs `slots` tasks at a time. A finished task's slot goes to the next one."""
    waiting, results = enumerate(tasks), {}
    running: dict[int, tuple[int, Task[Result], list[Query]]] = {}

    def resume(slot: int, number: int, task: Task[Result], answers: Any) -> None:
        try:
            running[slot] = number, task, [replace(q, slot=slot) for q in task.send(answers)]
        except StopIteration as finished:
            results[number] = finished.value
            running.pop(slot, None)

    while True:
        for slot in range(slots):
            while slot not in running and (new := next(waiting, None)):
                resume(slot, *new, None)
        if not running:
            return [results[number] for number in sorted(results)]
        assert lm is not None
        answers = iter(answer(lm, [query for *_, asked in running.values() for query in asked]))
        for slot, (number, task, asked) in list(running.items()):
            resume(slot, number, task, list(itertools.islice(answers, len(asked))))


def answer(lm: PrefixScorer[Any], queries: Sequence[Query]) -> list[Answer]:
    """For an LM that scores only whole sentences, each sentence is one token."""
    if isinstance(lm, TokenScorer):
        return lm.score_tokens(queries)
    return [list(np.asarray(lm.score([q.prefix], q.texts), float).T) for q in queries]


def sums(tokens: Answer) -> np.ndarray:
    texts = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
    return np.bincount(texts, np.concatenate([[], *tokens]), len(tokens)).astype(float)
