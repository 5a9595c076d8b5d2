"""Names for cached things, which another version of this package may make differently."""

import functools
import hashlib
from pathlib import Path


def cache_key(key: object) -> str:
    return hashlib.sha256(ascii((_code(), key)).encode()).hexdigest()


@functools.cache
def _code() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
