"""Scoring pairs of sentences: the channel, and a proposal's view of others' candidates."""

import collections
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from nc_doc_mt.backends.jax import encoding
from nc_doc_mt.backends.jax.buckets import bucket
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.first_fit import first_fit
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.tokens import Tokens

ROW_LENGTH = 128  # doubled for pairs that are longer
_CONTEXT_ROOM = 2  # a row's context may be this many times as long as its inputs

_Pair = tuple[list[int], list[int], list[int]]  # input, output, context


@functools.partial(jax.jit, static_argnums=0)
def score_rows(
    module: EncoderDecoder,
    params: Any,
    source: Tokens,
    target: Tokens,
    context: Tokens | None,
    labels: Array,
) -> Float[Array, "batch length"]:
    """The log-probability of each label of a packed batch."""
    scores: Any = module.apply(
        {"params": params}, source, target, context, labels, method="log_probs"
    )
    return scores


def batch_rows(placement: Placement, length: int) -> int:
    return max(1, (512 if placement.is_one_cpu else 2048) // length) * placement.data_size


class PackedPairScorer:
    """A `PairScorer` that sorts pairs by length and packs them into batches of one shape."""

    def __init__(self, model: LoadedModel, placement: Placement | None = None) -> None:
        self._model = model
        self._module = encoding.translation_module(model)
        self._placement = placement or Placement()
        self._params = self._placement.parameters(model)

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        pairs = self._pairs(inputs, outputs)
        batches = list(self._batches(pairs))
        # Every batch is sent before any is awaited, so the next is packed while the device works.
        sent = [score_rows(self._module, self._params, *self._packed(pairs, *b)) for b in batches]
        scores, first = np.zeros(len(pairs)), 0 if self._model.target_tag is None else 1
        for (rows, _), result in zip(batches, jax.device_get(sent), strict=True):
            for row, token_scores in zip(rows, result.astype(float), strict=True):
                bounds = itertools.accumulate((len(pairs[i][1]) for i in row), initial=0)
                for index, (start, end) in zip(row, itertools.pairwise(bounds), strict=True):
                    scores[index] = token_scores[start + first : end].sum()
        return scores

    def _pairs(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> list[_Pair]:
        model, reads_context = self._model, self._module.config.context_sentences
        output_ids = functools.cache(functools.partial(encoding.output_ids, model))
        return [
            (
                encoding.input_ids(model, passage),
                output_ids(output, passage.place),
                encoding.context_ids(model, passage) if reads_context else [],
            )
            for passage, output in zip(inputs, outputs, strict=True)
        ]

    def _batches(self, pairs: Sequence[_Pair]) -> Iterator[tuple[list[list[int]], int]]:
        """Yields the pairs' indices in each row of a batch, and the rows' length."""
        sizes = np.array([[len(part) for part in pair] for pair in pairs]).reshape(-1, 3)
        sizes = sizes / (1, 1, _CONTEXT_ROOM)
        by_length = collections.defaultdict(list)
        for index in np.argsort(-sizes.max(axis=1), kind="stable"):
            by_length[bucket(sizes[index].max(), [ROW_LENGTH])].append(int(index))
        for length, indices in by_length.items():
            items = ((index, [len(part) for part in pairs[index]]) for index in indices)
            rows, _ = first_fit(items, (length, length, _CONTEXT_ROOM * length), len(indices), 1)
            count = batch_rows(self._placement, length)
            rows += [[]] * (-len(rows) % count)
            yield from ((rows[at : at + count], length) for at in range(0, len(rows), count))

    def _packed(self, pairs: Sequence[_Pair], rows: list[list[int]], length: int) -> Any:
        inputs, outputs, contexts = (
            [[pairs[i][part] for i in row] for row in rows] for part in range(3)
        )
        start = self._model.output_tokenizer.start_id
        reads_context = self._module.config.context_sentences
        batch = (
            Tokens.pack(inputs, length),
            Tokens.pack([[[start, *ids[:-1]] for ids in row] for row in outputs], length),
            Tokens.pack(contexts, _CONTEXT_ROOM * length) if reads_context else None,
            Tokens.pack(outputs, length).ids,
        )
        return self._placement.split(batch)
