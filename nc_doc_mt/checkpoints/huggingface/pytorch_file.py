"""Reads `pytorch_model.bin`, in its zip and its older layout, without PyTorch.

The file is a pickle, which may name any function. Only the few names that describe tensors are
accepted, and each stands for a piece of this module, so no code from the file is run.
"""

import collections
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import jax.numpy as jnp
import numpy as np

from nc_doc_mt.core.errors import UserError, first_line

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "Float": np.float32,
    "Double": np.float64,
    "Half": np.float16,
    "BFloat16": jnp.bfloat16,
    "Long": np.int64,
    "Int": np.int32,
    "Byte": np.uint8,
    "Bool": np.bool_,
}


@dataclass(frozen=True)
class _Tensor:
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def view(self, storage: np.ndarray) -> np.ndarray:
        reach = sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))
        if min(self.offset, *self.strides, 0) < 0 or self.offset + reach >= storage.size:
            raise ValueError("a tensor reaches outside its storage")
        strides = [step * storage.itemsize for step in self.strides]
        return np.lib.stride_tricks.as_strided(storage[self.offset :], self.shape, strides)


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="utf-8")
        self.dtypes: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *parts: _Tensor(*parts[:4])
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module == "torch" and name.removesuffix("Storage") in _DTYPES:
            return name.removesuffix("Storage")
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and we only read tensors")

    def persistent_load(self, reference: Any) -> str:
        _, kind, key, *_ = reference
        self.dtypes[key] = np.dtype(_DTYPES[kind])
        return key


def read_pytorch_file(path: Path) -> dict[str, np.ndarray]:
    """Returns the tensors of a saved state dictionary."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(4) == b"PK\x03\x04"
            file.seek(0)
            tensors, storages = _read_zip(file) if is_zip else _read_legacy(file)
        return {name: tensor.view(storages[tensor.storage]) for name, tensor in tensors.items()}
    except Exception as error:  # a damaged pickle can fail in any way
        raise UserError(f"{path}: cannot read the weights: {first_line(error)}") from error


def _read_zip(file: IO[bytes]) -> tuple[dict[str, _Tensor], dict[str, np.ndarray]]:
    with zipfile.ZipFile(file) as archive:
        root = archive.namelist()[0].split("/")[0]
        reader = _Reader(archive.open(f"{root}/data.pkl"))
        tensors = reader.load()
        return tensors, {
            key: np.frombuffer(archive.read(f"{root}/data/{key}"), dtype)
            for key, dtype in reader.dtypes.items()
        }


def _read_legacy(file: IO[bytes]) -> tuple[dict[str, _Tensor], dict[str, np.ndarray]]:
    """Five pickles (a magic number, a version, the system, tensors, storage keys), then data."""
    magic, _, _ = (_Reader(file).load() for _ in range(3))
    if magic != _LEGACY_MAGIC:
        raise ValueError("it is not a PyTorch file")
    reader = _Reader(file)
    tensors = reader.load()
    storages = {}
    for key in _Reader(file).load():
        count, dtype = int.from_bytes(file.read(8), "little"), reader.dtypes[key]
        storages[key] = np.frombuffer(file.read(count * dtype.itemsize), dtype, count)
    return tensors, storages
