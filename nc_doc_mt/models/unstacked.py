"""A second layout of the parameters, for inference: each layer's kernel as an array of its own.

A scan takes a layer's kernel as a slice of the stack. Where the compiler copies that slice, the
copy outlasts a product with few rows. So the scan runs over layer numbers, and a product picks its
kernel by a branch. With few rows the kernel is the left side: matrix libraries repack the right.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util
from jaxtyping import Array, Float, Int

UNSTACKED = "unstacked"  # the collection, and its key among the parameters
_MANY_ROWS = 96  # from here on, transposing the result costs more than repacking the kernel


def unstack(params: Any, dtype: str) -> Any:
    """Copies nothing if a kernel's memory is in [layers, out, in] order and of this type."""
    flat = traverse_util.flatten_dict(params)
    for *layer, name in list(flat):
        if name == "kernel" and layer[-1] != "distance":  # which is applied once, to make a table
            stacked = np.asarray(flat.pop((*layer, name)))
            flat[(*layer, "layer")] = np.arange(len(stacked), dtype=np.int32)
            flat[(UNSTACKED, *layer, "kernels")] = [k.T.astype(dtype, copy=False) for k in stacked]
    return traverse_util.unflatten_dict(flat)


def variables(params: Any) -> dict[str, Any]:
    """What a module is applied to, from parameters in either layout."""
    return {"params": params, UNSTACKED: params.get(UNSTACKED, {})}


@jax.jit
def product(
    rows: Float[Array, "rows in"], kernels: Sequence[Float[Array, "out in"]], layer: Int[Array, ""]
) -> Float[Array, "rows out"]:
    few = len(rows) < _MANY_ROWS
    order = "oi,ri->or" if few else "oi,ri->ro"
    multiply = functools.partial(jnp.einsum, order, preferred_element_type=jnp.float32)
    result = jax.lax.switch(layer, [functools.partial(multiply, k) for k in kernels], rows)
    return result.T if few else result
