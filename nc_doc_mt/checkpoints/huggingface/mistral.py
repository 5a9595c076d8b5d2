"""Mistral: Llama, with a sliding window in the first versions."""

from collections.abc import Mapping
from typing import Any

from nc_doc_mt.checkpoints.huggingface import llama
from nc_doc_mt.checkpoints.huggingface.tensors import Tensors
from nc_doc_mt.models.causal_lm import CausalLM

text = llama.text


def convert(settings: Mapping[str, Any], tensors: Tensors) -> tuple[CausalLM, Any]:
    settings = {"max_position_embeddings": 131072, **settings}
    window, layers = settings.get("sliding_window", 4096), range(settings["num_hidden_layers"])
    return llama.convert(settings, tensors, **llama.local_attention(settings, window, layers))
