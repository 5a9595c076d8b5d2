"""What happens to text before it is cut into pieces, and how that is undone."""

import collections
import functools
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from nc_doc_mt.core.errors import UserError, needs_extra

CASINGS = ("keep", "lower", "true")

_HAN = "\u3000-\u303f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U000323af"
_SPACE_BESIDE_HAN = re.compile(f"(?<=[{_HAN}]) | (?=[{_HAN}])")
_ENDS_SENTENCE = re.compile(r"[.!?][\"'”’)\]]*$")
_WORD = re.compile(r"\w+(?:['’-]\w+)*")


@dataclass(frozen=True)
class Preprocessing:
    """The steps for one language, in the order in which they run. White space is always tidied.

    `segment` splits Chinese into words with jieba, and `moses` is the Moses tokenizer without its
    XML escapes. `casing` is "keep", "lower" or "true".
    """

    language: str = ""
    normalize_punctuation: bool = False
    segment: bool = False
    moses: bool = False
    casing: str = "keep"

    def __post_init__(self) -> None:
        if self.casing not in CASINGS:
            raise UserError(f"casing must be one of {', '.join(CASINGS)}, not {self.casing!r}")

    def tokenize(self, text: str) -> str:
        """Runs every step but the casing, which may have to be learnt from this step's output."""
        text = " ".join(text.split())
        if self.normalize_punctuation:
            text = _moses("MosesPunctNormalizer", self.language).normalize(text)
        if self.segment:
            text = " ".join(_jieba().cut(text))
        if self.moses:
            text = " ".join(_moses("MosesTokenizer", self.language).tokenize(text, escape=False))
        return " ".join(text.split())

    def recase(self, text: str, true_cases: Mapping[str, str]) -> str:
        """Applies the casing. `true_cases` is what `learn_true_cases` returned."""
        if self.casing == "lower":
            return text.lower()
        if self.casing == "keep":
            return text
        return "".join(
            gap + (true_cases.get(word.lower(), word) if first else word)
            for gap, word, first in _words(text)
        )

    def restore(self, text: str) -> str:
        """Undoes what can be undone: true-casing, tokenisation and segmentation."""
        if self.casing == "true":
            text = "".join(
                gap + (word[:1].upper() + word[1:] if first and word.islower() else word)
                for gap, word, first in _words(text)
            )
        if self.moses:
            text = detokenize(text, self.language)
        text = " ".join(text.split())
        return _SPACE_BESIDE_HAN.sub("", text) if self.segment else text


def detokenize(text: str, language: str) -> str:
    """Undoes the Moses tokenizer, but for its XML escapes."""
    return _moses("MosesDetokenizer", language).detokenize(text.split(), unescape=False)


def learn_true_cases(lines: Iterable[str]) -> dict[str, str]:
    """Maps each lower-cased word to its commonest form away from the start of a sentence."""
    counts = collections.Counter(
        word for line in lines for _, word, first in _words(line) if word and not first
    )
    forms: dict[str, str] = {}
    for word, _ in counts.most_common():
        forms.setdefault(word.lower(), word)
    return forms


def _words(text: str) -> Iterator[tuple[str, str, bool]]:
    """Yields (what precedes a word, the word, whether it opens a sentence), then the text's end."""
    end = 0
    for match in _WORD.finditer(text):
        gap = text[end : match.start()]
        # The last piece touches the word, so the full stop of "3.5" or "a.m" ends nothing.
        after_stop = any(_ENDS_SENTENCE.search(piece) for piece in gap.split(" ")[:-1])
        yield gap, match[0], end == 0 or (after_stop and ".." not in gap)
        end = match.end()
    yield text[end:], "", False


@functools.cache
def _moses(tool: str, language: str) -> Any:
    import sacremoses  # takes a second, and most models do without

    return getattr(sacremoses, tool)(lang=language or "en")


@functools.cache
def _jieba() -> Any:
    with needs_extra("chinese", "segmenting Chinese"):
        import jieba

    jieba.setLogLevel(logging.WARNING)
    return jieba.Tokenizer()
