"""A run's input: which examples its model needs, and the readers that make batches of them."""

import dataclasses
import itertools
from typing import Any

import jax
import numpy as np

from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.training.data import TrainingData
from nc_doc_mt.training.packing import Batch
from nc_doc_mt.training.settings import Input
from nc_doc_mt.training.step import Trainer


class Inputs:
    """Making one imports TensorFlow, which takes seconds."""

    def __init__(
        self, corpus: TrainingData, model: LoadedModel, trainer: Trainer, settings: Input, seed: int
    ) -> None:
        from nc_doc_mt.training import tasks

        self._corpus, self._model, self._trainer = corpus, model, trainer
        self._pack, self._seed = settings.pack, seed
        self._shards = settings.shards or jax.process_count()
        shape = trainer.shape
        if shape.rows % self._shards:
            raise UserError(f"Recipe.batch_size must be a multiple of the {self._shards} shards")
        self._examples = tasks.Examples(
            tuple(shape.lengths),
            documents="inputs" not in shape.lengths and not trainer.recipe.single_sentences,
            context_sentences=getattr(trainer.module.config, "context_sentences", 0),
            prompt=tuple(model.input_tokenizer.encode(model.prompt.strip())),
        )
        self._provider = tasks.provider(corpus, self._examples)
        self._development: Any = tasks.development_examples(self._provider, shape.lengths)

    @property
    def signature(self) -> str:
        """A saved position holds only for inputs with the same signature."""
        shape = self._trainer.shape
        batches = (shape.rows, sorted(shape.lengths.items()), self._pack, self._shards)
        examples = (self._examples.documents, self._examples.prompt, self._seed)
        order = () if self._corpus.parts else ("dealt",)  # a position in seqio's order is no use
        return repr((self._corpus.fingerprint, batches, examples, *order))

    def training(self, first_step: int) -> Any:
        """A `ShardedReader`. One that starts at a later step has another order than the first."""
        from nc_doc_mt.training import reader, tasks

        trainer, shards = self._trainer, self._shards
        shape = dataclasses.replace(trainer.shape, rows=trainer.shape.rows // shards)

        def seed(number: int) -> int:
            return int(np.random.default_rng([self._seed, first_step, number]).integers(1, 2**30))

        def open_shard(shard: int) -> reader.Reader:
            seeds = seed(shard), seed(shards)
            dataset = tasks.training_examples(self._provider, shape.lengths, seeds, (shard, shards))
            return reader.Reader(dataset, shape, self._model.output_tokenizer, self._pack)

        return reader.ShardedReader(open_shard, shards, trainer.shape.rows, trainer.batch_sharding)

    def development_batches(self, count: int) -> list[Batch]:
        """Every host reads all of these, so they are the same however many hosts there are."""
        from nc_doc_mt.training import reader

        if self._development is None:
            return []
        tokenizer, shape = self._model.output_tokenizer, self._trainer.shape
        return reader.first_batches(reader.Reader(self._development, shape, tokenizer, True), count)

    def development_pairs(self, count: int) -> list[tuple[ModelInput, str]]:
        """Up to `count` sources that fit in a row, each with its reference."""
        limit = self._trainer.shape.lengths.get("inputs")
        if self._development is None or limit is None or not count:
            return []
        pairs = self._prepared_pairs() if self._corpus.parts else self._decoded_pairs()
        encode = self._model.input_tokenizer.encode
        fitting = (pair for pair in pairs if 0 < len(encode(pair[0].text)) < limit)
        return list(itertools.islice(fitting, count))

    def _prepared_pairs(self) -> Any:
        sides, reach = self._corpus.sides, self._examples.context_sentences
        prepared, split = next(
            (part.prepared, split)
            for part in self._corpus.parts
            for split in ("dev", "validation")
            if split in part.prepared.splits
        )
        sources, references = (prepared.text(split, sides[name]) for name in ("inputs", "targets"))
        for first, beyond in itertools.pairwise(prepared.split(split).documents.tolist()):
            for index in range(first, beyond):
                context = tuple(sources[max(first, index - reach) : index])
                yield ModelInput(sources[index], context), references[index]

    def _decoded_pairs(self) -> Any:
        """A registered Task gives only ids, in which its inputs already have any prompt."""
        model = self._model

        def sentences(ids: np.ndarray, tokenizer: Any) -> list[str]:
            pieces = np.split(ids, np.flatnonzero(ids == tokenizer.end_ids[-1]) + 1)
            return [text for piece in pieces if (text := tokenizer.decode(piece))]

        for example in self._development.as_numpy_iterator():
            source = " ".join(sentences(example["inputs"], model.input_tokenizer))
            context = sentences(example.get("context", np.zeros(0)), model.input_tokenizer)
            reference = " ".join(sentences(example["targets"], model.output_tokenizer))
            yield ModelInput(source.removeprefix(model.prompt), tuple(context)), reference
