"""Writing a model back in Hugging Face's format, by running its family's mapping backwards.

A mapping only rearranges: each parameter that it returns is a view of a tensor that it read. So we
map the published model once more, write the trained values into those views, and save the tensors.
"""

import dataclasses
import json
import logging
import shutil
from typing import Any

import numpy as np
import safetensors.numpy
from flax import traverse_util

from nc_doc_mt.checkpoints import huggingface
from nc_doc_mt.checkpoints.huggingface.tensors import ReversibleTensors, read_tensors
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.files import PathLike, atomic_write, make_folder, write_text
from nc_doc_mt.models.config import HOW_TO_RUN
from nc_doc_mt.text.preprocessing import Preprocessing

logger = logging.getLogger(__name__)

_TEXT_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.json", "target_vocab.json", "merges.txt", "source.spm", "target.spm", "spiece.model"),
    *("tokenizer.model", "sentencepiece.bpe.model", "chat_template.jinja", "chat_template.json"),
    *("generation_config.json", "preprocessor_config.json", "processor_config.json"),
)


def export(model: LoadedModel, origin: str, path: PathLike) -> None:
    """Writes `model` with the configuration and tokenizer of `origin`, which it began as."""
    with huggingface.opened(origin) as (repository, settings, architecture):
        tensors = ReversibleTensors(read_tensors(repository.weight_files()))
        module, views = architecture.convert(settings, tensors)
        files = repository.any_of(_TEXT_FILES)
    _require_same_network(model, module, origin)
    views, trained = (traverse_util.flatten_dict(tree, sep="/") for tree in (views, model.params))
    for name, view in views.items():
        if not (tensors.holds(view) or np.array_equal(view, trained[name])):
            raise UserError(f"{model.name} has trained {name}, which {origin} has no place for")
        view[...] = trained[name]
    arrays = tensors.written(list(views.values()))
    folder = make_folder(path)
    with atomic_write(folder / "model.safetensors") as file:
        file.write(safetensors.numpy.save(arrays, {"format": "pt"}))
    for name, found in files.items():
        with found.open("rb") as source, atomic_write(folder / name) as copy:
            shutil.copyfileobj(source, copy)
    # transformers would round the weights to the published type, and lose much of the training.
    for part in (settings, settings.get("text_config", {})):
        part.update({name: "float32" for name in ("dtype", "torch_dtype") if name in part})
    write_text(folder / "config.json", json.dumps(settings, indent=2) + "\n")
    if model.prompt:
        logger.info("the model expects %r before each input", model.prompt)


def _require_same_network(model: LoadedModel, published: Any, origin: str) -> None:
    module: Any = model.module
    if type(module) is not type(published):
        raise UserError(f"{model.name} is not the same kind of model as {origin}")
    ours, theirs = map(dataclasses.asdict, (module.config, published.config))
    for name in ours:
        if ours[name] != theirs[name] and name not in ("dropout_rate", *HOW_TO_RUN):
            raise UserError(f"{model.name} has {name} = {ours[name]}, but {origin} {theirs[name]}")
    for steps in (model.input_tokenizer.preprocessing, model.output_tokenizer.preprocessing):
        if steps != Preprocessing(steps.language):
            logger.warning("transformers will not preprocess text as in training: %s", steps)
