"""Running one shard, and merging them all."""

import contextlib
import dataclasses
import itertools
import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from etils import epath

from nc_doc_mt import formats
from nc_doc_mt.batch.shards import Journal, Manifest, Shard
from nc_doc_mt.batch.source import Item, Source, absolute
from nc_doc_mt.core import files
from nc_doc_mt.core.documents import Document, DocumentResult
from nc_doc_mt.core.errors import StorageError, UserError
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.formats import BadDocument, ReadOptions
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.lines import extension

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """What is done to each document. `fingerprint` changes whenever a result might."""

    translate: Callable[[Document], DocumentResult]
    fingerprint: Callable[[], str]
    map: Callable[[Callable[[Item], str], Iterator[Item]], Iterator[str]] = map


def run_shard(source: Source, shard: Shard, work: Work) -> int:
    """Translates what the shard still lacks. Returns how many of its documents were skipped.

    The shard that finishes a folder's job also writes the articles into the output folder.
    """
    _check_apart(source, shard.folder)
    survey = source.survey
    with shard.lock(), _read_before():
        manifest = Manifest(
            shard.count, survey.documents, survey.digest, work.fingerprint(), source.description()
        )
        _check_origin(shard, manifest)
        if not shard.is_complete():
            try:
                shard.complete(_fill(source, shard, work, manifest))
            except StorageError as error:
                raise StorageError(f"{error}; run the same command again to resume") from error
        shard.tidy()
        size = shard.size(survey.documents)
        skipped = sum(result is None for result in _saved(shard, size))
        logger.info(
            "%s is complete: %d translated, %d skipped", shard.path, size - skipped, skipped
        )
        if source.is_folder and all(other.is_complete() for other in _siblings(shard)):
            _mirror(source, _interleaved(shard, manifest), shard.folder)
    return skipped


def _check_origin(shard: Shard, manifest: Manifest) -> None:
    for other in (shard, Shard.first_in(shard.folder)):
        if other and (earlier := other.manifest()):
            earlier.check(shard.folder, manifest)


def _fill(source: Source, shard: Shard, work: Work, manifest: Manifest) -> Journal:
    if shard.manifest() is None:
        shard.tidy()  # lines of unknown origin
    journal, size = shard.journal(), shard.size(manifest.documents)
    if journal:
        logger.info("resuming after %d of %d documents", len(journal), size)
    items = source.every(shard.count, first=shard.index + len(journal) * shard.count)
    lines = work.map(lambda item: _line(item, work), items)
    for line in progress_bar(lines, label="batch", unit="documents", total=size - len(journal)):
        if not journal:  # not before: a run that fails at once must not claim the folder
            _check_origin(shard, manifest)
            shard.save_manifest(manifest)
        journal.append(line)
    if not size:
        shard.save_manifest(manifest)
    return journal


def _line(item: Item, work: Work) -> str:
    if isinstance(item, BadDocument):
        reason = str(item.error)
    else:
        try:
            return formats.result_to_json(work.translate(item))
        except UserError as error:
            reason = str(error)
            # An error that names no part of the document, such as a missing model, is the job's.
            marks = (f"document {item.id!r}", *(s.place for s in item.sentences if s.place))
            if not any(mark in reason for mark in marks):
                raise
    logger.warning("skipped: %s", reason)
    return json.dumps({"id": item.id, "error": reason}, ensure_ascii=False)


def merge(folder: PathLike, output: PathLike | None, path: str | None, options: ReadOptions) -> int:
    """Writes all shards' results in input order. Returns how many documents were skipped.

    The input's path, and each option that is not given, are those of the job.
    """
    first = Shard.first_in(files.as_path(folder))
    manifest = first and first.manifest()
    if not first or not manifest:
        raise UserError(f"{folder} holds no shards to merge")
    missing = [str(shard.index) for shard in _siblings(first) if not shard.is_complete()]
    if missing:
        listed = ", ".join(missing[:20]) + ", ..." * (len(missing) > 20)
        raise UserError(
            f"{folder}: {len(missing)} of {first.count} shards are unfinished: {listed}"
        )
    source = _source_of(manifest, path, options)
    if source.survey.digest != manifest.input:
        raise UserError(f"{folder} holds output made from other input than {source.path}")
    skipped = sum(result is None for result in _interleaved(first, manifest))
    with _read_before():
        _write(source, _interleaved(first, manifest), output)
    if skipped:
        logger.warning('%d skipped; the shards\' lines with an "error" say why', skipped)
    return skipped


def _source_of(manifest: Manifest, path: str | None, options: ReadOptions) -> Source:
    recorded = dict(manifest.source)
    recorded_path = recorded.pop("path")
    for name, value in recorded.items():
        if getattr(options, name) == getattr(ReadOptions(), name):
            given: Any = tuple(value) if isinstance(value, list) else value
            options = dataclasses.replace(options, **{name: given})
    return Source(path or recorded_path, options)


def _write(
    source: Source, results: Iterator[DocumentResult | None], output: PathLike | None
) -> None:
    if output and absolute(output) in map(absolute, source.files()):
        raise UserError(f"{output} is also an input; write to another file")
    if not source.is_folder:
        formats.write_streamed_results(source.path, source.options, results, output)
    elif output and extension(output) == ".jsonl":
        formats.write_results(formats.Corpus(source.path, JSONL, ()), results, output)
    elif output:
        _check_apart(source, output)
        _mirror(source, results, files.make_folder(output))
    else:
        raise UserError(f"{source.path} is a folder; give -o a folder, or a file named *.jsonl")


def _mirror(source: Source, results: Iterator[DocumentResult | None], folder: epath.Path) -> None:
    for article in source.articles:
        items = source.items_of(article)
        own = [
            result and dataclasses.replace(result, id=result.id[len(article) + 1 :])
            for result in itertools.islice(results, len(items))
        ]
        if len(items) != 1 or len(items[0].id) > len(article):  # else it could not be read
            files.make_folder((folder / article).parent)
            path = files.as_path(source.path) / article
            formats.write_streamed_results(path, source.options, own, folder / article)


def _siblings(shard: Shard) -> list[Shard]:
    return [dataclasses.replace(shard, index=index) for index in range(shard.count)]


def _interleaved(shard: Shard, manifest: Manifest) -> Iterator[DocumentResult | None]:
    """The results of all shards in input order, with None for each skipped document."""
    shards = _siblings(shard)
    for other in shards:
        (other.manifest() or manifest).check(other.folder, manifest)
    streams = [_saved(other, other.size(manifest.documents)) for other in shards]
    return (next(streams[index % len(shards)]) for index in range(manifest.documents))


def _saved(shard: Shard, size: int) -> Iterator[DocumentResult | None]:
    lines = shard.lines()
    for number in range(1, size + 1):
        try:
            line = next(lines, b"").decode()
            result = formats.result_from_json(line) if "sentences" in json.loads(line) else None
            if number == size and any(lines):
                raise ValueError("too many lines")
        except (ValueError, TypeError) as error:
            raise UserError(
                f"{shard.path}:{number}: damaged; delete this file and run its shard again"
            ) from error
        yield result


def _check_apart(source: Source, output: PathLike) -> None:
    first, second = f"{absolute(source.path)}/", f"{absolute(output)}/"
    if source.is_folder and (first.startswith(second) or second.startswith(first)):
        raise UserError(f"{output} and the input folder {source.path} must not hold one another")


@contextlib.contextmanager
def _read_before() -> Iterator[None]:
    """Silences the readers, who have given their hints in the survey."""
    readers = logging.getLogger(formats.__name__)
    level = readers.level
    readers.setLevel(logging.ERROR)
    try:
        yield
    finally:
        readers.setLevel(level)
