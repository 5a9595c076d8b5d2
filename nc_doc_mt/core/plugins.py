"""Finding a user's function by its name, and telling when its code has changed."""

import contextlib
import functools
import hashlib
import inspect
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from nc_doc_mt.core.errors import UserError, first_line


def load_function(name: str) -> Any:
    """Imports "module:function", looking in the working folder first."""
    folder = os.getcwd()
    sys.path.insert(0, folder)
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise UserError(f"cannot load {name}: {failure(error)}") from error
    finally:
        sys.path.remove(folder)
    if not callable(function):
        raise UserError(f"{name} is not a function")
    return function


def name_of(function: Any) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def failure(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)}"


def code_fingerprint(function: Any) -> str:
    """The function's name, and a hash of its module's source where that can be read."""
    source = ""
    with contextlib.suppress(OSError, TypeError):
        source = inspect.getsource(inspect.getmodule(function) or function)
    return f"{name_of(function)}:{hashlib.sha256(source.encode()).hexdigest()}"


@functools.cache
def package_fingerprint(*parts: str) -> str:
    """A hash of these parts of our own code, since another version may give other results."""
    files = (path for part in parts for path in (Path(__file__).parents[1] / part).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()
