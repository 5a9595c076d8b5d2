"""The small layers that every architecture shares."""

import functools
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nc_doc_mt.models import int8
from nc_doc_mt.models.config import TransformerConfig

Hidden = Float[Array, "batch length embed"]
TRANSPOSED = "transposed_kernel"
_MANY_ROWS = 96

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "gelu": functools.partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": functools.partial(jax.nn.gelu, approximate=True),
    "silu": jax.nn.silu,
}


def precision(config: Any) -> jax.lax.Precision | None:
    """Accelerators round float32 products to fewer bits unless they are told not to."""
    return jax.lax.Precision.HIGHEST if config.dtype == "float32" else None


def parameter(module: nn.Module, name: str, init: Any, **sizes: int) -> Any:
    """A parameter of `module`. `sizes` gives its logical axes in order."""
    boxed = nn.with_logical_partitioning(init, tuple(sizes))
    return module.param(name, boxed, tuple(sizes.values()))


def _flat_product(x: Array, kernel: Array, _: Any, precision: Any = None) -> Array:
    """`x @ kernel` as a product of matrices, whose gradient a CPU takes without transposing `x`."""
    rows = jnp.matmul(x.reshape(-1, x.shape[-1]), kernel, precision=precision)
    return rows.reshape(*x.shape[:-1], kernel.shape[-1])


class _Dense(nn.Dense):
    """For inference, the kernel may be given `TRANSPOSED`, or in int8.

    Matrix libraries repack a product's right side at every call, which outlasts the product if
    there are few rows. The kernel is then the left side.
    """

    def __call__(self, x: Array) -> Array:
        kernel: Array | None = self.get_variable("params", TRANSPOSED)
        rounded: int8.Matrix | None = self.get_variable("params", int8.NAME)
        if kernel is None and rounded is None:
            return super().__call__(x)
        rows = x.reshape(-1, x.shape[-1]).astype(self.dtype)
        product = functools.partial(jnp.einsum, preferred_element_type=jnp.float32)
        if rounded is not None:
            y = rounded.times(rows)
        elif len(rows) < _MANY_ROWS:  # without the barrier, the compiler would swap the sides back
            y = jax.lax.optimization_barrier(product("oi,ri->or", kernel, rows)).T
        else:
            y = product("oi,ri->ro", kernel, rows)
        y = y + self.get_variable("params", "bias") if self.use_bias else y
        return y.reshape(*x.shape[:-1], self.features).astype(self.dtype)


def dense(
    config: TransformerConfig, features: int, axes: tuple[str, str | None], name: str
) -> nn.Dense:
    """A linear layer whose kernel has the logical `axes`."""
    return _Dense(
        features,
        use_bias=config.use_bias,
        dtype=config.dtype,
        precision=precision(config),
        dot_general=_flat_product,
        kernel_init=nn.with_logical_partitioning(nn.initializers.xavier_uniform(), axes),
        bias_init=nn.with_logical_partitioning(nn.initializers.zeros, axes[1:]),
        name=name,
    )


def capped(logits: Array, cap: float | None) -> Array:
    return cap * jnp.tanh(logits / cap) if cap else logits


def norm(config: TransformerConfig, name: str, axis: str = "embed") -> nn.Module:
    scale_init = nn.with_logical_partitioning(nn.initializers.ones, (axis,))
    if config.norm == "rms":
        return nn.RMSNorm(config.norm_epsilon, config.dtype, scale_init=scale_init, name=name)
    bias_init = nn.with_logical_partitioning(nn.initializers.zeros, (axis,))
    return nn.LayerNorm(
        config.norm_epsilon, config.dtype, scale_init=scale_init, bias_init=bias_init, name=name
    )


def dropout(module: nn.Module, x: Array, rate: float) -> Array:
    """Dropout from the module's "dropout" stream.

    The mask is a hash of each element's index and one random seed. That is the same on any mesh,
    and on a CPU far cheaper than drawing a random number for each element.
    """
    if not rate:
        return x
    seed = jax.random.bits(module.make_rng("dropout"), (2,), jnp.uint32)
    bits = jnp.broadcast_to(seed[0], x.shape)
    for axis in range(x.ndim):
        stride = jnp.uint32(math.prod(x.shape[axis + 1 :]) % 2**32)
        bits += jax.lax.broadcasted_iota(jnp.uint32, x.shape, axis) * stride
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B) + seed[1]
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    keep = (bits ^ (bits >> 16)) >= jnp.uint32(rate * 2**32)
    return jnp.where(keep, x / (1 - rate), 0)


class Mlp(nn.Module):
    config: TransformerConfig

    @nn.compact
    def __call__(self, x: Hidden) -> Hidden:
        config = self.config
        activation = _ACTIVATIONS[config.activation]
        inner = activation(dense(config, config.mlp_dim, ("embed", "mlp"), "wi")(x))
        if config.gated_mlp:
            inner *= dense(config, config.mlp_dim, ("embed", "mlp"), "wi_linear")(x)
        inner = nn.with_logical_constraint(inner, ("batch", "length", "mlp"))
        return dense(config, config.emb_dim, ("mlp", "embed"), "wo")(inner)


class Gate(nn.Module):
    """Joins a layer's input h and its context attention's output c as g h + (1 - g) c.

    The gate starts nearly closed to c, so that the second step of a Document Transformer's
    training begins close to the sentence model.
    """

    config: TransformerConfig

    @nn.compact
    def __call__(self, h: Hidden, c: Hidden) -> Hidden:
        opening = _Dense(
            self.config.emb_dim,
            dtype=self.config.dtype,
            precision=precision(self.config),
            kernel_init=nn.with_logical_partitioning(nn.initializers.zeros, ("mlp", "embed")),
            bias_init=nn.with_logical_partitioning(nn.initializers.constant(3.0), ("embed",)),
            name="opening",
        )
        g = jax.nn.sigmoid(opening(jnp.concatenate([h, c], axis=-1)))
        return g * h + (1 - g) * c
