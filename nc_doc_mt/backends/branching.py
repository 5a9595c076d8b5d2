"""The other words that a translation model could have written, whatever its tokens are.

One pass over a draft gives the likeliest tokens after each of its prefixes. Those that begin a word
are then read on for a few rounds, so that "▁", "e", "s" becomes "es".
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from nc_doc_mt.core.protocols import Branch
from nc_doc_mt.text.words import count_words

ROUNDS = 4  # the pass over the draft, and three that each add a token to the other words
CHOICES = 12  # tokens that a model offers after each prefix
NO_TEXT = "\n"  # the spelling of the end of a sentence, and of other marks
LEAST_RATIO = -5.0
_LEAST_END = 0.1  # the chance that a word ends, for it to count as whole
_FRAGMENT = 2  # letters that tell little of their word
_LETTERS = r"[^\W_]"

Path = tuple[Any, ...]  # the tokens of a translation so far
Choices = dict[Any, float]  # next tokens, with their log-probabilities


class Draft:
    """A translation, and the model's `choices` after each path that it has read.

    `spell` gives a token's text, with the space before it. The choices after a prefix of the draft
    must include the draft's own next token. The first `given` characters are not branched.
    """

    def __init__(
        self, text: str, tokens: Sequence[Any], spell: Callable[[Any], str], given: int = 0
    ) -> None:
        self.tokens, self._text, self._spell = tuple(tokens), text, spell
        self.prefixes = [self.tokens[:end] for end in range(len(tokens))]
        self._words = [word for word in self._find_words() if word[0].start() >= given]
        self.choices: dict[Path, Choices] = {}

    def unread(self, count: int, most: int) -> list[Path]:
        """Up to `most` paths to read next: first the fragments of words, then the likeliest."""
        paths = [
            (len(word) > _FRAGMENT, -ratio, path)
            for _, start, end in self._words
            for ratio, word, path in self._others(start, end)[: count + 1]
            if path not in self.choices
        ]
        return list(dict.fromkeys(path for *_, path in sorted(paths)))[:most]

    def branches(self, count: int) -> list[Branch]:
        found = []
        for match, start, end in self._words:
            ratios: dict[str, float] = {}
            has_gained_capital = match[0][0].isupper() and self._word(start, end)[0].islower()
            for ratio, word, _ in self._others(start, end):
                ratios.setdefault(
                    word[:1].upper() + word[1:] if has_gained_capital else word, ratio
                )
            words = [word for word in ratios if word not in ("", match[0])][:count]
            found += [Branch(match.start(), word, ratios[word]) for word in words]
        return found

    def _find_words(self) -> Iterator[tuple[re.Match[str], int, int]]:
        """Each word of the draft: where it is in the text, and its first and last token."""
        start = cursor = 0
        while start < len(self.tokens):
            end = start + 1
            while end < len(self.tokens) and self._goes_on(
                self._word(start, end), self.tokens[end]
            ):
                end += 1
            word = re.match(f"{_LETTERS}+", self._word(start, end))
            if word and (match := re.compile(word[0], re.IGNORECASE).search(self._text, cursor)):
                yield match, start, end
                cursor = match.end()
            start = end

    def _word(self, start: int, end: int) -> str:
        return "".join(map(self._spell, self.tokens[start:end])).lstrip(" ")

    def _goes_on(self, word: str, token: Any) -> bool:
        longer = word + self._spell(token)
        return re.fullmatch(f"{_LETTERS}+", longer) is not None and count_words(longer) == 1

    def _others(self, start: int, end: int) -> list[tuple[float, str, Path]]:
        """What could stand for the draft's tokens from `start` to `end`, likeliest first.

        Each is a whole word, or the beginning of one whose path has not been read.
        """
        tokens, found = self.tokens, []
        own = sum(self.choices[tokens[:i]][tokens[i]] for i in range(start, end))
        is_spaced = self._spell(tokens[start]).startswith(" ")
        stack = [
            (score - own, word, (*tokens[:start], token))
            for token, score in self.choices[tokens[:start]].items()
            if (word := self._spell(token).lstrip(" ")).isalnum() or not word
            if is_spaced == self._spell(token).startswith(" ")
        ]
        while stack:
            ratio, word, path = entry = stack.pop()
            if ratio < LEAST_RATIO or path == tokens[:end]:
                continue
            chance_of_end = float(path not in self.choices)
            for token, score in self.choices.get(path, {}).items():
                if self._goes_on(word, token):
                    stack.append((ratio + score, word + self._spell(token), (*path, token)))
                elif word:
                    chance_of_end += math.exp(score)
            if chance_of_end >= _LEAST_END:
                found.append(entry)
        return sorted(found, key=lambda entry: -entry[0])


def spelling(decode: Callable[[list[Any]], str], letter: Any, token: Any) -> str:
    """A token's text as it follows another, the `letter`: a decoder drops the first one's space."""
    return decode([letter, token])[len(decode([letter])) :] or " "
