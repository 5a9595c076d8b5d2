"""Source words that recur in a document, and the English words that may translate them."""

import collections
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nc_doc_mt.text.function_words import FUNCTION_WORDS

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_SOURCE_WORD = re.compile(
    rf"(?=([{_HAN}]{{2}}))|([^\W\d_{_HAN}]{{4,}}|(?<=\w )[A-ZÄÖÜ][^\W\d_]{{2}})"
)
_TARGET_WORD = re.compile(r"(?<![\w'’])[^\W\d_]{3,}(?!\w|['’]t)")
_STEM = 7  # letters of a source word that count, so that most endings do not
_ENDING = re.compile("(?<=...)(?:e[mnrs]|[ens])$")


@dataclass(frozen=True)
class Word:
    """A content word of a translation. `place` runs from 0 to 1 along the sentence."""

    stem: str
    start: int
    end: int
    place: float


def recurring(sources: Sequence[str]) -> dict[str, dict[int, float]]:
    """For each source word that is in several sentences, its place in each of them."""
    places: dict[str, dict[int, float]] = collections.defaultdict(dict)
    for index, source in enumerate(sources):
        for match in _SOURCE_WORD.finditer(source):
            word = match[1] or _ENDING.sub("", _folded(match[2]))[:_STEM]
            places[word].setdefault(index, match.start() / len(source))
    return {word: found for word, found in places.items() if len(found) > 1}


def content_words(text: str) -> Iterator[Word]:
    for match in _TARGET_WORD.finditer(text):
        if match[0].lower() not in FUNCTION_WORDS:
            yield Word(stem(match[0]), *match.span(), match.start() / len(text))


def stems(text: str) -> set[str]:
    return {word.stem for word in content_words(text)}


def stem(word: str) -> str:
    """The same for an English word's singular and plural, and for most forms of a verb."""
    word = re.sub(r"(?<=..)ie[sd]$", "y", word.casefold())
    return re.sub(r"(?<=...)(?:(?<!s)s|es|ed|ing|e)$", "", word)


def _folded(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word.casefold()) if c.isalpha())
