"""A hash of everything that decides a translation, by which a job knows its own earlier work."""

import contextlib
import hashlib
import json

from nc_doc_mt.backends.model import Model
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.plugins import code_fingerprint
from nc_doc_mt.pipeline.roles import Roles
from nc_doc_mt.pipeline.settings import Settings
from nc_doc_mt.scores.context import needs_lm


def fingerprint(settings: Settings, roles: Roles) -> str:
    """Models count by their content, wherever they are kept."""
    described = dict(vars(settings))
    del described["requests"], described["request_timeout"]  # they change only the pace
    if settings.dtype == "float32":  # as jobs recorded it while that was the default
        described["dtype"] = None
    described["weights"] = {name: float(w) for name, w in settings.weights.as_dict().items()}
    described["scores"] = {name: code_fingerprint(f) for name, f in settings.scores.items()}
    described["proposal"] = [_content(model) for model in roles.models("proposal")]
    for role in ("channel", "lm"):
        weights = settings.weights_in_use
        is_used = needs_lm(weights.as_dict()) if role == "lm" else weights[role]
        used = roles.models(role) if is_used else []
        described[role] = _content(used[0]) if used else None
    # A setting at its default is left out, so that adding one keeps old fingerprints valid.
    usual = vars(Settings())
    chosen = {name: value for name, value in described.items() if value != usual[name]}
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()


def _content(model: Model) -> str:
    with contextlib.suppress(UserError):  # a model that cannot be had may not be needed
        return model.fingerprint()
    return model.name
