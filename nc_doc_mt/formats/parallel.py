"""Hypotheses and references for evaluation, in any format, aligned with each other."""

from collections.abc import Sequence
from dataclasses import dataclass

from nc_doc_mt.files import PathLike
from nc_doc_mt.formats.alignment import align
from nc_doc_mt.formats.corpus import Corpus, ReadOptions
from nc_doc_mt.formats.sides import candidates_of, load, load_side, references_of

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
    rows = align(load_side(path, options), corpus)
    return [Translations(str(path), tuple(candidates_of(row, "")[0].text for row in rows))]


def read_references(
    path: PathLike, corpus: Corpus, options: ReadOptions = _DEFAULTS
) -> list[Translations]:
    """Returns each set of references in a file, aligned with `corpus`."""
    rows = align(load_side(path, options), corpus)
    return [Translations(str(path), c) for c in zip(*map(references_of, rows), strict=True)]


def read_parallel(
    hypotheses: Sequence[PathLike], references: Sequence[PathLike], options: ReadOptions = _DEFAULTS
) -> Parallel:
    """Aligns files with `options.source`, or where there is none, with each other."""
    corpus = load(options.source or [*references, *hypotheses][0], options)
    return Parallel(
        corpus,
        tuple(t for path in hypotheses for t in read_hypotheses(path, corpus, options)),
        tuple(t for path in references for t in read_references(path, corpus, options)),
    )
