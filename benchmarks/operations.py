"""Counting the operations that our programs spend on weights. Attention is left out."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

from nc_doc_mt.backends.jax import tree_programs
from nc_doc_mt.backends.jax.tree_scorer import TreeScorer
from nc_doc_mt.models.config import TransformerConfig


def of_stack(config: TransformerConfig) -> int:
    """For one token."""
    attention = 4 * config.num_heads * config.head_dim
    mlp = (2 + config.gated_mlp) * config.mlp_dim
    return 2 * config.num_layers * config.emb_dim * (attention + mlp)


def of_output(config: TransformerConfig) -> int:
    return 2 * config.emb_dim * config.vocab_size


def of_flat_scoring(config: TransformerConfig, tokens: Sequence[int], beam: int) -> int:
    """`tokens` are those of each sentence's candidates. The first sentence has one prefix."""
    each = of_stack(config) + of_output(config)
    return each * (tokens[0] + beam * sum(tokens[1:]))


@dataclass
class Count:
    done: int = 0
    useful: int = 0  # without padding


@contextlib.contextmanager
def of_search() -> Iterator[Count]:
    count, run, read_on = Count(), TreeScorer._run, tree_programs.read_on

    def scoring(scorer: TreeScorer, states: Any, trees: Any) -> Any:
        config, results = scorer._config, run(scorer, states, trees)
        each = of_stack(config) + of_output(config)
        for tree, (scores, _) in zip(trees, results, strict=True):
            count.done += each * len(scores) * len(tree.ids)
            count.useful += each * len(states) * (1 + int(np.count_nonzero(tree.depths)))
        return results

    def reading(module: Any, params: Any, prefixes: Any, ids: Any, counts: Any) -> Any:
        each = of_stack(module.config)
        count.done += each * ids.size
        count.useful += each * int(counts.sum())
        return read_on(module, params, prefixes, ids, counts)

    with (
        mock.patch.object(TreeScorer, "_run", scoring),
        mock.patch.object(tree_programs, "read_on", reading),
    ):
        yield count
