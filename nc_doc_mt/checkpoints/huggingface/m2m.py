"""M2M-100 and NLLB: Marian's layers with the norm first, and a language's tag before each side."""

import dataclasses
import json
import re
from typing import Any

import numpy as np

from nc_doc_mt.checkpoints.huggingface import marian, vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings, Tensors
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.text.languages import language_tag
from nc_doc_mt.text.sentencepiece_tokenizer import SentencePieceTokenizer
from nc_doc_mt.text.tokenizer import Tokenizer

_NLLB_TAG = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
# M2M-100's tags follow its vocabulary in this order, and are not in vocab.json.
M2M_TAGS = """
    af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha
    he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne
    nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo
    xh yi yo zh zu
"""


def convert(settings: Settings, tensors: Tensors) -> tuple[EncoderDecoder, Any]:
    settings = {"activation_function": "relu", "scale_embedding": True, **settings}
    config, params = marian.bart(settings, tensors)
    for side in ("encoder", "decoder"):
        params[side]["final_norm"] = tensors.final_norm(f"{side}.layer_norm")
    # fairseq's sinusoids have frequencies of their own, and count from after the padding's id.
    positions = settings.get("pad_token_id", 1) + 1 + np.arange(config.max_positions)
    angles = np.outer(positions, 10000.0 ** -np.linspace(0, 1, config.emb_dim // 2))
    params["embedder"]["positions"] = np.hstack([np.sin(angles), np.cos(angles)], dtype=np.float32)
    return EncoderDecoder(dataclasses.replace(config, post_norm=False, position="learned")), params


def text(
    repository: Repository, settings: Settings, source: str | None, target: str | None
) -> tuple[Tokenizer, Tokenizer, str, int, int]:
    start, ends = settings.get("decoder_start_token_id", 2), (settings.get("eos_token_id", 2),)
    path = repository.require("tokenizer.json", "vocab.json")
    tokenizer: Tokenizer
    if path.name == "tokenizer.json":
        backend = vocabulary.parse(repository, path.read_text("utf-8"))
        tokenizer, added = vocabulary.wrap(backend, start, ends), backend.get_added_tokens_decoder()
        tags = {tag.content: i for i, tag in added.items() if _NLLB_TAG.fullmatch(tag.content)}
    else:
        if repository.find("tokenization_small100.py"):
            raise ValueError("SMaLL-100's way of tagging languages is not supported")
        if (codes := vocabulary.named_tokens(repository).get("language_codes")) == "wmt21":
            raise ValueError(f"the language_codes {codes!r} are not supported")
        ids = json.loads(path.read_bytes())
        tags = {tag: i for i, tag in enumerate(M2M_TAGS.split(), start=len(ids))}
        model = repository.require("sentencepiece.bpe.model").read_bytes()
        tokenizer = SentencePieceTokenizer(model, start, ends, ids)
    opening = [tags[language_tag(repository.name, side, tags)] for side in (source, target)]
    return tokenizer, tokenizer, "", opening[0], opening[1]
