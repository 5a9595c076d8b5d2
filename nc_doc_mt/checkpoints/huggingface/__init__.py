"""Models in Hugging Face's format. An architecture is one file and a line of `_ARCHITECTURES`."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import safetensors

from nc_doc_mt.checkpoints.huggingface import gemma, gpt2, llama, m2m, marian, roberta, t5
from nc_doc_mt.checkpoints.huggingface.repository import Repository, sha256
from nc_doc_mt.checkpoints.huggingface.tensors import Tensors, read_tensors
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.models.parameters import misfits

_ARCHITECTURES = {
    **{"t5": t5, "mt5": t5, "marian": marian, "m2m_100": m2m, "gpt2": gpt2},
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3", "hunyuan_v1_dense"), llama),
    **dict.fromkeys(("gemma", "gemma2", "gemma3", "gemma3_text"), gemma),
    **dict.fromkeys(("xlm-roberta", "roberta"), roberta),
}


def load(
    name: str,
    source_lang: str | None = None,
    target_lang: str | None = None,
    *,
    network: tuple[Any, Any] | None = None,
) -> LoadedModel:
    """Given the `network`, which is the module and its parameters, it reads no weights."""
    with opened(name) as (repository, settings, architecture):
        for part in (settings, settings.get("text_config", {})):
            if part.get("quantization_config") or part.get("quantization"):
                raise ValueError("a quantization_config is not supported; give the full weights")
        files = repository.weight_files()
        text = architecture.text(repository, settings, source_lang, target_lang)
        module, params = network or convert(architecture, settings, read_tensors(files))
    origin = os.path.abspath(name) if os.path.exists(name) else name
    return replace(LoadedModel(name, module, params, *text), origin=origin)


@contextlib.contextmanager
def opened(name: str) -> Iterator[tuple[Repository, Any, ModuleType]]:
    """A model's files, settings and architecture. A fault in reading them names the model."""
    repository = Repository(name)
    try:
        settings = json.loads(repository.require("config.json").read_bytes())
        architecture = _ARCHITECTURES.get(settings.get("model_type"))
        if architecture is None:
            raise UserError(
                f"{name}: models of type {settings.get('model_type')!r} are not supported, only "
                f"{', '.join(_ARCHITECTURES)}; use a server such as llama.cpp, Ollama or vLLM "
                "for it (--proposal URL), or rerank with this model's weight at 0"
            )
        yield repository, settings, architecture
    except UserError:
        raise
    except KeyError as error:
        raise UserError(f"{name}: the model's files lack {error}") from error
    except (OSError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise UserError(f"{name}: cannot read the model: {first_line(error)}") from error


def fingerprint(name: str) -> str:
    hashes = "".join(map(sha256, Repository(name).model_files()))
    return hashlib.sha256(hashes.encode()).hexdigest()


def convert(architecture: ModuleType, settings: Any, stored: Mapping[str, Any]) -> tuple[Any, Any]:
    """A module and its parameters. Raises ValueError if a tensor is left over or does not fit."""
    module, params = architecture.convert(settings, tensors := Tensors(stored))
    tensors.require_all_read()
    for path, (found, expected) in misfits(module, params).items():
        reason = f"{path} has the shape {found}, not {expected}"
        raise ValueError(f"the weights do not fit its configuration: {reason}")
    return module, params
