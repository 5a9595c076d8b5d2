"""A run's input: its data, the examples that its model needs, and each host's batches of them."""

import dataclasses
import itertools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import jax
import numpy as np

from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import as_path
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.training.data import Examples, PreparedData
from nc_doc_mt.training.packing import Batch
from nc_doc_mt.training.reader import Reader
from nc_doc_mt.training.settings import Input
from nc_doc_mt.training.step import Trainer

if TYPE_CHECKING:
    from nc_doc_mt.training.registered import RegisteredData

logger = logging.getLogger(__name__)

TrainingData: TypeAlias = "PreparedData | RegisteredData"


def open_corpus(data: Any, reverse: bool) -> TrainingData:
    """Opens `Run.data`. Only a registered name imports TensorFlow, which takes seconds."""
    if not isinstance(data, str) or "/" in data or as_path(data).exists():
        return PreparedData(data, reverse)
    if reverse:
        raise UserError(f"Input.reverse needs a prepared folder, and there is none at {data}")
    from nc_doc_mt.training.registered import RegisteredData

    return RegisteredData(data)


class Inputs:
    """Endless training batches. Each shard fills a run of rows, and a host reads those it holds."""

    def __init__(
        self, corpus: TrainingData, model: LoadedModel, trainer: Trainer, settings: Input, seed: int
    ) -> None:
        self.corpus, self._trainer, self._pack, self._seed = corpus, trainer, settings.pack, seed
        self._shards = settings.shards or jax.process_count()
        self._tokenizer, shape = model.output_tokenizer, trainer.shape
        if shape.rows % self._shards:
            raise UserError(f"Recipe.batch_size must be a multiple of the {self._shards} shards")
        self._examples = Examples(
            shape.lengths,
            documents="inputs" not in shape.lengths and not trainer.recipe.single_sentences,
            context_sentences=getattr(trainer.module.config, "context_sentences", 0),
            prompt=tuple(model.input_tokenizer.encode(model.prompt.strip())),
        )
        batches = (shape.rows, sorted(shape.lengths.items()), self._pack, self._shards)
        examples = (self._examples.documents, self._examples.prompt, seed)
        # A saved position holds only for inputs with the same signature.
        self.signature = repr((corpus.fingerprint, batches, examples, corpus.order))
        self._readers: dict[int, Reader] = {}

    def start(self, first_step: int) -> None:
        """Opens this host's shards. A start at a later step has another order than the first."""
        rows, shards = self._trainer.shape.rows, self._shards
        shape = dataclasses.replace(self._trainer.shape, rows=rows // shards)

        def seed(number: int) -> int:
            return int(np.random.default_rng([self._seed, first_step, number]).integers(1, 2**30))

        held = self._trainer.batch_sharding.addressable_devices_indices_map((rows,)).values()
        shard_of_row = np.arange(rows) // shape.rows
        for shard in sorted({int(shard) for index in held for shard in shard_of_row[index]}):
            seeds = seed(shard), seed(shards)
            source = self.corpus.training(self._examples, seeds, shard, shards)
            self._readers[shard] = Reader(source, shape, self._tokenizer, self._pack)

    @property
    def skipped(self) -> int:
        return sum(reader.skipped for reader in self._readers.values())

    def batch(self) -> Batch:
        parts = {shard: reader.batch() for shard, reader in self._readers.items()}
        if any(part is None for part in parts.values()):
            raise UserError(f"there are too few training examples to read in {self._shards} shards")
        filler = next(iter(parts.values()))  # for the rows of other hosts, which are never read
        ordered = [parts.get(shard, filler) for shard in range(self._shards)]
        return self._trainer.placed(jax.tree.map(lambda *rows: np.concatenate(rows), *ordered))

    def positions(self) -> dict[int, bytes]:
        return {shard: reader.position() for shard, reader in self._readers.items()}

    def seek(self, position_of: Callable[[int], bytes]) -> None:
        for shard, reader in self._readers.items():
            reader.seek(position_of(shard))

    def development_batches(self, count: int) -> list[Batch]:
        """Every host reads all of these, so they are the same however many hosts there are."""
        source = self.corpus.development(self._examples)
        reader = Reader(source, self._trainer.shape, self._tokenizer)
        batches = list(itertools.islice(iter(reader.batch, None), count))
        if reader.skipped:
            logger.warning("left out %d development examples longer than a row", reader.skipped)
        return batches

    def development_pairs(self, count: int) -> list[tuple[ModelInput, str]]:
        """Up to `count` sources that fit in a row, each with its reference."""
        limit = self._examples.lengths.get("inputs")
        if limit is None:
            return []
        encode = self.corpus.tokenizers["inputs"].encode
        pairs = self.corpus.development_pairs(self._examples)
        fitting = (pair for pair in pairs if 0 < len(encode(pair[0].text)) < limit)
        return list(itertools.islice(fitting, count))
