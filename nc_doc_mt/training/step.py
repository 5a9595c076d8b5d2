"""The jitted, sharded computations of training. They need shapes, but no data."""

import contextlib
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct, traverse_util
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array

from nc_doc_mt.checkpoints.folder import ARCHITECTURES
from nc_doc_mt.core.config import configuring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.models import partitioning
from nc_doc_mt.models.attention import KeyValues
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.lstm import LSTMLM
from nc_doc_mt.models.masked_lm import MaskedLM
from nc_doc_mt.models.parameters import abstract_parameters, initial_parameters
from nc_doc_mt.models.tokens import Tokens
from nc_doc_mt.training.loss import cross_entropy
from nc_doc_mt.training.optimizers import Optimizer, overlaid
from nc_doc_mt.training.packing import HIDDEN, Batch, Shape
from nc_doc_mt.training.settings import Partitioning, Recipe

Metrics = dict[str, Array]


@struct.dataclass
class TrainState:
    """Everything on the devices that the next step depends on.

    Averaged SGD keeps in `average` the mean of the last `averaged` steps' trained parameters;
    `averaged` is 0 until that begins. `memory` has the batch as its second axis.
    """

    step: Array
    key: Array
    params: Any
    optimizer: Any
    average: Any
    averaged: Array
    memory: Any


class Trainer:
    """A model, its optimiser and their layout on a mesh, by default as gin has them.

    `update(state, batch)` takes a step and gives up the old state's buffers.
    `evaluate(params, memory, batch)` returns summed metrics and the next memory.
    `abstract_state` and `abstract_batch` give the shape, type and sharding of every array.
    """

    def __init__(
        self,
        module: Any,
        steps: int,
        devices: Sequence[Any] | None = None,
        recipe: Recipe | None = None,
        optimizer: Optimizer | None = None,
        frozen: Collection[tuple[str, ...]] = (),
    ) -> None:
        self.module, self.steps, self._frozen = module, steps, frozen
        with configuring():
            self.recipe, self.optimizer = recipe or Recipe(), optimizer or Optimizer()
            layout = Partitioning()
        self.mesh = partitioning.make_mesh(layout.model_parallelism, devices)
        self.shape = _batch_shape(module, self.recipe)
        self._rules = partitioning.axis_rules(layout.shard_parameters)
        self._transform = self.optimizer.build(steps)
        parts = self.mesh.shape["data"] * self.optimizer.microbatches
        if self.shape.rows % parts:
            raise UserError(
                f"Recipe.batch_size is {self.shape.rows}, but must be a multiple of {parts}: "
                f"{self.mesh.shape['data']} devices on the data axis times Optimizer.microbatches"
            )
        self.replicated = NamedSharding(self.mesh, PartitionSpec())
        self.batch_sharding = NamedSharding(self.mesh, PartitionSpec("data"))
        self.abstract_state = self._abstract_state()
        self.abstract_batch = self._abstract_batch()
        self._shardings = jax.tree.map(lambda array: array.sharding, self.abstract_state)
        self.update = jax.jit(
            self._update, out_shardings=(self._shardings, self.replicated), donate_argnums=0
        )
        self.evaluate = jax.jit(
            self._evaluate, out_shardings=(self.replicated, self._shardings.memory)
        )

    def initial_state(self, seed: int, given: Any = None) -> TrainState:
        """Returns the state before the first step. Parameters not among the `given` are random."""
        shardings = traverse_util.flatten_dict(self._shardings.params)
        placed = traverse_util.path_aware_map(
            lambda path, array: place(np.asarray(array, np.float32), shardings[path]), given or {}
        )

        def initialize(seed: Array, placed: Any) -> TrainState:
            for_parameters, for_dropout = jax.random.split(jax.random.key(seed))
            params = nn.unbox(initial_parameters(self.module, for_parameters))
            return self._new_state(overlaid(params, placed), for_dropout)

        return jax.jit(initialize, out_shardings=self._shardings)(np.uint32(seed), placed)

    def placed(self, batch: Batch) -> Batch:
        return jax.tree.map(lambda rows: place(rows, self.batch_sharding), batch)

    def empty_memory(self) -> Any:
        def zeros(like: jax.ShapeDtypeStruct) -> Array:
            return place(np.broadcast_to(np.zeros((), like.dtype), like.shape), like.sharding)

        return jax.tree.map(zeros, self.abstract_state.memory)

    def current_parameters(self, state: TrainState) -> Any:
        """The parameters to evaluate and keep: the averaged ones, once there are any."""
        return overlaid(state.params, state.average) if int(state.averaged) else state.params

    def start_averaging(self, state: TrainState) -> TrainState:
        average = jax.tree.map(jnp.copy, self.optimizer.trained(state.params))
        return replace(state, average=average, averaged=place(np.ones((), "i4"), self.replicated))

    def _new_state(self, params: Any, key: Array) -> TrainState:
        trained, zero = self.optimizer.trained(params), jnp.zeros((), jnp.int32)
        average = jax.tree.map(jnp.zeros_like, trained) if self.optimizer.averages else None
        config, memory = self.module.config, None
        if self.shape.streams and isinstance(self.module, LSTMLM):
            memory = config.empty_memory(self.shape.rows)
        elif self.shape.streams:
            memory = KeyValues.empty(config, self.shape.rows, config.window)
        moments = self._transform.init(trained)
        return TrainState(zero, jax.random.key_data(key), params, moments, average, zero, memory)

    def _abstract_state(self) -> TrainState:
        boxed = abstract_parameters(self.module)
        by_path = traverse_util.flatten_dict(partitioning.shardings(boxed, self.mesh, self._rules))
        state = jax.eval_shape(lambda p: self._new_state(p, jax.random.key(0)), nn.unbox(boxed))

        def sharded(path: Any, array: Any) -> jax.ShapeDtypeStruct:
            # Moments and averages lie under the same dictionary keys as their parameters.
            keys = tuple(entry.key for entry in path if isinstance(entry, jax.tree_util.DictKey))
            sharding = by_path.get(keys, self.replicated)
            if path[0].name == "memory":
                axes = ("layers", "batch", "heads" if array.ndim == 5 else None)
                sharding = partitioning.sharding_for(array.shape, axes, self.mesh, self._rules)
            return jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding)

        return jax.tree.map_with_path(sharded, state)

    def _abstract_batch(self) -> Batch:
        ids: dict[str, Any] = {
            name: jax.ShapeDtypeStruct((self.shape.rows, n), np.int32, sharding=self.batch_sharding)
            for name, n in self.shape.lengths.items()
        }
        return Batch({name: Tokens(x, x, x) for name, x in ids.items()}, ids["targets"])

    @contextlib.contextmanager
    def _on_mesh(self) -> Iterator[None]:
        with (
            jax.sharding.use_abstract_mesh(self.mesh.abstract_mesh),
            nn.logical_axis_rules(self._rules),
        ):
            yield

    def _losses(
        self, params: Any, memory: Any, batch: Batch, key: Array | None
    ) -> tuple[Array, tuple[Metrics, Any]]:
        """Sums over the batch's target tokens. A `key` means training."""
        tokens, train = batch.tokens, key is not None
        labels, real = batch.labels.ravel(), _predicted(batch).ravel()
        inputs: tuple[Any, ...] = (tokens["targets"], memory)
        if isinstance(self.module, EncoderDecoder):
            inputs = (tokens["inputs"], tokens["targets"], tokens.get("context"))
        elif isinstance(self.module, MaskedLM):  # its output layer runs at the hidden tokens only
            rows, length = batch.labels.shape
            places = jnp.argsort(~real)[: rows * math.ceil(HIDDEN * length)]
            inputs, labels, real = (tokens["targets"], places), labels[places].clip(0), real[places]
        output, sown = self.module.apply(
            {"params": params},
            *inputs,
            train=train,
            rngs={"dropout": key} if train else {},
            mutable="penalties",
        )
        logits, memory = output if isinstance(output, tuple) else (output, None)
        smoothing = self.recipe.label_smoothing * train
        smoothed, nll = cross_entropy(logits.reshape(len(labels), -1), labels, smoothing)
        loss = (smoothed * real).sum() + sum(jax.tree.leaves(sown))
        return loss, ({"loss": loss, "nll": (nll * real).sum(), "tokens": real.sum()}, memory)

    def _accumulate(self, compute: Any, memory: Any, batch: Batch) -> tuple[Any, Any]:
        """Sums `compute(index, memory, batch) -> (sums, memory)` over the microbatches."""
        count = self.optimizer.microbatches
        if count == 1:
            return compute(0, memory, batch)

        def swapped(memory: Any) -> Any:  # optax has rows on the first axis
            return jax.tree.map(lambda x: x.swapaxes(0, 1), memory)

        def of_part(rows: Array, memory: Any, part: Batch) -> tuple[Any, Any]:
            sums, memory = compute(rows[0], swapped(memory), part)
            return sums, swapped(memory)

        # A microbatch takes every count-th row, so that each device keeps its own rows.
        rows, kinds = self.shape.rows, optax.microbatching.AccumulationType
        of_all = optax.microbatch(of_part, (0, 1, 2), rows // count, (kinds.SUM, kinds.CONCAT))
        sums, memory = of_all(jnp.arange(rows), swapped(memory), batch)
        return sums, swapped(memory)

    def _evaluate(self, params: Any, memory: Any, batch: Batch) -> tuple[Metrics, Any]:
        with self._on_mesh():
            return self._accumulate(
                lambda _, memory, batch: self._losses(params, memory, batch, None)[1], memory, batch
            )

    def _update(self, state: TrainState, batch: Batch) -> tuple[TrainState, Metrics]:
        trained = self.optimizer.trained(state.params)
        key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.step)
        tokens = jnp.maximum(_predicted(batch).sum(), 1)

        def compute(index: Array, memory: Any, part: Batch) -> tuple[Any, Any]:
            def mean_loss(trained: Any) -> tuple[Array, Any]:
                params = overlaid(state.params, trained)
                loss, rest = self._losses(params, memory, part, jax.random.fold_in(key, index))
                return loss / tokens, rest

            gradients, (metrics, next_memory) = jax.grad(mean_loss, has_aux=True)(trained)
            return (gradients, metrics), next_memory

        with self._on_mesh():
            (gradients, metrics), memory = self._accumulate(compute, state.memory, batch)
        gradients = traverse_util.path_aware_map(
            lambda path, gradient: 0 * gradient if path in self._frozen else gradient, gradients
        )
        updates, moments = self._transform.update(gradients, state.optimizer, trained)
        trained = optax.apply_updates(trained, updates)
        average, averaged = state.average, state.averaged + (state.averaged > 0)
        if average is not None:
            average = optax.incremental_update(trained, average, 1 / jnp.maximum(averaged, 1))
        metrics["gradient_norm"] = optax.tree.norm(gradients)
        metrics["learning_rate"] = self.optimizer.rate(state.step, self.steps)
        params = overlaid(state.params, trained)
        state = TrainState(state.step + 1, state.key, params, moments, average, averaged, memory)
        return state, metrics


def configured_module() -> nn.Module:
    """The model that gin's bindings describe, vocabulary size included."""
    with configuring():
        module, config = ARCHITECTURES[Recipe().architecture]
        return module(config())


def configured_trainer(devices: Sequence[Any] | None = None) -> Trainer:
    """That model's trainer, for any `devices`. Nothing is read or allocated."""
    return Trainer(configured_module(), steps=1, devices=devices)


def place(array: np.ndarray, sharding: NamedSharding) -> Array:
    """Spreads a whole array over a mesh. Each host reads only what its own devices hold."""
    return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index])


def absent_biases(params: Any) -> set[tuple[str, ...]]:
    """The biases that are all zeros, as where a published model has none, so cannot be exported."""
    flat = traverse_util.flatten_dict(params)
    return {path for path in flat if path[-1] == "bias" and not np.any(flat[path])}


def _predicted(batch: Batch) -> Any:
    return (batch.tokens["targets"].segments > 0) & (batch.labels >= 0)


def _batch_shape(module: Any, recipe: Recipe) -> Shape:
    config, names = module.config, ["targets"]
    if isinstance(module, EncoderDecoder):
        names += ["inputs", "context"] if config.context_sentences else ["inputs"]
    learns_positions = getattr(config, "position", "") == "learned"
    for name in names:
        if name not in recipe.lengths:
            raise UserError(f"Recipe.lengths (TASK_FEATURE_LENGTHS) has no length for {name!r}")
        if learns_positions and recipe.lengths[name] > config.max_positions:
            raise UserError(
                f"Recipe.lengths[{name!r}] is {recipe.lengths[name]}, "
                f"but the model has only {config.max_positions} positions"
            )
    remembers = isinstance(module, LSTMLM) or (names == ["targets"] and bool(config.window))
    lengths = {name: recipe.lengths[name] for name in names}
    return Shape(recipe.batch_size, lengths, remembers and not recipe.single_sentences)
