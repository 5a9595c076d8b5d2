"""Where inference runs, and in what precision: this host's devices."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from jax.sharding import NamedSharding, PartitionSpec

from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.models import int8
from nc_doc_mt.models.attention import KeyValues
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.compile_cache import keep_compiled_programs
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.layers import TRANSPOSED
from nc_doc_mt.models.masked_lm import MaskedLM
from nc_doc_mt.models.parameters import abstract_parameters, count_parameters
from nc_doc_mt.models.partitioning import axis_rules, make_mesh, shardings

LIGHT_MODEL = 20_000_000  # with fewer parameters, products take little of the time


class Placement:
    """A data x model mesh of this host's devices. Inputs go on the first axis, weights the other.

    Hosts do not cooperate in inference: each takes documents of its own. `dtype` is "float32",
    "bfloat16", "int8", or "auto" for the fastest that suits the devices and each model.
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
        self._on_cpu = self.mesh.devices.flat[0].platform == "cpu"
        if dtype == "int8" and not self.is_one_cpu:
            raise UserError("dtype int8 needs one CPU device; on accelerators, give bfloat16")
        self._dtype = "bfloat16" if dtype == "auto" and not self._on_cpu else dtype

    @property
    def is_one_cpu(self) -> bool:
        """One CPU pays for all padding. Other devices take fewer and larger shapes."""
        return bool(self._on_cpu and self.mesh.size == 1)

    @property
    def may_quantize(self) -> bool:
        return self._dtype == "int8" or (self._dtype == "auto" and self.is_one_cpu and _has_vnni())

    def put(self, arrays: Any, shardings: Any) -> Any:
        return jax.device_put(arrays, shardings if self.mesh.size > 1 else None)

    def precision(self, model: LoadedModel) -> str:
        """The type in which this model's matrices are held and multiplied."""
        if not isinstance(model.module, EncoderDecoder | CausalLM | MaskedLM):
            return "float32"
        if self._dtype == "auto":
            return "int8" if self.is_heavy_on_cpu(model.params) and self.may_quantize else "float32"
        return self._dtype

    def place(self, model: LoadedModel) -> LoadedModel:
        """The model on the devices, set to compute in its precision."""
        precision, module = self.precision(model), model.module
        if isinstance(module, EncoderDecoder | CausalLM | MaskedLM):
            dtype = "bfloat16" if precision == "bfloat16" else "float32"
            plain = dataclasses.replace(module.config, remat=False, unroll_layers=False)
            module = module.clone(config=dataclasses.replace(plain, dtype=dtype))
        return dataclasses.replace(model, module=module, params=self.parameters(model))

    def parameters(self, model: LoadedModel) -> Any:
        """The parameters on the devices and in their precision. Placed ones are not copied."""
        if not isinstance(model.module, EncoderDecoder | CausalLM | MaskedLM):
            return self.split(model.params, axis=None)
        precision = self.precision(model)
        params = in_bfloat16(model.params) if precision == "bfloat16" else model.params
        if self.is_one_cpu:
            params = jax.device_put(_transposed(params))
            return int8.quantized(params, TRANSPOSED) if precision == "int8" else params
        return self.put(
            params, shardings(abstract_parameters(model.module), self.mesh, axis_rules())
        )

    def cache_dtype(self, params: Any) -> Any:
        """The type of the keys and values of a model with these placed parameters."""
        return (
            int8.CACHE_TYPE if int8.is_quantized(params) else params["embedder"]["embedding"].dtype
        )

    def is_heavy_on_cpu(self, params: Any) -> bool:
        return self.is_one_cpu and count_parameters(params) >= LIGHT_MODEL

    def split(self, arrays: Any, axis: int | None = 0) -> Any:
        """Spreads `axis` of each array over the data axis. One that does not divide is copied."""

        def sharding(array: Any) -> NamedSharding:
            divides = axis is not None and array.shape[axis] % self.data_size == 0
            spec = [*[None] * (axis or 0), "data"] if divides else []
            return NamedSharding(self.mesh, PartitionSpec(*spec))

        return self.put(arrays, jax.tree.map(sharding, arrays))

    def empty(self, config: TransformerConfig, dtype: Any, rows: int, slots: int) -> KeyValues:
        """A cache of zeros, with its rows spread over the devices."""
        zeros: Any = np.zeros(
            (config.num_layers, rows, config.kv_heads, slots, config.head_dim), dtype
        )
        return self.split(KeyValues(zeros, zeros), axis=1)

    def rows(self, count: int) -> int:
        """Rounds a batch size up so that every device has as many rows."""
        return -(-count // self.data_size) * self.data_size


def in_bfloat16(params: Any) -> Any:
    """The matrices in bfloat16. Norms, biases and positions are small, and keep their bits."""

    def cast(path: Any, array: Any) -> Any:
        is_table = path[0].endswith("embedder") and path[-1] in ("embedding", "output")
        wanted = (is_table or path[-1] == "kernel") and array.dtype != "bfloat16"
        return array.astype("bfloat16") if wanted else array

    return traverse_util.path_aware_map(cast, params)


def _transposed(params: Any) -> Any:
    """Each kernel as [out, in]. Copies nothing if its memory is in that order already."""
    flat = traverse_util.flatten_dict(params)
    for path in [path for path in flat if path[-1] == "kernel"]:
        flat[(*path[:-1], TRANSPOSED)] = np.asarray(flat.pop(path)).swapaxes(-1, -2)
    return traverse_util.unflatten_dict(flat)


def _has_vnni() -> bool:
    """Elsewhere int8 has measured no faster than float32, or has not been measured."""
    from numpy._core._multiarray_umath import __cpu_features__

    return bool(__cpu_features__.get("AVX512VNNI"))
