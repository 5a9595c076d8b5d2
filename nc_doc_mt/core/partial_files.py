"""Replacing a local file in one step, and removing what a killed writer of it left behind."""

import contextlib
import functools
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

_SUFFIX = ".partial"


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[IO[bytes]]:
    """Opens a hidden file beside `target`, which takes its place when the block ends."""
    stem = f".{target.name[:50]}."
    partial = target.with_name(f"{stem}{uuid.uuid4().hex[:8]}{_SUFFIX}")
    with _among_writers(target.parent, stem):
        try:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()


@contextlib.contextmanager
def _among_writers(folder: Path, stem: str) -> Iterator[None]:
    """Holds the lock that a folder's writers share, and deletes what crashed ones have left.

    If we get the lock exclusively, no writer is running, so any partial file is from a crash.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # not every system can lock a folder
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            found = _partial_files(folder, int(time.monotonic()))
            # Only this target's, since a network disk's locks may not reach other machines.
            if left := [name for name in found if name[: -8 - len(_SUFFIX)] == stem]:
                with contextlib.suppress(OSError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    for name in left:
                        (folder / name).unlink(missing_ok=True)
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield


@functools.lru_cache(maxsize=16)
def _partial_files(folder: Path, second: int) -> list[str]:
    """Lists a folder once a second at most, so that filling it does not take quadratic time."""
    return [name for name in os.listdir(folder) if name.endswith(_SUFFIX)]
