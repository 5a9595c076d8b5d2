"""Taking a side's tokenizer from another prepared folder, or from a model."""

import dataclasses
from collections.abc import Mapping

from nc_doc_mt.core.errors import UserError
from nc_doc_mt.preparation.settings import Side
from nc_doc_mt.preparation.store import Prepared, is_prepared
from nc_doc_mt.text.preprocessing import Preprocessing
from nc_doc_mt.text.tokenizer import Tokenizer
from nc_doc_mt.text.trained_tokenizer import TrainedTokenizer


def borrow_tokenizer(sides: Mapping[str, Side], side: str) -> Tokenizer:
    """Returns the tokenizer that the `vocabulary` of the "source" or "target" side names.

    It brings its preprocessing along. One that has none, as a pretrained model's, takes the side's.
    """
    name, wanted = sides[side].vocabulary or "", sides[side].preprocessing()
    if is_prepared(name):
        tokenizer, published = Prepared(name).tokenizer(side), False
    else:
        from nc_doc_mt.checkpoints.load import load_model  # nothing else in `prepare` needs JAX

        languages = (sides[each].language if each in sides else "" for each in ("source", "target"))
        model = load_model(name, *(language or None for language in languages))
        tokenizer = model.input_tokenizer if side == "source" else model.output_tokenizer
        published = bool(model.origin)  # its languages choose the prompt of fine-tuning
    changes_text = wanted != Preprocessing(wanted.language)
    if isinstance(tokenizer, TrainedTokenizer):  # a prepared folder's sentences have no ends
        tokenizer = dataclasses.replace(tokenizer, whole_lines=False)
    elif changes_text:
        raise UserError(
            f"{name}: a SentencePiece vocabulary takes raw text; bind only the language"
        )
    if tokenizer.preprocessing == Preprocessing() and (changes_text or published):
        return dataclasses.replace(tokenizer, preprocessing=wanted)
    for field in dataclasses.fields(Preprocessing):
        asked, has = getattr(wanted, field.name), getattr(tokenizer.preprocessing, field.name)
        if asked not in (field.default, has) and has != "":
            raise UserError(
                f"{name}: its {side} vocabulary was made with {field.name} = {has!r}, "
                f"so it cannot be used with {asked!r}"
            )
    return tokenizer
