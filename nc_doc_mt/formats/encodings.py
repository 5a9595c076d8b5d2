"""Telling a file's encoding from its bytes, and saying so where that cannot be done."""

import codecs
import logging
import re
from typing import IO

from nc_doc_mt.core.errors import UserError

logger = logging.getLogger(__name__)

_SAMPLE_BYTES = 1 << 16
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    "\ufeff".encode("gb18030"): "gb18030",
}
_BINARY = {
    b"PK\x03\x04": "a zip archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"%PDF-": "a PDF file",
    b"{\\rtf": "an RTF file",
    b"\xfd7zXZ": "an xz archive",
    b"BZh91AY": "a bzip2 archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
}
_DECLARED = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")
# Files that bear the name of an old encoding commonly use its Windows extension.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "utf-8-sig": "utf-8"}
_LEGACY = {"gb18030": "GB18030", "cp950": "Big5", "cp1252": "Windows-1252"}
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
# Pairs of GB18030 and Big5 bytes often pass for UTF-8, but seldom for its usual characters.
_USUAL = re.compile(r"(?<=[A-Za-z])[\xa0-\u017f]|[\u0410-\u044f\u2010-\u2027\u3000-\u9fff\ufeff]")
_CHINESE_MARKS = re.compile(r"[\u3000-\u3011\uff01-\uff5e‘’“”…—·]")
_WESTERN_MARKS = "‘’‚“”„«»‹›…–—€£¥°§©®™·•×½¼\xa0\xad´"


def resolve(name: str, head: bytes) -> str:
    """Returns the codec for an encoding that the user names, given the file's first bytes."""
    try:
        codec = codecs.lookup(name).name
        "\n".encode(codec)
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding {name!r}; try utf-8, utf-16, gb18030 or big5") from None
    if codec in ("utf-16", "utf-32"):
        found = _marked(head) or _unmarked_utf16(head) or ""
        return found if found.startswith(codec) else f"{codec}-le"
    return _SUPERSETS.get(codec, codec)


def detect(file: IO[bytes], name: str) -> str:
    """Returns the codec of a file that stands at its start."""
    head = file.read(_SAMPLE_BYTES)
    for magic, kind in _BINARY.items():
        if head.startswith(magic):
            raise UserError(f"{name}: this is {kind}; save it as plain text")
    if codec := _marked(head) or _unmarked_utf16(head):
        return codec
    file.seek(0)
    sample, first_bad_line = _non_ascii_lines(file)
    if first_bad_line is None or _is_damaged_utf8(sample):
        return "utf-8"
    declared = _DECLARED.match(head)
    if declared and not declared[1].lower().startswith(b"utf"):
        try:
            return resolve(declared[1].decode(), head)
        except UserError as error:
            raise UserError(f"{name}:1: {error}") from None
    return _legacy(sample, name, first_bad_line)


def is_clearly_utf8(file: IO[bytes], named: str) -> bool:
    """Whether a file is UTF-8 beyond chance, though the user has named a legacy encoding."""
    if named.startswith("utf"):
        return False
    sample, first_bad_line = _non_ascii_lines(file)
    return first_bad_line is None and bool(_USUAL.search(sample.decode("utf-8", "ignore")))


def _marked(head: bytes) -> str | None:
    return next((codec for mark, codec in _MARKS.items() if head.startswith(mark)), None)


def _unmarked_utf16(head: bytes) -> str | None:
    """Spaces and line ends put zero bytes on one side of UTF-16's pairs."""
    zeros = head.count(b"\0")
    if not zeros or len(head) % 2:
        return None
    if zeros < len(head) / 20 and "\ufffd" not in head.decode("utf-8", "replace")[:-1]:
        return None  # UTF-8 with a stray zero.
    counts = {}
    for codec in ("utf-16-le", "utf-16-be"):
        text = head.decode(codec, "replace")
        if "\0" not in text and "\ufffd" not in text[:-1]:
            counts[codec] = sum(character < "\x7f" for character in text)
    best = max(counts, key=counts.__getitem__, default=None)
    # Text of single bytes with a stray zero has line feeds that stand beside no zero.
    if best is None or counts[best] < max(1, head.count(b"\n") / 4, len(head) / 2000):
        return None
    return best


def _non_ascii_lines(file: IO[bytes]) -> tuple[bytes, int | None]:
    """Returns the first lines that are not ASCII, and the number of the first that is not UTF-8."""
    sample, first_bad_line, number = bytearray(), None, 1
    while len(sample) < _SAMPLE_BYTES and (line := file.readline(_SAMPLE_BYTES)):
        if not line.isascii():
            sample += line
            try:
                codecs.utf_8_decode(line, "strict", len(line) < _SAMPLE_BYTES)
            except UnicodeDecodeError:
                first_bad_line = first_bad_line or number
        number += line.endswith(b"\n")
    return bytes(sample), first_bad_line


def _is_damaged_utf8(sample: bytes) -> bool:
    """Whether much of the sample is UTF-8, so that the rest is damage and no other encoding."""
    text = sample.decode("utf-8", "replace")
    return len(_USUAL.findall(text)) >= text.count("\ufffd")


def _legacy(sample: bytes, name: str, line: int) -> str:
    readings = {codec: _decode(sample, codec) for codec in _LEGACY}
    fits = [
        codec
        for codec, text in readings.items()
        if text and (_is_western(text) if codec == "cp1252" else _is_chinese(text))
    ]
    if _is_korean(sample):
        fits = []
    if len(fits) == 1:
        logger.info("%s: read as %s; --encoding names another", name, _LEGACY[fits[0]])
        return fits[0]
    guesses = " or ".join(_LEGACY[codec].lower() for codec in fits) or _other_guess(sample)
    advice = f"it may be {guesses}; " if guesses else ""
    raise UserError(
        f"{name}:{line}: not UTF-8, and the encoding is ambiguous: {advice}name it with --encoding"
    )


def _decode(sample: bytes, codec: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(codec)().decode(sample, len(sample) < _SAMPLE_BYTES)
    except UnicodeDecodeError:
        return None


def _is_chinese(text: str) -> bool:
    """Whether nearly all characters are everyday ones, as few are under a wrong encoding."""
    characters = _NON_ASCII.findall(text)
    everyday = sum(map(_is_everyday, characters))
    # An accented letter and the letter after it can read as one character inside a Latin word.
    in_words = len(re.findall(r"(?<=[A-Za-z])[^\x00-\x7f](?![^\x00-\x7f])", text))
    return everyday > 0.85 * len(characters) and in_words < len(characters) / 2


def _is_everyday(character: str) -> bool:
    """Both national standards put their commonest characters in a first level of their own."""
    return bool(
        _CHINESE_MARKS.match(character)
        or b"\xb0\xa1" <= character.encode("gb2312", "ignore") <= b"\xd7\xf9"
        or b"\xa4\x40" <= character.encode("big5", "ignore") <= b"\xc6\x7e"
    )


def _is_korean(sample: bytes) -> bool:
    """EUC-KR's syllables read as everyday Chinese, but keep to a corner of its byte pairs."""
    pairs = [pair for pair in re.findall(rb"[\x80-\xff].", sample) if pair[0] >= 0xA4]
    return len(pairs) >= 10 and all(0xB0 <= lead <= 0xC8 and trail > 0xA0 for lead, trail in pairs)


def _is_western(text: str) -> bool:
    """Whether the accented letters are scattered among plain ones, with no symbol inside a word."""
    text = re.sub(f"[{_WESTERN_MARKS}]", " ", text)
    count = len(_NON_ASCII.findall(text))
    odd = re.findall(r"[^\x00-\x7f]{4,}|(?<=\w)[\x80-\xa9\xab-\xb1\xb3-\xb9\xbb-\xbf](?=\w)", text)
    return count <= len(re.findall("[A-Za-z]", text)) and len("".join(odd)) <= count / 20


def _other_guess(sample: bytes) -> str:
    import charset_normalizer  # Slow to import, and needed only for this message.

    best = charset_normalizer.from_bytes(sample).best()
    return best.encoding if best else ""
