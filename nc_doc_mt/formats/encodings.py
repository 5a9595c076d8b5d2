"""Choosing a file's encoding: the user's word, or else chardet's."""

import codecs
import itertools
import logging
import re
from typing import IO

from nc_doc_mt.core.errors import UserError

logger = logging.getLogger(__name__)

_CHUNK, _CHUNKS_SEARCHED = 1 << 16, 1 << 10
# Given the choice of all encodings, chardet takes short Western texts for rare ones.
_LIKELY = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "cp1250", "cp1251", "cp1252"),
)
_DECLARED = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"'](?!(?i:utf))([\w.-]+)")
# Files that bear the name of an old encoding commonly use its Windows extension.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "big5hkscs": "cp950"}


def choose(file: IO[bytes], name: str, named: str | None) -> str:
    """Returns the codec of a file that stands at its start."""
    head = file.read(_CHUNK)
    lines = _telling_lines(head, file)
    # A corpus with some damaged lines is still UTF-8, and each of them is reported.
    is_utf8 = 2 * sum("\ufffd" in line.decode(errors="replace") for line in lines) <= len(lines)
    if named is not None:
        codec = _codec(named, name, head)
        if lines and is_utf8 and not codec.startswith("utf"):
            logger.warning("%s: read as %s, as --encoding says, but may be UTF-8", name, named)
        return codec
    if is_utf8 and b"\0" not in head:
        return "utf-8"
    if declared := _DECLARED.match(head):
        return _codec(declared[1].decode(), f"{name}:1", head)
    import chardet

    sample = head if b"\0" in head else b"\n".join(lines)
    found = chardet.detect(sample, include_encodings=_LIKELY, no_match_encoding=None)["encoding"]
    if b"\0" in head and not (found or "").lower().startswith("utf"):
        # Chinese in UTF-16 has too few zeros for chardet, but they show in its line ends.
        order = "le" if head.count(b"\n\0") >= head.count(b"\0\n") else "be"
        return "utf-8" if is_utf8 or not re.search(b"\n\0|\0\n", head) else f"utf-16-{order}"
    codec = codecs.lookup(found or "utf-8").name
    if not codec.startswith("utf"):
        logger.info("%s: read as %s; --encoding names another", name, found)
    return _SUPERSETS.get(codec, codec)


def _telling_lines(head: bytes, file: IO[bytes]) -> list[bytes]:
    """The first lines that are not ASCII, which may come late in an English file."""
    chunks = itertools.chain([head], iter(lambda: file.read(_CHUNK), b""))
    for chunk in itertools.islice(chunks, _CHUNKS_SEARCHED):
        if not chunk.isascii():
            lines = (chunk + file.read(_CHUNK) + file.readline(_CHUNK)).splitlines()
            return [line for line in lines if not line.isascii()]
    return []


def _codec(named: str, place: str, head: bytes) -> str:
    try:
        codec = codecs.lookup(named).name
        "\n".encode(codec)
    except (LookupError, ValueError):
        raise UserError(f"{place}: unknown encoding {named!r}; try utf-8 or gb18030") from None
    if codec in ("utf-16", "utf-32"):  # Python reads these only after a byte order mark
        return f"{codec}-be" if head.startswith((b"\xfe\xff", b"\0")) else f"{codec}-le"
    return codec if codec == "big5hkscs" else _SUPERSETS.get(codec, codec)
