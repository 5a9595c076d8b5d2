"""What is checked in all of the input before any of it is translated."""

import collections
import logging
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import regex

from nc_doc_mt.backends.model import Direction, Model
from nc_doc_mt.core.documents import Document, Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import eligible, open_sentences
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.pipeline.roles import Roles
from nc_doc_mt.protection.models import shown
from nc_doc_mt.search.objective import BUILT_IN, own_scores
from nc_doc_mt.text.spans import EMOJI, without_spans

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


def check_sources(
    documents: Sequence[Document], roles: Roles, needed: Sequence[str], protect: bool
) -> None:
    """Loads the models of the `needed` roles, and makes sure that they can take every source."""
    sources = [
        ModelInput(document.sentences[index].source, place=document.locate(index))
        for document in documents
        for index in open_sentences(document)
    ]
    models = [(model, role) for role in needed for model in roles.models(role)]
    for number, (model, role) in enumerate(models if sources else ()):
        direction, masker = roles.direction(role), roles.masker(role)
        if not number:
            words = [replace(s, text=_language_and_emoji(s.text)) for s in sources]
            _check_characters(words if protect else sources, model, direction)
        masked = (shown(s, masker) for s in sources if not masker.mask(s.text).is_verbatim)
        model.check(list(masked) if protect else sources, direction)


def _language_and_emoji(text: str) -> str:
    return "".join([without_spans(text), *regex.findall(EMOJI, text, regex.V1)])


def _check_characters(sources: Sequence[ModelInput], model: Model, direction: Direction) -> None:
    """Warns of characters outside the vocabulary, and refuses text that is mostly such."""
    counts = collections.Counter(c for source in sources for c in source.text if not c.isspace())
    # A combining mark is normalised together with its letter, so alone it tells nothing.
    letters = [character for character in counts if not unicodedata.combining(character)]
    unknown = model.unknown_characters(letters, direction)
    if not unknown:
        return
    place, example = next((p.place, c) for p in sources for c in p.text if c in unknown)
    count = sum(counts[character] for character in unknown)
    message = (
        f"{count} of {counts.total()} source characters are unknown to {model.name}; "
        f"the first is {example!r} ({place})"
    )
    # Emoji, signs and the accents of a name are no sign of another script.
    foreign = sum(counts[c] for c in unknown if regex.match(r"(?V1)[A-Za-z[\p{L}--\p{Latin}]]", c))
    if 2 * foreign <= counts.total():
        logger.warning("warning: %s", message)
        return
    chinese = sum(counts[c] for c in unknown if unicodedata.name(c, "").startswith("CJK"))
    advice = "--preset zh-en" if 2 * chinese > count else "--source-lang, or another --preset"
    raise UserError(f"{message}. The text seems to be in another language: try {advice}")
