"""What is checked in all of the input before any of it is translated."""

import collections
import logging
import math
import unicodedata
from collections.abc import Iterator, Sequence

from nc_doc_mt.backends.jax import encoding
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.documents import Document, Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.search.candidates import eligible
from nc_doc_mt.search.objective import BUILT_IN, own_scores

logger = logging.getLogger(__name__)


def check_candidates(pool: Pool) -> None:
    """Every sentence has something to choose, and every score can be compared."""
    for index, sentence in enumerate(pool.sentences):
        eligible(pool, index)
        for candidate in sentence.candidates:
            for name in candidate.features.keys() & BUILT_IN:
                raise UserError(f"{pool.locate(index)}: a feature may not be named {name!r}")
            for name, value in own_scores(candidate).items():
                if not math.isfinite(value):
                    raise UserError(f"{pool.locate(index)}: the score {name!r} is {value}")


def check_sources(documents: Sequence[Document], model: LoadedModel, role: str) -> None:
    """The model can take every source: as its input or, as the channel, as its output."""
    for passage in _sources(documents):
        if role == "channel":
            encoding.output_ids(model, passage.text, passage.place)
        else:
            encoding.input_ids(model, passage)


def check_characters(documents: Sequence[Document], model: LoadedModel, role: str) -> None:
    """Warns of characters outside the vocabulary, and refuses text that is mostly such."""
    tokenizer = model.output_tokenizer if role == "channel" else model.input_tokenizer
    counts = collections.Counter(c for p in _sources(documents) for c in p.text if not c.isspace())
    unknown = {
        character
        for character in counts
        # A combining mark is normalised together with its letter, so alone it tells nothing.
        if not unicodedata.combining(character)
        and tokenizer.unknown_id in tokenizer.encode(character)
    }
    if not unknown:
        return
    place, example = next((p.place, c) for p in _sources(documents) for c in p.text if c in unknown)
    count = sum(counts[character] for character in unknown)
    message = (
        f"{count} of {counts.total()} source characters are unknown to {model.name}; "
        f"the first is {example!r} ({place})"
    )
    if 2 * count <= counts.total():
        logger.warning("warning: %s", message)
        return
    chinese = sum(counts[c] for c in unknown if unicodedata.name(c, "").startswith("CJK"))
    advice = "--preset zh-en" if 2 * chinese > count else "--source-lang, or another --preset"
    raise UserError(f"{message}. The text seems to be in another language: try {advice}")


def open_sentences(document: Document) -> list[int]:
    """The indices of the sentences that have a choice to make: neither empty nor pinned."""
    return [
        index
        for index, sentence in enumerate(document.sentences)
        if sentence.source.strip() and sentence.pinned is None
    ]


def _sources(documents: Sequence[Document]) -> Iterator[ModelInput]:
    for document in documents:
        for index in open_sentences(document):
            yield ModelInput(document.sentences[index].source, place=document.locate(index))
