"""A name in, a model out. A back end is one `Model` class and one line here."""

import pkgutil
from typing import Any

from nc_doc_mt.backends.function import FunctionModel, is_function
from nc_doc_mt.backends.model import Model, ModelOptions

# The first that recognises a name takes it. Each is imported only when its turn comes.
_BACK_ENDS = (
    "nc_doc_mt.backends.server.model:ServerModel",
    "nc_doc_mt.backends.ctranslate.model:CTranslateModel",
    "nc_doc_mt.backends.jax.model:JaxModel",
)


def open_model(given: Any, options: ModelOptions) -> Model:
    """The model of a name or of a user's function. Weights are read when they are first needed."""
    if is_function(given):
        return FunctionModel(given, options)
    kinds = map(pkgutil.resolve_name, _BACK_ENDS)
    return next(kind for kind in kinds if kind.recognizes(given))(given, options)
