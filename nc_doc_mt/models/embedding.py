"""From token ids to vectors, and from hidden states back to tokens."""

import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from nc_doc_mt.models import int8
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.layers import Hidden, capped, parameter, precision
from nc_doc_mt.models.partitioning import take, top_k
from nc_doc_mt.models.positions import sinusoids
from nc_doc_mt.models.tokens import Ids

_VOCAB_SLICE = 2048  # small enough for a slice of logits to stay in a CPU's cache
_BLOCK = 64
_FEW_ROWS = 128  # whose logits are cheaper to hold than the output layer is to slice


class Embedder(nn.Module):
    """Token and position embeddings and, where `predicts`, the output layer."""

    config: TransformerConfig
    size: int
    predicts: bool = True

    def setup(self) -> None:
        config = self.config
        init, width = nn.initializers.normal(config.emb_dim**-0.5), config.emb_dim
        self.embedding = parameter(self, "embedding", init, vocab=self.size, embed=width)
        self.rounded: int8.Output | None = self.get_variable("params", int8.NAME)
        if self.predicts and not config.tie_embeddings and self.rounded is None:
            self.output = parameter(self, "output", init, vocab=self.size, embed=width)
        else:
            self.output = self.embedding
        if self.predicts and config.logit_bias:
            self.bias = parameter(self, "bias", nn.initializers.zeros, vocab=self.size)
        if config.position == "learned":
            length = config.max_positions
            self.positions = parameter(self, "positions", init, length=length, embed=width)

    def __call__(self, ids: Ids, positions: Ids) -> Hidden:
        config = self.config
        x = jnp.take(self.embedding, ids, axis=0, mode="clip")
        if config.scale_embeddings:
            x *= config.emb_dim**0.5
        if config.position == "learned":
            x += jnp.take(self.positions, positions, axis=0, mode="clip")
        elif config.position == "sinusoidal":
            x += sinusoids(jnp.asarray(positions), config.emb_dim)
        return x.astype(config.dtype)

    def logits(
        self, hidden: Float[Array, "*shape embed"], start: Array | int = 0, count: int | None = None
    ) -> Float[Array, "*shape vocab"]:
        """The logits of the whole vocabulary, or of `count` ids from `start`."""
        config = self.config

        def part(x: Array) -> Array:
            return x if count is None else jax.lax.dynamic_slice_in_dim(x, start, count)

        rows = hidden.reshape(-1, hidden.shape[-1]) * config.logit_scale
        if self.rounded is not None:
            logits = self.rounded.logits(rows, part)
        else:
            weights = part(self.output).astype(config.dtype)
            logits = jnp.einsum(
                "te,ve->tv", rows, weights, precision=precision(config), preferred_element_type="f4"
            )
        logits = logits + part(self.bias) if config.logit_bias else logits
        return capped(logits, config.logit_cap).reshape(*hidden.shape[:-1], logits.shape[-1])

    def log_probs(
        self, hidden: Hidden, after: Int[Array, "*batch queries"], ids: Int[Array, "#batch queries"]
    ) -> Float[Array, "batch queries"]:
        """For each query i, log p(ids[i]) under hidden[after[i]]."""
        after = jnp.atleast_2d(after)
        queries = jnp.take_along_axis(hidden, after[..., None], 1, mode="clip")
        normalizers = jnp.take_along_axis(self._normalizers(hidden), after, 1, mode="clip")
        return self.logits_of(queries, ids) - normalizers

    def logits_of(
        self, hidden: Float[Array, "*#shape embed"], ids: Int[Array, "*#shape"]
    ) -> Float[Array, "*shape"]:
        """The logit of one id under each hidden state."""
        config = self.config
        queries = hidden * config.logit_scale
        if self.rounded is not None:
            chosen = self.rounded.logits_of(queries, ids)
        else:
            rows = jnp.take(self.output, ids, axis=0).astype(config.dtype).astype(jnp.float32)
            chosen = (queries * rows).sum(axis=-1)
        if config.logit_bias:
            chosen += jnp.take(self.bias, ids)
        return capped(chosen, config.logit_cap)

    def likeliest(
        self, hidden: Hidden, sums: Float[Array, "batch length"], usable: Array, count: int
    ) -> tuple[Array, Array, Array, Float[Array, "batch length"]]:
        """Each row's `count` best of `sums` plus a `usable` token's log-probability.

        Returns those totals, their places and their tokens, and the softmax's log-denominators.
        The best tokens lie in the `count` blocks with the best maxima, so only those are sorted.
        """

        def in_blocks(logits: Array, ids: Array) -> tuple[Array, Array, Array]:
            size = math.gcd(len(ids), _BLOCK)
            blocks = jnp.where(usable[ids], logits, -jnp.inf).reshape(*sums.shape, -1, size)
            return blocks, blocks.max(axis=-1), ids[::size]

        normalizers, (blocks, maxima, firsts) = self._in_slices(hidden, in_blocks)
        offsets = sums - normalizers
        maxima = (maxima + offsets[..., None]).swapaxes(0, 1)  # batch, slice, length, block
        best = top_k(maxima.reshape(len(sums), -1), min(count, maxima[0].size))[1]
        part, place, block = jnp.unravel_index(best, maxima.shape[1:])
        chosen = jax.vmap(lambda row, *index: row[index], (1, 0, 0, 0))(blocks, part, place, block)
        chosen += take(offsets, place)[..., None]
        totals, index = top_k(chosen.reshape(len(sums), -1), count)
        which, within = jnp.divmod(index, blocks.shape[-1])
        return totals, take(place, which), take(firsts[part, block], which) + within, normalizers

    def _normalizers(self, hidden: Hidden) -> Float[Array, "batch length"]:
        if hidden.shape[0] * hidden.shape[1] <= _FEW_ROWS:
            return jax.nn.logsumexp(self.logits(hidden), axis=-1)
        return self._in_slices(hidden, lambda *_: None)[0]

    def _in_slices(self, hidden: Hidden, keep: Callable[[Array, Array], Any]) -> tuple[Array, Any]:
        """The softmax's log-denominators, and what `keep` makes of each slice's logits and ids."""
        count = min(_VOCAB_SLICE, self.size)

        def add_slice(total: Array, first: Array) -> tuple[Array, Any]:
            start = jnp.minimum(first, self.size - count)  # the last slice overlaps the one before
            ids = start + jnp.arange(count)
            logits = jnp.where(ids >= first, self.logits(hidden, start, count), -jnp.inf)
            return jnp.logaddexp(total, jax.nn.logsumexp(logits, axis=-1)), keep(logits, ids)

        nothing = jnp.full(hidden.shape[:2], -jnp.inf)
        return jax.lax.scan(add_slice, nothing, jnp.arange(0, self.size, count))
