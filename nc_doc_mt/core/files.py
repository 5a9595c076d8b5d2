"""Paths, atomic writes and writers' locks, on a disk or in a `gs://` bucket."""

import contextlib
import errno
import hashlib
import io
import os
import pathlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import filelock
import platformdirs
from etils import epath

from nc_doc_mt.core import gcs, interrupts, partial_files
from nc_doc_mt.core.errors import StorageError, UserError

# Otherwise epath reaches buckets through TensorFlow wherever that is installed.
os.environ.setdefault("EPATH_USE_TF", "false")

PathLike = str | os.PathLike[str]

_DEVICE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def is_remote(path: PathLike) -> bool:
    """Whether `path` is in a bucket, where a folder exists only while it holds a file."""
    return os.fspath(path).startswith("gs://")


def as_path(path: PathLike) -> epath.Path:
    """The one way to turn a user's path, local or `gs://`, into an object."""
    name = os.fspath(path)
    if is_remote(name):
        gcs.configure()
    elif re.match(r"[A-Za-z][\w+.-]*://", name):
        raise UserError(f"{name}: only local paths and gs:// paths are supported")
    elif re.match(r"/(gs|s3|az|hf)(/|$)", name):
        name = f"/{name}"  # epath takes these local folders for buckets
    return epath.Path(name)


def open_bytes(path: PathLike) -> IO[bytes]:
    """Opens a file to read. A bucket's own file objects lack part of the usual interface."""
    file: Any = as_path(path).open("rb")
    return io.BufferedReader(file, 1 << 16) if is_remote(path) else file


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turns a failure to write `path` into a one-line error."""
    try:
        with gcs.explained(os.fspath(path)):
            yield
    except BrokenPipeError:
        raise
    except OSError as error:
        kind = StorageError if error.errno in _DEVICE_FAULTS else UserError
        missing = is_remote(path) and isinstance(error, FileNotFoundError)
        reason = "no such bucket" if missing else error.strerror or error
        raise kind(f"{path}: cannot write: {reason}") from error


def make_folder(path: PathLike) -> epath.Path:
    """Creates a folder and its parents, where they are missing."""
    if not is_remote(path):
        with writing(path):
            os.makedirs(path, exist_ok=True)
    return as_path(path)


def require_empty(path: PathLike) -> None:
    """Refuses an output folder that holds anything, or whose place a file has."""
    folder = as_path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{path} would be overwritten; name a new or empty folder")
    make_folder(folder)


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Opens a file that appears at `path` whole when the block ends, or not at all."""
    name = os.fspath(as_path(path))
    with writing(path):
        if is_remote(name):
            with tempfile.NamedTemporaryFile() as spool:
                yield spool
                interrupts.raise_if_lost()
                spool.flush()
                gcs.filesystem().put_file(spool.name, name)
        elif os.path.exists(name) and not os.path.isfile(name):
            with open(name, "wb") as device:  # a pipe or /dev/null must not be replaced
                yield device
        else:
            with partial_files.replacing(pathlib.Path(name).resolve()) as file:
                yield file
                interrupts.raise_if_lost()


def write_text(path: PathLike, text: str) -> None:
    """Writes UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


def write_standard_output(content: bytes) -> None:
    """Writes and flushes, so that a failure is seen here, and not as Python exits."""
    if sys.stdout is None:
        raise UserError("standard output is closed; open it, or name a file with -o")
    with writing("standard output"):
        try:
            sys.stdout.flush()
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
        except OSError:
            with open(os.devnull, "wb") as nowhere:  # for what is left in Python's buffer
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
            raise


def move_folder(source: epath.Path, target: epath.Path) -> None:
    """A bucket cannot rename: there, nothing is removed until every file has been copied."""
    make_folder(target.parent)
    with writing(target):
        if not is_remote(source):
            source.rename(target)
            return
        for name in gcs.generations(os.fspath(source)):
            gcs.filesystem().cp_file(name, f"{target}{name.removeprefix(os.fspath(source))}")
        source.rmtree()


def local_copy(path: PathLike) -> pathlib.Path:
    """Returns a file or folder on this machine's disk, for memory maps and for libraries.

    A local path is returned as it is. A bucket's files are downloaded once, and again when they
    change.
    """
    remote = as_path(path)
    if not is_remote(remote):
        return pathlib.Path(remote)
    name = os.fspath(remote)
    generations = gcs.generations(name)
    if not generations:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    home = platformdirs.user_cache_path("nc-doc-mt") / "gs" / _digest(name)
    version = home / _digest(repr(sorted(generations.items())))
    with writing(home):
        home.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{home}.lock"):
            if not version.exists():
                for outdated in home.iterdir():
                    shutil.rmtree(outdated)
                for source in generations:
                    target = home / "partial" / (remote.name + source.removeprefix(name))
                    target.parent.mkdir(parents=True, exist_ok=True)
                    gcs.filesystem().get_file(source, os.fspath(target))
                (home / "partial").rename(version)
    return version / remote.name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextlib.contextmanager
def sole_writer(lock_path: PathLike, what: str) -> Iterator[None]:
    """Refuses a second writer of `what`. The lock dies with its process, so a crash frees it."""
    name = os.fspath(as_path(lock_path))
    lock = gcs.Lease(name, what) if is_remote(name) else filelock.FileLock(name, timeout=0)
    with contextlib.ExitStack() as stack:
        with writing(lock_path):
            try:
                stack.enter_context(lock)
            except filelock.Timeout:
                raise UserError(f"{what} is being written by another process") from None
        yield


@contextlib.contextmanager
def locked_folder(path: PathLike) -> Iterator[epath.Path]:
    """Makes an output folder, and is its sole writer."""
    folder = make_folder(path)
    with sole_writer(folder / ".lock", str(path)):
        yield folder
