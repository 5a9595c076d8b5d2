"""Fitting a translation into cues and lines."""

import itertools
import re
from collections.abc import Sequence

from nc_doc_mt.formats.inline import CLOSE, OPEN, Atom, Token
from nc_doc_mt.text.sentences import CJK, is_cjk

LINE_COLUMNS = 42
_MARKS = tuple(",;:.!?…，、；：。！？")
# Lines break after a space, or before a Chinese character that is no punctuation.
_BREAK = re.compile(rf"(?<= )(?! )|(?<=[{CJK}])(?<![（「『《])(?=[\u3041-\u30fa\u3400-\u9fff])")

Word = list[Token]


def divide(tokens: Sequence[Token], sizes: Sequence[int]) -> list[list[Token]]:
    """Divides a sentence in about the proportions of `sizes`, at a comma if one is near.

    Each part has a word, while words last. A style that spans a cut is closed and opened again.
    """
    words = _words(tokens)
    ends = list(itertools.accumulate(map(_columns, words), initial=0))
    cuts, pauses = [0], [False, *(_text(word).rstrip().endswith(_MARKS) for word in words)]
    for index, size in enumerate(itertools.accumulate(sizes[:-1]), 1):
        ideal, first = ends[-1] * size / max(1, sum(sizes)), min(cuts[-1] + 1, len(words))
        places = range(first, max(first, len(words) - len(sizes) + index) + 1)
        cuts.append(min((abs(ends[at] - ideal) - 8 * pauses[at], at) for at in places)[1])
    parts = [[t for word in words[a:b] for t in word] for a, b in itertools.pairwise([*cuts, None])]
    marks = [token for token in tokens if isinstance(token, Atom)]
    opened: list[Atom] = []
    for part, following in itertools.pairwise(parts):
        for atom in (token for token in part if isinstance(token, Atom)):
            opened += [atom] if atom.kind == OPEN else []
            if atom.kind == CLOSE and opened and opened[-1].key == atom.key:
                opened.pop()
        closers = {atom.key: atom for atom in marks if atom.kind == CLOSE}
        spanning = [atom for atom in opened if atom.key in closers]
        if part and isinstance(part[-1], str):
            part[-1] = part[-1].rstrip()
        part += [closers[atom.key] for atom in reversed(spanning)]
        following[:0], opened = spanning, []
    return parts


def wrap(tokens: Sequence[Token]) -> list[list[Token]]:
    """Breaks a turn into the fewest lines that fit, of lengths as even as they can be."""
    words = _words(tokens)
    fewest = len(_filled(words, LINE_COLUMNS))
    narrowest = 1 if fewest > 1 else LINE_COLUMNS
    tries = (_filled(words, width) for width in range(narrowest, LINE_COLUMNS + 1))
    return next(lines for lines in tries if len(lines) <= fewest)


def _filled(words: Sequence[Word], width: int) -> list[list[Token]]:
    lines: list[list[Token]] = []
    used = 0
    for word in words:
        shown = _text(word).rstrip()
        if not lines or (shown and used + _columns([shown]) > width):
            lines.append([])
            used = 0
        lines[-1] += word
        used += _columns(word)
    return lines


def _words(tokens: Sequence[Token]) -> list[Word]:
    """A word has the space that follows it, and the tags that touch it."""
    words: list[Word] = [[]]
    for token in tokens:
        ended = _text(words[-1]).endswith(" ") and _text(words[-1]).strip()
        first, *rest = _BREAK.split(token) if isinstance(token, str) else [token]
        if ended and not (first.isspace() if isinstance(first, str) else first.kind == CLOSE):
            words.append([])
        words[-1].append(first)
        words += [[part] for part in rest if part]
    return [word for word in words if word]


def _text(word: Sequence[Token]) -> str:
    return "".join(token for token in word if isinstance(token, str))


def _columns(word: Sequence[Token]) -> int:
    return len(text := _text(word)) + sum(map(is_cjk, text))
