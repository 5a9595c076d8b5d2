"""The prefix scorer of the LSTM, which runs every candidate after every prefix, flat."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from nc_doc_mt.backends.jax.buckets import bucket
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.models.lstm import LSTMLM, Memory
from nc_doc_mt.models.tokens import Ids, Tokens

_ROWS = (8, 32, 128)
_STEPS = 8  # tokens read by one call; the memory carries on to the next


@dataclass(frozen=True, eq=False)
class LSTMPrefix:
    """The memory of all of a prefix's tokens but the last, `root`, which is still to be read."""

    memory: Float[np.ndarray, "layers 2 width"]
    root: int


@functools.partial(jax.jit, static_argnums=0)
def _read(
    module: LSTMLM, params: Any, memory: Memory, ids: Ids, labels: Ids
) -> tuple[Float[Array, "batch"], Memory]:
    """Returns the labels' summed log-probabilities. A negative label marks padding."""
    real = jnp.asarray(labels >= 0)
    tokens = Tokens(ids, jnp.ones_like(ids), real.astype(jnp.int32))  # position 0 would reset
    logits, after = module.bind({"params": params})(tokens, memory)
    assert after is not None
    chosen = jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], axis=-1)[..., 0]
    return jnp.where(real, chosen, 0).sum(axis=1), after


class LSTMScorer:
    """A `PrefixScorer` whose state is the LSTM's own, so a document may have any length."""

    def __init__(self, model: LoadedModel, placement: Placement | None = None) -> None:
        assert isinstance(model.module, LSTMLM)
        self._module, self._tokenizer = model.module, model.input_tokenizer
        self._placement = placement or Placement()
        self._params = self._placement.parameters(model)

    def start(self, context: Sequence[str] = ()) -> LSTMPrefix:
        empty = np.asarray(self._module.config.empty_memory(1))[:, 0]
        state = LSTMPrefix(empty, self._tokenizer.start_id)
        for text in context:
            (state,) = self.advance([state], [text])
        return state

    def score(self, states: Sequence[LSTMPrefix], candidates: Sequence[str]) -> np.ndarray:
        sentences = [self._ids(text) for text in candidates]
        results = self._run([(state, ids) for state in states for ids in sentences])
        return np.array([score for score, _ in results]).reshape(len(states), len(candidates))

    def advance(self, states: Sequence[LSTMPrefix], sentences: Sequence[str]) -> list[LSTMPrefix]:
        pairs = zip(states, map(self._ids, sentences), strict=True)
        return [state for _, state in self._run(list(pairs))]

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode_line(text)

    def _run(self, pairs: Sequence[tuple[LSTMPrefix, list[int]]]) -> list[tuple[float, LSTMPrefix]]:
        batches = (pairs[start : start + _ROWS[-1]] for start in range(0, len(pairs), _ROWS[-1]))
        return [result for batch in batches for result in self._run_batch(batch)]

    def _run_batch(
        self, pairs: Sequence[tuple[LSTMPrefix, list[int]]]
    ) -> list[tuple[float, LSTMPrefix]]:
        rows = self._placement.rows(bucket(len(pairs), _ROWS))
        calls = -(-max(len(sentence) for _, sentence in pairs) // _STEPS)
        ids = np.zeros((rows, calls * _STEPS), np.int32)
        labels = np.full_like(ids, -1)
        for row, (state, sentence) in enumerate(pairs):
            ids[row, : len(sentence)] = [state.root, *sentence[:-1]]
            labels[row, : len(sentence)] = sentence
        memories = [pairs[row % len(pairs)][0].memory for row in range(rows)]
        memory, sums = self._placement.split(np.stack(memories, axis=1), axis=1), []
        for part in zip(np.hsplit(ids, calls), np.hsplit(labels, calls), strict=True):
            scores, memory = _read(self._module, self._params, memory, *self._placement.split(part))
            sums.append(scores)
        totals, memory = np.sum(jax.device_get(sums), axis=0, dtype=float), np.asarray(memory)
        return [
            (totals[row], LSTMPrefix(memory[:, row].copy(), sentence[-1]))
            for row, (_, sentence) in enumerate(pairs)
        ]
