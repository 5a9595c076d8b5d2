"""Finding a model's chat template, which has had three homes."""

import json
from collections.abc import Mapping
from typing import Any

import tokenizers

from nc_doc_mt.checkpoints.huggingface import vocabulary
from nc_doc_mt.checkpoints.huggingface.repository import Repository
from nc_doc_mt.checkpoints.huggingface.tensors import Settings
from nc_doc_mt.text.chat import ChatFormat
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.text.trained_tokenizer import TrainedTokenizer


def chat_format(repository: Repository, settings: Settings, plain: Tokenizer) -> ChatFormat:
    assert isinstance(plain, TrainedTokenizer)
    backend = tokenizers.Tokenizer.from_str(vocabulary.description(repository))
    backend.no_truncation()
    backend.no_padding()
    named, marks = vocabulary.named_tokens(repository), {}
    for mark in ("bos_token", "eos_token"):
        number = settings.get(f"{mark}_id")
        usual = backend.id_to_token(number) if isinstance(number, int) else None
        marks[mark] = named.get(mark) or usual or ""
    return ChatFormat(repository.name, _template(repository, named), marks, backend, plain)


def _template(repository: Repository, named: Mapping[str, Any]) -> str | None:
    older = "tokenizer_config.json" if named.get("chat_template") else "chat_template.json"
    path = repository.find("chat_template.jinja", older)
    if path is None or path.suffix == ".jinja":
        return path.read_text("utf-8") if path else None
    template = json.loads(path.read_bytes())["chat_template"]
    if isinstance(template, list):
        return {each["name"]: each["template"] for each in template}["default"]
    return template
