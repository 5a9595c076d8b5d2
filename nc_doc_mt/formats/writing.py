"""Writing results and pools. Output is UTF-8 with line feeds, and a file appears only whole."""

import contextlib
import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from typing import IO, cast

from nc_doc_mt.core.documents import Document, DocumentResult
from nc_doc_mt.core.files import PathLike, atomic_write
from nc_doc_mt.formats import jsonl
from nc_doc_mt.formats.corpus import Corpus, Format, Piece, ReadOptions
from nc_doc_mt.formats.lines import extension
from nc_doc_mt.formats.reading import stream_pieces


def write_pools(documents: Iterable[Document], path: PathLike | None) -> None:
    """Writes the pool format to a file, or with None to standard output."""
    _write((f"{jsonl.pool_to_json(document)}\n" for document in documents), path)


def write_results(
    corpus: Corpus, results: Iterable[DocumentResult | None], path: PathLike | None
) -> None:
    """Writes a result for each document: as JSON to `*.jsonl`, otherwise in the input's layout.

    None stands for a skipped document: it has empty translations, or in JSON no line.
    """
    _write(_rendered(corpus.format, corpus.pieces, results, path), path)


def write_streamed_results(
    input: PathLike,
    options: ReadOptions,
    results: Iterable[DocumentResult | None],
    path: PathLike | None,
) -> None:
    """As `write_results`, in flat memory, given a result for each item of `stream(input)`."""
    _write(_rendered(*stream_pieces(input, options), results, path), path)


def _rendered(
    format: Format,
    pieces: Iterable[Piece],
    results: Iterable[DocumentResult | None],
    path: PathLike | None,
) -> Iterator[str]:
    suffix = extension(path or "")
    if suffix == ".jsonl" or (format is jsonl.JSONL and suffix != ".txt"):
        yield from (f"{jsonl.result_to_json(result)}\n" for result in results if result)
        return
    rest = iter(results)
    for piece in pieces:
        if isinstance(piece, str):
            yield piece
            continue
        result = next(rest)
        count = len(piece.document.sentences)
        yield format.render(piece, result.translations if result else [""] * count)
    if any(True for _ in rest):
        raise ValueError("more results than documents")


def _write(texts: Iterable[str], path: PathLike | None) -> None:
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        for text in texts:
            sys.stdout.buffer.write(_encode(text))
            sys.stdout.buffer.flush()
        return
    with _open(path) as file:
        for text in texts:
            file.write(_encode(text))


def _encode(text: str) -> bytes:
    # A file's name, which names its system, need not be valid Unicode.
    return text.encode(errors="replace")


@contextlib.contextmanager
def _open(path: PathLike) -> Iterator[IO[bytes]]:
    with atomic_write(path) as file:
        if os.fspath(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed:
                yield cast(IO[bytes], compressed)
        else:
            yield file
