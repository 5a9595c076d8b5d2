"""Finished work, kept on disk under a hash of all that decides it."""

import contextlib
import functools
import hashlib
import json
import logging
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import diskcache
import platformdirs

from nc_doc_mt.core.errors import first_line, require_count
from nc_doc_mt.core.plugins import package_fingerprint

_Item = TypeVar("_Item")

logger = logging.getLogger(__name__)


class Cache:
    """JSON values by key, within `megabytes`. What was used longest ago goes first.

    A damaged value counts as missing, and a damaged database is made anew. A cache that cannot be
    used costs a warning, and never the run.
    """

    def __init__(self, megabytes: int = 0) -> None:
        require_count("cache_size", megabytes, least=0)
        self._folder = platformdirs.user_cache_path("nc-doc-mt") / "work-1"
        self.megabytes = megabytes

    def map(
        self,
        compute: Callable[[list[_Item]], Iterable[Any]],
        items: Sequence[_Item],
        keys: Sequence[Any],
    ) -> Iterator[Any]:
        """Each item's value. `compute` gives the missing ones, which are kept as they come."""
        found = list(map(self.get, keys))
        missing = [item for item, value in zip(items, found, strict=True) if value is None]
        computed = iter(compute(missing) if missing else ())
        for key, value in zip(keys, found, strict=True):
            if value is None:
                self.put(key, value := next(computed))
            yield value

    def get(self, key: Any) -> Any:
        if self.megabytes and (stored := self._using(lambda store: store.get(_name(key)))):
            with contextlib.suppress(zlib.error, ValueError):  # zlib has a checksum
                name, value = json.loads(zlib.decompress(stored))
                return value if name == _name(key) else None
        return None

    def put(self, key: Any, value: Any) -> None:
        if self.megabytes:
            stored = zlib.compress(json.dumps([name := _name(key), value]).encode())
            self._using(lambda store: store.set(name, stored))

    def _using(self, action: Callable[[diskcache.Cache], Any], again: bool = True) -> Any:
        try:
            return action(self._store)
        except (OSError, sqlite3.Error, diskcache.Timeout, ValueError, TypeError) as error:
            if again and not isinstance(error, OSError | diskcache.Timeout):
                vars(self).pop("_store", None)
                shutil.rmtree(self._folder, ignore_errors=True)
                return self._using(action, again=False)
            logger.warning("warning: %s: no work is kept: %s", self._folder, first_line(error))
            self.megabytes = 0
            return None

    @functools.cached_property
    def _store(self) -> diskcache.Cache:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
        limits = {"size_limit": self.megabytes * 10**6, "eviction_policy": "least-recently-used"}
        store = diskcache.Cache(self._folder, disk=_Bytes, disk_min_file_size=2**30, **limits)
        store.cull()
        return store


class _Bytes(diskcache.Disk):
    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> bytes | None:
        """diskcache would unpickle a value whose row says so."""
        return value if isinstance(value, bytes) else None


def _name(key: object) -> str:
    return hashlib.sha256(ascii((package_fingerprint("."), key)).encode()).hexdigest()
