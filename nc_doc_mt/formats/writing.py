"""Writing results and pools. Output is UTF-8, and a file appears only whole."""

import gzip
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import NO_TRANSLATION, Document, DocumentResult
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, atomic_write, write_standard_output
from nc_doc_mt.core.pools import eligible
from nc_doc_mt.formats import jsonl, registry
from nc_doc_mt.formats.corpus import Block, Corpus
from nc_doc_mt.formats.lines import extension

# The extensions that promise a format. Any other, such as .de, is the user's own affair.
_PROMISING = {".pdf", ".docx", ".odt", ".xlsx", ".gin"}.union(
    *(format.extensions for format in registry.FORMATS),
    *(extensions for extensions, _ in registry.UNSUPPORTED.values()),
)

Translation = tuple[str, tuple[str, ...]]
"""A sentence's text, and the reasons to review it."""

_MISSING: Translation = "", (NO_TRANSLATION,)


def check_extension(path: PathLike | None, corpus: Corpus | None = None) -> None:
    """Refuses a name that promises another format than that of `corpus`, or else of a pool."""
    suffix, format = extension(path or ""), corpus.format if corpus else jsonl.JSONL
    own = [] if format.decoded else [*format.extensions, extension(corpus.name if corpus else "")]
    own += [".xml"] if format is registry.SGML else []
    if corpus and format is registry.TSV and suffix != extension(corpus.name):
        own = [".csv"] if any(b.layout[0] != "\t" for b in corpus.blocks) else [".tsv", ".tab"]
    if suffix in _PROMISING and suffix not in (".jsonl", *own):
        usual = own[0] if own and format.extensions else ".txt"
        advice = f"name the output *{usual} or *.jsonl"
        if format is jsonl.JSONL:
            advice = "name the output *.jsonl, or give the file of that layout as --source"
        raise UserError(f"{path}: {suffix} cannot be written from {format.name}; {advice}")


def write_translations(corpus: Corpus, path: PathLike | None) -> None:
    """Writes sentences that have a pin or one candidate in their file's layout."""
    rows = ([_only_choice(d, at) for at in range(len(d.sentences))] for d in corpus.documents)
    check_extension(path, corpus)
    write(laid_out(corpus, rows), path)


def _only_choice(document: Document, index: int) -> Translation:
    """An earlier run's reasons for review stay, unless a pin has replaced its result."""
    sentence, (chosen, *others) = document.sentences[index], eligible(document, index)
    if others:
        raise UserError(f"{document.locate(index)} has several candidates; use `rerank`")
    if sentence.source and not chosen.text:
        return _MISSING
    reasons = sentence.extra.get("review") if sentence.pinned is None else None
    return chosen.text, tuple(map(str, reasons)) if isinstance(reasons, list) else ()


def write_pools(documents: Iterable[Document], path: PathLike | None) -> None:
    """Writes the pool format to a file, or with None to standard output."""
    write((f"{jsonl.pool_to_json(document)}\n" for document in documents), path)


def write_results(
    corpus: Corpus, results: Iterable[DocumentResult | None], path: PathLike | None
) -> None:
    """Writes a result for each document: as JSON to `*.jsonl`, otherwise in the input's layout.

    None stands for a skipped document: it has empty translations, or in JSON no line.
    """
    check_extension(path, corpus)
    suffix = extension(path or "")
    if suffix == ".jsonl" or (corpus.format is jsonl.JSONL and suffix != ".txt"):
        write((f"{jsonl.result_to_json(result)}\n" for result in results if result), path)
    else:
        rows = ([(s.translation, s.review) for s in r.sentences] if r else [] for r in results)
        write(laid_out(corpus, rows), path)


def laid_out(corpus: Corpus, documents: Iterable[Sequence[Translation]]) -> Iterator[str]:
    """Yields the text of a file with each document's translations; a skipped one has none."""
    rest = iter(documents)
    for piece in corpus.pieces:
        if isinstance(piece, Block):
            rows = next(rest) or [_MISSING] * len(piece.document.sentences)
            # Nothing may be left in a translation that some program would take for a line break.
            texts = [" ".join(text.splitlines()).strip() for text, _ in rows]
            piece = corpus.format.render(replace(piece, reviews=[why for _, why in rows]), texts)
        yield piece
    if any(True for _ in rest):
        raise ValueError("more results than documents")


def write(texts: Iterable[str], path: PathLike | None) -> None:
    """Writes to a file, which is compressed if it is named so, or with None to standard output."""
    # A file's name, which names its system, need not be valid Unicode.
    parts = (text.encode(errors="replace") for text in texts)
    if path is None or os.fspath(path) == "-":
        for part in itertools.chain([b""], parts):  # a closed one is refused before any work
            write_standard_output(part)
        return
    with atomic_write(path) as file:
        if os.fspath(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed:
                compressed.writelines(parts)
        else:
            file.writelines(parts)
