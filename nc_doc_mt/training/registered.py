"""Reading a user's seqio Task or Mixture: each example once an epoch, and none of them cut.

Left to itself, seqio gives each host whole files, however unequal. With fewer files than hosts, it
deals out examples in an order that depends on the seed. It also shuffles across epochs.
"""

import copy
import itertools
import logging
import pathlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from nc_doc_mt.core.errors import UserError, needs_extra
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.text.sentencepiece_tokenizer import SentencePieceTokenizer
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.training.data import Examples
from nc_doc_mt.training.packing import Example

with needs_extra("train", "training"):
    import seqio
    import tensorflow as tf

if jax.default_backend() == "gpu":
    tf.config.set_visible_devices([], "GPU")  # TensorFlow would take the memory that JAX needs

logger = logging.getLogger(__name__)


class RegisteredData:
    """A Task or Mixture, with the interface of `PreparedData`."""

    order = "dealt"

    def __init__(self, name: str) -> None:
        if name not in [*seqio.TaskRegistry.names(), *seqio.MixtureRegistry.names()]:
            raise UserError(
                f"{name}: neither a prepared folder nor a registered seqio Task or Mixture "
                "(a gin file's `import` line registers yours)"
            )
        self.name = self.fingerprint = name
        self._data = seqio.get_mixture_or_task(name)
        features = ["targets", "inputs"] if "inputs" in self._data.output_features else ["targets"]
        self.tokenizers = {feature: self._tokenizer(feature) for feature in features}

    def training(
        self, examples: Examples, seeds: tuple[int, int], shard: int, shards: int
    ) -> "_Blocks":
        """The first of `seeds` is the shard's own, and the second is the same for all shards."""
        if not any("train" in task.splits for task in seqio.get_subtasks(self._data)):
            raise UserError(f"the seqio Task {self.name!r} has no split 'train'")
        seed, common_seed = seeds
        options = {"shuffle": True, "seed": seed, "shard_info": seqio.ShardInfo(shard, shards)}

        def epochs(task: seqio.Task, features: Any, *_: Any) -> tf.data.Dataset:
            dealt = task.replace(source=_Dealt(task, common_seed))
            epoch = _one_epoch(dealt, examples.lengths, split="train", **options)
            return epoch.map(lambda example: {name: example[name] for name in features}).repeat()

        self._require(*examples.lengths)
        if isinstance(self._data, seqio.Task):
            return _Blocks(epochs(self._data, examples.lengths), [*examples.lengths])
        mixture = copy.copy(self._data)  # which keeps its rates and its way of sampling
        mixture.get_task_dataset = epochs
        return _Blocks(mixture.get_dataset(split="train", seed=seed), [*examples.lengths])

    def development(self, examples: Examples) -> Iterator[list[Example]]:
        """The development examples of the first Task that has any."""
        self._require(*examples.lengths)
        for task, split in itertools.product(seqio.get_subtasks(self._data), ("dev", "validation")):
            if split in task.splits:
                dataset = _one_epoch(task, examples.lengths, split=split, shuffle=False, seed=0)
                return _Blocks(dataset, [*examples.lengths])
        return iter(())

    def development_pairs(self, examples: Examples) -> Iterator[tuple[ModelInput, str]]:
        """A Task gives only ids, in which its inputs already have any prompt."""

        def sentences(ids: np.ndarray, feature: str) -> list[str]:
            tokenizer = self.tokenizers[feature]
            pieces = np.split(ids, np.flatnonzero(ids == tokenizer.end_ids[-1]) + 1)
            return [text for piece in pieces if (text := tokenizer.decode(piece.tolist()))]

        prompt = self.tokenizers["inputs"].decode(examples.prompt)
        for example in itertools.chain.from_iterable(self.development(examples)):
            source = " ".join(sentences(example["inputs"], "inputs")).removeprefix(prompt)
            context = sentences(example.get("context", np.zeros(0)), "inputs")
            reference = " ".join(sentences(example["targets"], "targets"))
            yield ModelInput(source.lstrip(), tuple(context)), reference

    def _require(self, *features: str) -> None:
        for feature in features:
            if feature not in self._data.output_features:
                raise UserError(f"the seqio Task {self.name!r} has no output feature {feature!r}")

    def _tokenizer(self, feature: str) -> Tokenizer:
        self._require(feature)
        vocabulary = self._data.output_features[feature].vocabulary
        if not isinstance(vocabulary, seqio.SentencePieceVocabulary):
            raise UserError(
                f"the seqio Task {self.name!r} needs a SentencePieceVocabulary for {feature!r}, "
                "which the model folder can carry"
            )
        return SentencePieceTokenizer(vocabulary.sp_model, 0, (vocabulary.eos_id,))


class _Dealt(seqio.DataSource):
    """Every shard reads the raw records in the same order, and keeps every n-th of them."""

    supports_arbitrary_sharding = True

    def __init__(self, task: seqio.Task, common_seed: int) -> None:
        source = self._source = task.source
        super().__init__(
            source.splits, performs_internal_shuffling=source.performs_internal_shuffling
        )
        self._common_seed, self._buffer = common_seed, task.shuffle_buffer_size

    def list_shards(self, split: str) -> Sequence[str]:
        return [split]

    def get_dataset(
        self, split: str, shuffle: bool, seed: int, shard_info: seqio.ShardInfo
    ) -> tf.data.Dataset:
        records = self._source.get_dataset(split=split, shuffle=shuffle, seed=self._common_seed)
        own = records.shard(shard_info.num_shards, shard_info.index)
        # A random preprocessor draws alike in each epoch, so the records must meet it anew.
        return own.shuffle(self._buffer, seed + 1) if self._buffer else own


def _one_epoch(task: seqio.Task, lengths: Mapping[str, int], **options: Any) -> tf.data.Dataset:
    """Preprocessors such as `append_eos_after_trim` cut nothing when they are told no lengths."""
    try:
        return task.get_dataset(None, trim_output_features=False, **options)
    except (TypeError, AttributeError, ValueError):
        pass
    try:
        epoch = task.get_dataset(dict(lengths), trim_output_features=False, **options)
    except ValueError as error:
        reason = " ".join(str(error).split())[-300:]
        raise UserError(f"the seqio Task {task.name!r} cannot be read: {reason}") from error
    logger.warning(
        "the preprocessors of the seqio Task %r need sequence_length, so they may cut examples",
        task.name,
    )
    return epoch


class _Blocks(Iterator[list[Example]]):
    """A dataset's examples. They come to Python many at a time, as padded ids and lengths."""

    def __init__(self, dataset: tf.data.Dataset, names: Sequence[str]) -> None:
        def measured(example: Mapping[str, tf.Tensor]) -> tuple[tuple[tf.Tensor, tf.Tensor], ...]:
            return tuple((tf.cast(example[n], tf.int32), tf.size(example[n])) for n in names)

        options = tf.data.Options()
        options.experimental_external_state_policy = tf.data.experimental.ExternalStatePolicy.IGNORE
        options.deterministic = True
        self._names = names
        self._iterator = iter(dataset.map(measured).padded_batch(128).with_options(options))

    def __next__(self) -> list[Example]:
        columns = [
            [row[:length] for row, length in zip(ids.numpy(), lengths.numpy(), strict=True)]
            for ids, lengths in next(self._iterator)
        ]
        return [dict(zip(self._names, row, strict=True)) for row in zip(*columns, strict=True)]

    def position(self) -> dict[str, np.ndarray]:
        """The files of TensorFlow's checkpoint of the iterator."""
        with tempfile.TemporaryDirectory() as folder:
            tf.train.Checkpoint(iterator=self._iterator).write(f"{folder}/iterator")
            files = pathlib.Path(folder).glob("iterator.*")
            return {path.name: np.fromfile(path, np.uint8) for path in files}

    def seek(self, position: Mapping[str, np.ndarray]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name in position:
                if name.startswith("iterator."):
                    position[name].tofile(pathlib.Path(folder, pathlib.Path(name).name))
            checkpoint = tf.train.Checkpoint(iterator=self._iterator)
            checkpoint.read(f"{folder}/iterator").assert_consumed()
