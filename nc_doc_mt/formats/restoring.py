"""Restoring raw text in a file's pieces, as they are read."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.formats import limits
from nc_doc_mt.formats.corpus import Block, Piece, ReadOptions
from nc_doc_mt.text.restore import Processing, diagnose

logger = logging.getLogger(__name__)

_SAMPLE = 500


def restored(pieces: Iterable[Piece], name: str, options: ReadOptions) -> Iterator[Piece]:
    """Judges sources, references and each system's candidates apart, by the first sentences."""
    rest, head, sample = iter(pieces), [], list[Sentence]()
    for piece in rest:
        head.append(piece)
        sample += piece.document.sentences if isinstance(piece, Block) else ()
        if len(sample) >= _SAMPLE:
            break
    found = _diagnose(sample[:_SAMPLE])
    if undone := dict.fromkeys(step for p in found.values() for step in p.describe()):
        logger.info("%s: undid %s; --no-restore keeps the text as it is", name, ", ".join(undone))
    for piece in itertools.chain(head, rest):
        if undone and isinstance(piece, Block):
            sentences = tuple(_undo(s, found, options) for s in piece.document.sentences)
            piece = replace(piece, document=replace(piece.document, sentences=sentences))
        yield piece


def _diagnose(sample: Sequence[Sentence]) -> dict[str, Processing]:
    texts: dict[str, list[str]] = {"source": [], "reference": []}
    for sentence in sample:
        texts["source"].append(sentence.source)
        texts["reference"] += sentence.references
        for candidate in sentence.candidates[:20]:
            texts.setdefault(f"system {candidate.extra.get('system')}", []).append(candidate.text)
    return {
        key: diagnose([text[: limits.SENTENCE_WORDS] for text in lines])
        for key, lines in texts.items()
    }


def _undo(sentence: Sentence, found: dict[str, Processing], options: ReadOptions) -> Sentence:
    def undo(key: str, text: str, language: str | None) -> str:
        too_long = len(text) > limits.SENTENCE_CHARACTERS
        return text if too_long else found.get(key, Processing()).undo(text, language)

    target = options.target_lang
    return replace(
        sentence,
        source=undo("source", sentence.source, options.source_lang),
        references=tuple(undo("reference", text, target) for text in sentence.references),
        candidates=tuple(
            replace(c, text=undo(f"system {c.extra.get('system')}", c.text, target))
            for c in sentence.candidates
        ),
    )
