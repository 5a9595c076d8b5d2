"""How a model does on the development data."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from nc_doc_mt.backends.jax.proposer import BeamProposer
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.text.metrics import metric_for
from nc_doc_mt.training.packing import Batch
from nc_doc_mt.training.step import Trainer


def development_loss(trainer: Trainer, params: Any, batches: Sequence[Batch]) -> dict[str, float]:
    """The negative log-likelihood per token, with no smoothing or dropout, and its perplexity."""
    memory, sums = trainer.empty_memory(), []
    for batch in batches:
        metrics, memory = trainer.evaluate(params, memory, trainer.placed(batch))
        sums.append(metrics)
    sums = jax.device_get(sums)
    loss = sum(float(s["nll"]) for s in sums) / sum(int(s["tokens"]) for s in sums)
    return {"dev_loss": loss, "dev_perplexity": math.exp(min(loss, 700))}


def development_bleu(
    model: LoadedModel, pairs: Sequence[tuple[ModelInput, str]], beam: int
) -> float:
    """sacreBLEU, ignoring case if the model does. The first host translates, and tells the rest."""
    bleu = 0.0
    if jax.process_index() == 0:
        found = BeamProposer(model).propose([passage for passage, _ in pairs], beam)
        hypotheses = [candidates[0].text if candidates else "" for candidates in found]
        references = [(reference,) for _, reference in pairs]
        lowercase = model.output_tokenizer.preprocessing.casing == "lower"
        bleu = metric_for(references, lowercase=lowercase).corpus_score(hypotheses, references)
    return float(multihost_utils.broadcast_one_to_all(np.float32(bleu)))


def on_host(params: Any) -> Any:
    """Gathers sharded parameters one at a time, so that no device need hold them all."""

    def gathered(array: jax.Array) -> np.ndarray:
        if array.is_fully_addressable or array.is_fully_replicated:
            return np.array(array)  # a copy: the next step takes over the device's buffer
        return multihost_utils.process_allgather(array, tiled=True)

    return jax.tree.map(gathered, params)
