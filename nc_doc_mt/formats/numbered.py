"""What decoders' outputs share: sentences that are numbered from 0, in any order, with scores."""

import math
import re
from collections.abc import Iterator, Mapping

from nc_doc_mt.core.documents import Candidate, Sentence
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.formats import limits
from nc_doc_mt.formats.corpus import Piece, line_block

_MARKS = re.compile(r"^(?:\s*(?:</?s>|<pad>))+|(?<!\s)(?:\s*+(?:</s>|<pad>|<eos>)){1,1000}\s*$")


def without_marks(text: str) -> str:
    """Returns a hypothesis without the tokens that begin, end and pad a sequence."""
    return _MARKS.sub("", text).strip()


def parse_score(text: str, place: str) -> float:
    try:
        score = float(text)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise UserError(f"{place}: a score must be a finite number, not {text[:40]!r}")
    return score


def check_room(candidates: list[Candidate], number: int, place: str) -> None:
    if len(candidates) >= limits.CANDIDATES:
        raise UserError(
            f"{place}: sentence {number} has more than {limits.CANDIDATES:,} candidates"
        )


def in_order(sentences: Mapping[int, Sentence], name: str) -> Iterator[Piece]:
    """Yields one document, in which a number that is missing has an empty sentence."""
    if not sentences:
        return
    last = max(sentences)
    if last - len(sentences) > limits.MISSING_SENTENCES:
        raise UserError(
            f"{sentences[last].place}: sentence number {last}, in a file of {len(sentences)}"
        )
    missing = Sentence("", place=name)
    yield line_block("d1", [sentences.get(number, missing) for number in range(last + 1)])
