"""A language model that never scores a candidate twice after the same prefix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nc_doc_mt.core.protocols import PrefixScorer, Query, TokenScorer
from nc_doc_mt.search.lockstep import answer


@dataclass(frozen=True)
class _Prefix:
    key: int  # the same for the same sentences
    state: Any  # the model's own, which the cache does not keep alive


class CachedScorer(TokenScorer[_Prefix]):
    """Remembers another's scores by the text of the prefix. It reads candidates to their end."""

    def __init__(self, lm: PrefixScorer[Any]):
        self._lm = lm
        self._keys: dict[tuple[int | None, tuple[str, ...]], int] = {}
        self._scores: dict[tuple[int, str, bool], dict[tuple[Any, ...], np.ndarray]] = {}

    def start(self, context: Sequence[str] = ()) -> _Prefix:
        return _Prefix(self._key(None, *context), self._lm.start(context))

    def advance(self, states: Sequence[_Prefix], sentences: Sequence[str]) -> list[_Prefix]:
        after = self._lm.advance([prefix.state for prefix in states], sentences)
        moves = zip(states, sentences, after, strict=True)
        return [_Prefix(self._key(prefix.key, text), state) for prefix, text, state in moves]

    def score_tokens(self, queries: Sequence[Query]) -> list[list[np.ndarray]]:
        tables = [
            self._scores.setdefault((q.prefix.key, q.following, q.is_rough), {}) for q in queries
        ]
        rows = [list(zip(q.texts, *filter(None, [q.spans]), strict=True)) for q in queries]
        asked = []
        for query, known, row in zip(queries, tables, rows, strict=True):
            if new := [key for key in dict.fromkeys(row) if key not in known]:
                texts, spans = [key[0] for key in new], [each for key in new for each in key[1:]]
                query = replace(query, texts=texts, spans=spans, counts=())
                asked.append((known, new, replace(query, prefix=query.prefix.state)))
        answers = answer(self._lm, [query for *_, query in asked]) if asked else []
        for (known, new, _), found in zip(asked, answers, strict=True):
            known.update(zip(new, found, strict=True))
        return [[known[key] for key in row] for known, row in zip(tables, rows, strict=True)]

    def _key(self, parent: int | None, *sentences: str) -> int:
        return self._keys.setdefault((parent, sentences), len(self._keys))
