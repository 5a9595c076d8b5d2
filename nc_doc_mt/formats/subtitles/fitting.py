"""Fitting a translation into cues and lines."""

import itertools
import re
from collections.abc import Callable, Sequence

from nc_doc_mt.formats.inline import Atom, Token, merged, partners, written
from nc_doc_mt.text.sentences import CJK
from nc_doc_mt.text.spans import CLOSE, OPEN

LINE_COLUMNS = 42
_MARKS = tuple(",;:.!?…，、；：。！？")
_WIDE = re.compile(f"[{CJK}]")
# Lines break after a space, or before a Chinese character that is no punctuation.
_BREAK = re.compile(rf"(?<= )(?! )|(?<=[{CJK}])(?<![（「『《])(?=[\u3041-\u30fa\u3400-\u9fff])")

Word = list[Token]


def divide(tokens: Sequence[Token], sizes: Sequence[int]) -> list[list[Token]]:
    """Divides a sentence in about the proportions of `sizes`, at a comma if one is near.

    Each part has a word, while words last. A style that spans a cut is closed and opened again.
    """
    words = _words(tokens)
    ends = list(itertools.accumulate(map(_columns, words), initial=0))
    cuts, pauses = [0], [False, *(text_of(word).rstrip().endswith(_MARKS) for word in words)]
    for index, size in enumerate(itertools.accumulate(sizes[:-1]), 1):
        ideal, first = ends[-1] * size / max(1, sum(sizes)), min(cuts[-1] + 1, len(words))
        places = range(first, max(first, len(words) - len(sizes) + index) + 1)
        cuts.append(min((abs(ends[at] - ideal) - 8 * pauses[at], at) for at in places)[1])
    parts = _joined(words, cuts)
    closers = {t.key: t for t in tokens if isinstance(t, Atom) and t.kind == CLOSE}
    for part, following in itertools.pairwise(parts):
        marks = [token for token in part if isinstance(token, Atom)]
        pairs = partners(marks)
        opened = (atom for at, atom in enumerate(marks) if atom.kind == OPEN and at not in pairs)
        spanning = [atom for atom in opened if atom.key in closers]
        if part and isinstance(part[-1], str):
            part[-1] = part[-1].rstrip()
        part += [closers[atom.key] for atom in reversed(spanning)]
        following[:0] = spanning
    return parts


def wrap(tokens: Sequence[Token], escape: Callable[[str], str]) -> list[str]:
    """Breaks a turn into the fewest lines that fit, of lengths as even as they can be."""
    words = _words(tokens)
    # Each word's width, with its space and without.
    widths = [(_columns(word), _columns([text_of(word).rstrip()])) for word in words]
    fewest = len(_line_starts(widths, LINE_COLUMNS))
    least = sum(bare for _, bare in widths) // fewest if fewest > 1 else LINE_COLUMNS
    tries = (_line_starts(widths, w) for w in range(min(least, LINE_COLUMNS), LINE_COLUMNS + 1))
    lines = _joined(words, next(starts for starts in tries if len(starts) <= fewest))
    return [text for line in lines if (text := written(line, escape).strip())]


def _line_starts(widths: Sequence[tuple[int, int]], columns: int) -> list[int]:
    starts, used = [0], 0
    for index, (spaced, bare) in enumerate(widths):
        if used and bare and used + bare > columns:
            starts.append(index)
            used = 0
        used += spaced
    return starts


def _joined(words: Sequence[Word], starts: Sequence[int]) -> list[list[Token]]:
    runs = (words[start:end] for start, end in itertools.pairwise([*starts, len(words)]))
    return [[token for word in run for token in word] for run in runs]


def _words(tokens: Sequence[Token]) -> list[Word]:
    """A word has the space that follows it, and the tags that touch it."""
    words: list[Word] = [[]]
    for token in merged(tokens):
        ended = text_of(words[-1]).endswith(" ") and text_of(words[-1]).strip()
        first, *rest = _BREAK.split(token) if isinstance(token, str) else [token]
        if ended and not (first.isspace() if isinstance(first, str) else first.kind == CLOSE):
            words.append([])
        words[-1].append(first)
        words += [[part] for part in rest if part]
    return [word for word in words if word]


def text_of(word: Sequence[Token]) -> str:
    return "".join(token for token in word if isinstance(token, str))


def _columns(word: Sequence[Token]) -> int:
    return len(text := text_of(word)) + len(_WIDE.findall(text))
