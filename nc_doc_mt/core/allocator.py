"""How memory is given back. The settings affect a whole process, so only the program makes them."""

import atexit
import ctypes
import gc
import importlib.util
import os
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
_OBJECTS_A_COLLECTION = 20_000


def keep_freed_memory() -> None:
    """Call this before JAX starts its threads. It does nothing on a host with accelerators.

    XLA allocates a program's scratch space on every call. glibc hands so large a block back to the
    kernel at once, and every page of it then faults again, which can take a third of a train step.
    Only the main arena can keep such a block, so threads are given no arenas of their own.
    """
    plugins = any(importlib.util.find_spec(name) for name in ("libtpu", "jax_plugins"))
    if platform.libc_ver()[0] != "glibc" or (plugins and os.environ.get("JAX_PLATFORMS") != "cpu"):
        return
    for option, value in ((_ARENA_MAX, 1), (_MMAP_MAX, 0), (_TRIM_THRESHOLD, 2**31 - 1)):
        ctypes.CDLL(None).mallopt(option, value)


def release_freed_memory() -> None:
    """Hands the kernel what glibc has kept. It is slow to get back, so this is for rare moments."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_rarely() -> None:
    """Importing JAX and tracing make many lasting objects, which Python searches again and again.

    That is about a tenth of a short run, and half of it comes after the work is done.
    """
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
