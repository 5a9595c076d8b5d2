"""Which version of this package is running, for whatever is cached."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def code_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
