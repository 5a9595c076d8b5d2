"""Qwen 2 and 2.5, whose attention has biases, and Qwen 3, which norms its queries and keys."""

from collections.abc import Mapping
from typing import Any

from nc_doc_mt.checkpoints.huggingface import llama
from nc_doc_mt.checkpoints.huggingface.tensors import Tensors
from nc_doc_mt.models.causal_lm import CausalLM

HEAD_NORMS = {"query_norm": "self_attn.q_norm", "key_norm": "self_attn.k_norm"}

text = llama.text


def convert(settings: Mapping[str, Any], tensors: Tensors) -> tuple[CausalLM, Any]:
    window = settings.get("sliding_window", 4096) if settings.get("use_sliding_window") else None
    upper = range(settings.get("max_window_layers", 28), settings["num_hidden_layers"])
    own = llama.local_attention(settings, window, upper)
    if settings["model_type"] == "qwen2":
        return llama.convert(settings, tensors, **own)
    return llama.convert(settings, tensors, llama.NORMS | HEAD_NORMS, head_norm="before", **own)
