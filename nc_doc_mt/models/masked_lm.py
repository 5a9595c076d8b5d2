"""The masked language models: XLM-R and RoBERTa."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from nc_doc_mt.models.attention import Layout, View
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.embedding import Embedder
from nc_doc_mt.models.layers import norm, parameter, precision
from nc_doc_mt.models.stack import Stack
from nc_doc_mt.models.tokens import Tokens, same_segment

Places = Int[Array, "places"]
"""Tokens of a batch, each as row * length + column."""
Choices = Int[Array, "places choices"]


class _Head(nn.Module):
    """The layer before the output layer. It runs at few places, so it is never quantised."""

    config: TransformerConfig

    @nn.compact
    def __call__(self, x: Float[Array, "places embed"]) -> Float[Array, "places embed"]:
        width = self.config.emb_dim
        init = nn.with_logical_partitioning(nn.initializers.xavier_uniform(), (None, "embed"))
        weights: Any = self.param("weights", init, (width, width))
        x = jnp.einsum("pi,oi->po", x, weights, precision=precision(self.config))
        bias = parameter(self, "bias", nn.initializers.zeros, embed=width)
        x = jax.nn.gelu(x + bias, approximate=False)
        return norm(self.config, "norm")(x)


class MaskedLM(nn.Module):
    """Predicts hidden tokens from the text on both sides of them.

    A sequence is the start token, running text and the end token, and a row may hold several.
    The caller puts the mask token where a token is to be hidden. The output layer is as large as
    the rest of the model, so it runs only at the places that are asked for.
    """

    config: TransformerConfig

    def setup(self) -> None:
        self.embedder = Embedder(self.config, self.config.vocab_size)
        self.embedding_norm = norm(self.config, "embedding_norm")
        self.encoder = Stack(self.config, self.config.num_layers, causal=False)
        self.head = _Head(self.config)

    def __call__(
        self, tokens: Tokens, places: Places, train: bool = False
    ) -> Float[Array, "places vocab"]:
        """The logits of the whole vocabulary at each place."""
        return self.embedder.logits(self._hidden(tokens, places, train))

    def logits_of(
        self, tokens: Tokens, places: Places, ids: Choices
    ) -> Float[Array, "places choices"]:
        """The logits of a few ids at each place, which is enough to compare those ids."""
        return self.embedder.logits_of(self._hidden(tokens, places)[:, None], ids)

    def log_probs(
        self, tokens: Tokens, places: Places, ids: Choices
    ) -> Float[Array, "places choices"]:
        """The log-probabilities of a few ids at each place."""
        hidden = self._hidden(tokens, places)[:, None]
        return self.embedder.log_probs(hidden, jnp.zeros(1, int), ids)

    def _hidden(
        self, tokens: Tokens, places: Places, train: bool = False
    ) -> Float[Array, "places embed"]:
        view = View(jnp.asarray(same_segment(tokens.segments, tokens.segments)))
        x = self.embedding_norm(self.embedder(tokens.ids, tokens.positions))
        x, _ = self.encoder(x, Layout(jnp.asarray(tokens.positions), view), train=train)
        return self.head(x.reshape(-1, x.shape[-1])[places])
