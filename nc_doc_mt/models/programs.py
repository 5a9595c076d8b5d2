"""Programs that a later process neither traces nor compiles.

JAX finds a compiled program in its cache only after tracing it, which takes half a second for a
Transformer. So the exported trace lies in the same folder, under a hash of all that decides it.
"""

import contextlib
import functools
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import flax
import jax
from jax.experimental.compilation_cache import compilation_cache

from nc_doc_mt.core.code import cache_key
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import atomic_write, is_remote, make_folder

_Value = TypeVar("_Value")
_Function = Callable[..., Any]


def keep_compiled_programs() -> None:
    """Turns on JAX's persistent cache, in the user's cache folder unless JAX was given another."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        compilation_cache.set_cache_dir(os.fspath(home / "nc-doc-mt" / "programs"))
        compilation_cache.reset_cache()  # JAX may already have decided that there is none
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def kept(module: Any, key: object, make: Callable[[], _Value]) -> _Value:
    """What `make` returns, which only this package's code, `module` and `key` may decide."""
    settings = jax.config.values
    folder = settings["jax_enable_compilation_cache"] and settings["jax_compilation_cache_dir"]
    if not folder or is_remote(folder) or not type(module).__module__.startswith(__package__):
        return make()
    versions = jax.__version__, flax.__version__, sorted(settings.items())
    digest = cache_key((versions, type(module), module.config, key))
    path = Path(folder, f"traced-{digest}")
    with contextlib.suppress(Exception):  # a missing or damaged file is made again
        return cast(_Value, pickle.loads(path.read_bytes()))
    value = make()
    with contextlib.suppress(UserError):  # JAX itself warns of a folder that it cannot write
        make_folder(folder)
        with atomic_write(path) as file:
            pickle.dump(value, file)
    return value


def program(static: int, donate: tuple[int, ...] = ()) -> Callable[[_Function], _Function]:
    """`jax.jit`, for a function of a module, further static arguments and arrays.

    A trace for one device is kept. Any other call is left to `jax.jit`.
    """

    def decorate(function: _Function) -> _Function:
        jitted = jax.jit(function, static_argnums=range(static), donate_argnums=donate)

        @functools.cache
        def load(fixed: tuple[Any, ...], inputs: Any, types: Any) -> Any:
            key = function.__name__, fixed[1:], inputs, types, jax.default_backend()
            export = functools.partial(_export, function, fixed, inputs, types)
            serialized, outputs = kept(fixed[0], key, export)
            flat = jax.export.deserialize(serialized).call

            def restored(*arguments: Any) -> Any:
                return jax.tree.unflatten(outputs, flat(*jax.tree.leaves(arguments)))

            restored.__name__ = function.__name__  # as profiles show it
            return jax.jit(restored, donate_argnums=[number - static for number in donate])

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            arrays, inputs = jax.tree.flatten(arguments[static:])
            if any(isinstance(array, jax.core.Tracer) for array in arrays):
                return jitted(*arguments)
            devices = {d for x in arrays if isinstance(x, jax.Array) for d in x.devices()}
            if [device.platform for device in devices] != [jax.default_backend()]:
                return jitted(*arguments)
            types = tuple(map(jax.typeof, arrays))
            return load(arguments[:static], inputs, types)(*arguments[static:])

        return call

    return decorate


def _export(
    function: _Function, fixed: tuple[Any, ...], inputs: Any, types: Any
) -> tuple[bytearray, Any]:
    """Exports a function of flat lists, since our trees cannot be. Adds the result's tree."""
    trees = []

    def flat(*arrays: Any) -> list[Any]:
        results, tree = jax.tree.flatten(function(*fixed, *jax.tree.unflatten(inputs, arrays)))
        trees.append(tree)
        return results

    shapes = [jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in types]
    return jax.export.export(jax.jit(flat))(*shapes).serialize(), trees[0]
