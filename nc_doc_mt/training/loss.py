"""Label-smoothed cross-entropy that makes no one-hot array and no second copy of the logits."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Logits = Float[Array, "... vocab"]
PerToken = Float[Array, "..."]
_Saved = tuple[Logits, Int[Array, "..."], PerToken]


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def cross_entropy(
    logits: Logits, labels: Int[Array, "..."], smoothing: float
) -> tuple[PerToken, PerToken]:
    """Returns each token's smoothed loss and its negative log-likelihood, in float32.

    `smoothing` of the target's probability is spread evenly over the whole vocabulary.
    """
    return _forward(logits, labels, smoothing)[0]


def _forward(
    logits: Logits, labels: Int[Array, "..."], smoothing: float
) -> tuple[tuple[PerToken, PerToken], _Saved]:
    wide = logits.astype(jnp.float32)
    log_total = jax.nn.logsumexp(wide, axis=-1)
    nll = log_total - jnp.take_along_axis(wide, labels[..., None], axis=-1)[..., 0]
    loss = nll
    if smoothing:
        loss = (1 - smoothing) * nll + smoothing * (log_total - wide.mean(axis=-1))
    return (loss, nll), (logits, labels, log_total)


def _backward(
    smoothing: float, saved: _Saved, cotangents: tuple[PerToken, PerToken]
) -> tuple[Logits, None]:
    logits, labels, log_total = saved
    of_loss, of_nll = (cotangent[..., None] for cotangent in cotangents)
    is_label = jnp.arange(logits.shape[-1]) == labels[..., None]
    gradient = (
        jnp.exp(logits.astype(jnp.float32) - log_total[..., None]) * (of_loss + of_nll)
        - jnp.where(is_label, (1 - smoothing) * of_loss + of_nll, 0)
        - of_loss * (smoothing / logits.shape[-1])
    )
    return gradient.astype(logits.dtype), None


cross_entropy.defvjp(_forward, _backward)
