"""A model's parameters: new ones, or only their shapes."""

import math
from typing import Any

import flax.linen as nn
import jax
from flax import traverse_util

from nc_doc_mt.models.causal_lm import CausalLM
from nc_doc_mt.models.encoder_decoder import EncoderDecoder
from nc_doc_mt.models.lstm import LSTMLM
from nc_doc_mt.models.masked_lm import MaskedLM
from nc_doc_mt.models.tokens import Tokens

Model = EncoderDecoder | CausalLM | MaskedLM | LSTMLM


def initial_parameters(module: Model, key: jax.Array) -> Any:
    """Random parameters, boxed with their logical axes; `flax.linen.unbox` strips those."""
    tokens = Tokens.pack([[[0]]], 1)
    if isinstance(module, MaskedLM):
        return module.init(key, tokens, tokens.ids[0])["params"]
    inputs = [tokens] * (3 if isinstance(module, EncoderDecoder) else 1)
    return module.init(key, *inputs)["params"]


def abstract_parameters(module: Model) -> Any:
    """The shapes and logical axes of the parameters, with nothing allocated."""
    return jax.eval_shape(lambda: initial_parameters(module, jax.random.key(0)))


def misfits(module: Model, params: Any) -> dict[str, tuple[Any, Any]]:
    """By path, the shapes in `params` and in `module` wherever they differ; None where absent."""
    given, wanted = (
        {path: array.shape for path, array in traverse_util.flatten_dict(tree, sep="/").items()}
        for tree in (params, nn.unbox(abstract_parameters(module)))
    )
    paths = (path for path in wanted | given if given.get(path) != wanted.get(path))
    return {path: (given.get(path), wanted.get(path)) for path in paths}


def count_parameters(params: Any) -> int:
    return sum(math.prod(array.shape) for array in jax.tree.leaves(params))
