"""The int8 weights of the hub's models, kept on disk, so that a later run only maps them.

A model's folder has one NumPy file for each array. Its index is written last, with their checksums.
"""

import contextlib
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from flax import serialization, traverse_util

from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.checkpoints import huggingface
from nc_doc_mt.checkpoints.folder import module_fields, module_of
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.load import load_model
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import atomic_write, make_folder, write_text
from nc_doc_mt.core.plugins import package_fingerprint
from nc_doc_mt.models import int8

_INDEX = "index.json"


def load_placed(name: str, languages: tuple[str | None, ...], placement: Placement) -> LoadedModel:
    """The model on the devices. If the cache cannot be used, the weights are read as usual."""
    if not (placement.may_quantize and Repository(name).is_on_hub):
        return placement.place(load_model(name, *languages))
    folder = platformdirs.user_cache_path("nc-doc-mt") / "int8" / name.replace("/", "--")
    if network := _read(folder, name):
        return placement.place(huggingface.load(name, *languages, network=network))
    model = load_model(name, *languages)
    is_heavy, model = placement.is_heavy_on_cpu(model.params), placement.place(model)
    if is_heavy:
        with contextlib.suppress(UserError):
            _write(folder, model)
    return model


def _key(name: str) -> str:
    """Changes with the model, and with any code that converts, lays out or quantises it."""
    code = package_fingerprint("checkpoints", "models", "backends/jax")
    return huggingface.fingerprint(name) + code


def _read(folder: Path, name: str) -> tuple[Any, Any] | None:
    with contextlib.suppress(Exception):  # a damaged file can fail in any way
        fields, checksum = (folder / _INDEX).read_text("utf-8").splitlines()
        index = json.loads(fields)
        if checksum == str(zlib.crc32(fields.encode())) and index["key"] == _key(name):
            arrays = {path: np.load(folder / f"{path}.npy", "r") for path in index["arrays"]}
            if _described(arrays) == index["arrays"]:
                return module_of(index), int8.restored(traverse_util.unflatten_dict(arrays, "."))
    return None


def _write(folder: Path, model: LoadedModel) -> None:
    flat = traverse_util.flatten_dict(serialization.to_state_dict(model.params), sep=".")
    arrays = {path: np.asarray(array) for path, array in flat.items()}
    for path, array in arrays.items():
        with atomic_write(make_folder(folder) / f"{path}.npy") as file:
            np.save(file, array)
    index = {"key": _key(model.name), "arrays": _described(arrays), **module_fields(model.module)}
    write_text(folder / _INDEX, f"{(fields := json.dumps(index))}\n{zlib.crc32(fields.encode())}")


def _described(arrays: dict[str, Any]) -> dict[str, str]:
    return {path: f"{x.dtype} {x.shape} {zlib.crc32(x)}" for path, x in arrays.items()}
