"""A masked language model as the LM. It hides tokens, and reads the text on both sides of them."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from nc_doc_mt.backends.jax.encoding import too_long
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import DocumentError
from nc_doc_mt.core.protocols import Query, TokenScorer
from nc_doc_mt.models.masked_lm import MaskedLM
from nc_doc_mt.models.tokens import Tokens

Ids = tuple[int, ...]
Question = tuple[Ids, int, int]
"""A sequence with hidden tokens, one of their places, and the token that is asked for there."""

_CONTEXT = 48  # tokens before the sentence, unless another number is asked for
_STRIDE = 4  # every fourth token of a sentence is hidden at once
ROW = 256
QUESTIONS = 64  # in a row
_FEW_QUESTIONS = 16  # a softmax over the vocabulary costs as much as two tokens
_ROWS_A_DEVICE = 8  # in a call, but for one CPU


@functools.partial(jax.jit, static_argnums=(0, 1))
def score_hidden(
    module: MaskedLM, method: str, params: Any, tokens: Tokens, places: jax.Array, ids: jax.Array
) -> Any:
    return module.apply({"params": params}, tokens, places, ids[:, None], method=method)


class MaskedScorer(TokenScorer[tuple[Ids, Ids]]):
    """A prefix is the last tokens of the given context, which always stay, and of the text so far.

    A sentence's score is a pseudo-log-likelihood (Salazar et al. 2020). Versions of a sentence are
    compared with all their differing words hidden, and then revealed from the left. A rough
    query needs only the logits at one mask for a word, and so one pass for all words in that place.
    """

    def __init__(self, model: LoadedModel, placement: Placement, max_context: int | None) -> None:
        self._model, self._placement = model, placement
        self._module: Any = model.module
        self._tokenizer: Any = model.input_tokenizer
        self._params, self._context = placement.parameters(model), max_context or _CONTEXT
        self._ids = functools.lru_cache(2**12)(lambda text: tuple(self._tokenizer.encode(text)))

    def start(self, context: Sequence[str] = ()) -> tuple[Ids, Ids]:
        return tuple(itertools.chain(*map(self._ids, context)))[-self._context :], ()

    def advance(
        self, states: Sequence[tuple[Ids, Ids]], sentences: Sequence[str]
    ) -> list[tuple[Ids, Ids]]:
        pairs = zip(states, map(self._ids, sentences), strict=True)
        return [(given, (*text, *ids)[-self._context :]) for (given, text), ids in pairs]

    def score_tokens(self, queries: Sequence[Query]) -> list[list[np.ndarray]]:
        asked = [list((self._words if q.spans else self._sentences)(q)) for q in queries]
        wanted: dict[str, list[Question]] = {"logits_of": [], "log_probs": []}
        for query, texts in zip(queries, asked, strict=True):
            wanted["logits_of" if query.is_rough else "log_probs"] += itertools.chain(*texts)
        found = {method: self._answers(method, each) for method, each in wanted.items()}
        tables = (found["logits_of" if query.is_rough else "log_probs"] for query in queries)
        return [
            [np.array([table[question] for question in text]) for text in texts]
            for table, texts in zip(tables, asked, strict=True)
        ]

    def _sentences(self, query: Query) -> Iterator[list[Question]]:
        mask = self._tokenizer.mask_id
        for ids in map(self._ids, query.texts):
            versions = [
                self._sequence(
                    query, [mask if at % _STRIDE == n else i for at, i in enumerate(ids)]
                )
                for n in range(_STRIDE)
            ]
            start = versions[0][1]
            yield [(versions[at % _STRIDE][0], start + at, i) for at, i in enumerate(ids)]

    def _words(self, query: Query) -> Iterator[list[Question]]:
        for text, spans in zip(query.texts, query.spans, strict=True):
            ids, kept, places, done = self._ids(text), list[int](), list[int](), 0
            for start, end in spans:
                last = len(self._ids(text[:end]))
                first = max(done, min(len(self._ids(text[:start].rstrip())), last - 1))
                word = ids[first:last][: 1 if query.is_rough else None]
                kept += [*ids[done:first], *word]
                places += range(len(kept) - len(word), len(kept))
                done = last
            kept += (*ids[done:], *self._ids(query.following))[:_CONTEXT]
            questions = []
            for number, place in enumerate(places):
                mask = self._tokenizer.mask_id
                hidden = [mask if at in places[number:] else i for at, i in enumerate(kept)]
                sequence, start = self._sequence(query, hidden)
                questions.append((sequence, start + place, kept[place]))
            yield questions

    def _sequence(self, query: Query, ids: Sequence[int]) -> tuple[Ids, int]:
        """The sentence after its context, and where it starts."""
        most = self._module.config.max_positions - 2
        if len(ids) > most:
            raise DocumentError(
                f"{query.place or 'the input'}: {too_long(self._model, len(ids), most)}"
            )
        before = (*query.prefix[0], *query.prefix[1])
        before = before[max(0, len(before) + len(ids) - most) :]
        return (self._tokenizer.start_id, *before, *ids, *self._tokenizer.end_ids), 1 + len(before)

    def _answers(self, method: str, questions: Sequence[Question]) -> dict[Question, float]:
        """Packs the sequences into rows, sends every call, and fetches once."""
        rows, calls = _packed(questions), []
        count = 1 if self._placement.is_one_cpu else _ROWS_A_DEVICE * self._placement.data_size
        for part in (rows[start : start + count] for start in range(0, len(rows), count)):
            length = ROW * -(-max(sum(map(len, row)) for row in part) // ROW)
            tokens = Tokens.pack([*map(list, part), *[[]] * (count - len(part))], length)
            most = max(sum(map(len, row.values())) for row in part)
            is_few = method == "log_probs" and most <= _FEW_QUESTIONS
            places, ids = np.zeros((2, count * (_FEW_QUESTIONS if is_few else QUESTIONS)), np.int32)
            asked: list[Question] = []
            for number, row in enumerate(part):
                start = number * length
                for sequence, own in row.items():
                    for question in own:
                        places[len(asked)], ids[len(asked)] = start + question[1], question[2]
                        asked.append(question)
                    start += len(sequence)
            inputs = self._placement.split((tokens, places, ids))
            calls.append((asked, score_hidden(self._module, method, self._params, *inputs)))
        fetched = jax.device_get([scores for _, scores in calls])
        return {
            question: float(score)
            for (asked, _), scores in zip(calls, fetched, strict=True)
            for question, score in zip(asked, scores[:, 0], strict=False)
        }


def _packed(questions: Sequence[Question]) -> list[dict[Ids, list[Question]]]:
    """Rows of sequences, each with its questions."""
    rows: list[dict[Ids, list[Question]]] = []
    for question in sorted(set(questions)):
        sequence, row = question[0], rows[-1] if rows else {}
        is_full = sum(map(len, {*row, sequence})) > ROW and sequence not in row
        if not rows or is_full or sum(map(len, row.values())) == QUESTIONS:
            rows.append({})
        rows[-1].setdefault(sequence, []).append(question)
    return rows
