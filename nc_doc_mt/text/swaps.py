"""Other words in a translation's places, and which of them change only its grammar."""

import difflib
import itertools
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import regex

from nc_doc_mt.text.dictionary import forms, has_dictionary, is_word, lemma, stop_words
from nc_doc_mt.text.spans import UNSPACED

_WORD = regex.compile(rf"[\w--[{UNSPACED}]]+|\S", regex.V1)
_SHORT = 6  # letters of a pronoun, an article or an auxiliary
_VERY_SHORT = 4  # letters of a word that is seldom anything else
_STEM = 4  # first letters that two forms of a word share
_ENDING = 4  # last letters in which they may differ
_PHRASE = 3  # words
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
    """`word` in place of the one that begins at `start`. A sentence keeps its capital."""
    word = word[0].upper() + word[1:] if not start and text[0].isupper() else word
    own = _WORD.match(text, start)
    return Swap(start, own.end() if own else start, word)


def grown(
    text: str, finished: str, swap: Swap, favoured: Container[Swap], language: str
) -> list[tuple[Swap, ...]]:
    """A swap alone, as a phrase, and with the later words that agree with it.

    `finished` is what the proposal writes after the swap. Of its other differences from `text`,
    those count that are `favoured` anyway, repeat the swap, or give a word another form.
    """
    whole = phrase(text, finished, swap)
    later = [
        other
        for other in differences(text, finished)
        if other.start >= whole.end
        if other in favoured
        or other.word.lower() == swap.word.lower()
        or is_inflection(text[other.start : other.end], other.word, language)
    ]
    versions = dict.fromkeys([(swap,), (whole,), (whole, *later)])
    return [each for each in versions if all(is_grammar(text, s, language) for s in each)]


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
    """Whether it changes only function words and forms. Of others, context tells the topic."""
    own, new = text[swap.start : swap.end].split(), swap.word.split()
    if not (own and all(map(str.isalpha, own + new))):
        return False
    if not swap.start and own[0][0].isupper() != new[0][0].isupper():
        return False
    are_forms = all(
        is_function_word(word, language)
        or any(is_inflection(word, other, language) for other in others)
        for words, others in ((own, new), (new, own))
        for word in words
    )
    return are_forms and (not has_dictionary(language) or all(is_word(w, language) for w in new))


def is_new(source: str, text: str, swap: Swap) -> bool:
    """Whether it adds a word, and neither adds nor drops one that the source has too, as a name."""
    theirs, own, new = (
        set(_WORD.findall(each.lower()))
        for each in (source, text[swap.start : swap.end], swap.word)
    )
    return bool(new - own) and not (own ^ new) & theirs


def may_begin_phrase(text: str, swap: Swap, language: str) -> bool:
    """Whether it may lead to a form of more or fewer words: "will wash" and "washed"."""
    following = _WORD.findall(text, swap.end)[:1]
    is_fused = any(is_inflection(word, swap.word, language) for word in following)
    return is_fused or is_function_word(swap.word, language)


def is_function_word(word: str, language: str) -> bool:
    """A short stop word or, in a language that has no list of them, any very short word."""
    if listed := stop_words(language):
        return len(word) <= _SHORT and word.lower() in listed
    return len(word) <= _VERY_SHORT


def is_inflection(one: str, other: str, language: str) -> bool:
    """Whether two words are forms of one, as "können" and "kannst" are."""
    one, other = one.lower(), other.lower()
    shorter, longer = sorted(map(len, (one, other)))
    stem = max(_STEM - (shorter < _STEM), longer - _ENDING)  # "fix" is the stem of "fixed"
    return one[:stem] == other[:stem] or lemma(one, language) == lemma(other, language)
