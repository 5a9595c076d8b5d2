"""The masked language models XLM-R and RoBERTa."""

from typing import Any

import tokenizers

from nc_doc_mt.checkpoints.huggingface import vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors, activation, config_for
from nc_doc_mt.models.masked_lm import MaskedLM


def convert(settings: Settings, tensors: Tensors) -> tuple[MaskedLM, Any]:
    if settings.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("a position_embedding_type other than 'absolute' is not supported")
    if settings.get("is_decoder") or "lm_head.dense.weight" not in tensors:
        raise ValueError("it is not a masked language model, as the base model of its family is")
    words = "embeddings.word_embeddings.weight"
    embedder = tensors.embeddings(settings, words, output="lm_head.decoder.weight")
    embedder["bias"] = tensors.first("lm_head.decoder.bias", "lm_head.bias")
    # Positions count from after the padding's id, and every token is of the first type.
    first = settings.get("pad_token_id", 1) + 1
    embedder["positions"] = tensors.first("embeddings.position_embeddings.weight")[first:]
    kinds = tensors.first("embeddings.token_type_embeddings.weight")
    tensors.rescale(embedder["positions"], shift=kinds[0])
    layers = settings["num_hidden_layers"]
    config = config_for(
        embedder,
        emb_dim=settings["hidden_size"],
        mlp_dim=settings["intermediate_size"],
        num_heads=settings["num_attention_heads"],
        head_dim=settings["hidden_size"] // settings["num_attention_heads"],
        num_layers=layers,
        activation=activation(settings.get("hidden_act", "gelu")),
        norm_epsilon=settings.get("layer_norm_eps", 1e-12),
        post_norm=True,
        scale_embeddings=False,
        dropout_rate=settings.get("hidden_dropout_prob", 0.1),
    )

    def linear(name: str) -> Any:
        return tensors.linear(f"encoder.layer.{{}}.{name}", layers)

    attention = {name: linear(f"attention.self.{name}") for name in ("query", "key", "value")}
    stack = {
        "self_attention": {**attention, "out": linear("attention.output.dense")},
        "self_norm": tensors.norm("encoder.layer.{}.attention.output.LayerNorm", layers),
        "mlp": {"wi": linear("intermediate.dense"), "wo": linear("output.dense")},
        "mlp_norm": tensors.norm("encoder.layer.{}.output.LayerNorm", layers),
    }
    head = {
        "weights": tensors.first("lm_head.dense.weight"),
        "bias": tensors.first("lm_head.dense.bias"),
        "norm": tensors.final_norm("lm_head.layer_norm"),
    }
    return MaskedLM(config), {
        "embedder": embedder,
        "embedding_norm": tensors.final_norm("embeddings.LayerNorm"),
        "encoder": {"layers": stack},
        "head": head,
    }


def text(repository: Repository, settings: Settings, *languages: str | None) -> vocabulary.Text:
    """Every sentence begins with a space, so that sentences joined as ids are running text."""
    backend = vocabulary.parse(repository, repository.require("tokenizer.json").read_text("utf-8"))
    if isinstance(backend.pre_tokenizer, tokenizers.pre_tokenizers.ByteLevel):
        backend.pre_tokenizer.add_prefix_space = True
    start, end = settings.get("bos_token_id", 0), settings.get("eos_token_id", 2)
    tokenizer = vocabulary.wrap(backend, start, (end,))
    if tokenizer.mask_id is None:
        raise ValueError("its vocabulary has no <mask>")
    return tokenizer, tokenizer, ""
