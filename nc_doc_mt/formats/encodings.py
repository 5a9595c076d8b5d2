"""A file's encoding: the one that the user names, or else the one that chardet finds."""

import codecs
import itertools
import logging
from typing import IO

from nc_doc_mt.core.errors import UserError

logger = logging.getLogger(__name__)

ADVICE = "repair the line, or name the file's --encoding"
_CHUNK, _CHUNKS_SEARCHED = 1 << 13, 1 << 13
# Files that bear the name of an old encoding commonly use its Windows extension.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}


def choose(file: IO[bytes], name: str, named: str | None) -> str:
    """Returns the codec of a file that stands at its start."""
    if named is not None:
        return _named(named, name, file.read(2))
    import chardet

    sample = _sample(file)
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO  # no DOS or mainframes
    found = chardet.detect(sample, encoding_era=eras, prefer_superset=True, compat_names=False)
    # With no answer, reading as UTF-8 names the first line that is not text.
    codec = codecs.lookup(found["encoding"] or "utf-8").name.removesuffix("-sig")
    if not codec.startswith("utf"):
        _refuse_mixed(sample, file, name)
        logger.info("%s: read as %s; --encoding names another", name, codec)
    return codec


def _sample(file: IO[bytes]) -> bytes:
    """The file's start and its first bytes that are not ASCII, which may come late; or nothing."""
    head = file.read(_CHUNK)
    chunks = itertools.chain([head], iter(lambda: file.read(_CHUNK), b""))
    for chunk in itertools.islice(chunks, _CHUNKS_SEARCHED):
        if not chunk.isascii() or b"\0" in chunk:
            return (b"" if chunk is head else head) + chunk + file.read(_CHUNK)
    return b""


def _refuse_mixed(sample: bytes, file: IO[bytes], name: str) -> None:
    """One stray byte must not turn a whole file of UTF-8 into mojibake."""
    lines = [line for line in sample.decode(errors="replace").split("\n") if not line.isascii()]
    if 0 < 2 * sum("\ufffd" in line for line in lines) <= len(lines):
        size = file.tell()
        file.seek(0)
        number = file.read(size).decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise UserError(f"{name}:{number}: not utf-8 text, though other lines are; {ADVICE}")


def _named(named: str, place: str, start: bytes) -> str:
    try:
        codec = codecs.lookup(named).name
        "\n".encode(codec)
    except (LookupError, ValueError):
        raise UserError(f"{place}: unknown encoding {named!r}; try utf-8 or gb18030") from None
    if codec in ("utf-16", "utf-32"):  # Python reads these only after a byte order mark
        return f"{codec}-be" if start.startswith((b"\xfe\xff", b"\0")) else f"{codec}-le"
    return _SUPERSETS.get(codec, codec)
