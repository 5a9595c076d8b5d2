"""Adam, Muon and averaged SGD, their learning rates, and which parameters they may change."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gin
import jax
import jax.numpy as jnp
import optax
from flax import traverse_util
from jaxtyping import Array

from nc_doc_mt.core.errors import UserError, require_choice, require_count

_ADAM_RMS = 0.2  # of a typical update, which Muon matches so that the two share a learning rate
_DECAYS = {
    "constant": lambda since_start, done: 1.0,
    "rsqrt": lambda since_start, done: jax.lax.rsqrt(since_start),
    "linear": lambda since_start, done: 1 - done,
    "cosine": lambda since_start, done: (1 + jnp.cos(jnp.pi * done)) / 2,
}


@gin.configurable
@dataclass(frozen=True)
class Optimizer:
    """How parameters are updated.

    The rate rises linearly to `learning_rate` over `warmup_steps`, and then follows `decay`;
    "linear" and "cosine" reach zero at the run's end. `microbatches` splits each batch, to save
    memory. `trainable` holds regular expressions: if there are any, a parameter whose path matches
    none is frozen. "averaged_sgd" starts to average its parameters once the development loss is
    worse than it was more than `patience` evaluations ago (Merity et al. 2018). "muon" (Jordan et
    al. 2024) orthogonalises the updates of dense layers, and leaves the rest to Adam.
    """

    name: str = "adam"
    learning_rate: float = 7e-4
    warmup_steps: int = 4000
    decay: str = "rsqrt"
    clip_norm: float | None = 1.0
    weight_decay: float = 0.0
    beta1: float = 0.9
    beta2: float = 0.98
    epsilon: float = 1e-9
    microbatches: int = 1
    trainable: Sequence[str] = ()
    patience: int = 5

    def __post_init__(self) -> None:
        require_choice("Optimizer.name", self.name, ("adam", "muon", "averaged_sgd"))
        require_choice("Optimizer.decay", self.decay, _DECAYS)
        require_count("Optimizer.microbatches", self.microbatches)
        if self.warmup_steps < 0 or not self.learning_rate > 0:
            raise UserError("Optimizer.learning_rate must be above 0, and warmup_steps 0 or more")
        if isinstance(self.trainable, str):
            raise UserError(f"Optimizer.trainable takes a list: [{self.trainable!r}]")

    @property
    def averages(self) -> bool:
        return self.name == "averaged_sgd"

    def rate(self, step: Array, steps: int) -> Array:
        """The learning rate of the update that follows `step` earlier ones, in a run of `steps`."""
        warmed = (step + 1) / max(self.warmup_steps, 1)
        done = jnp.clip((step - self.warmup_steps) / max(steps - self.warmup_steps, 1), 0, 1)
        decay = _DECAYS[self.decay](jnp.maximum(warmed, 1), done)
        return self.learning_rate * jnp.minimum(warmed, 1) * decay

    def build(self, steps: int) -> optax.GradientTransformation:
        """The state's layout depends on `name` alone, so a run may resume with other settings."""
        direction = optax.identity()
        if not self.averages:
            direction = optax.scale_by_adam(self.beta1, self.beta2, self.epsilon)
        if self.name == "muon":
            direction = _muon_and(direction)
        return optax.chain(
            optax.clip_by_global_norm(self.clip_norm) if self.clip_norm else optax.identity(),
            direction,
            optax.add_decayed_weights(self.weight_decay, _matrices),
            optax.scale_by_learning_rate(lambda step: self.rate(step, steps)),
        )

    def trained(self, params: Any) -> Any:
        """Returns the part of `params` that is not frozen."""
        if not self.trainable:
            return params
        flat = traverse_util.flatten_dict(params, sep="/")
        chosen: dict[str, Any] = {}
        for pattern in self.trainable:
            try:
                found = {path: flat[path] for path in flat if re.search(pattern, path)}
            except re.error as error:
                raise UserError(f"Optimizer.trainable: {pattern!r}: {error}") from error
            if not found:
                raise UserError(
                    f"Optimizer.trainable: {pattern!r} matches no parameter; "
                    f"their paths look like {max(flat, key=len)!r}"
                )
            chosen |= found
        return traverse_util.unflatten_dict(chosen, sep="/")

    def starts_averaging(self, development_losses: Sequence[float]) -> bool:
        """Whether it is time to start averaging, given every evaluation so far."""
        older = development_losses[: -self.patience - 1]
        return self.averages and bool(older) and development_losses[-1] > min(older)


def overlaid(params: Any, part: Any) -> Any:
    """Returns `params` with those that `part` has taken from it."""
    flat = traverse_util.flatten_dict(params) | traverse_util.flatten_dict(part)
    return traverse_util.unflatten_dict(flat)


def _muon_and(other: optax.GradientTransformation) -> optax.GradientTransformation:
    """Muon for each layer's kernels, and `other` for the remaining parameters.

    Masks, unlike `optax.contrib.muon`, keep every moment under its parameter's path, and so give it
    that parameter's sharding.
    """

    def kernels(params: Any) -> Any:
        return traverse_util.path_aware_map(lambda path, _: path[-1] == "kernel", params)

    def last_two_axes(params: Any) -> Any:
        return jax.tree.map(lambda _: optax.contrib.MuonDimensionNumbers(-2, -1), params)

    muon = optax.chain(
        optax.contrib.scale_by_muon(weight_dimension_numbers=last_two_axes),
        optax.stateless_with_tree_map(lambda x, _: x * _ADAM_RMS * max(x.shape[-2:]) ** 0.5),
    )
    return optax.chain(
        optax.masked(muon, kernels),
        optax.masked(other, lambda params: jax.tree.map(operator.not_, kernels(params))),
    )


def _matrices(params: Any) -> Any:
    """Marks what weight decay applies to. Ranks cannot tell, as layers are stacked."""
    return traverse_util.path_aware_map(
        lambda path, _: not str(path[-1]).endswith(("bias", "scale", "offset")), params
    )
