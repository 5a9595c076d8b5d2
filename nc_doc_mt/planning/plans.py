"""From a configuration and a slice to the estimates for its programs."""

from collections.abc import Iterator
from typing import Any

from nc_doc_mt.checkpoints.load import load_model
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.parameters import count_parameters
from nc_doc_mt.pipeline.settings import Settings
from nc_doc_mt.planning.compiling import Footprint, Program, estimate
from nc_doc_mt.planning.inference import InferencePrograms
from nc_doc_mt.planning.topology import Slice
from nc_doc_mt.training.step import configured_module, configured_trainer


def plan_training(tpu: Slice) -> Iterator[Footprint]:
    """The train step that gin describes."""
    trainer = configured_trainer(tpu.devices())
    state, batch = trainer.abstract_state, trainer.abstract_batch
    work = "{} x {} tokens".format(*batch.labels.shape)
    parameters = count_parameters(state.params)
    yield estimate(Program("train step", work, parameters, trainer.update, (state, batch)), tpu)


def plan_decoding(tpu: Slice, settings: Settings) -> Iterator[Footprint]:
    """The programs of the models that `settings` name or, if none, of the one that gin describes.

    They are for one host, since hosts decode apart from each other.
    """
    devices = tpu.host().devices()
    named = [("proposal", name) for name in settings.proposal]
    named += [(role, getattr(settings, role)) for role in ("channel", "lm")]
    roles = [(role, name) for role, name in named if name]
    models: dict[str, Any] = {name: load_model(name).module for name in {n for _, n in roles}}
    if not roles:
        models = {"the model": configured_module()}
        translates = isinstance(models["the model"], EncoderDecoder)
        played = ("proposal", "channel") if translates else ("lm",)
        roles = [(role, "the model") for role in played]
    decoder = InferencePrograms(models, settings, devices, tpu.generation.core_bytes)
    return (estimate(decoder.program(role, name), tpu.host()) for role, name in roles)
