"""Llama and its close relatives: SmolLM2, Mistral, Qwen 2 and 3, and Hunyuan's dense models."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nc_doc_mt.checkpoints.huggingface import rotary, vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors, activation, config_for
from nc_doc_mt.models.causal_lm import CausalLM

NORMS = {"self_norm": "input_layernorm", "mlp_norm": "post_attention_layernorm"}
HEAD_NORMS = {"query_norm": "self_attn.q_norm", "key_norm": "self_attn.k_norm"}
_HUNYUAN_NORMS = {"query_norm": "self_attn.query_layernorm", "key_norm": "self_attn.key_layernorm"}
_ATTENTION = {"query": "q", "key": "k", "value": "v", "out": "o"}
_MLP = {"wi": "gate", "wi_linear": "up", "wo": "down"}


def convert(settings: Settings, tensors: Tensors) -> tuple[CausalLM, Any]:
    kind, layers = settings["model_type"], settings["num_hidden_layers"]
    window, norms, own = settings.get("sliding_window", 4096), NORMS, {}
    if kind == "mistral":  # its first versions have a sliding window
        settings = {"max_position_embeddings": 131072, **settings}
        own = local_attention(settings, window, range(layers))
    if kind in ("qwen2", "qwen3"):
        upper = range(settings.get("max_window_layers", 28), layers)
        own = local_attention(settings, settings.get("use_sliding_window") and window, upper)
    if kind == "qwen3":
        norms, own["head_norm"] = NORMS | HEAD_NORMS, "before"
    if kind == "hunyuan_v1_dense":
        if settings.get("use_cla"):
            raise ValueError("use_cla, attention across layers, is not supported")
        usual = {"rms_norm_eps": 1e-5, "head_dim": settings.get("attention_head_dim")}
        settings = {**usual, **settings}
        norms, own["head_norm"] = NORMS | _HUNYUAN_NORMS, "after"
    return network(settings, tensors, norms, **own)


def text(repository: Repository, settings: Settings, *languages: str | None) -> vocabulary.Text:
    tokenizer, *_ = vocabulary.language_model_text(repository, settings)
    if settings["model_type"] == "hunyuan_v1_dense":  # the 7B's config.json has a mere default
        named = vocabulary.named_tokens(repository).get("bos_token", "")
        if (start := tokenizer.backend.token_to_id(named)) is not None:
            tokenizer = dataclasses.replace(tokenizer, start_id=start)
    return tokenizer, tokenizer, ""


def network(
    settings: Settings, tensors: Tensors, norms: Mapping[str, str], **own: Any
) -> tuple[CausalLM, Any]:
    """Each relative gives its `norms`, by our names and theirs, and its `own` configuration."""
    if settings.get("use_bidirectional_attention"):
        raise ValueError("use_bidirectional_attention is not supported")
    heads, layers = settings["num_attention_heads"], settings["num_hidden_layers"]
    head_dim = settings.get("head_dim") or settings["hidden_size"] // heads
    base, stretch = rotary.frequencies(settings, head_dim)
    embedder = tensors.embeddings(settings, "embed_tokens.weight")
    stack: dict[str, Any] = {
        "self_attention": tensors.linears("layers.{}.self_attn.*_proj", layers, **_ATTENTION),
        "mlp": tensors.linears("layers.{}.mlp.*_proj", layers, **_MLP),
    }
    linears = [linear for block in stack.values() for linear in block.values()]
    use_bias = any("bias" in linear for linear in linears)
    for linear in linears if use_bias else ():  # our layers have biases everywhere or nowhere
        linear.setdefault("bias", np.zeros_like(linear["kernel"][:, 0]))
    for ours, theirs in norms.items():
        block = stack["self_attention"] if theirs.startswith("self_attn.") else stack
        block[ours] = tensors.norm(f"layers.{{}}.{theirs}", layers)
    usual = {
        "emb_dim": settings["hidden_size"],
        "mlp_dim": settings["intermediate_size"],
        "num_heads": heads,
        "head_dim": head_dim,
        "num_kv_heads": settings.get("num_key_value_heads"),
        "num_layers": layers,
        "activation": activation(settings.get("hidden_act", "silu")),
        "gated_mlp": True,
        "norm": "rms",
        "norm_epsilon": settings.get("rms_norm_eps", 1e-6),
        "use_bias": use_bias,
        "scale_embeddings": False,
        "position": "rotary",
        "max_positions": settings.get("max_position_embeddings", 2048),
        "rotary_base": base,
        "rotary_stretch": stretch,
        "dropout_rate": 0.0,  # these families have none outside attention
    }
    decoder = {"layers": stack, "final_norm": tensors.final_norm("norm")}
    return CausalLM(config_for(embedder, **usual | own)), {"embedder": embedder, "decoder": decoder}


def local_attention(settings: Settings, window: int | None, usual: Iterable[int]) -> dict[str, Any]:
    """The configuration of a sliding window, in the layers that are listed or else the `usual`."""
    kinds = settings.get("layer_types")
    for kind in set(kinds or ()) - {"sliding_attention", "full_attention"}:
        raise ValueError(f"layers of type {kind!r} are not supported")
    layers = [i for i, kind in enumerate(kinds) if kind != "full_attention"] if kinds else usual
    return {"local_layers": tuple(layers), "local_window": window} if window else {}
