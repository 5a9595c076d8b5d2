"""Files beside a source, such as references: lining them up with it, and what they offer."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Candidate, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats.corpus import Corpus, line_block
from nc_doc_mt.formats.decoders import FLAT, without_marks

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
        for own in ours:
            if (count := len(by_id[own.id].sentences)) != len(own.sentences):
                found = f"document {own.id!r} has {count} sentences in {other.name}"
                raise UserError(f"{found} but {len(own.sentences)} in {corpus.name}")
        if len(ours) == len(theirs):
            return [sentence for document in ours for sentence in by_id[document.id].sentences]
    if (count := len(other.sentences)) != (wanted := len(corpus.sentences)):
        raise UserError(f"{other.name} has {count} sentences but {corpus.name} has {wanted}")
    return list(other.sentences)


def _by_line(other: Corpus, corpus: Corpus) -> list[Sentence]:
    rows, documents = other.sentences, corpus.documents
    lines, line_count = _lines_of(corpus)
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
        found = f"{len(rows)} {'sentences' if other.format.decoded else 'lines'}{blank}"
        raise UserError(f"{other.name} has {found} but {corpus.name} has {line_count} {unit}")
    place = rows[min(filled.difference(lines))].place
    problem = f"{place}: text opposite a break between documents in {corpus.name}"
    if not filled.issuperset(lines):
        raise UserError(f"{problem}; the files' blank lines must agree, or give --docids")
    # Systems often make something up for an empty line.
    logger.warning("%s is left out; --docids would make that line a sentence", problem)
    return [rows[index] for index in lines]


def _lines_of(corpus: Corpus) -> tuple[Sequence[int], int]:
    """Returns each sentence's line, from 0, and the number of lines."""
    if not corpus.format.by_line:
        return range(len(corpus.sentences)), len(corpus.sentences)
    # With a NUL for each sentence, the text before each NUL has that sentence's line ends.
    text = "".join(p if isinstance(p, str) else "\0".join(p.gaps) for p in corpus.pieces)
    *lines, count = itertools.accumulate(gap.count("\n") for gap in text.split("\0"))
    return lines, count


def fitted(corpus: Corpus, sides: Sequence[Corpus]) -> Corpus:
    """Returns subtitles cue by cue, if the first side has them so; any other corpus as it is."""
    if not (sides and corpus.format.by_cue and corpus.blocks and corpus.blocks[0].layout):
        return corpus
    cues, side = replace(corpus, pieces=(corpus.format.by_cue(corpus.blocks[0]),)), sides[0]
    if side.format.by_cue:
        return cues
    try:
        align(side, cues)
    except UserError:
        return corpus
    is_pool = [s.source for s in side.sentences] == [s.source for s in corpus.sentences]
    return corpus if is_pool else cues


def grouped(side: Corpus, source: Corpus, *, plain_too: bool = False) -> Corpus:
    """Makes a sentence of each run of n lines, if a list has n for each of the source's."""
    if side.format is not FLAT and not (plain_too and side.format.name == "text"):
        return side
    rows, counts = list(side.sentences), (_lines_of(source)[1], len(source.sentences))
    while not (size := next((len(rows) // n for n in counts if n and len(rows) % n == 0), 0)):
        if not rows or not is_blank(rows.pop()):
            return side
    if size < 2 or sum(bool(row.source or row.candidates) for row in rows) <= counts[1]:
        return side
    logger.info("%s: read as %d candidates for each line of %s", side.name, size, source.name)
    sentences = []
    for run in (rows[start : start + size] for start in range(0, len(rows), size)):
        own = [Candidate(without_marks(row.source)) for row in run if row.source]
        offered = (*own, *(candidate for row in run for candidate in row.candidates))
        sentences.append(Sentence("", offered, place=run[0].place))
    return replace(side, format=FLAT, pieces=(line_block("d1", sentences),))


def is_result(corpus: Corpus) -> bool:
    """Whether each sentence was read with the translation that an earlier run chose."""
    return all(_result(sentence) is not None for sentence in corpus.sentences)


def candidates_in(side: Corpus, rows: Sequence[Sentence]) -> list[tuple[Candidate, ...]]:
    """Returns what a file of system outputs offers for each of its `rows`."""
    if any(_result(row) is not None for row in rows):
        texts = [_result(row) or "" for row in rows]
    elif side.format.decoded or any(row.candidates for row in rows):
        return [row.candidates for row in rows]
    elif side.format.labelled and rows:
        raise UserError(f"{side.name} holds no system's output")
    else:
        # In a table with no header, the last column is the translation.
        texts = [(row.source, *row.references)[-1] for row in rows]
    return [(Candidate(text, extra={"system": side.name}),) for text in texts]


def outputs_in(side: Corpus, corpus: Corpus) -> list[tuple[Candidate, ...]]:
    """Returns what a file of system outputs offers for each sentence of `corpus`."""
    side = grouped(side, corpus)
    return candidates_in(side, align(side, corpus))


def references_in(side: Corpus, corpus: Corpus) -> list[tuple[str, ...]]:
    """Returns what a file of references offers for each sentence of `corpus`."""
    rows = align(side, corpus)
    if any(row.references for row in rows):
        for row in rows:
            if row.source and not row.references and row.pinned is None:
                raise UserError(f"{row.place}: this sentence has no reference, though others do")
        return [row.references or (row.pinned or "",) for row in rows]
    if rows and (side.format.labelled or any(len(row.candidates) > 1 for row in rows)):
        raise UserError(f"{side.name} holds no references")
    return [(offered[0].text if offered else "",) for offered in candidates_in(side, rows)]


def _result(row: Sentence) -> str | None:
    translation = row.extra.get("translation")
    return translation.strip() if isinstance(translation, str) else None
