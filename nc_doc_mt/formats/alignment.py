"""Lining up references, hypotheses and system outputs with the file that they translate."""

import itertools
import logging
from collections.abc import Sequence

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.corpus import Corpus

logger = logging.getLogger(__name__)


def is_blank(sentence: Sentence) -> bool:
    return not (sentence.source or any(candidate.text for candidate in sentence.candidates))


def align(other: Corpus, corpus: Corpus) -> list[Sentence]:
    """Returns the sentence of `other` for each sentence of `corpus`.

    Where `other` aligns by line, it must have been read with `every_line`.
    """
    return _by_line(other, corpus) if other.format.by_line else _by_document(other, corpus)


def _by_document(other: Corpus, corpus: Corpus) -> list[Sentence]:
    ours, theirs = corpus.documents, other.documents
    by_id = {document.id: document for document in theirs}
    # Ids such as d1 are only positions, which two files may count differently.
    positional = list(by_id) == [f"d{number + 1}" for number in range(len(theirs))]
    if not positional and all(document.id in by_id for document in ours):
        for document in ours:
            count = len(by_id[document.id].sentences)
            if count != len(document.sentences):
                raise UserError(
                    f"document {document.id!r} has {count} sentences in {other.name} "
                    f"but {len(document.sentences)} in {corpus.name}"
                )
        if len(ours) == len(theirs):
            return [sentence for document in ours for sentence in by_id[document.id].sentences]
    if len(other.sentences) != len(corpus.sentences):
        raise UserError(
            f"{other.name} has {len(other.sentences)} sentences "
            f"but {corpus.name} has {len(corpus.sentences)}"
        )
    return list(other.sentences)


def _by_line(other: Corpus, corpus: Corpus) -> list[Sentence]:
    rows, documents = other.sentences, corpus.documents
    lines, line_count = lines_of(corpus)
    filled = {index for index, row in enumerate(rows) if not is_blank(row)}
    # Line for line; or with one blank line between documents, as plain text would have them.
    owners = (number for number, d in enumerate(documents) for _ in d.sentences)
    spaced = [index + number for index, number in enumerate(owners)]
    # Pins leave most lines empty and may fit both, so the file's length decides first.
    is_spaced = len(rows) != line_count and len(rows) == max(spaced, default=-1) + 1
    for layout in (spaced, lines) if is_spaced else (lines, spaced):
        fits = filled.issubset(layout) and len(rows) > max(layout, default=-1)
        if fits and (layout is lines or len(rows) != line_count):
            return [rows[index] for index in layout]
    # The same sentences with other blank lines between the documents, or with none.
    runs = [len(list(run)) for blank, run in itertools.groupby(rows, is_blank) if not blank]
    if runs in ([len(document.sentences) for document in documents], [len(lines)]):
        return [row for row in rows if not is_blank(row)]
    if len(rows) != line_count:
        unit = "lines" if corpus.format.by_line else "sentences"
        blank = f" ({len(rows) - len(filled)} blank)" if len(filled) < len(rows) else ""
        raise UserError(
            f"{other.name} has {len(rows)} {'sentences' if other.format.decoded else 'lines'}"
            f"{blank} but {corpus.name} has {line_count} {unit}"
        )
    place = rows[min(filled.difference(lines))].place
    problem = f"{place}: text opposite a break between documents in {corpus.name}"
    if not filled.issuperset(lines):
        raise UserError(f"{problem}; the files' blank lines must agree, or give --docids")
    # Systems often make something up for an empty line.
    logger.warning("%s is left out; --docids would make that line a sentence", problem)
    return [rows[index] for index in lines]


def lines_of(corpus: Corpus) -> tuple[Sequence[int], int]:
    """Returns each sentence's line, from 0, and the number of lines."""
    if not corpus.format.by_line:
        return range(len(corpus.sentences)), len(corpus.sentences)
    lines, count = [], 0
    for piece in corpus.pieces:
        gaps = (piece,) if isinstance(piece, str) else piece.gaps
        for gap in gaps[:-1]:
            count += gap.count("\n")
            lines.append(count)
        count += gaps[-1].count("\n")
    return lines, count
