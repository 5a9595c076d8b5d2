"""Transformer-XL and the LSTM against plain implementations."""

import itertools

import jax
import numpy as np
import pytest

from nc_doc_mt.models.attention import KeyValues
from nc_doc_mt.models.tokens import Tokens
from tests.tiny_models import apply, language_model

IDS = np.random.default_rng(0).integers(4, 40, 30)


def plain_transformer_xl(params, config, ids):
    """Dai et al. (2019), a query at a time, with attention to the whole window."""

    def norm(p, x):
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * p["scale"] + p["bias"]

    def linear(p, x):
        return x @ p["kernel"] + p["bias"]

    def heads(p, x):
        return linear(p, x).reshape(len(x), config.num_heads, -1)

    width = config.emb_dim
    angles = np.arange(len(ids))[:, None] / 10000 ** (np.arange(0, width, 2) / width)
    x = params["embedder"]["embedding"][ids].astype(float) * width**0.5
    for index in range(config.num_layers):
        layer = jax.tree.map(lambda p, index=index: p[index], params["decoder"]["layers"])
        p, h = layer["self_attention"], norm(layer["self_norm"], x)
        q, k, v = (heads(p[name], h) for name in ("query", "key", "value"))
        r = heads(p["distance"], np.hstack([np.sin(angles), np.cos(angles)]))
        mixed = np.zeros_like(q)
        for i in range(len(ids)):
            j = np.arange(max(0, i - config.window + 1), i + 1)
            terms = (q[i] + p["content_offset"]) * k[j] + (q[i] + p["position_offset"]) * r[i - j]
            weights = np.exp(terms.sum(-1, keepdims=True) / config.head_dim**0.5)
            mixed[i] = (weights * v[j]).sum(0) / weights.sum(0)
        x = x + linear(p["out"], mixed.reshape(len(ids), -1))
        inner = linear(layer["mlp"]["wi"], norm(layer["mlp_norm"], x))
        x = x + linear(layer["mlp"]["wo"], np.maximum(inner, 0))
    return norm(params["decoder"]["final_norm"], x) @ params["embedder"]["embedding"].T


def pytorch_lstm(params, config, ids):
    torch = pytest.importorskip("torch")
    x = torch.tensor(params["embedding"][ids])
    for index in range(config.num_layers):
        p = params[f"layers_{index}"]
        layer = torch.nn.LSTM(x.shape[-1], len(p["recurrent"]))
        arrays = (p["kernel"].T, p["recurrent"].T, p["bias"], 0 * p["bias"])
        names = layer.state_dict()
        layer.load_state_dict(dict(zip(names, map(torch.tensor, arrays), strict=True)))
        x = layer(x)[0].detach()
    return x.numpy() @ params["embedding"].T + params["bias"]


def in_segments(model, ids, positions, cuts):
    config, parts = model.module.config, []
    has_window = hasattr(config, "window")
    memory = KeyValues.empty(config, 1, config.window) if has_window else config.empty_memory(1)
    for start, end in itertools.pairwise([0, *cuts, len(ids)]):
        row = Tokens(ids[None, start:end], positions[None, start:end], np.ones((1, end - start)))
        logits, memory = apply(model.module, model.params, row, memory)
        parts.append(logits[0])
    return np.concatenate(parts)


@pytest.mark.parametrize("cuts", [(), (5, 10, 15, 20, 25), (5, 25)])
@pytest.mark.parametrize(("kind", "plain"), [("xl", plain_transformer_xl), ("lstm", pytorch_lstm)])
def test_however_a_document_is_cut_its_logits_are_the_plain_ones(kind, plain, cuts):
    model = language_model(kind)
    expected = plain(model.params, model.module.config, IDS)
    np.testing.assert_allclose(in_segments(model, IDS, np.arange(30), cuts), expected, atol=1e-4)


@pytest.mark.parametrize(("kind", "plain"), [("xl", plain_transformer_xl), ("lstm", pytorch_lstm)])
def test_the_memory_is_reset_at_each_document(kind, plain):
    model, positions = language_model(kind), np.r_[:8, :22]
    found = in_segments(model, IDS, positions, (5, 10, 15, 20, 25))[8:]
    np.testing.assert_allclose(found, plain(model.params, model.module.config, IDS[8:]), atol=1e-4)
