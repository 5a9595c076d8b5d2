"""Llama, and models of its architecture such as SmolLM2."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nc_doc_mt.checkpoints.huggingface.tensors import Tensors, activation
from nc_doc_mt.checkpoints.huggingface.vocabulary import language_model_text
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.config import stored_config

text = language_model_text


def convert(settings: Mapping[str, Any], tensors: Tensors) -> tuple[CausalLM, Any]:
    embedder = tensors.embeddings("embed_tokens.weight")
    heads, layers = settings["num_attention_heads"], settings["num_hidden_layers"]
    head_dim = settings.get("head_dim") or settings["hidden_size"] // heads
    rope = settings.get("rope_parameters") or settings.get("rope_scaling") or {}
    base = float(rope.get("rope_theta") or settings.get("rope_theta", 10000.0))
    config = stored_config(
        vocab_size=len(embedder["embedding"]),
        emb_dim=settings["hidden_size"],
        mlp_dim=settings["intermediate_size"],
        num_heads=heads,
        head_dim=head_dim,
        num_kv_heads=settings.get("num_key_value_heads"),
        num_layers=layers,
        activation=activation(settings.get("hidden_act", "silu")),
        gated_mlp=True,
        norm="rms",
        norm_epsilon=settings.get("rms_norm_eps", 1e-6),
        use_bias=False,
        scale_embeddings=False,
        tie_embeddings="output" not in embedder,
        position="rotary",
        max_positions=settings.get("max_position_embeddings", 2048),
        rotary_base=base,
        rotary_stretch=_stretch(rope, base, head_dim),
    )

    def linears(block: str, **names: str) -> dict[str, Any]:
        return {
            ours: tensors.linear(f"layers.{{}}.{block}.{theirs}_proj", layers)
            for ours, theirs in names.items()
        }

    stack = {
        "self_norm": tensors.norm("layers.{}.input_layernorm", layers),
        "self_attention": linears("self_attn", query="q", key="k", value="v", out="o"),
        "mlp_norm": tensors.norm("layers.{}.post_attention_layernorm", layers),
        "mlp": linears("mlp", wi="gate", wi_linear="up", wo="down"),
    }
    decoder = {"layers": stack, "final_norm": tensors.final_norm("norm")}
    return CausalLM(config), {"embedder": embedder, "decoder": decoder}


def _stretch(rope: Mapping[str, Any], base: float, head_dim: int) -> tuple[float, ...]:
    """How much slower each rotary frequency turns in a model that was extended to longer text."""
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind == "default":
        return ()
    if kind == "linear":
        return (float(rope["factor"]),) * (head_dim // 2)
    if kind != "llama3":
        raise ValueError(f"rotary scaling of type {kind!r} is not supported")
    frequencies = base ** (-np.arange(0, head_dim, 2) / head_dim)
    turns = frequencies * rope["original_max_position_embeddings"] / (2 * np.pi)
    bounds = [rope["low_freq_factor"], rope["high_freq_factor"]]
    return tuple((1 / np.interp(turns, bounds, [1 / rope["factor"], 1.0])).tolist())
