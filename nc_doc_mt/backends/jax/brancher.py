"""Branching drafts with an encoder-decoder: packed rows, read in a few rounds."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from nc_doc_mt.backends import branching
from nc_doc_mt.backends.branching import Draft, Path
from nc_doc_mt.backends.jax import token_search
from nc_doc_mt.backends.jax.pair_scorer import PackedPairScorer
from nc_doc_mt.core.protocols import Branch, ModelInput
from nc_doc_mt.models.attention import KeyValues, Layout, View
from nc_doc_mt.models.encoder_decoder import Encoded, EncoderDecoder
from nc_doc_mt.models.tokens import Tokens

_NARROWER = 4  # a later round has a quarter of the nodes of the first


@functools.partial(jax.jit, static_argnums=0)
def read_round(
    module: EncoderDecoder,
    params: Any,
    encoded: Encoded,
    past: KeyValues,
    nodes: Tokens,
    sees: Bool[Array, "rows nodes slots"],
    labels: Int[Array, "rows nodes"],
) -> tuple[Array, Array, KeyValues]:
    """After each node, its label and the likeliest tokens, and their scores; the longer `past`.

    The slots are those of the rounds before, newest last, and then the nodes' own.
    """
    model, count = module.bind({"params": params}), labels.shape[1]
    positions = jnp.asarray(nodes.positions)
    # A node sees one slot for each position up to its own, in order.
    distances = positions[..., None] + 1 - jnp.cumsum(sees, axis=-1)
    old, new = (View(sees[..., s], distances[..., s]) for s in (np.s_[:-count], np.s_[-count:]))
    hidden, own = model.decode(
        nodes.ids, nodes.segments, Layout(positions, new, old), encoded, past
    )
    hidden, labels, output = (
        hidden.reshape(labels.size, 1, -1),
        labels.reshape(-1, 1),
        model.embedder,
    )
    everything, zeros = jnp.ones(output.size, bool), jnp.zeros(labels.shape)
    best, _, ids, normalizers = output.likeliest(hidden, zeros, everything, branching.CHOICES)
    scores = jnp.concatenate([output.logits_of(hidden, labels) - normalizers, best], axis=1)
    own = own.astype(past.keys.dtype)
    past = jax.tree.map(lambda x, y: jnp.concatenate([x[:, :, :, count:], y], axis=3), past, own)
    return jnp.concatenate([labels, ids], axis=1), scores, past


class PackedBrancher(PackedPairScorer):
    """A `Brancher`. A draft's share of a round follows from its own size, whatever is beside it."""

    def branches(
        self, passages: Sequence[ModelInput], texts: Sequence[str], count: int
    ) -> list[list[Branch]]:
        pairs, spell = self._pairs(passages, texts), functools.cache(self._spelling)
        drafts = [
            Draft(text, pair[1], spell, len(passage.beginning))
            for passage, text, pair in zip(passages, texts, pairs, strict=True)
        ]
        shares = [(len(source) + len(target)) // (2 * _NARROWER) for source, target, _ in pairs]
        dtype, config = self._placement.cache_dtype(self._params), self._module.config
        for rows, length in self._batches(pairs):
            source, _, context, _ = self._packed(pairs, rows, length)
            encoded = token_search.encode(self._module, dtype, self._params, source, context)
            widths = [length, *[length // _NARROWER] * (branching.ROUNDS - 1)]
            past = self._placement.empty(config, dtype, len(rows), sum(widths[:-1]))
            slots: dict[tuple[Draft, Path], int] = {}
            for width, end in zip(widths, itertools.accumulate(widths), strict=True):
                nodes = [_nodes([(drafts[i], shares[i]) for i in row], count) for row in rows]
                if any(nodes):
                    past = self._read(nodes, slots, end, width, encoded, past)
        return [draft.branches(count) for draft in drafts]

    def _read(
        self, nodes: Any, slots: Any, end: int, length: int, encoded: Encoded, past: KeyValues
    ) -> KeyValues:
        """Adds to the drafts' choices. `slots` numbers all rounds' nodes, these up to `end`."""
        ids, positions, segments, labels = np.zeros((4, len(nodes), length), np.int32)
        sees = np.zeros((len(nodes), length, past.keys.shape[3] + length), bool)
        places: list[Any] = [
            ((r, c), *node) for r, row in enumerate(nodes) for c, node in enumerate(row)
        ]
        for place, segment, draft, path in places:
            slots[draft, path] = end - length + place[1]
            ancestors = np.array([slots[draft, path[:n]] for n in range(len(path) + 1)])
            sees[place][ancestors - end] = True
            ids[place] = path[-1] if path else self._model.output_tokenizer.start_id
            positions[place], segments[place] = len(path), segment
            labels[place] = draft.tokens[min(len(path), len(draft.tokens) - 1)]
        inputs = self._placement.split((Tokens(ids, positions, segments), sees, labels))
        *found, past = read_round(self._module, self._params, encoded, past, *inputs)
        tokens, scores = (x.reshape(len(nodes), length, -1) for x in jax.device_get(found))
        for place, _, draft, path in places:
            choices = zip(tokens[place].tolist(), scores[place].tolist(), strict=True)
            draft.choices[path] = dict(choices)
        return past

    def _spelling(self, token: int) -> str:
        tokenizer = self._model.output_tokenizer
        if token in tokenizer.reserved_ids or token in tokenizer.end_ids or token >= tokenizer.size:
            return branching.NO_TEXT
        return branching.spelling(tokenizer.decode, self._letter, token)

    @functools.cached_property
    def _letter(self) -> int:
        return self._model.output_tokenizer.encode("a")[-1]


def _nodes(drafts: Sequence[tuple[Draft, int]], count: int) -> list[tuple[int, Draft, Path]]:
    """The paths that a row reads next, each with its segment and its draft."""
    return [
        (segment, draft, path)
        for segment, (draft, share) in enumerate(drafts, start=1)
        for path in (draft.unread(count, share) if draft.choices else draft.prefixes)
    ]
