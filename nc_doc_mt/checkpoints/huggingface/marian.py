"""Marian, the architecture of the OPUS-MT models."""

import dataclasses
import json
from typing import Any

import numpy as np

from nc_doc_mt.checkpoints.huggingface import vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors, activation, config_for
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.text.languages import language_tag
from nc_doc_mt.text.sentencepiece_tokenizer import LANGUAGE_TOKEN, SentencePieceTokenizer

_ATTENTION = {"query": "q", "key": "k", "value": "v", "out": "out"}
_NEVER = -1e4  # a logit; finite, for the sake of label smoothing


def convert(settings: Settings, tensors: Tensors) -> tuple[EncoderDecoder, Any]:
    config, params = bart(settings, tensors)
    # Marian has no padding token. The conversion adds one, whose logit of 0 would take a share of
    # every softmax, and the published generation settings take it out again.
    embedder, padding = params["embedder"], settings.get("pad_token_id")
    bias = embedder.setdefault("bias", np.zeros(config.vocab_size, np.float32))
    if padding is not None and padding != settings.get("eos_token_id"):
        bias[padding : padding + 1] = _NEVER
    return EncoderDecoder(dataclasses.replace(config, logit_bias=True)), params


def bart(settings: Settings, tensors: Tensors) -> tuple[TransformerConfig, Any]:
    """What Marian has in common with other descendants of BART."""
    for size in ("attention_heads", "ffn_dim"):
        if settings[f"encoder_{size}"] != settings[f"decoder_{size}"]:
            raise ValueError(f"an encoder and a decoder that differ in {size} are not supported")
    shared = settings.get("share_encoder_decoder_embeddings", True)
    copies = ["shared.weight", "decoder.embed_tokens.weight", "encoder.embed_tokens.weight"]
    names = copies if shared else copies[1:2]
    embedder = tensors.embeddings(settings, *names)
    if settings.get("tie_word_embeddings", True):
        embedder.pop("output", None)  # some old files hold a stale one, which was never used
    if "final_logits_bias" in tensors:
        embedder["bias"] = tensors.first("final_logits_bias")[0]
    params: dict[str, Any] = {"embedder": embedder}
    if not shared:
        params["source_embedder"] = {"embedding": tensors.first("encoder.embed_tokens.weight")}
    config = config_for(
        embedder,
        source_vocab_size=None if shared else len(params["source_embedder"]["embedding"]),
        emb_dim=settings["d_model"],
        mlp_dim=settings["decoder_ffn_dim"],
        num_heads=settings["decoder_attention_heads"],
        head_dim=settings["d_model"] // settings["decoder_attention_heads"],
        num_layers=settings["decoder_layers"],
        num_encoder_layers=settings["encoder_layers"],
        activation=activation(settings.get("activation_function", "gelu")),
        post_norm=True,
        scale_embeddings=settings.get("scale_embedding", False),
        max_positions=settings.get("max_position_embeddings", 1024),
        dropout_rate=settings.get("dropout", 0.1),
    )
    decoder = _layers(tensors, "decoder", config.num_layers)
    cross = "decoder.layers.{}.encoder_attn"
    attention = tensors.linears(f"{cross}.*_proj", config.num_layers, **_ATTENTION)
    params["source_keys"] = {"layers": {name: attention.pop(name) for name in ("key", "value")}}
    decoder["source_attention"] = attention
    decoder["source_norm"] = tensors.norm(f"{cross}_layer_norm", config.num_layers)
    params["decoder"] = {"layers": decoder}
    params["encoder"] = {"layers": _layers(tensors, "encoder", config.num_encoder_layers)}
    return config, params


def _layers(tensors: Tensors, side: str, layers: int) -> dict[str, Any]:
    layer = f"{side}.layers.{{}}"
    return {
        "self_attention": tensors.linears(f"{layer}.self_attn.*_proj", layers, **_ATTENTION),
        "self_norm": tensors.norm(f"{layer}.self_attn_layer_norm", layers),
        "mlp": tensors.linears(f"{layer}.*", layers, wi="fc1", wo="fc2"),
        "mlp_norm": tensors.norm(f"{layer}.final_layer_norm", layers),
    }


def text(
    repository: Repository, settings: Settings, source: str | None, target: str | None
) -> vocabulary.Text:
    source_ids = target_ids = json.loads(repository.require("vocab.json").read_bytes())
    if not settings.get("share_encoder_decoder_embeddings", True):
        path = repository.find("target_vocab.json")
        target_ids = json.loads(path.read_bytes()) if path else source_ids
    start = settings["decoder_start_token_id"]
    reader, writer = (
        SentencePieceTokenizer(repository.require(file).read_bytes(), start, (ids["</s>"],), ids)
        for file, ids in (("source.spm", source_ids), ("target.spm", target_ids))
    )
    offered = [piece[2:-2] for piece in source_ids if LANGUAGE_TOKEN.fullmatch(piece)]
    prompt = f">>{language_tag(repository.name, target, offered)}<< " if offered else ""
    return reader, writer, prompt
