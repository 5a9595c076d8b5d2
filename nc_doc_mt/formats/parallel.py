"""Hypotheses and references for evaluation, in any format, aligned with each other.

They are scored as they were written. Only a decoder's own output is restored to raw text.
"""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nc_doc_mt.core.files import PathLike
from nc_doc_mt.formats import docids
from nc_doc_mt.formats.alignment import align, is_blank
from nc_doc_mt.formats.corpus import Corpus, Piece, ReadOptions, line_block
from nc_doc_mt.formats.flat_lists import grouped
from nc_doc_mt.formats.lines import TextFile
from nc_doc_mt.formats.sides import candidates_in, fitted, load, load_side, references_in
from nc_doc_mt.text.restore import diagnose

logger = logging.getLogger(__name__)

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Translations:
    """One system's output, or one set of references: a string for each sentence."""

    name: str
    sentences: tuple[str, ...]


@dataclass(frozen=True)
class Parallel:
    """Aligned translations. `corpus` has their document boundaries."""

    corpus: Corpus
    hypotheses: tuple[Translations, ...]
    references: tuple[Translations, ...]


def read_hypotheses(
    path: PathLike, corpus: Corpus, options: ReadOptions = _DEFAULTS
) -> list[Translations]:
    """Returns the output of each system in a file, aligned with `corpus`."""
    return _hypotheses(load_side(path, replace(options, verbatim=True)), corpus)


def read_references(
    path: PathLike, corpus: Corpus, options: ReadOptions = _DEFAULTS
) -> list[Translations]:
    """Returns each set of references in a file, aligned with `corpus`."""
    return _references(load_side(path, replace(options, verbatim=True)), corpus)


def read_parallel(
    hypotheses: Sequence[PathLike], references: Sequence[PathLike], options: ReadOptions = _DEFAULTS
) -> Parallel:
    """Aligns files with `options.source`, or where there is none, with each other.

    `options.format` is the source's, or where there is none, every file's.
    """
    options = replace(options, verbatim=True)
    format = None if options.source else options.format
    sides = {path: load_side(path, options, format) for path in (*references, *hypotheses)}
    if options.source:
        corpus = load(options.source, options)
        for side in list(sides.values())[:1]:
            corpus = fitted(corpus, side)
    else:
        corpus = _common_layout(list(sides.values()), options)
    return Parallel(
        corpus,
        tuple(found for path in hypotheses for found in _hypotheses(sides[path], corpus)),
        tuple(found for path in references for found in _references(sides[path], corpus)),
    )


def _common_layout(sides: Sequence[Corpus], options: ReadOptions) -> Corpus:
    first = next((side for side in sides if not side.format.by_line), sides[0])
    if options.docids is not None:
        ids = TextFile(options.docids, options.encoding)
        return replace(first, pieces=tuple(docids.regroup(first.pieces, first.name, ids)))
    if not first.format.by_line:
        return first
    # With no source to say so, a line is a break between documents if it is blank in every file.
    rows = first.sentences
    filled = [{i for i, row in enumerate(side.sentences) if not is_blank(row)} for side in sides]
    last = max(filled[0], default=-1)
    used = set().union(
        *(
            lines
            for side, lines in zip(sides, filled, strict=True)
            if len(side.sentences) == len(rows) or max(lines, default=-1) == last
        )
    )
    pieces: list[Piece] = []
    numbers = itertools.count(1)
    for is_text, run in itertools.groupby(range(len(rows)), used.__contains__):
        sentences = [rows[index] for index in run]
        pieces.append(
            line_block(f"d{next(numbers)}", sentences) if is_text else "\n" * len(sentences)
        )
    return replace(first, pieces=tuple(pieces))


def _hypotheses(side: Corpus, corpus: Corpus) -> list[Translations]:
    side = grouped(side, corpus)
    rows = align(side, corpus)
    # A system's first candidate is its output. One that skipped a sentence has an empty line.
    systems: dict[str, dict[int, str]] = {}
    for index, candidates in enumerate(candidates_in(side, rows)):
        for candidate in candidates:
            system = str(candidate.extra.get("system", ""))
            systems.setdefault(system, {}).setdefault(index, candidate.text)
    return [
        _checked(
            f"{side.name}:{system}" if len(systems) > 1 else side.name,
            [texts.get(index, "") for index in range(len(rows))],
        )
        for system, texts in (systems or {"": {}}).items()
    ]


def _references(side: Corpus, corpus: Corpus) -> list[Translations]:
    rows = references_in(side, align(side, corpus))
    count = max(map(len, rows), default=1)
    # Where a sentence has fewer references, its first stands in, which gives no n-gram more.
    return [
        _checked(
            f"{side.name}:{number + 1}" if count > 1 else side.name,
            [row[number if number < len(row) else 0] for row in rows],
        )
        for number in range(count)
    ]


def _checked(name: str, sentences: Sequence[str]) -> Translations:
    if steps := diagnose(sentences[:500]).describe():
        logger.warning("%s: has %s, and is scored as it is", name, ", ".join(steps))
    return Translations(name, tuple(sentences))
