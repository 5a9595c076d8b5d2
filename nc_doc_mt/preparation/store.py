"""The prepared folder: token ids in flat arrays, with the tokenizers that made them.

    prepared.json              the version, the sizes, and what was dropped; written last
    tokenizers/SIDE/           SIDE is "source" or "target"; monolingual text has only a target
    SPLIT/SIDE.ids             the ids of all sentences, with no start or end tokens
    SPLIT/SIDE.offsets         where each sentence starts in those, then their end
    SPLIT/documents.offsets    the first sentence of each document, then the sentence count
    SPLIT/SIDE.txt             the raw text, for every split but "train"

Arrays are bare and little-endian: offsets are int64, and ids uint16 where they fit, else uint32.
"""

import contextlib
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from etils import epath

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, as_path, local_copy, write_text
from nc_doc_mt.core.stored import Fields, Format
from nc_doc_mt.text.tokenizer import Tokenizer, read_tokenizer

_FORMAT = Format("the manifest")
MANIFEST = "prepared.json"
_OFFSET = "<i8"


@dataclass(frozen=True, eq=False)
class Sentences:
    """One side of a split. Sentence i is `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.ids[self.offsets[index] : self.offsets[index + 1]]


@dataclass(frozen=True, eq=False)
class Split:
    """Aligned sentences by side. Document d is sentences `documents[d] : documents[d + 1]`."""

    sides: Mapping[str, Sentences]
    documents: np.ndarray

    def __len__(self) -> int:
        return int(self.documents[-1])


def is_prepared(folder: PathLike) -> bool:
    return (as_path(folder) / MANIFEST).exists()


class Prepared:
    """A prepared folder, open for reading. Its arrays are memory-mapped."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = as_path(folder)
        if not is_prepared(folder):
            raise UserError(f"{folder}: not a folder that `nc-doc-mt prepare` has finished")
        _FORMAT.read(self.folder / MANIFEST, self._open)

    def _open(self, manifest: Fields) -> None:
        self.manifest = manifest
        self.sides: tuple[str, ...] = tuple(manifest["sides"])
        self.splits: tuple[str, ...] = tuple(manifest["splits"])
        self.fingerprint: str = manifest["fingerprint"]

    def tokenizer(self, side: str) -> Tokenizer:
        if side not in self.sides:
            raise UserError(f"{self.folder}: no side {side!r}; it has {list(self.sides)}")
        return read_tokenizer(self.folder / "tokenizers" / side)

    def split(self, name: str) -> Split:
        folder, sizes = self.folder / name, self.manifest["splits"][name]
        sides = {
            side: Sentences(
                _read(folder / f"{side}.ids", about["dtype"], sizes["tokens"][side]),
                _read(folder / f"{side}.offsets", _OFFSET, sizes["sentences"] + 1),
            )
            for side, about in self.manifest["sides"].items()
        }
        return Split(sides, _read(folder / "documents.offsets", _OFFSET, sizes["documents"] + 1))

    def text(self, split: str, side: str) -> list[str]:
        """Returns the raw sentences of a split other than "train", to compute BLEU with."""
        return (self.folder / split / f"{side}.txt").read_bytes().decode().split("\n")[:-1]


class PreparedWriter:
    """Fills an empty folder, one split after another. It can be read once `finish` has run."""

    def __init__(self, folder: PathLike, tokenizers: Mapping[str, Tokenizer]) -> None:
        self._folder = as_path(folder)
        self._dtypes = {
            side: "<u2" if tokenizer.size <= 2**16 else "<u4"
            for side, tokenizer in tokenizers.items()
        }
        self._splits: dict[str, Any] = {}
        self._digest = hashlib.sha256()
        for side, tokenizer in tokenizers.items():
            tokenizer.save(self._folder / "tokenizers" / side)
            self._digest.update(tokenizer.fingerprint().encode())

    def write_split(
        self,
        name: str,
        batches: Mapping[str, Iterable[Sequence[Sequence[int]]]],
        documents: Sequence[int],
    ) -> None:
        """Writes each side's batches of sentences. `documents` is as in `Split`."""
        folder = self._folder / name
        folder.mkdir(parents=True, exist_ok=True)
        tokens = {side: self._write_side(folder, side, batches[side]) for side in self._dtypes}
        (folder / "documents.offsets").write_bytes(self._bytes(documents, _OFFSET))
        sizes = {"documents": len(documents) - 1, "sentences": int(documents[-1])}
        self._splits[name] = {**sizes, "tokens": tokens}

    def write_text(self, split: str, side: str, lines: Iterable[str]) -> None:
        text = "".join(f"{line}\n" for line in lines)
        self._digest.update(text.encode())
        write_text(self._folder / split / f"{side}.txt", text)

    def finish(self, dropped: Mapping[str, int]) -> None:
        manifest = {
            "fingerprint": self._digest.hexdigest(),
            "sides": {side: {"dtype": dtype} for side, dtype in self._dtypes.items()},
            "splits": self._splits,
            "dropped": dropped,
        }
        _FORMAT.write(self._folder / MANIFEST, manifest)

    def _write_side(
        self, folder: epath.Path, side: str, batches: Iterable[Sequence[Sequence[int]]]
    ) -> int:
        total = 0
        with (
            (folder / f"{side}.ids").open("wb") as ids,
            (folder / f"{side}.offsets").open("wb") as offsets,
        ):
            offsets.write(self._bytes([0], _OFFSET))
            for batch in batches:
                flat = [token for sentence in batch for token in sentence]
                ids.write(self._bytes(flat, self._dtypes[side]))
                ends = total + np.cumsum([len(sentence) for sentence in batch])
                offsets.write(self._bytes(ends, _OFFSET))
                total += len(flat)
        return total

    def _bytes(self, values: Sequence[int] | np.ndarray, dtype: str) -> bytes:
        data = np.asarray(values, dtype).tobytes()
        self._digest.update(data)
        return data


def _read(path: epath.Path, dtype: str, length: int) -> np.ndarray:
    with contextlib.suppress(OSError, ValueError):
        array = np.memmap(local_copy(path), dtype, mode="r") if length else np.zeros(0, dtype)
        if len(array) == length:
            return np.asarray(array)
    raise UserError(f"{path}: missing or damaged; prepare the data again")
