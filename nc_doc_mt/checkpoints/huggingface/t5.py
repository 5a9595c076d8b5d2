"""T5 1.0 and 1.1, Flan-T5, mT5 and MADLAD-400."""

import logging
import re
from collections.abc import Mapping
from typing import Any

from nc_doc_mt.checkpoints.huggingface import vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors, activation, config_for
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.text.languages import language, language_tag
from nc_doc_mt.text.sentencepiece_tokenizer import SentencePieceTokenizer
from nc_doc_mt.text.tokenizer import Tokenizer

logger = logging.getLogger(__name__)
_ATTENTION = {"query": "q", "key": "k", "value": "v", "out": "o"}
_TARGET_TAG = re.compile(r"<2([a-z]{2,3}(?:[_-]\w+)?)>")  # MADLAD-400's


def convert(settings: Settings, tensors: Tensors) -> tuple[EncoderDecoder, Any]:
    copies = (f"{side}.embed_tokens.weight" for side in ("encoder", "decoder"))
    embedder = tensors.embeddings(settings, "shared.weight", *copies)
    tied = "output" not in embedder
    usual = "gated-gelu" if settings["model_type"] == "mt5" else "relu"
    mlp = settings.get("feed_forward_proj", usual)
    scaled = settings.get("scale_decoder_outputs", tied and settings["model_type"] == "t5")
    config = config_for(
        embedder,
        norm="rms",
        use_bias=False,
        scale_attention=False,
        scale_embeddings=False,
        position="t5",
        max_positions=512,
        emb_dim=settings["d_model"],
        mlp_dim=settings["d_ff"],
        num_heads=settings["num_heads"],
        head_dim=settings["d_kv"],
        num_encoder_layers=settings["num_layers"],
        num_layers=settings.get("num_decoder_layers") or settings["num_layers"],
        activation="gelu_tanh" if mlp == "gated-gelu" else activation(mlp.removeprefix("gated-")),
        gated_mlp=mlp.startswith("gated-"),
        norm_epsilon=settings.get("layer_norm_epsilon", 1e-6),
        logit_scale=settings["d_model"] ** -0.5 if scaled else 1.0,
        relative_buckets=settings.get("relative_attention_num_buckets", 32),
        relative_max_distance=settings.get("relative_attention_max_distance", 128),
        dropout_rate=settings.get("dropout_rate", 0.1),
    )
    decoder = _stack(tensors, "decoder", config.num_layers, config.gated_mlp)
    cross = "decoder.block.{}.layer.1"
    attention = tensors.linears(f"{cross}.EncDecAttention.*", config.num_layers, **_ATTENTION)
    source_keys = {name: attention.pop(name) for name in ("key", "value")}
    decoder["layers"]["source_attention"] = attention
    decoder["layers"]["source_norm"] = tensors.norm(f"{cross}.layer_norm", config.num_layers)
    return EncoderDecoder(config), {
        "embedder": embedder,
        "encoder": _stack(tensors, "encoder", config.num_encoder_layers, config.gated_mlp),
        "decoder": decoder,
        "source_keys": {"layers": source_keys},
    }


def _stack(tensors: Tensors, side: str, layers: int, gated: bool) -> dict[str, Any]:
    own = f"{side}.block.{{}}.layer.0"
    mlp = f"{side}.block.{{}}.layer.{1 if side == 'encoder' else 2}"
    inner = {"wi": "wi_0", "wi_linear": "wi_1"} if gated else {"wi": "wi"}
    bias = tensors.first(f"{own.format(0)}.SelfAttention.relative_attention_bias.weight")
    return {
        "position_bias": {"embedding": bias},
        "final_norm": tensors.final_norm(f"{side}.final_layer_norm"),
        "layers": {
            "self_norm": tensors.norm(f"{own}.layer_norm", layers),
            "self_attention": tensors.linears(f"{own}.SelfAttention.*", layers, **_ATTENTION),
            "mlp_norm": tensors.norm(f"{mlp}.layer_norm", layers),
            "mlp": tensors.linears(f"{mlp}.DenseReluDense.*", layers, **inner, wo="wo"),
        },
    }


def text(
    repository: Repository, settings: Settings, source: str | None, target: str | None
) -> vocabulary.Text:
    start, ends = settings.get("decoder_start_token_id") or 0, (settings.get("eos_token_id", 1),)
    path = repository.require("tokenizer.json", "spiece.model")
    tokenizer: Tokenizer
    pieces: Mapping[str, int]
    if path.suffix == ".json":
        backend = vocabulary.parse(repository, described := path.read_text("utf-8"))
        tokenizer = vocabulary.wrap(backend, start, ends)
        pieces = backend.get_vocab() if "<2" in described else {}
    else:
        tokenizer = SentencePieceTokenizer(path.read_bytes(), start, ends)
        pieces = tokenizer.piece_ids
    if tags := {tag[1]: pieces[tag[0]] for tag in map(_TARGET_TAG.fullmatch, pieces) if tag}:
        tag = language_tag(repository.name, target, tags)
        if tags[tag] not in tokenizer.encode(f"<2{tag}> a"):
            raise ValueError(f"its tokenizer does not read <2{tag}> as one token")
        return tokenizer, tokenizer, f"<2{tag}> "
    if source and target:
        prompt = f"translate {language(source).name} to {language(target).name}: "
        return tokenizer, tokenizer, prompt
    logger.warning(
        "%s reads no prompt; if it needs one, as T5 and Flan-T5 do, give --source-lang "
        "(or Side.language, to prepare text)",
        repository.name,
    )
    return tokenizer, tokenizer, ""
