"""The one way to load a model."""

import os
from types import ModuleType

from nc_doc_mt.checkpoints import folder, huggingface, t5x
from nc_doc_mt.checkpoints.huggingface import chat_template
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.files import PathLike
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.text.chat import ChatFormat


def load_model(
    name: PathLike, source_lang: str | None = None, target_lang: str | None = None
) -> LoadedModel:
    """Loads a folder made by `train`, a t5x checkpoint, or a Hugging Face name or folder.

    The languages are those of the model's own input and output. They choose the prompt of a
    model that translates between several.
    """
    return _loader(os.fspath(name)).load(os.fspath(name), source_lang, target_lang)


def for_languages(
    model: LoadedModel, source_lang: str | None, target_lang: str | None
) -> LoadedModel:
    """What `load_model` gives for other languages, without reading the weights again."""
    if _loader(model.name) is not huggingface or not isinstance(model.module, EncoderDecoder):
        return model
    network = model.module, model.params
    return huggingface.load(model.name, source_lang, target_lang, network=network)


def chat_format(model: LoadedModel) -> ChatFormat | None:
    """How a pretrained decoder-only model is prompted; None for any other."""
    if _loader(model.name) is not huggingface or not isinstance(model.module, CausalLM):
        return None
    with huggingface.opened(model.name) as (repository, settings, _):
        return chat_template.chat_format(repository, settings, model.input_tokenizer)


def model_fingerprint(name: PathLike) -> str:
    """A hash that changes when the model does, and not when it is moved."""
    return _loader(os.fspath(name)).fingerprint(os.fspath(name))


def _loader(name: str) -> ModuleType:
    """Each has `load` and `fingerprint`. What the others do not know may be a name on the hub."""
    return folder if folder.recognizes(name) else t5x if t5x.recognizes(name) else huggingface
