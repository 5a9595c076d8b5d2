"""Taking a side's tokenizer from another prepared folder, or from a model."""

import dataclasses

import tokenizers

from nc_doc_mt.errors import UserError
from nc_doc_mt.files import as_path
from nc_doc_mt.preparation.settings import Side
from nc_doc_mt.preparation.store import MANIFEST, Prepared
from nc_doc_mt.text.preprocessing import Preprocessing
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.text.trained_tokenizer import TrainedTokenizer


def borrow_tokenizer(name: str, side_name: str, side: Side) -> TrainedTokenizer:
    """Returns the tokenizer that `name` has for this side.

    One of ours brings its preprocessing along. A pretrained one has none, and takes the side's.
    """
    tokenizer = _find(name, side_name)
    wanted = side.preprocessing()
    if isinstance(tokenizer, TrainedTokenizer):
        _require_agreement(name, side_name, wanted, tokenizer.preprocessing)
        return tokenizer
    backend = getattr(tokenizer, "backend", None)
    if not isinstance(backend, tokenizers.Tokenizer):
        raise UserError(f"{name}: only a vocabulary that comes as a tokenizer.json can be reused")
    return TrainedTokenizer(
        backend,
        wanted,
        start_id=tokenizer.start_id,
        end_ids=tokenizer.end_ids,
        unknown_id=tokenizer.unknown_id,
        reserved_ids=tokenizer.reserved_ids,
    )


def _find(name: str, side_name: str) -> Tokenizer:
    if (as_path(name) / MANIFEST).exists():
        return Prepared(name).tokenizer(side_name)
    from nc_doc_mt.checkpoints.load import load_model  # nothing else in `prepare` needs JAX

    model = load_model(name)
    return model.input_tokenizer if side_name == "source" else model.output_tokenizer


def _require_agreement(
    name: str, side_name: str, wanted: Preprocessing, actual: Preprocessing
) -> None:
    for field in dataclasses.fields(Preprocessing):
        asked, has = getattr(wanted, field.name), getattr(actual, field.name)
        if asked not in (field.default, has) and has != "":
            raise UserError(
                f"{name}: its {side_name} vocabulary was made with {field.name} = {has!r}, "
                f"so it cannot be used with {asked!r}"
            )
