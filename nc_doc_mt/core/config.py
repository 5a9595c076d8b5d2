"""Reading gin files: where they are, and what a mistake in one looks like."""

import contextlib
import copy
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import gin
from gin import resource_reader

from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import as_path

# gin has no public way to set its global state aside, which is why its version is pinned.
_GIN_STATE = ("_CONFIG", "_OPERATIVE_CONFIG", "_IMPORTS", "_SINGLETONS", "_LOCATION_PREFIXES")

# gin's reader of files inside packages logs an error for each folder that is not a package.
gin.config._FILE_READERS[:] = [
    pair for pair in gin.config._FILE_READERS if pair[0] is not resource_reader.system_path_reader
]
gin.config.register_file_reader(
    lambda path: as_path(path).open("r"), lambda path: "://" in path and as_path(path).exists()
)


def builtin_folder() -> Path:
    """The folder of our own gin files: inside an installed package, beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "gin_configs"
    return installed if installed.is_dir() else package.parent / "gin_configs"


def parse(
    files: Sequence[str] = (), bindings: Sequence[str] = (), search_paths: Sequence[str] = ()
) -> None:
    """Adds `files`, then `bindings`, to gin's configuration.

    Files and their includes are looked for in the working folder, then in `search_paths`, then
    among our own. The configurables they name must have been imported.
    """
    gin.config._LOCATION_PREFIXES[:] = ["", *search_paths, os.fspath(builtin_folder())]
    for file in files:
        with _explained(file):
            gin.parse_config_file(file)
    for binding in bindings:
        with _explained(f"gin binding {binding!r}"):
            gin.parse_config(binding)


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Runs a block with an empty gin configuration, and then puts the caller's back."""
    saved = {name: copy.copy(getattr(gin.config, name)) for name in _GIN_STATE}
    with gin.unlock_config():
        gin.clear_config()
        try:
            yield
        finally:
            gin.clear_config()
            for name, value in saved.items():
                setattr(gin.config, name, value)


@contextlib.contextmanager
def configuring() -> Iterator[None]:
    """Gives one line for a mistake in the bindings of the configurables that the block calls."""
    try:
        yield
    except (TypeError, ValueError) as error:
        unset = re.search(r"configurable 'macro' .* in scope '(.+?)'", str(error))
        if unset:
            name = unset[1]
            raise UserError(f"{name} is not set: give --gin.{name}=\"'VALUE'\"") from error
        raise UserError(first_line(error)) from error


@contextlib.contextmanager
def _explained(place: str) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        line = f"{error.filename}:{error.lineno}" if error.filename else place
        raise UserError(f"{line}: {error.msg} (a string needs its own quotes)") from error
    except Exception as error:  # gin passes on whatever its tokenizer or an import raises
        found = re.search(r'In file "(.+)", line (\d+)', str(error))
        line = f"{found[1]}:{found[2]}" if found else place
        raise UserError(f"{line}: {first_line(error)}") from error
