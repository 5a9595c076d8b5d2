"""`tree_programs.score_tree` for one CPU, as a small program that is called once for each layer.

In a scanned stack, a CPU copies each layer's weights before it uses them, which adds up to a tenth
to a small tree's time. Unrolled layers are not copied, but their program is slow to load.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from nc_doc_mt.backends.jax.tree import Tree
from nc_doc_mt.backends.jax.tree_programs import Prefixes, rooted
from nc_doc_mt.models.attention import KeyValues
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.layers import Hidden, norm
from nc_doc_mt.models.stack import Stack


class Parameters(NamedTuple):
    """A language model's parameters but for its layers, and each layer's as a stack of one."""

    ends: Any
    layers: Sequence[Any]


def split(params: Any) -> Parameters:
    """Parameters that are on a CPU, as views of the same memory."""
    shared = dict(params["decoder"])
    stacked = jax.tree.map(np.asarray, shared.pop("layers"))

    def layer(index: int) -> Any:
        return shared | {"layers": jax.device_put(jax.tree.map(lambda x: x[index][None], stacked))}

    count = len(jax.tree.leaves(stacked)[0])
    return Parameters({**params, "decoder": shared}, [layer(index) for index in range(count)])


def score_tree(
    module: CausalLM, params: Parameters, held: Prefixes, rows: Any, roots: Any, tree: Tree
) -> tuple[Float[Array, "batch edges"], KeyValues]:
    """The prefixes are the given `rows` of a cache, of which one layer is copied at a time."""
    x, caches = _embed(module, params.ends, held.lengths, roots, tree), []
    for index, layer in enumerate(params.layers):
        x, own = _layer(module, layer, index, held, rows, x, tree)
        caches.append(own)
    return _score(module, params.ends, x, caches, tree)


@functools.partial(jax.jit, static_argnums=0)
def _embed(module: CausalLM, params: Any, lengths: Array, roots: Array, tree: Tree) -> Hidden:
    positions = lengths[:, None] + tree.depths
    return module.bind({"params": params}).embedder(rooted(tree, roots), positions)


@functools.partial(jax.jit, static_argnums=0)
def _layer(
    module: CausalLM, params: Any, index: int, held: Prefixes, rows: Array, x: Hidden, tree: Tree
) -> tuple[Hidden, KeyValues]:
    layout = held.layout(jnp.asarray(tree.depths), jnp.asarray(tree.sees))
    past = jax.tree.map(lambda every: every[index, rows][None], held.cache)
    stack = Stack(module.config, 1, causal=True, ends=False)
    return stack.bind({"params": params})(x, layout, past)


@functools.partial(jax.jit, static_argnums=0)
def _score(
    module: CausalLM, params: Any, x: Hidden, caches: Sequence[KeyValues], tree: Tree
) -> tuple[Float[Array, "batch edges"], KeyValues]:
    if not module.config.post_norm:
        x = norm(module.config, "final_norm").bind({"params": params["decoder"]["final_norm"]})(x)
    edges = jnp.asarray(tree.edge_nodes), jnp.asarray(tree.edge_ids)[None]
    own = jax.tree.map(lambda *layers: jnp.concatenate(layers), *caches)
    return module.bind({"params": params}).log_probs(x, *edges), own
