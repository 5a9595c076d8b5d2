"""Hunyuan's dense models, such as Hy-MT. They norm queries and keys after rotating them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from nc_doc_mt.checkpoints.huggingface import llama, vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Tensors
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.text.tokenizer import Tokenizer

_HEAD_NORMS = {"query_norm": "self_attn.query_layernorm", "key_norm": "self_attn.key_layernorm"}


def convert(settings: Mapping[str, Any], tensors: Tensors) -> tuple[CausalLM, Any]:
    if settings.get("use_cla"):
        raise ValueError("use_cla, attention across layers, is not supported")
    settings = {"rms_norm_eps": 1e-5, "head_dim": settings.get("attention_head_dim"), **settings}
    return llama.convert(settings, tensors, llama.NORMS | _HEAD_NORMS, head_norm="after")


def text(
    repository: Repository, settings: Mapping[str, Any], *languages: str | None
) -> tuple[Tokenizer, Tokenizer, str]:
    """The start is the tokenizer's: the 7B model's config.json has a mere default in its place."""
    tokenizer, *_ = llama.text(repository, settings)
    start = tokenizer.backend.token_to_id(vocabulary.named_tokens(repository).get("bos_token", ""))
    tokenizer = tokenizer if start is None else dataclasses.replace(tokenizer, start_id=start)
    return tokenizer, tokenizer, ""
