"""What a run trains on: prepared folders, mixed at their rates."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.preparation.store import Prepared, Split
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.training.packing import Example


@dataclass(frozen=True)
class Examples:
    """What one example is: a whole document, or a sentence or pair, with features of `lengths`."""

    lengths: Mapping[str, int]
    documents: bool = False
    context_sentences: int = 0
    prompt: tuple[int, ...] = ()


class PreparedData:
    """`sides` and `tokenizers` are by feature: "targets" and, of parallel text, "inputs"."""

    order = "interleaved"  # names the order of the examples, for which a saved position holds

    def __init__(self, data: Any, reverse: bool) -> None:
        """`data` is a folder, a list of them, or a dictionary from folders to rates."""
        folders = [data] if isinstance(data, str | os.PathLike) else data
        if not (folders and isinstance(folders, list | tuple | Mapping)):
            raise UserError(f"Run.data is {data!r}, which is neither a name nor several")
        rates = folders if isinstance(folders, Mapping) else dict.fromkeys(folders)
        for name, rate in rates.items():
            if isinstance(folders, Mapping) and not (isinstance(rate, int | float) and rate > 0):
                raise UserError(f"{name}: its rate in the mixture must be a positive number")
        self.name = ", ".join(map(str, rates))
        self.rates = {Prepared(name): rate for name, rate in rates.items()}
        source, target = ("target", "source") if reverse else ("source", "target")
        self.sides = {"targets": target}
        if all(source in part.sides for part in self.rates):
            self.sides["inputs"] = source
        self.tokenizers = {name: self._common_tokenizer(side) for name, side in self.sides.items()}
        parts = [(part.fingerprint, rate) for part, rate in self.rates.items()]
        self.fingerprint = f"{parts} {self.sides}"
        self._with_dev = next((part for part in self.rates if "dev" in part.splits), None)

    def training(
        self, examples: Examples, seeds: tuple[int, int], shard: int, shards: int
    ) -> "_Mixture":
        return _Mixture(self, examples, seeds[0], shard, shards)

    def development(self, examples: Examples) -> Iterator[list[Example]]:
        """The development examples of the first folder that has any."""
        if self._with_dev:
            split = self._with_dev.split("dev")
            for index in range(_size(split, examples)):
                yield [self.example(split, examples, index)]

    def development_pairs(self, examples: Examples) -> Iterator[tuple[ModelInput, str]]:
        """The same examples as raw text: each source, with its reference."""
        if self._with_dev:
            sources = self._with_dev.text("dev", self.sides["inputs"])
            references = self._with_dev.text("dev", self.sides["targets"])
            for first, beyond in itertools.pairwise(self._with_dev.split("dev").documents):
                for index in range(first, beyond):
                    context = sources[max(first, index - examples.context_sentences) : index]
                    yield ModelInput(sources[index], tuple(context)), references[index]

    def example(self, split: Split, examples: Examples, index: int) -> Example:
        def joined(feature: str, first: int, beyond: int, lead: tuple[int, ...] = ()) -> np.ndarray:
            """Each sentence followed by its end; of no sentences, the end alone."""
            sentences, end = split.sides[self.sides[feature]], self.tokenizers[feature].end_ids
            parts = [part for at in range(first, beyond) for part in (sentences[at], end)]
            return np.concatenate([lead, *(parts or [end])]).astype(np.int32)

        if examples.documents:
            return {"targets": joined("targets", *split.documents[index : index + 2])}
        example = {"targets": joined("targets", index, index + 1)}
        if "inputs" in examples.lengths:
            example["inputs"] = joined("inputs", index, index + 1, examples.prompt)
        if "context" in examples.lengths:
            opening = split.documents[np.searchsorted(split.documents, index, "right") - 1]
            first = max(index - examples.context_sentences, opening)
            example["context"] = joined("inputs", first, index)
        return example

    def _common_tokenizer(self, side: str) -> Tokenizer:
        first, *others = self.rates
        tokenizer = first.tokenizer(side)
        for other in others:
            if other.tokenizer(side).fingerprint() != tokenizer.fingerprint():
                raise UserError(
                    f"{first.folder} and {other.folder} cannot be mixed, as their {side} "
                    "vocabularies differ: prepare one with the vocabulary of the other"
                )
        return tokenizer


class _Mixture(Iterator[list[Example]]):
    """One shard's endless examples. It has every `shards`-th example of each folder.

    Each epoch of a folder has an order of its own, and the next example comes from the folder that
    is furthest behind its rate. So the number taken from each folder is the whole position.
    """

    def __init__(
        self, data: PreparedData, examples: Examples, seed: int, shard: int, shards: int
    ) -> None:
        self._data, self._examples, self._seed = data, examples, seed
        self._splits = [part.split("train") for part in data.rates]
        sizes = [_size(split, examples) for split in self._splits]
        if min(sizes) < shards:
            raise UserError(f"there are too few training examples to read in {shards} shards")
        rates = zip(data.rates.values(), sizes, strict=True)
        self._rates = np.array([rate or size for rate, size in rates])
        self._own = [np.arange(shard, size, shards, dtype=np.uint32) for size in sizes]
        self.seek({"taken": np.zeros(len(sizes), np.int64)})

    def __next__(self) -> list[Example]:
        part = int(((self._taken + 0.5) / self._rates).argmin())
        epoch, at = divmod(int(self._taken[part]), len(self._own[part]))
        if at == 0 or part not in self._orders:
            rng = np.random.default_rng([self._seed, part, epoch])
            self._orders[part] = rng.permutation(self._own[part])
        self._taken[part] += 1
        return [self._data.example(self._splits[part], self._examples, int(self._orders[part][at]))]

    def position(self) -> dict[str, np.ndarray]:
        return {"taken": self._taken}

    def seek(self, position: Mapping[str, np.ndarray]) -> None:
        self._taken = position["taken"].copy()
        self._orders: dict[int, np.ndarray] = {}  # of each folder's present epoch


def _size(split: Split, examples: Examples) -> int:
    return len(split.documents) - 1 if examples.documents else len(split)
