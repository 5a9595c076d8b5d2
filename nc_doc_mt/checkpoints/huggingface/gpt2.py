"""GPT-2."""

from typing import Any

import numpy as np

from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors, activation, config_for
from nc_doc_mt.checkpoints.huggingface.vocabulary import language_model_text
from nc_doc_mt.models.causal_lm import CausalLM

text = language_model_text


def convert(settings: Settings, tensors: Tensors) -> tuple[CausalLM, Any]:
    if settings.get("scale_attn_by_inverse_layer_idx"):
        raise ValueError("scale_attn_by_inverse_layer_idx is not supported")
    embedder = tensors.embeddings(settings, "wte.weight")
    embedder["positions"] = tensors.first("wpe.weight")
    width, layers = settings["n_embd"], settings["n_layer"]
    config = config_for(
        embedder,
        emb_dim=width,
        mlp_dim=settings.get("n_inner") or 4 * width,
        num_heads=settings["n_head"],
        head_dim=width // settings["n_head"],
        num_layers=layers,
        activation=activation(settings.get("activation_function", "gelu_new")),
        norm_epsilon=settings.get("layer_norm_epsilon", 1e-5),
        scale_attention=settings.get("scale_attn_weights", True),
        scale_embeddings=False,
        dropout_rate=settings.get("resid_pdrop", 0.1),
    )

    def linear(name: str) -> dict[str, np.ndarray]:
        return tensors.linear(f"h.{{}}.{name}", layers, transpose=False)

    fused = {key: np.split(value, 3, axis=-1) for key, value in linear("attn.c_attn").items()}
    attention = {
        name: {key: parts[index] for key, parts in fused.items()}
        for index, name in enumerate(("query", "key", "value"))
    }
    stack = {
        "self_norm": tensors.norm("h.{}.ln_1", layers),
        "self_attention": {**attention, "out": linear("attn.c_proj")},
        "mlp_norm": tensors.norm("h.{}.ln_2", layers),
        "mlp": {"wi": linear("mlp.c_fc"), "wo": linear("mlp.c_proj")},
    }
    decoder = {"layers": stack, "final_norm": tensors.final_norm("ln_f")}
    return CausalLM(config), {"embedder": embedder, "decoder": decoder}
