"""Products in 8-bit integers, which a CPU with VNNI does three times as fast as float32.

Each row of the weights and of the input has a scale of its own. A few features are far larger
than the rest, so both sides are first turned by the same rotation, which spreads those over their
neighbours. That halves the error, and needs no calibration text.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct, traverse_util
from jax.extend.core import Primitive
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir
from jaxtyping import Array, Float, Int, Int8

NAME = "int8"  # of the parameter that stands in for a kernel or an output layer
CACHE_TYPE = "float16"  # for keys and values: a step waits for memory, and rounds far more anyway
_NEIGHBOURS = 32
_ZERO = 128  # of the unsigned input

# The instruction takes unsigned by signed bytes, and `jax.lax.dot_general` would widen such a pair.
_mixed_product = Primitive("uint8_by_int8")
_mixed_product.def_abstract_eval(
    lambda x, weights: x.update(shape=(x.shape[0], weights.shape[0]), dtype=np.dtype(np.int32))
)


def _lower(context: Any, x: Any, weights: Any) -> list[Any]:
    result = mlir.ir.RankedTensorType.get(
        context.avals_out[0].shape, mlir.dtype_to_ir_type(np.dtype(np.int32))
    )
    along_rows = stablehlo.DotDimensionNumbers.get([], [], [1], [1])
    return [stablehlo.dot_general(result, x, weights, along_rows)]


mlir.register_lowering(_mixed_product, _lower)


def _rounded(rows: Float[Array, "*rows in"]) -> tuple[Array, Float[Array, "*rows"]]:
    """The rotated rows as whole numbers up to 127 either way, and what 1 stands for in each."""
    size = math.gcd(rows.shape[-1], _NEIGHBOURS)
    hadamard = (-1.0) ** np.bitwise_count(np.arange(size)[:, None] & np.arange(size))
    rows = (rows.reshape(-1, size) @ (hadamard / size**0.5).astype("f4")).reshape(rows.shape)
    scales = jnp.maximum(jnp.abs(rows).max(axis=-1), 1e-30) / 127
    return jnp.rint(rows * (1 / scales[..., None])), scales


@struct.dataclass
class Matrix:
    values: Int8[Array, "*layers out in"]
    scales: Float[Array, "*layers out"]
    offsets: Int[Array, "*layers out"]  # the product with an input of zeros

    @classmethod
    def of(cls, weights: Float[Array, "out in"]) -> "Matrix":
        values, scales = _rounded(weights)
        values = values.astype(jnp.int8)
        return cls(values, scales, _ZERO * values.sum(axis=-1, dtype=jnp.int32))

    def times(self, rows: Float[Array, "rows in"]) -> Float[Array, "rows out"]:
        values, scales = _rounded(rows)
        sums = _mixed_product.bind((values + _ZERO).astype(jnp.uint8), self.values)
        return (sums - self.offsets) * scales[:, None] * self.scales


@struct.dataclass
class Output:
    """An output layer. The features that matter little to it are the largest in its input.

    So only each token's departure from the `mean` is rounded, in units of each feature's `spread`.
    """

    matrix: Matrix
    mean: Float[Array, "in"]
    spread: Float[Array, "in"]

    @classmethod
    def of(cls, weights: Float[Array, "vocab in"]) -> "Output":
        mean, spread = weights.mean(axis=0), jnp.maximum(weights.std(axis=0), 1e-30)
        return cls(Matrix.of((weights - mean) / spread), mean, spread)

    def logits(self, rows: Float[Array, "rows in"], part: Any) -> Float[Array, "rows vocab"]:
        """`part` cuts an array along the vocabulary."""
        departures = jax.tree.map(part, self.matrix).times(rows * self.spread)
        return departures + (rows * self.mean).sum(axis=-1, keepdims=True)

    def logits_of(self, rows: Float[Array, "*rows in"], ids: Int[Array, "*#rows"]) -> Array:
        """One logit for each row, with the same rounding, which a softmax then mostly cancels."""
        values, scales = _rounded(rows * self.spread)
        sums = (values * self.matrix.values[ids]).sum(axis=-1)
        return sums * scales * self.matrix.scales[ids] + (rows * self.mean).sum(axis=-1)


_matrices = jax.jit(functools.partial(jax.lax.map, Matrix.of))
_output = jax.jit(Output.of)


def is_quantized(params: Any) -> bool:
    return NAME in params["embedder"]


def quantized(params: Any, kernel: str) -> Any:
    """A Transformer's parameters with each `kernel`, [layers, out, in], and the output in int8."""
    if is_quantized(params):
        return params
    flat = traverse_util.flatten_dict(params)
    for path in [path for path in flat if path[-1] == kernel]:
        flat[(*path[:-1], NAME)] = _matrices(flat.pop(path))
    output = flat.pop(("embedder", "output"), flat["embedder", "embedding"])
    flat["embedder", NAME] = _output(output)
    return traverse_util.unflatten_dict(flat)


def restored(state: Any) -> Any:
    """Quantised parameters, from the plain dictionaries of `flax.serialization.to_state_dict`."""
    if not isinstance(state, dict):
        return state
    fields = {name: restored(value) for name, value in state.items()}
    if "spread" in fields:
        return Output(**fields)
    return Matrix(**fields) if "offsets" in fields else fields
