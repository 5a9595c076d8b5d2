"""Writing a new cache over one that is no longer needed.

Every sentence makes a new cache. glibc seldom fits so large an aligned block into the hole that the
last one left, so on a CPU a long document would otherwise take several times the memory it uses.
"""

import copy
import weakref

from nc_doc_mt.core.allocator import release_freed_memory
from nc_doc_mt.models.attention import KeyValues


class SpareCaches:
    def __init__(self) -> None:
        self._watched: list[tuple[weakref.ref[KeyValues], KeyValues]] = []

    def watch(self, cache: KeyValues) -> None:
        """Its arrays become spare once nothing refers to `cache` itself."""
        self._watched = [*self._watched[-1:], (weakref.ref(cache), copy.copy(cache))]

    def take(self, rows: int, slots: int) -> KeyValues | None:
        """A spare cache of this size. If there is none, makes room for a new one."""
        fits = [u() is None and c.keys.shape[1::2] == (rows, slots) for u, c in self._watched]
        if not any(fits):
            self.release()
            return None
        return self._watched.pop(fits.index(True))[1]

    def release(self) -> None:
        """Gives up the spare caches, and the memory that they took."""
        if self._watched:
            self._watched = [entry for entry in self._watched if entry[0]() is not None]
            release_freed_memory()
