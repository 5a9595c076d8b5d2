"""Taking a side's tokenizer from another prepared folder, or from a model."""

import dataclasses

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.preparation.store import Prepared, is_prepared
from nc_doc_mt.text.preprocessing import Preprocessing
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.text.trained_tokenizer import TrainedTokenizer


def borrow_tokenizer(name: str, side: str, wanted: Preprocessing) -> TrainedTokenizer:
    """Returns the tokenizer that `name` has for the "source" or "target" side.

    It brings its preprocessing along. One that has none, as a pretrained model's, takes `wanted`.
    """
    tokenizer = _find(name, side)
    if not isinstance(tokenizer, TrainedTokenizer):
        raise UserError(f"{name}: a SentencePiece vocabulary cannot be reused; learn a new one")
    if tokenizer.preprocessing == Preprocessing() and wanted != Preprocessing(wanted.language):
        return dataclasses.replace(tokenizer, preprocessing=wanted)
    for field in dataclasses.fields(Preprocessing):
        asked, has = getattr(wanted, field.name), getattr(tokenizer.preprocessing, field.name)
        if asked not in (field.default, has) and has != "":
            raise UserError(
                f"{name}: its {side} vocabulary was made with {field.name} = {has!r}, "
                f"so it cannot be used with {asked!r}"
            )
    return tokenizer


def _find(name: str, side: str) -> Tokenizer:
    if is_prepared(name):
        return Prepared(name).tokenizer(side)
    from nc_doc_mt.checkpoints.load import load_model  # nothing else in `prepare` needs JAX

    model = load_model(name)
    return model.input_tokenizer if side == "source" else model.output_tokenizer
