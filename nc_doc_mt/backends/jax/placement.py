"""Where inference runs: this host's devices."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from jax.sharding import NamedSharding, PartitionSpec

from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.layers import TRANSPOSED
from nc_doc_mt.models.parameters import abstract_parameters
from nc_doc_mt.models.partitioning import axis_rules, make_mesh, shardings
from nc_doc_mt.models.programs import keep_compiled_programs


def _transposed(params: Any, dtype: str) -> Any:
    """Copies nothing if a kernel's memory is in that order and of that type already."""
    flat = traverse_util.flatten_dict(params)
    for path in [path for path in flat if path[-1] == "kernel"]:
        kernel = np.asarray(flat.pop(path)).swapaxes(-1, -2)
        flat[(*path[:-1], TRANSPOSED)] = kernel.astype(dtype, copy=False)
    return traverse_util.unflatten_dict(flat)


class Placement:
    """A data x model mesh of this host's devices. Inputs go on the first axis, weights the other.

    Hosts do not cooperate in inference: each takes documents of its own.
    """

    def __init__(self, model_parallelism: int = 1, devices: Sequence[Any] | None = None) -> None:
        keep_compiled_programs()
        self.mesh = make_mesh(model_parallelism, devices or jax.local_devices())
        self.data_size: int = self.mesh.shape["data"]

    def parameters(self, model: LoadedModel) -> Any:
        if not isinstance(model.module, EncoderDecoder | CausalLM):
            return self.split(model.params, axis=None)
        if self.mesh.size == 1:
            on_cpu = self.mesh.devices.item().platform == "cpu"
            dtype = model.module.config.dtype
            return jax.device_put(_transposed(model.params, dtype) if on_cpu else model.params)
        layout = shardings(abstract_parameters(model.module), self.mesh, axis_rules())
        return jax.device_put(model.params, layout)

    def split(self, arrays: Any, axis: int | None = 0) -> Any:
        """Spreads `axis` of each array over the data axis. One that does not divide is copied."""
        if self.mesh.size == 1:
            return jax.device_put(arrays)

        def place(array: Any) -> jax.Array:
            divides = axis is not None and array.shape[axis] % self.data_size == 0
            spec = [*[None] * (axis or 0), "data"] if divides else []
            return jax.device_put(array, NamedSharding(self.mesh, PartitionSpec(*spec)))

        return jax.tree.map(place, arrays)

    def rows(self, count: int) -> int:
        """Rounds a batch size up so that every device has as many rows."""
        return -(-count // self.data_size) * self.data_size
