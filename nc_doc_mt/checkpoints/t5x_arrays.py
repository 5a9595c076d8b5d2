"""The weights in a t5x checkpoint, in either of its formats. The optimiser's state is not read."""

import json
import os
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from etils import epath

from nc_doc_mt.core.files import is_remote


def is_checkpoint(folder: epath.Path) -> bool:
    return any(
        (folder / index).is_file()
        for index in ("checkpoint", "state/checkpoint", "state/_METADATA")
    )


def read_weights(folder: epath.Path) -> dict[str, np.ndarray]:
    """Maps names such as "token_embedder/embedding" to float32 arrays."""
    import tensorstore

    folder = folder / "state" if (folder / "state").is_dir() else folder
    described = (folder / "_METADATA").exists()
    metadata = json.loads((folder / "_METADATA").read_bytes()) if described else {}
    indexed = (folder / "checkpoint").exists()
    leaves = dict(_indexed(folder / "checkpoint") if indexed else _described(metadata))

    base = f"{folder}/" if is_remote(folder) else {"driver": "file", "path": f"{folder.resolve()}/"}
    store = {"driver": "ocdbt", "base": base} if (folder / "manifest.ocdbt").exists() else base
    root = tensorstore.KvStore.open(store).result()
    driver = "zarr3" if metadata.get("use_zarr3") else "zarr"
    opening = {
        name: tensorstore.open({"driver": driver}, kvstore=root / f"{leaf}/", read=True)
        for name, leaf in leaves.items()
        if isinstance(leaf, str)
    }
    reading: dict[str, Any] = {
        name: _read(name, opened.result()) for name, opened in opening.items()
    }
    return {
        name: _as_float32(reading[name].result() if name in reading else leaf)
        for name, leaf in leaves.items()
    }


def _read(name: str, array: Any) -> Any:
    """Zarr would fill a missing chunk with zeros, so that half a download gave a wrong model."""
    if not array.storage_statistics(query_fully_stored=True).result().fully_stored:
        raise ValueError(f"part of {name} is missing")
    return array.read()


def _indexed(index: epath.Path) -> Iterator[tuple[str, np.ndarray | str]]:
    """From the msgpack file: each small array itself, and the folder of each large one."""
    from flax import serialization

    def walk(node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, np.ndarray | str]]:
        if isinstance(node, str):  # Orbax's "PLACEHOLDER://target.token_embedder.embedding"
            yield "/".join(path), node.rpartition("://")[2]
        elif not isinstance(node, Mapping):
            yield "/".join(path), node
        elif "kvstore" in node:
            stored_at = node.get("path") or node["kvstore"]["path"]
            yield "/".join(path), posixpath.basename(stored_at.rstrip("/"))
        else:
            for key, child in node.items():
                yield from walk(child, (*path, key))

    contents = serialization.msgpack_restore(index.read_bytes())
    if not isinstance(contents, Mapping):
        raise ValueError(f"{os.fspath(index)} is not t5x's index")
    return walk(contents.get("optimizer", contents)["target"], ())


def _described(metadata: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray | str]]:
    for entry in metadata["tree_metadata"].values():
        keys = [part["key"] for part in entry["key_metadata"]]
        if keys[0] == "target":
            yield "/".join(keys[1:]), ".".join(keys)


def _as_float32(array: Any) -> np.ndarray:
    if array.dtype == np.uint16:  # bfloat16, as t5x stored it before Zarr had that type
        return (array.astype(np.uint32) << 16).view(np.float32)
    return np.asarray(array, np.float32)
