"""Gemma 1, 2 and 3. Of a Gemma 3 that sees images, such as TranslateGemma, the text model."""

from typing import Any

import jax

from nc_doc_mt.checkpoints.huggingface import llama, rotary, vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors
from nc_doc_mt.models.causal_lm import CausalLM

# Published configurations leave out whatever has its default value in transformers.
_DEFAULTS = {"bos_token_id": 2, "head_dim": 256, "max_position_embeddings": 8192}
_SINCE_2 = {
    **{"hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26},
    **{"num_attention_heads": 8, "num_key_value_heads": 4},
    **{"query_pre_attn_scalar": 256, "sliding_window": 4096},
}
_ONLY_2 = {"attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0}
_ONLY_3 = {"max_position_embeddings": 131072, "rope_theta": 1e6}
_NORMS = {
    "self_norm": "input_layernorm",
    "self_output_norm": "post_attention_layernorm",
    "mlp_norm": "pre_feedforward_layernorm",
    "mlp_output_norm": "post_feedforward_layernorm",
}


def convert(given: Settings, tensors: Tensors) -> tuple[CausalLM, Any]:
    version, settings = _completed(given)
    act = settings.get("hidden_activation") or "gelu_pytorch_tanh"  # the first's "gelu" is this too
    settings["hidden_act"] = act
    norms, own = llama.NORMS, dict[str, Any](scale_embeddings=True)
    if version > 1:
        period = settings.get("sliding_window_pattern", 6) if version == 3 else 2
        local = [i for i in range(settings["num_hidden_layers"]) if (i + 1) % period]
        own |= llama.local_attention(settings, settings["sliding_window"], local)
        own["attention_cap"] = settings.get("attn_logit_softcapping")
        own["logit_cap"] = settings.get("final_logit_softcapping")
        norms, own["output_norm"] = _NORMS, True
    if version == 3:
        norms, own["head_norm"] = norms | llama.HEAD_NORMS, "before"
        own["local_rotary_base"] = _local_base(settings)
        settings["rope_parameters"] = (settings.get("rope_parameters") or {}).get("full_attention")
    module, params = llama.network(settings, tensors, norms, **own)
    for path, array in jax.tree.leaves_with_path(params):
        if path[-1].key == "scale":
            tensors.rescale(array, shift=1)  # Gemma stores how a norm's scale differs from 1
    if version > 1:  # queries are scaled by a number of their own, in place of the head's size
        attention = params["decoder"]["layers"]["self_attention"]
        scale = (settings["head_dim"] / settings["query_pre_attn_scalar"]) ** 0.5
        for array in attention["query_norm" if version == 3 else "query"].values():
            tensors.rescale(array, scale)
    return module, params


def text(repository: Repository, settings: Settings, *languages: str | None) -> vocabulary.Text:
    return vocabulary.language_model_text(repository, _completed(settings)[1])


def _completed(given: Settings) -> tuple[int, dict[str, Any]]:
    version = {"gemma": 1, "gemma2": 2}.get(given["model_type"], 3)
    later = {1: {}, 2: _SINCE_2 | _ONLY_2, 3: _SINCE_2 | _ONLY_3}[version]
    return version, {**_DEFAULTS, **later, **given.get("text_config", given)}


def _local_base(settings: Settings) -> float:
    local = {
        "rope_parameters": (settings.get("rope_parameters") or {}).get("sliding_attention"),
        "rope_theta": settings.get("rope_local_base_freq", 10000.0),
    }
    base, stretch = rotary.frequencies(local, settings["head_dim"])
    if stretch:
        raise ValueError("rotary scaling in sliding_attention layers is not supported")
    return base
