"""The ways in which a model is told where a token stands."""

import math
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.layers import parameter


def sinusoids(positions: Int[Array, "*shape"], dim: int) -> Float[Array, "*shape dim"]:
    """Sines in the first half and cosines in the second, as Marian lays them out."""
    angles = positions[..., None] * (10000.0 ** (-np.arange(0, dim, 2) / dim)).astype(np.float32)
    return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=-1)[..., :dim]


def rotate(
    x: Float[Array, "batch heads length dim"],
    positions: Int[Array, "#batch #length"],
    config: TransformerConfig,
    local: Bool[Array, ""] | None = None,
) -> Float[Array, "batch heads length dim"]:
    """Rotary positions, pairing each feature of the first half with its twin in the second."""
    exponents = -np.arange(0, config.head_dim, 2) / config.head_dim
    frequencies: Any = config.rotary_base**exponents / np.array(config.rotary_stretch or 1.0)
    if local is not None and config.local_rotary_base:
        frequencies = jnp.where(local, config.local_rotary_base**exponents, frequencies)
    angles = positions[:, None, :, None] * frequencies.astype(np.float32)
    sin, cos = jnp.sin(angles), jnp.cos(angles)
    first, second = jnp.split(x, 2, axis=-1)
    rotated = jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
    return rotated.astype(x.dtype)


class BucketBias(nn.Module):
    """T5's attention bias: one number per head for each bucket of distances."""

    config: TransformerConfig
    causal: bool

    @nn.compact
    def __call__(
        self, distances: Int[Array, "batch queries keys"]
    ) -> Float[Array, "batch heads queries keys"]:
        config = self.config
        sizes = {"relpos_buckets": config.relative_buckets, "heads": config.num_heads}
        table = parameter(self, "embedding", nn.initializers.normal(0.1), **sizes)
        far = config.relative_max_distance
        buckets = jnp.asarray(np.array([self._bucket(d) for d in range(-far, far + 1)], np.int32))
        chosen = nn.one_hot(buckets[jnp.clip(distances, -far, far) + far], config.relative_buckets)
        # A product with one-hot rows, because gathers and their gradients are slow on a TPU.
        return jnp.einsum("bqkn,nh->bhqk", chosen, table, precision="highest")

    def _bucket(self, distance: int) -> int:
        """Near distances have a bucket each; far ones share buckets of growing width."""
        count = self.config.relative_buckets // (1 if self.causal else 2)
        offset = count if distance < 0 and not self.causal else 0
        distance, exact = abs(distance), count // 2
        if distance < exact:
            return offset + distance
        share = math.log2(distance / exact) / math.log2(self.config.relative_max_distance / exact)
        return offset + min(count - 1, exact + int(share * (count - exact)))


def by_distance(
    logits: Float[Array, "batch heads queries reach"], distances: Int[Array, "#batch queries keys"]
) -> Float[Array, "batch heads queries keys"]:
    """Picks each key's logit by its distance from the query. This holds on a tree too."""
    index = jnp.clip(distances, 0, logits.shape[-1] - 1)[:, None]
    return jnp.take_along_axis(logits, index, axis=-1, mode="promise_in_bounds")


def by_shift(
    logits: Float[Array, "batch heads queries reach"], num_keys: int
) -> Float[Array, "batch heads queries keys"]:
    """`by_distance` with no gather, where the queries are the last tokens of a run of keys."""
    *lead, queries, reach = logits.shape
    width = reach + queries - 1
    unpadded = [(0, 0)] * (len(lead) + 1)
    # Reading rows of width + 1 as rows of `width` moves row i to the right by i.
    padded = jnp.pad(logits[..., ::-1], [*unpadded, (0, queries)]).reshape(*lead, -1)
    shifted = padded[..., : queries * width].reshape(*lead, queries, width)
    return jnp.pad(shifted, [*unpadded, (max(0, num_keys - width), 0)])[..., -num_keys:]
