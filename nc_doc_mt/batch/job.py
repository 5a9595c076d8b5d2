"""Running one shard, and merging them all."""

import contextlib
import dataclasses
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from etils import epath

from nc_doc_mt import formats
from nc_doc_mt.batch.shards import Journal, Manifest, Shard
from nc_doc_mt.batch.source import Item, Source, absolute
from nc_doc_mt.core import files
from nc_doc_mt.core.documents import Document, DocumentResult
from nc_doc_mt.core.errors import DocumentError, StorageError, UserError
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.formats import BadDocument, ReadOptions
from nc_doc_mt.formats.jsonl import JSONL
from nc_doc_mt.formats.lines import extension

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """What is done to each of the `groups` of documents, and the `settings` that decide it.

    A job from before settings were recorded resumes only if they are `confirmed` to be the same.
    """

    translate: Callable[[Sequence[Document]], Iterable[DocumentResult]]
    settings: Callable[[], Mapping[str, Any]]
    groups: Callable[[Iterable[Item]], Iterable[list[Item]]]
    confirmed: bool = False


def run_shard(source: Source, shard: Shard, work: Work) -> int:
    """Translates what the shard still lacks. Returns how many of its documents are incomplete.

    The shard that finishes a folder's job also writes the articles into the output folder.
    """
    _check_apart(source, shard.folder)
    survey = source.survey
    with shard.lock(), _read_before():
        settings = json.loads(json.dumps(work.settings()))
        manifest = Manifest(
            shard.count, survey.documents, survey.digest, settings, source.description()
        )
        _check_origin(shard, manifest, work.confirmed or shard.is_complete())
        if not shard.is_complete():
            try:
                shard.complete(_fill(source, shard, work, manifest))
            except StorageError as error:
                raise StorageError(f"{error}; run the same command again to resume") from error
        shard.drop_journal()
        incomplete = _summarized(f"{shard.path} is complete", shard.results(manifest))
        if source.is_folder and all(other.is_complete() for other in shard.siblings):
            _mirror(source, shard.all_results(manifest), shard.folder)
    return incomplete


def _summarized(title: str, results: Iterable[DocumentResult | None]) -> int:
    """Logs a closing count. Returns how many documents were skipped, or lack a sentence."""
    translated = skipped = flagged = missing = 0
    for result in results:
        translated, skipped = translated + bool(result), skipped + (not result)
        flagged += sum(bool(s.review) for s in result.sentences) if result else 0
        missing += sum(not s.is_translated for s in result.sentences) if result else 0
    logger.info(
        "%s: %d translated, %d skipped%s%s",
        *(title, translated, skipped),
        f"; {flagged} sentences to review" if flagged else "",
        f", {missing} of them with no translation" if missing else "",
    )
    return skipped + missing


def _check_origin(shard: Shard, manifest: Manifest, confirmed: bool) -> None:
    for other in (shard, Shard.first_in(shard.folder)):
        if other and (earlier := other.manifest()):
            earlier.check(shard.folder, manifest)
            if earlier.settings is None and not confirmed:
                raise UserError(
                    f"{shard.folder} holds a job that did not record its settings; if these are "
                    "the models and settings that you want for the rest, add --confirm-settings"
                )


def _fill(source: Source, shard: Shard, work: Work, manifest: Manifest) -> Journal:
    """A resumed job forms the groups of a clean one, so that its scores round alike."""
    if shard.manifest() is None:
        shard.drop_journal()  # lines of unknown origin
    journal, size, is_claimed = shard.journal(), shard.size(manifest), False
    if journal.size:
        logger.info("resuming after %d of %d documents", journal.size, size)
    saved = journal.results()
    with progress_bar(label="batch", unit="documents", total=size) as bar:
        for group in work.groups(source.every(shard.count, first=shard.index)):
            done = list(itertools.islice(saved, len(group)))
            _check_match(source, zip(group, done, strict=False))
            if len(done) < len(group):
                lines = _lines(group, work)
                if not is_claimed:  # not before: a run that fails at once must not claim the folder
                    _check_origin(shard, manifest, work.confirmed)
                    shard.save_manifest(manifest)
                    is_claimed = True
                journal.extend(lines[len(done) :])
            bar.update(len(group))
    if not size:
        shard.save_manifest(manifest)
    return journal


def _lines(group: Sequence[Item], work: Work) -> list[str]:
    """A group with a bad document is halved until that one stands alone."""
    try:
        results = list(work.translate([item for item in group if isinstance(item, Document)]))
    except DocumentError as error:
        if len(group) == 1:
            return [_skipped(group[0], error)]
        return _lines(group[: len(group) // 2], work) + _lines(group[len(group) // 2 :], work)
    lines = map(formats.result_to_json, results)
    return [_skipped(i, i.error) if isinstance(i, BadDocument) else next(lines) for i in group]


def _skipped(item: Item, error: UserError) -> str:
    logger.warning("skipped: %s", error)
    return json.dumps({"id": item.id, "error": str(error)}, ensure_ascii=False)


def _check_match(source: Source, pairs: Iterable[tuple[Item, DocumentResult | None]]) -> None:
    """The digest of an input differs between releases, but its text does not."""
    for item, result in pairs:
        if result and isinstance(item, Document):
            sources = [s.sentence.source for s in result.sentences]
            if result.id != item.id or sources != [s.source for s in item.sentences]:
                raise UserError(f"the job's output was made from other input than {source.path}")


def merge(folder: PathLike, output: PathLike | None, path: str | None, options: ReadOptions) -> int:
    """Writes all shards' results in input order. Returns how many documents are incomplete.

    The input's path, and each option that is not given, are those of the job.
    """
    first = Shard.first_in(files.as_path(folder))
    manifest = first and first.manifest()
    if not first or not manifest:
        raise UserError(f"{folder} holds no shards to merge")
    missing = [str(shard.index) for shard in first.siblings if not shard.is_complete()]
    if missing:
        listed = ", ".join(missing[:20]) + ", ..." * (len(missing) > 20)
        count = f"{len(missing)} of {first.count}"
        raise UserError(f"{folder}: {count} shards are unfinished: {listed}")
    recorded = dict(manifest.source)
    recorded_path = recorded.pop("path")
    source = Source(path or recorded_path, ReadOptions(**recorded | options.given()))
    is_changed = manifest.settings and source.survey.digest != manifest.input
    if is_changed or source.survey.documents != manifest.documents:
        raise UserError(f"{folder} holds output made from other input than {source.path}")
    with _read_before():
        _check_match(source, zip(source.items(), first.all_results(manifest), strict=True))
        _write(source, first.all_results(manifest), output)
    return _summarized("merged", first.all_results(manifest))


def _write(
    source: Source, results: Iterator[DocumentResult | None], output: PathLike | None
) -> None:
    if output and absolute(output) in map(absolute, source.files()):
        raise UserError(f"{output} is also an input; write to another file")
    if not source.is_folder:
        formats.write_results(formats.streamed(source.path, source.options), results, output)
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
            corpus = formats.streamed(files.as_path(source.path) / article, source.options)
            formats.write_results(corpus, own, folder / article)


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
