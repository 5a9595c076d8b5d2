"""A stack of Transformer layers. Layers are scanned, so depth costs no compile time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from nc_doc_mt.models.attention import (
    CrossAttention,
    KeyValues,
    Layout,
    SelfAttention,
    View,
    project_keys,
)
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.layers import Gate, Hidden, Mlp, dropout, norm
from nc_doc_mt.models.positions import BucketBias


def _scan(layer: Any, config: TransformerConfig, length: int, in_axes: Any) -> Any:
    """Repeats `layer`; each of its parameters gains a leading axis, "layers"."""
    return nn.scan(
        layer,
        variable_axes={"params": 0},
        split_rngs={"params": True, "dropout": True},
        in_axes=in_axes,
        length=length,
        unroll=length if config.unroll_layers else 1,
        metadata_params={nn.PARTITION_NAME: "layers"},
        check_constancy_invariants=False,  # the check traces every layer twice
    )


class _Layer(nn.Module):
    """Self-attention, attention to the context and to the source where given, and an MLP."""

    config: TransformerConfig
    dropout_rate: float

    @nn.compact
    def __call__(
        self,
        x: Hidden,
        past: KeyValues | None,
        others: Mapping[str, KeyValues],
        local: Array | None,
        layout: Layout,
        views: Mapping[str, View],
    ) -> tuple[Hidden, KeyValues]:
        config = self.config

        def before(x: Hidden, name: str) -> Hidden:
            return x if config.post_norm else norm(config, f"{name}_norm")(x)

        def after(x: Hidden, update: Hidden, name: str) -> Hidden:
            update = norm(config, f"{name}_output_norm")(update) if config.output_norm else update
            update = dropout(self, update, self.dropout_rate)
            x = Gate(config, name="context_gate")(x, update) if name == "context" else x + update
            x = norm(config, f"{name}_norm")(x) if config.post_norm else x
            return nn.with_logical_constraint(x, ("batch", "length", None))

        attend = SelfAttention(config, name="self_attention")
        update, own = attend(before(x, "self"), layout, past, local)
        x = after(x, update, "self")
        for name in ("context", "source"):
            if name in others:
                attention = CrossAttention(config, name=f"{name}_attention")
                x = after(x, attention(before(x, name), others[name], views[name]), name)
        return after(x, Mlp(config, name="mlp")(before(x, "mlp")), "mlp"), own


class Stack(nn.Module):
    """An encoder, a decoder or a language model, from embeddings to final hidden states."""

    config: TransformerConfig
    num_layers: int
    causal: bool

    @nn.compact
    def __call__(
        self,
        x: Hidden,
        layout: Layout,
        past: KeyValues | None = None,
        others: Mapping[str, tuple[KeyValues, View]] | None = None,
        train: bool = False,
    ) -> tuple[Hidden, KeyValues]:
        """Returns the hidden states, and every layer's keys and values for the tokens of `x`.

        `others` holds the sequences that the layers attend to, as "source" and "context".
        """
        config = self.config
        rate = config.dropout_rate if train else 0.0
        if config.position == "t5":
            bias = BucketBias(config, self.causal, name="position_bias")

            def biased(view: View) -> View:
                assert view.distances is not None
                return replace(view, bias=bias(view.distances))

            cached = layout.past and biased(layout.past)
            layout = replace(layout, own=biased(layout.own), past=cached)
        layer = nn.remat(_Layer, prevent_cse=config.unroll_layers) if config.remat else _Layer
        layers = _scan(layer, config, self.num_layers, (0, 0, 0, nn.broadcast, nn.broadcast))
        local = np.isin(np.arange(self.num_layers), config.local_layers)
        x, key_values = layers(config, rate, name="layers")(
            nn.with_logical_constraint(dropout(self, x, rate), ("batch", "length", None)),
            past,
            {name: keys for name, (keys, _) in (others or {}).items()},
            jnp.asarray(local) if self.causal and local.any() else None,
            layout,
            {name: view for name, (_, view) in (others or {}).items()},
        )
        normed = not config.post_norm
        return norm(config, "final_norm")(x) if normed else x, key_values


class _KeyLayer(nn.Module):
    config: TransformerConfig

    @nn.compact
    def __call__(self, carry: None, x: Hidden) -> tuple[None, KeyValues]:
        return carry, project_keys(self.config, x)


class KeyProjection(nn.Module):
    """The keys and values under which each layer of a stack sees an encoded sequence."""

    config: TransformerConfig
    num_layers: int

    @nn.compact
    def __call__(self, encoded: Hidden) -> KeyValues:
        layers = _scan(_KeyLayer, self.config, self.num_layers, nn.broadcast)
        return layers(self.config, name="layers")(None, encoded)[1]
