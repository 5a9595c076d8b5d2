"""A fast search with the paper's Transformer-XL, whose weights are random: POOL.jsonl."""

import sys
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from benchmarks import operations
from benchmarks.contender import BEAM, choices
from benchmarks.measuring import print_report
from nc_doc_mt import formats
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.backends.jax.tree_scorer import TreeScorer
from nc_doc_mt.checkpoints.load import load_model
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core import config
from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.config import TransformerConfig
from nc_doc_mt.models.parameters import abstract_parameters


def main() -> None:
    config.parse(["models/transformer_xl_large.gin"], [])
    module, rng = CausalLM(TransformerConfig()), np.random.default_rng(0)
    tokenizer = load_model("distilbert/distilgpt2").input_tokenizer  # the paper's vocabulary
    params = jax.tree.map_with_path(
        lambda path, x: (rng.random(x.shape, np.float32) - 0.5) / 16 + (path[-1].key == "scale"),
        nn.unbox(abstract_parameters(module)),
    )
    model = LoadedModel("Transformer-XL", module, params, tokenizer, tokenizer)
    lm = TreeScorer(model, Placement(dtype="auto"))
    del params, model
    [pool] = formats.read(sys.argv[1]).documents
    tokens = [sum(len(tokenizer.encode(c.text)) + 1 for c in s.candidates) for s in pool.sentences]
    flat = operations.of_flat_scoring(module.config, tokens, BEAM)

    def work() -> dict[str, Any]:
        with operations.of_search() as count:
            choices([pool], lm, fast=True)
        return {"done": count.done, "useful": count.useful, "flat": flat}

    print_report(work)


if __name__ == "__main__":
    main()
