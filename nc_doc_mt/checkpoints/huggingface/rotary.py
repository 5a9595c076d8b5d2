"""The settings of rotary positions, in the spellings of every version of transformers."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def frequencies(settings: Mapping[str, Any], head_dim: int) -> tuple[float, tuple[float, ...]]:
    """The base, and how much slower each frequency turns in a model extended to longer text."""
    rope = settings.get("rope_parameters") or settings.get("rope_scaling") or {}
    if (rope.get("partial_rotary_factor") or settings.get("partial_rotary_factor") or 1) != 1:
        raise ValueError("partial_rotary_factor is not supported")
    base = float(rope.get("rope_theta") or settings.get("rope_theta", 10000.0))
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind == "default":
        return base, ()
    if kind == "linear":
        return base, (float(rope["factor"]),) * (head_dim // 2)
    if kind == "dynamic" and rope.get("alpha"):  # Hunyuan's, which depends on no length
        return base * rope["alpha"] ** (head_dim / (head_dim - 2)), ()
    if kind != "llama3":
        raise ValueError(f"rotary scaling of type {kind!r} is not supported")
    turns = base ** (-np.arange(0, head_dim, 2) / head_dim) / (2 * np.pi)
    turns *= rope["original_max_position_embeddings"]
    bounds = [rope["low_freq_factor"], rope["high_freq_factor"]]
    return base, tuple((1 / np.interp(turns, bounds, [1 / rope["factor"], 1.0])).tolist())
