"""Paths, atomic writes and writers' locks."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from typing import IO

import filelock
from etils import epath

from nc_doc_mt.errors import UserError

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> epath.Path:
    """The one way to turn a user's path, local or `gs://`, into an object."""
    return epath.Path(path)


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Opens a file that appears at `path` whole when the block ends, or not at all."""
    target = as_path(path)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(target)
    except OSError as error:
        raise UserError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Writes UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def sole_writer(lock_path: PathLike, what: str) -> Iterator[None]:
    """Refuses a second writer of `what`. The lock dies with its process, so a crash frees it."""
    lock = filelock.FileLock(os.fspath(lock_path), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UserError(f"{what} is being written by another process") from None
    try:
        yield
    finally:
        lock.release()
