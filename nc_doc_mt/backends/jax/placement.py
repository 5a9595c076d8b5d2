"""Where inference runs, and in what precision: this host's devices."""

import ctypes
import logging
import platform
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from jax.sharding import NamedSharding, PartitionSpec

from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core import turns
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.models import int8
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.layers import TRANSPOSED
from nc_doc_mt.models.parameters import abstract_parameters, count_parameters
from nc_doc_mt.models.partitioning import axis_rules, make_mesh, shardings
from nc_doc_mt.models.programs import keep_compiled_programs

LIGHT_MODEL = 20_000_000  # with fewer parameters, products take little of the time

logger = logging.getLogger(__name__)


def _transposed(params: Any, dtype: str) -> Any:
    """Copies nothing if a kernel's memory is in that order and of that type already."""
    flat = traverse_util.flatten_dict(params)
    for path in [path for path in flat if path[-1] == "kernel"]:
        kernel = np.asarray(flat.pop(path)).swapaxes(-1, -2)
        flat[(*path[:-1], TRANSPOSED)] = kernel.astype(dtype, copy=False)
    return traverse_util.unflatten_dict(flat)


def fetch(arrays: Any) -> Any:
    """Waits for results, while another document may go on."""
    with turns.waiting():
        return jax.device_get(arrays)


def _has_vnni() -> bool:
    """Elsewhere int8 has measured no faster than float32, or has not been measured."""
    from numpy._core._multiarray_umath import __cpu_features__

    return bool(__cpu_features__.get("AVX512VNNI"))


class Placement:
    """A data x model mesh of this host's devices. Inputs go on the first axis, weights the other.

    Hosts do not cooperate in inference: each takes documents of its own. `dtype` is a model's
    `precision`.
    """

    def __init__(
        self,
        model_parallelism: int = 1,
        devices: Sequence[Any] | None = None,
        dtype: str = "float32",
    ) -> None:
        keep_compiled_programs()
        self.mesh = make_mesh(model_parallelism, devices or jax.local_devices())
        self.data_size: int = self.mesh.shape["data"]
        self._dtype = dtype
        self._is_one_cpu = [device.platform for device in self.mesh.devices.flat] == ["cpu"]
        if dtype == "int8" and not self._is_one_cpu:
            raise UserError("dtype int8 needs one CPU device; on accelerators, give bfloat16")

    def parameters(self, model: LoadedModel) -> Any:
        if not isinstance(model.module, EncoderDecoder | CausalLM):
            return self.split(model.params, axis=None)
        if self._is_one_cpu:
            params = jax.device_put(_transposed(model.params, model.module.config.dtype))
            return int8.quantized(params, TRANSPOSED) if self._dtype == "int8" else params
        if self.mesh.size == 1:
            return jax.device_put(model.params)
        layout = shardings(abstract_parameters(model.module), self.mesh, axis_rules())
        return jax.device_put(model.params, layout)

    def is_heavy_on_cpu(self, params: Any) -> bool:
        return self._is_one_cpu and count_parameters(params) >= LIGHT_MODEL

    def may_round(self, params: Any) -> bool:
        return self._dtype == "int8" or (self._dtype == "auto" and self.is_heavy_on_cpu(params))

    def hurried(self, params: Any, name: str) -> Any:
        """Placed parameters in int8, if the precision is ours to choose and that is faster."""
        if not (self.may_round(params) and _has_vnni()) or int8.is_quantized(params):
            return params
        logger.info("%s: using int8, which is faster on this CPU than --dtype float32", name)
        return int8.quantized(params, TRANSPOSED)

    def release_memory(self, params: Any) -> None:
        """glibc keeps what each thread's programs freed, a sixth of a long document's memory."""
        if self.is_heavy_on_cpu(params) and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)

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
