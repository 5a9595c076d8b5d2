"""A user's file as lines of text, whatever its compression, encoding and line ends."""

import codecs
import contextlib
import gzip
import io
import itertools
import os
import re
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO, NamedTuple, cast

from nc_doc_mt.core import gcs
from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import PathLike, open_bytes
from nc_doc_mt.formats import encodings, limits

_CHUNK = 1 << 16
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
EXPORT = "export it as XLIFF with a CAT tool such as Okapi or OmegaT, and translate that"
_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"): f"an Office file or a zip archive; {EXPORT}",
    (b"%PDF-",): f"a PDF file; {EXPORT}",
    (b"\xfd7zXZ", b"BZh91AY", b"\x28\xb5\x2f\xfd"): "an archive other than gzip; unpack it",
}
# Bytes that cannot be decoded become NUL, which no text holds, so one test finds both faults.
_AS_NUL = "nc_doc_mt.nul"
codecs.register_error(_AS_NUL, lambda error: ("\0", cast(UnicodeDecodeError, error).end))


class Line(NamedTuple):
    """A line without its end. One that cannot be read has an `error`, and a stand-in as text."""

    text: str
    place: str
    error: UserError | None = None


class TextFile:
    """A file that can be read many times over. The path `-` is standard input.

    One that is to be `held` in memory is measured first, and refused if it is too large.
    """

    def __init__(self, path: PathLike, encoding: str | None = None, held: bool = False) -> None:
        self.name = "standard input" if os.fspath(path) == "-" else os.fspath(path)
        self.extension = extension(path)
        with self._errors():
            self._stored = self._spooled(os.fspath(path), held)
        with self._open_bytes() as file:
            start = file.read(8)
            for magic, kind in _NOT_TEXT.items():
                if start.startswith(magic):
                    raise UserError(f"{self.name}: this is {kind}")
            file.seek(0)
            self.line_count = self._measured(file) if held else 0
            file.seek(0)
            self.encoding = encodings.choose(file, self.name, encoding)
        with self._open_text("\n") as text:
            self.head = _COLOUR.sub("", text.read(_CHUNK).lstrip("\ufeff"))
            rest = itertools.islice(_chunks(text), limits.JSON_LINE_CHARACTERS // _CHUNK)
            has_line_feed = "\n" in self.head or any("\n" in part for part in rest)
        self._newline = "\n" if has_line_feed else "\r"
        self.head = self.head.replace("\r\n", "\n").replace(self._newline, "\n")

    def scan(self, limit: int = limits.LINE_CHARACTERS) -> Iterator[Line]:
        """Yields every line, the unreadable ones too."""
        with self._open_text(self._newline) as file:
            for number, text in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                place = f"{self.name}:{number}"
                if len(text) > limit and not text.endswith(self._newline):
                    error = UserError(f"{place}: a line of more than {limit:,} characters")
                    yield Line("\ufffd", place, error)
                    while text and not text.endswith(self._newline):
                        text = file.readline(_CHUNK)
                elif "\0" in text:
                    text = text.replace("\0", "\ufffd").rstrip("\r\n")
                    yield Line(text, place, self._undecodable(place))
                elif text != "\ufeff":
                    # Files joined with `cat` have byte order marks inside them too.
                    text = text.rstrip("\r\n").lstrip("\ufeff")
                    yield Line(_COLOUR.sub("", text) if "\x1b" in text else text, place)

    def lines(self, limit: int = limits.LINE_CHARACTERS) -> Iterator[Line]:
        """Yields the lines, and raises at the first that is unreadable."""
        for line in self.scan(limit):
            if line.error:
                raise line.error
            yield line

    def text(self, limit: int = limits.MARKUP_CHARACTERS, *, exact: bool = False) -> str:
        """Returns the whole file: unless `exact`, with line feeds for line ends and no BOM."""
        with self._open_text("\n") as file:
            text = "".join(itertools.islice(_chunks(file), limit // _CHUNK + 1))
        if len(text) > limit:
            raise UserError(f"{self.name}: more than {limit:,} characters; split the file")
        if not exact:
            text = text.lstrip("\ufeff").replace("\r\n", "\n").replace(self._newline, "\n")
        if "\0" in text:
            number = text.count("\n", 0, text.index("\0")) + 1
            raise self._undecodable(f"{self.name}:{number}")
        return text

    def _measured(self, file: IO[bytes]) -> int:
        """Returns the number of lines, at the speed of reading bytes."""
        size = feeds = returns = 0
        while chunk := file.read(16 * _CHUNK):
            size, feeds = size + len(chunk), feeds + chunk.count(b"\n")
            returns += 0 if feeds else chunk.count(b"\r")
            if size > limits.HELD_BYTES:
                raise limits.too_much(self.name, limits.HELD_BYTES, "bytes")
        return feeds or returns

    def _undecodable(self, place: str) -> UserError:
        problem = f"not {self.encoding} text (a stray or zero byte)"
        return UserError(f"{place}: {problem}; {encodings.ADVICE}")

    def _spooled(self, path: str, held: bool) -> str:
        """Returns a path that can be read again: for a pipe, that of a copy."""
        if path != "-" and (not os.path.exists(path) or os.path.isfile(path)):
            return path
        descriptor, stored = tempfile.mkstemp(prefix="nc-doc-mt-")
        weakref.finalize(self, os.remove, stored)
        opened = contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open_bytes(path)
        with open(descriptor, "wb") as copy, opened as pipe:
            while not (held and copy.tell() > limits.HELD_BYTES) and (chunk := pipe.read(_CHUNK)):
                copy.write(chunk)
        return stored

    @contextlib.contextmanager
    def _open_bytes(self) -> Iterator[IO[bytes]]:
        with self._errors(), open_bytes(self._stored) as file:
            compressed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if compressed else file

    @contextlib.contextmanager
    def _open_text(self, newline: str) -> Iterator[IO[str]]:
        with self._open_bytes() as file:
            yield io.TextIOWrapper(file, self.encoding, _AS_NUL, newline)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with gcs.explained(self.name):
                yield
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise UserError(f"{self.name}: damaged gzip file: {first_line(error)}") from error
        except FileNotFoundError as error:
            raise UserError(f"{self.name}: no such file") from error
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or first_line(error)
            raise UserError(f"{self.name}: cannot read: {reason}") from error


def extension(path: PathLike) -> str:
    """Returns the extension that tells the format: `.jsonl` for `A.JSONL.gz`."""
    return PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix


def iter_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """Yields a file's lines without their ends, in flat memory."""
    return (line.text for line in TextFile(path, encoding).lines())


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    file = TextFile(path, encoding, held=True)
    if file.line_count > limits.HELD_LINES:
        raise limits.too_much(file.name, limits.HELD_LINES, "lines")
    return [line.text for line in file.lines()]


def _chunks(file: IO[str]) -> Iterator[str]:
    return iter(lambda: file.read(_CHUNK), "")
