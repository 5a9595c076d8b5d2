"""The mesh, and the one table that maps logical axes onto it, as in t5x."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from nc_doc_mt.core.errors import UserError

AxisRules = tuple[tuple[str, str | None], ...]


def axis_rules(shard_parameters: bool = False) -> AxisRules:
    """`shard_parameters` also spreads the parameters over the data axis."""
    return (
        ("batch", "data"),
        ("vocab", "model"),
        ("mlp", "model"),
        ("heads", "model"),
        ("joined_kv", "model"),
        ("embed", "data" if shard_parameters else None),
        ("kv", None),
        ("length", None),
        ("layers", None),
        ("relpos_buckets", None),
    )


def make_mesh(model_parallelism: int = 1, devices: Sequence[Any] | None = None) -> Mesh:
    """A data x model mesh over `devices`, by default those of every host."""
    devices = jax.devices() if devices is None else devices
    if model_parallelism < 1 or len(devices) % model_parallelism:
        raise UserError(
            f"a model axis of {model_parallelism} does not divide the {len(devices)} devices"
        )
    shape = (len(devices) // model_parallelism, model_parallelism)
    if devices[0].platform != "tpu":
        return Mesh(np.array(devices).reshape(shape), ("data", "model"))
    grid = mesh_utils.create_device_mesh(shape, devices, allow_split_physical_axes=True)
    return Mesh(grid, ("data", "model"))


def sharding_for(
    shape: Sequence[int], axes: Sequence[str | None], mesh: Mesh, rules: AxisRules
) -> NamedSharding:
    """The sharding of an array with logical `axes`. One that does not divide stays whole."""
    spec: Any = nn.logical_to_mesh_axes(tuple(axes), rules) or ()
    sized = zip(shape, spec, strict=False)
    kept = [name if name and size % mesh.shape[name] == 0 else None for size, name in sized]
    return NamedSharding(mesh, PartitionSpec(*kept))


def shardings(boxed: Any, mesh: Mesh, rules: AxisRules) -> Any:
    """The sharding of each array in a tree from `module.init`, real or abstract, unboxed."""

    def one(leaf: Any) -> NamedSharding:
        if isinstance(leaf, nn.Partitioned):
            return sharding_for(leaf.value.shape, leaf.names, mesh, rules)
        return NamedSharding(mesh, PartitionSpec())

    return jax.tree.map(one, boxed, is_leaf=lambda leaf: isinstance(leaf, nn.Partitioned))


def top_k(rows: jax.Array, k: int) -> Any:
    """`jax.lax.top_k` on each device's own rows. The compiler would copy all rows to each."""
    mesh, best = jax.typeof(rows).sharding.mesh, lambda x: tuple(jax.lax.top_k(x, k))
    if mesh.empty:
        return best(rows)
    by_row = PartitionSpec("data")
    return jax.shard_map(best, mesh=mesh, in_specs=by_row, out_specs=by_row)(rows)


def take(rows: jax.Array, index: jax.Array) -> jax.Array:
    """From each row, what its own `index` names. This too stays on the row's device."""
    return jax.vmap(lambda row, chosen: row[chosen])(rows, index)
