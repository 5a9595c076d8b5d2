"""Beams that say one phrase again and again. Each repeat is likelier, so they run to the limit."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from nc_doc_mt.models.tokens import Tokens

_PHRASE = 4  # tokens
_SOURCE_PHRASE = 2  # shorter, since a translation may spell a phrase with more tokens


def allowance(source: Tokens) -> Int[Array, "batch"]:
    """How often a translation may say a phrase: once more than its source says any."""
    ids, real = jnp.asarray(source.ids), jnp.asarray(source.segments) > 0
    same = (ids[:, :, None] == ids[:, None]) & real[:, None]
    for _ in range(_SOURCE_PHRASE - 1):
        same = same[:, :-1, :-1] & same[:, 1:, 1:]
    return 1 + jnp.maximum(same.sum(axis=-1).max(axis=-1), 1)


def overdone(
    sequences: Int[Array, "batch count length"], last: Int[Array, ""], allowed: Int[Array, "batch"]
) -> Bool[Array, "batch count"]:
    """Whether the phrase that ends at `last` has then been said too often."""
    ends_here = jnp.arange(sequences.shape[-1]) >= _PHRASE - 1
    for back in range(_PHRASE):
        ends_here &= jnp.roll(sequences, back, axis=-1) == sequences[..., last - back, None]
    return ends_here.sum(axis=-1) > allowed[:, None]
