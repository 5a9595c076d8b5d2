"""Raw text to a prepared folder, in two streaming passes.

The first tokenises and filters into scratch files. Vocabularies are learnt from a sample of those,
and the second pass turns them into ids. Memory holds the sample, and a number or two per line.
"""

import array
import collections
import contextlib
import dataclasses
import functools
import itertools
import logging
import multiprocessing
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from etils import epath

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import (
    PathLike,
    as_path,
    atomic_write,
    is_remote,
    locked_folder,
    write_text,
    writing,
)
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.preparation.corpus import TextFiles, TextRow, batched, require_spare
from nc_doc_mt.preparation.filters import Sieve
from nc_doc_mt.preparation.settings import Preparation, Side
from nc_doc_mt.preparation.store import MANIFEST, Prepared, PreparedWriter, is_prepared
from nc_doc_mt.preparation.vocabulary import borrow_tokenizer
from nc_doc_mt.text.preprocessing import Preprocessing, learn_true_cases
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.text.trained_tokenizer import train_tokenizer

logger = logging.getLogger(__name__)

DROPPED = "dropped.tsv"
_CONTENTS = ("tokenizers", "train", "dev", DROPPED)
_SCRATCH = ".partial"
_BATCH = 2000


def prepare(settings: Preparation, output_dir: PathLike) -> Prepared:
    """Writes a prepared folder. One that is already there stays until the new one is complete."""
    texts = settings.files("train") + settings.files("dev")
    for files in texts:
        files.check()
    sides = settings.sides()
    borrowed = {name: borrow_tokenizer(sides, name) for name in sides if sides[name].vocabulary}
    output = as_path(output_dir)
    ours = is_prepared(output) or (output / _SCRATCH).exists()
    require_spare([output / name for name in _CONTENTS], ours, texts)
    with locked_folder(output), writing(output), _scratch(output) as scratch:
        _build(settings, borrowed, scratch)
        _install(scratch, output)
    prepared = Prepared(output)
    _report(prepared)
    return prepared


def _build(settings: Preparation, borrowed: Mapping[str, Tokenizer], folder: Path) -> None:
    sides = settings.sides()
    steps = [
        borrowed[name].preprocessing if name in borrowed else side.preprocessing()
        for name, side in sides.items()
    ]
    documents, dropped = _sift(settings, steps, folder)
    if not documents[-1]:
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
        target = settings.files("train")[0].target
        raise UserError(f"{target}: no training lines are left ({reasons or 'it has none'})")
    tokenizers = {
        name: _tokenizer(side, borrowed.get(name), folder / f"{name}.txt", documents[-1])
        for name, side in sides.items()
    }
    writer = PreparedWriter(folder, tokenizers)
    batches = {
        name: _encoded(tokenizer, folder / f"{name}.txt", documents[-1])
        for name, tokenizer in tokenizers.items()
    }
    writer.write_split("train", batches, documents)
    if settings.dev:
        _write_dev(writer, settings.files("dev"), tokenizers)
    writer.finish(dropped)


def _sift(
    settings: Preparation, steps: Sequence[Preprocessing], folder: Path
) -> tuple[Sequence[int], dict[str, int]]:
    """Writes the lines that are kept. Returns their document offsets, and the counts dropped."""
    sides = settings.sides()
    rejects = [side.reject for side in sides.values()]
    sieve = Sieve(settings.filters, rejects, [step.segment for step in steps])
    documents, kept = array.array("q"), 0
    dropped: collections.Counter[str] = collections.Counter()
    with contextlib.ExitStack() as stack:
        log, *outputs = (
            stack.enter_context((folder / name).open("w", encoding="utf-8", newline="\n"))
            for name in (DROPPED, *(f"{side}.txt" for side in sides))
        )
        for files in settings.files("train"):
            rows = progress_bar(files.rows(), label=as_path(files.target).name, unit="lines")
            last = None
            for row, fault in sieve.judge(_tokenized(rows, steps, settings.workers)):
                if fault:
                    dropped[fault] += 1
                    print(files.target, row.line, fault, *row.texts, sep="\t", file=log)
                    continue
                if row.document != last:
                    documents.append(kept)
                last, kept = row.document, kept + 1
                for output, text in zip(outputs, row.texts, strict=True):
                    output.write(text + "\n")
    documents.append(kept)
    return documents, dict(dropped.most_common())


def _tokenized(
    rows: Iterable[TextRow], steps: Sequence[Preprocessing], workers: int
) -> Iterator[TextRow]:
    work = functools.partial(_tokenize_batch, steps)
    with contextlib.ExitStack() as stack:
        mapped: Callable[..., Iterable[list[TextRow]]] = map
        if workers > 1:  # a fork would copy the threads of JAX and of the tokenizers library
            spawn = multiprocessing.get_context("spawn")
            mapped = stack.enter_context(ProcessPoolExecutor(workers, spawn)).map
        # An executor reads all that it is given at once, so it is given a little at a time.
        for batches in batched(batched(rows, _BATCH), 4 * workers):
            yield from itertools.chain.from_iterable(mapped(work, batches))


def _tokenize_batch(steps: Sequence[Preprocessing], rows: Sequence[TextRow]) -> list[TextRow]:
    return [
        TextRow(tuple(map(Preprocessing.tokenize, steps, row.texts)), row.document, row.line)
        for row in rows
    ]


def _tokenizer(side: Side, borrowed: Any, text: Path, count: int) -> Tokenizer:
    sample = itertools.islice(_lines(text), 0, None, -(-count // side.sample_lines))
    if borrowed is None:
        return train_tokenizer(
            list(sample), side.vocabulary_size, side.preprocessing(), byte_level=side.byte_level
        )
    if borrowed.preprocessing.casing == "true" and not borrowed.true_cases:
        return dataclasses.replace(borrowed, true_cases=learn_true_cases(sample))
    return borrowed


def _encoded(tokenizer: Tokenizer, text: Path, count: int) -> Iterator[list[list[int]]]:
    lines = progress_bar(_lines(text), label=f"{text.stem} ids", unit="lines", total=count)
    yield from map(tokenizer.encode_tokenized, batched(lines, _BATCH))


def _write_dev(
    writer: PreparedWriter, parts: Sequence[TextFiles], tokenizers: Mapping[str, Tokenizer]
) -> None:
    """Development text is never filtered, so that its scores compare across settings."""
    rows, documents = [], [0]
    for files in parts:
        for _, document in itertools.groupby(files.rows(), key=lambda row: row.document):
            rows += [row.texts for row in document]
            documents.append(len(rows))
    if not rows:
        raise UserError(f"{parts[0].target}: the development text is empty")
    texts = dict(zip(tokenizers, zip(*rows, strict=True), strict=True))
    ids = {side: [[tokenizers[side].encode(line) for line in texts[side]]] for side in texts}
    writer.write_split("dev", ids, documents)
    for side, lines in texts.items():
        writer.write_text("dev", side, lines)


@contextlib.contextmanager
def _scratch(output: epath.Path) -> Iterator[Path]:
    """A local folder to build in: on the output's own disk, unless the output is remote."""
    folder = Path(tempfile.mkdtemp()) if is_remote(output) else Path(output / _SCRATCH)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _install(scratch: Path, output: epath.Path) -> None:
    claim = output / _SCRATCH / "installing"  # without a manifest, this marks the folder as ours
    write_text(claim, "")
    (output / MANIFEST).unlink(missing_ok=True)
    for name in (*_CONTENTS, MANIFEST):
        if (output / name).is_dir():
            (output / name).rmtree()
        if not (scratch / name).exists():
            continue
        if not is_remote(output):
            (scratch / name).replace(output / name)
            continue
        for file in filter(Path.is_file, [scratch / name, *(scratch / name).rglob("*")]):
            with file.open("rb") as local, atomic_write(output / file.relative_to(scratch)) as copy:
                shutil.copyfileobj(local, copy)
    claim.unlink()


def _report(prepared: Prepared) -> None:
    for name, sizes in prepared.manifest["splits"].items():
        tokens = " and ".join(f"{count:,} {side}" for side, count in sizes["tokens"].items())
        lines, documents = sizes["sentences"], sizes["documents"]
        logger.info("%s: %s", name, f"{lines:,} lines in {documents:,} documents; {tokens} tokens")
    dropped: dict[str, Any] = prepared.manifest["dropped"]
    if dropped:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        logger.info("dropped from train: %s; listed in %s", reasons, prepared.folder / DROPPED)


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from (line[:-1] for line in file)
