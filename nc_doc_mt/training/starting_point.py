"""The model that a run starts from: a new one, or one that is already trained."""

import dataclasses
import re
from typing import Any

import flax.linen as nn
import gin
import jax

from nc_doc_mt.checkpoints.folder import ARCHITECTURES
from nc_doc_mt.checkpoints.load import load_model
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.config import configuring
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.masked_lm import MaskedLM
from nc_doc_mt.models.parameters import misfits
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.training.inputs import TrainingData
from nc_doc_mt.training.settings import Recipe, Run

# Embeddings are padded to a multiple of this, so that a model axis divides them.
_VOCABULARY_MULTIPLE = 8


def starting_point(run: Run, corpus: TrainingData, prompt: str | None) -> LoadedModel:
    """Returns the model with the corpus's tokenizers, and whichever parameters it has so far."""
    origin = ""
    if run.initial_checkpoint:
        sides = map(corpus.tokenizers.get, ("inputs", "targets"))
        languages = [(side and side.preprocessing.language) or None for side in sides]
        initial = load_model(run.initial_checkpoint, *languages)
        if initial.target_tag is not None:
            raise UserError(f"{initial.name}: NLLB and M2M-100 models cannot be trained further")
        _check_vocabularies(initial, corpus)
        module, params = _reconfigured(initial), jax.device_get(initial.params)
        prompt, origin = initial.prompt if prompt is None else prompt, initial.origin
    else:
        module, params = _new_module(corpus), {}
    if isinstance(module, MaskedLM):
        raise UserError("a masked language model is trained with `nc-doc-mt adapt`")
    outputs = corpus.tokenizers["targets"]
    inputs = _source_tokenizer(corpus) if isinstance(module, EncoderDecoder) else outputs
    return LoadedModel(
        str(run.model_dir), module, params, inputs, outputs, prompt or "", origin=origin
    )


def _source_tokenizer(corpus: TrainingData) -> Tokenizer:
    if "inputs" not in corpus.tokenizers:
        raise UserError(f"{corpus.name}: a translation model needs parallel text")
    return corpus.tokenizers["inputs"]


def _new_module(corpus: TrainingData) -> nn.Module:
    """The vocabulary sizes are the corpus's, whatever gin says."""

    def padded(tokenizer: Tokenizer) -> int:
        return tokenizer.size + -tokenizer.size % _VOCABULARY_MULTIPLE

    with configuring():
        module, config = ARCHITECTURES[Recipe().architecture]
        target = corpus.tokenizers["targets"]
        sizes: dict[str, Any] = {"vocab_size": padded(target)}
        if module is EncoderDecoder:
            source = _source_tokenizer(corpus)
            shared = _pieces(source) == _pieces(target)
            sizes["source_vocab_size"] = None if shared else padded(source)
        return module(config(**sizes))


def _pieces(tokenizer: Any) -> Any:
    """Two sides with one joint vocabulary may still differ in their preprocessing."""
    backend = getattr(tokenizer, "backend", None)
    return backend.get_vocab() if backend else tokenizer.fingerprint()


def _reconfigured(initial: LoadedModel) -> nn.Module:
    """The initial model with gin's bindings applied, which may add context but resize nothing."""
    old: Any = initial.module
    with configuring():
        bound = gin.get_bindings(type(old.config))
        bound = {name: bound[name] for name in bound if not name.endswith("vocab_size")}
        module = type(old)(dataclasses.replace(old.config, **bound))
    for path, (given, wanted) in misfits(module, initial.params).items():
        if given is not None or "context" not in path:
            changed = [name for name in bound if bound[name] != getattr(old.config, name)]
            raise UserError(
                f"{initial.name}: gin changes its {', '.join(changed)}, and so the shape of {path} "
                f"from {given} to {wanted}; an initial model needs no file from models/"
            )
    return module


def _check_vocabularies(initial: LoadedModel, corpus: TrainingData) -> None:
    pairs = [(initial.output_tokenizer, corpus.tokenizers["targets"])]
    if isinstance(initial.module, EncoderDecoder):
        pairs.append((initial.input_tokenizer, _source_tokenizer(corpus)))
    if not all(_same_ids(*pair) for pair in pairs):
        raise UserError(
            f"{corpus.name}: its vocabulary is not that of {initial.name}; "
            "prepare the text with that model's vocabulary"
        )


def _same_ids(first: Tokenizer, second: Tokenizer) -> bool:
    """Compares a sample of pieces, which also works between two kinds of tokenizer."""

    def letters(tokenizer: Tokenizer, index: int) -> str:
        return re.sub(r"\W", "", tokenizer.decode([index]).lower())

    if getattr(first, "ids", None):  # Marian's two sides share ids, but split text differently
        return first.fingerprint() == second.fingerprint()
    size = min(first.size, second.size)
    special = first.reserved_ids | second.reserved_ids | set(first.end_ids)
    sample = set(range(0, size, 1 + size // 500)) - special
    same_marks = (first.start_id, first.end_ids) == (second.start_id, second.end_ids)
    return same_marks and all(letters(first, i) == letters(second, i) for i in sample)
