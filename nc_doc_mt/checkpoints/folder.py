"""Our own model folder, as `train` writes it.

    model.json               the version, the architecture and its sizes, the prompt and the
                             model's origin; written last
    parameters.safetensors   float32 arrays, named by their paths
    tokenizers/input/        of a translation model's source, with its preprocessing
    tokenizers/output/       of its target, or of a language model's text

Whatever else `train` leaves there is needed only to resume.
"""

import dataclasses
import hashlib
import json
from typing import Any

import flax.linen as nn
import numpy as np
import safetensors.numpy
from flax import traverse_util

from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import PathLike, as_path, atomic_write, local_copy, make_folder
from nc_doc_mt.core.stored import Fields, Format
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.config import HOW_TO_RUN, TransformerConfig, stored_config
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.lstm import LSTMLM, LSTMConfig
from nc_doc_mt.models.masked_lm import MaskedLM
from nc_doc_mt.models.parameters import misfits
from nc_doc_mt.text.tokenizer import read_tokenizer

_FORMAT = Format("the model")
MANIFEST = "model.json"
_PARAMETERS = "parameters.safetensors"

ARCHITECTURES: dict[str, tuple[Any, Any]] = {
    "encoder_decoder": (EncoderDecoder, TransformerConfig),
    "causal_lm": (CausalLM, TransformerConfig),
    "masked_lm": (MaskedLM, TransformerConfig),
    "lstm": (LSTMLM, LSTMConfig),
}
"""The module and the configuration class that each stored name stands for."""


def architecture_of(module: nn.Module) -> str:
    return next(name for name, (kind, _) in ARCHITECTURES.items() if isinstance(module, kind))


def plain_config(module: Any) -> dict[str, Any]:
    """What the module is, but not how it was run, as that reads back from JSON."""
    fields = dataclasses.asdict(module.config)
    return json.loads(json.dumps({name: HOW_TO_RUN.get(name, fields[name]) for name in fields}))


def module_fields(module: nn.Module) -> Fields:
    return {"architecture": architecture_of(module), "config": plain_config(module)}


def module_of(fields: Fields) -> nn.Module:
    module, config = ARCHITECTURES[fields["architecture"]]
    return module(stored_config(config, **fields["config"]))


def recognizes(path: PathLike) -> bool:
    return (as_path(path) / MANIFEST).exists()


def save_model(path: PathLike, model: LoadedModel) -> None:
    """Writes a model, or new parameters for the one that is there. Readers never see half."""
    folder = make_folder(path)
    tokenizers = {"output": model.output_tokenizer}
    if isinstance(model.module, EncoderDecoder):
        tokenizers["input"] = model.input_tokenizer
    for side, tokenizer in tokenizers.items():
        tokenizer.save(folder / "tokenizers" / side)
    flat = traverse_util.flatten_dict(model.params, sep="/")
    arrays = {name: np.ascontiguousarray(flat[name], np.float32) for name in flat}
    with atomic_write(folder / _PARAMETERS) as file:
        file.write(safetensors.numpy.save(arrays))
    manifest = {**module_fields(model.module), "prompt": model.prompt, "origin": model.origin}
    _FORMAT.write(folder / MANIFEST, manifest)


def load(
    path: PathLike, source_lang: str | None = None, target_lang: str | None = None
) -> LoadedModel:
    """Reads what `save_model` wrote. The languages change nothing: the prompt is the stored one."""
    folder = as_path(path)
    module, prompt, origin = _FORMAT.read(
        folder / MANIFEST,
        lambda given: (module_of(given), given["prompt"], given.get("origin", "")),
    )
    output = read_tokenizer(folder / "tokenizers" / "output")
    translates = isinstance(module, EncoderDecoder)
    source = read_tokenizer(folder / "tokenizers" / "input") if translates else output
    params = _read_parameters(folder / _PARAMETERS, module)
    return LoadedModel(str(path), module, params, source, output, prompt, origin=origin)


def fingerprint(path: PathLike) -> str:
    folder = as_path(path)
    digest, tokenizers = hashlib.sha256(), sorted(folder.glob("tokenizers/*/*.json"))
    for part in (folder / MANIFEST, folder / _PARAMETERS, *tokenizers):
        try:
            with local_copy(part).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise UserError(f"{part}: missing or damaged: {first_line(error)}") from error
    return digest.hexdigest()


def _read_parameters(path: PathLike, module: Any) -> Any:
    try:
        flat = safetensors.numpy.load_file(local_copy(path))
    except (OSError, safetensors.SafetensorError) as error:
        raise UserError(f"{path}: missing or damaged: {first_line(error)}") from error
    params = traverse_util.unflatten_dict(flat, sep="/")
    if misfits(module, params):
        raise UserError(f"{path}: these are not the parameters that {MANIFEST} describes")
    return params
