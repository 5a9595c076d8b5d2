"""Other words in a translation's places, and which of them change only its grammar."""

import difflib
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from nc_doc_mt.text.dictionary import forms, lemma
from nc_doc_mt.text.spans import UNSPACED

_WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|\S", regex.V1)
_SHORT = 5  # letters of a pronoun, an article or an auxiliary
_STEM = 4  # first letters that two forms of a word share
_PHRASE = 2  # words
_FORMS = 12  # of a word, the shortest


class Swap(NamedTuple):
    """The text from `start` to `end` gives way to `word`, which may be a phrase."""

    start: int
    end: int
    word: str


def edited(text: str, swaps: Iterable[Swap]) -> str:
    for swap in sorted(swaps, reverse=True):
        text = text[: swap.start] + swap.word + text[swap.end :]
    return text


def at(text: str, start: int, word: str) -> Swap:
    """`word` in place of the one that begins at `start`."""
    own = _WORD.match(text, start)
    return Swap(start, own.end() if own else start, word)


def phrase(text: str, other: str, swap: Swap) -> Swap:
    """The swap as far as it takes for `other`, which has it, to go on as `text` does."""
    ours, theirs = (list(_WORD.finditer(each, swap.start)) for each in (text, other))
    for old, new in itertools.product(range(1, _PHRASE + 1), repeat=2):
        goes_on = [w[0] for w in ours[old : old + 1]] == [w[0] for w in theirs[new : new + 1]]
        if goes_on and old <= len(ours) and new <= len(theirs):
            return Swap(swap.start, ours[old - 1].end(), other[swap.start : theirs[new - 1].end()])
    return swap


def differences(text: str, other: str) -> Iterator[Swap]:
    """The words of `text` for which another translation has others."""
    ours, theirs = list(_WORD.finditer(text)), _WORD.findall(other)
    matcher = difflib.SequenceMatcher(None, [word[0] for word in ours], theirs, autojunk=False)
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        if kind == "replace":
            pairs = zip(ours[start:end], theirs[other_start:other_end], strict=False)
            yield from (Swap(own.start(), own.end(), word) for own, word in pairs)


def neighbours_forms(text: str, swap: Swap, language: str) -> Iterator[Swap]:
    """The other forms, by a dictionary, of the words on either side of a swap."""
    words = [word for word in _WORD.finditer(text) if word[0] != "-"]
    before = [word for word in words if word.end() <= swap.start][-1:]
    after = [word for word in words if word.start() >= swap.end][:1]
    for word in before + after:
        for form in forms(lemma(word[0].lower(), language), language)[:_FORMS]:
            if form.lower() != word[0].lower():
                yield at(text, word.start(), form.capitalize() if word[0].istitle() else form)


def is_grammar(text: str, swap: Swap, language: str) -> bool:
    """Whether it changes only short words and forms. Of others, context mostly tells the topic."""
    own, new = text[swap.start : swap.end].split(), swap.word.split()
    if not (own and all(map(str.isalpha, own + new))):
        return False
    if not swap.start and own[0][0].isupper() != new[0][0].isupper():
        return False
    return all(
        len(word) <= _SHORT or any(is_inflection(word, other, language) for other in others)
        for words, others in ((own, new), (new, own))
        for word in words
    )


def has_short_word(swap: Swap) -> bool:
    return min(swap.end - swap.start, len(swap.word)) < _SHORT


def is_inflection(one: str, other: str, language: str) -> bool:
    """Whether two words are forms of one, as "können" and "kannst" are."""
    one, other = one.lower(), other.lower()
    return one[:_STEM] == other[:_STEM] or lemma(one, language) == lemma(other, language)
