"""Weights as users give them: by name, as text such as "lm=1,channel=2", or as `tune`'s file."""

import json
import os
from collections.abc import Mapping
from typing import Any

from nc_doc_mt.core.errors import UserError, first_line
from nc_doc_mt.core.files import as_path
from nc_doc_mt.search.objective import WEIGHTS_VERSION, Weights

# A file of version 1 knew nothing of these scores, nor of variants.
_SINCE_VERSION_2 = ("context", "outside", "pronouns", "consensus", "fidelity", "terms")


def merged(weights: Weights, given: Any) -> tuple[Weights, bool]:
    """`weights` with the given ones in their place, and whether those are of version 1."""
    changes, version = _read(given)
    dropped = set(_SINCE_VERSION_2 if version == 1 else ())
    dropped |= {"context"} if changes.get("lm") == 0 else set()  # lm=0 means no LM
    features = {name: w for name, w in weights.features.items() if name not in dropped}
    return Weights(**{**vars(weights), "features": features}).updated(changes), version == 1


def _read(given: Any) -> tuple[Mapping[str, float], int]:
    if isinstance(given, Mapping):
        return given, WEIGHTS_VERSION
    if not isinstance(given, str | os.PathLike) or not (text := os.fspath(given)):
        raise UserError(f"weights must be a dictionary, a text or a file, not {given!r}")
    if "=" in text and not text.endswith(".json"):
        return _parsed(text), WEIGHTS_VERSION
    try:
        saved = json.loads(as_path(text).read_bytes())
        if (version := saved.get("version", 1)) > WEIGHTS_VERSION:
            raise ValueError("written by a newer nc-doc-mt; upgrade to read it")
        weights = saved.get("weights", saved)
        Weights().updated(weights)
    except (OSError, ValueError, AttributeError, TypeError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise UserError(f"{text}: cannot read the weights: {reason}") from error
    return weights, version


def _parsed(text: str) -> dict[str, float]:
    pairs = [part.partition("=") for part in text.split(",")]
    try:
        weights = {name.strip(): float(value) for name, _, value in pairs}
    except ValueError:
        raise UserError(f"weights are written as lm=1,channel=2, not {text!r}") from None
    if len(weights) < len(pairs):
        raise UserError(f"the weights {text!r} name one score twice")
    return weights
