"""A job's input, a file or a folder of articles, as one series of documents."""

import array
import dataclasses
import functools
import hashlib
import itertools
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from etils import epath

from nc_doc_mt import formats
from nc_doc_mt.core import gcs
from nc_doc_mt.core.documents import Document
from nc_doc_mt.core.errors import StorageError, UserError
from nc_doc_mt.core.files import PathLike, as_path, is_remote
from nc_doc_mt.formats import BadDocument, ReadOptions

Item = Document | BadDocument


def absolute(path: PathLike) -> str:
    return os.fspath(as_path(path)) if is_remote(path) else os.path.realpath(path)


@dataclass(frozen=True)
class Survey:
    """What a pass over the input finds: a checksum of each document, and a hash of them all.

    `samples` are the first documents to have sentences, candidates, and each feature.
    """

    checksums: Sequence[int]
    digest: str
    samples: tuple[Document, ...]

    @property
    def documents(self) -> int:
        return len(self.checksums)

    @property
    def has_candidates(self) -> bool:
        return any(s.candidates for document in self.samples for s in document.sentences)


@dataclass(frozen=True)
class Source:
    """In a folder, a document's id is its article's relative path, a colon, and its own id."""

    path: str
    options: ReadOptions = dataclasses.field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        for path in self.files():
            if path == "-" or _is_pipe(path):
                raise UserError(f"{path}: a batch reads its input more than once; name a file")

    def files(self) -> list[str]:
        """The input's path, and those of the files that go with it."""
        options = self.options
        others = (options.docids, options.source, options.pins, *options.candidates)
        return [self.path, *(os.fspath(other) for other in others if other)]

    @functools.cached_property
    def is_folder(self) -> bool:
        return as_path(self.path).is_dir()

    @functools.cached_property
    def articles(self) -> list[str]:
        """The relative paths of the files that we translate, in order, without hidden ones."""
        if len(self.files()) > 1:
            raise UserError(
                f"{self.path}: --docids, --source, --pins and --candidates go with one file"
            )
        return sorted(filter(formats.is_translatable, _files_under(as_path(self.path))))

    def items(self) -> Iterator[Item]:
        if not self.is_folder:
            yield from formats.stream(self.path, self.options)
            return
        for article in self.articles:
            yield from self.items_of(article)

    def items_of(self, article: str) -> list[Item]:
        """An article that cannot be read at all is one bad document, with its path as its id."""
        name = article.encode(errors="replace").decode()
        try:
            items = formats.stream(as_path(self.path) / article, self.options)
            return [dataclasses.replace(item, id=f"{name}:{item.id}") for item in items]
        except StorageError:
            raise
        except UserError as error:
            return [BadDocument(name, 0, error)]

    @functools.cached_property
    def survey(self) -> Survey:
        """Also raises any fault of the whole file, before hours are spent on its beginning."""
        digest, checksums = hashlib.sha256(), array.array("I")
        samples: dict[str, Document] = {}
        for item in self.items():
            content = _content(item)
            digest.update(content)
            checksums.append(zlib.crc32(content))
            if isinstance(item, Document):
                samples = {**dict.fromkeys(_traits(item), item), **samples}
        return Survey(checksums, digest.hexdigest(), tuple(samples.values()))

    def every(self, step: int, first: int) -> Iterator[Item]:
        """Every `step`-th document from the `first`, each as the survey saw it."""
        items = itertools.islice(self.items(), first, None, step)
        for checksum in self.survey.checksums[first::step]:
            item = next(items, None)
            if item is None or zlib.crc32(_content(item)) != checksum:
                raise UserError(f"{self.path} changed while it was being translated")
            yield item

    def description(self) -> dict[str, Any]:
        """The path and the options that were given, as JSON, and valid from any folder."""
        given = self.options.given()
        for name in given.keys() & {"docids", "source", "pins"}:
            given[name] = absolute(given[name])
        for name in given.keys() & {"candidates", "references"}:
            given[name] = [absolute(path) for path in given[name]]
        return {"path": absolute(self.path), **given}


def _content(item: Item) -> bytes:
    if isinstance(item, BadDocument):
        return f"{item.id!a} {item.sentence_count}\n".encode()
    return f"{formats.pool_to_json(item)}\n".encode(errors="replace")


def _traits(document: Document) -> Iterator[str]:
    for sentence in document.sentences:
        yield "sentences"
        for candidate in sentence.candidates:
            yield "candidates"
            yield from (f"feature {name}" for name in candidate.features)


def _files_under(folder: epath.Path) -> Iterator[str]:
    if is_remote(folder):
        found = [name.removeprefix(f"{folder}/") for name in gcs.generations(os.fspath(folder))]
    else:
        paths = (os.path.join(at, name) for at, _, names in os.walk(folder) for name in names)
        found = [os.path.relpath(path, folder) for path in paths if os.path.isfile(path)]
    return (name for name in found if "/." not in f"/{name}")


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
