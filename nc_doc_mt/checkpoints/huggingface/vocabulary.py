"""Hugging Face's `tokenizer.json`, as a tokenizer of ours."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import tokenizers

from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.text.trained_tokenizer import TrainedTokenizer

Text = tuple[Tokenizer, Tokenizer, str]
"""What a family's `text` returns: the input and output tokenizers, and the prompt."""


def wrap(
    backend: tokenizers.Tokenizer, start: int, ends: tuple[int, ...], whole_lines: bool = False
) -> TrainedTokenizer:
    backend.no_truncation()
    backend.no_padding()
    special = {i for i, token in backend.get_added_tokens_decoder().items() if token.special}
    return TrainedTokenizer(
        backend,
        start_id=start,
        end_ids=ends,
        unknown_id=backend.token_to_id("<unk>"),
        reserved_ids=frozenset(special - set(ends)),
        whole_lines=whole_lines,
    )


_parsed = functools.lru_cache(maxsize=1)(tokenizers.Tokenizer.from_str)  # for a model in two roles


def parse(repository: Repository, text: str) -> tokenizers.Tokenizer:
    try:
        return _parsed(text)
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise UserError(f"{repository.name}: tokenizer.json: {first_line(error)}") from error


def description(repository: Repository) -> str:
    """A language model's `tokenizer.json`, or the same made from GPT-2's older files."""
    path = repository.require("tokenizer.json", "merges.txt")
    if path.name == "tokenizer.json":
        return path.read_text("utf-8")
    vocabulary = str(repository.require("vocab.json"))
    return tokenizers.ByteLevelBPETokenizer(vocabulary, str(path)).to_str()


def named_tokens(repository: Repository) -> dict[str, Any]:
    """`tokenizer_config.json`, with each token as plain text, and without what is null."""
    path = repository.find("tokenizer_config.json")
    given = json.loads(path.read_bytes()) if path else {}
    return {k: v.get("content", v) if isinstance(v, dict) else v for k, v in given.items() if v}


def language_model_text(
    repository: Repository, settings: Mapping[str, Any], *languages: str | None
) -> tuple[TrainedTokenizer, TrainedTokenizer, str]:
    """A pretrained LM reads BOS (else EOS), then sentences with no leading space, ending in \\n."""
    parts = json.loads(description(repository))
    for part in ("normalizer", "pre_tokenizer"):
        parts[part] = _without_leading_space(parts.get(part))
    backend = parse(repository, json.dumps(parts))
    start = settings.get("bos_token_id")
    start = settings["eos_token_id"] if start is None else start
    newline = tuple(backend.encode("\n", add_special_tokens=False).ids)
    if not newline:
        raise UserError(f"{repository.name}: the vocabulary has no line break to end sentences")
    tokenizer = wrap(backend, start[0] if isinstance(start, list) else start, newline, True)
    return tokenizer, tokenizer, ""


def _without_leading_space(step: Any) -> Any:
    if isinstance(step, list):
        return [_without_leading_space(item) for item in step if item.get("type") != "Prepend"]
    if not isinstance(step, dict):
        return step
    if step.get("type") == "Metaspace":
        kept = {key: value for key, value in step.items() if key != "add_prefix_space"}
        return {**kept, "prepend_scheme": "never"}
    if step.get("type") == "ByteLevel":
        return {**step, "add_prefix_space": False}
    return {key: _without_leading_space(value) for key, value in step.items()}
