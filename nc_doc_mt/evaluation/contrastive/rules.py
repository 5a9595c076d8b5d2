"""Rules that spoil an English reference in a way that only its context reveals.

A rule fires where the Chinese leaves something open, the reference settles it, and the sentences
just before agree with the reference. It then changes that one thing throughout the sentence.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from nc_doc_mt.evaluation.contrastive import lexicon

_WORD = re.compile(r"[A-Za-z]+(?:['’]t\b)?|[^\sA-Za-z]")
_BOUND = re.compile(r"[A-Z][a-z]+|[a-z]+(?=[-'’])|(?<=-)[a-z]+")  # names, compounds, possessives
_OVERT_PRONOUN = re.compile("(?<!其)[他她](?!们)")
_DROPPED_PRONOUN = re.compile("[他她](?!们)")
_NUMBER_MARK = re.compile(r"[们些各每都\d两几]|[一二三四五六七八九十][个位只条件本张辆把名台种家]")
_TIME_MARK = re.compile("[了过曾昨已今将刚]|现在|明天|正在|当时|以前|之前|原来|原本|那时")


@dataclass(frozen=True)
class Example:
    """A sentence, and the references before it. `dropped` is None if the corpus marks nothing."""

    source: str
    dropped: Sequence[str] | None
    reference: str
    context: Sequence[str]


@dataclass(frozen=True)
class Contrast:
    """The spoilt sentence. It says `other` where the reference says `answer`, such as "past"."""

    text: str
    answer: str
    other: str

    @property
    def choice(self) -> tuple[str, str]:
        return min(self.answer, self.other), max(self.answer, self.other)


Rule = Callable[[Example], Contrast | None]


def make_rules(references: Iterable[str]) -> dict[str, Rule]:
    """Returns the rule for each phenomenon. The nouns that they know come from `references`."""
    plurals = _plurals(references)
    return {
        "pronoun": pronoun,
        "tense": tense,
        "number": lambda example: number(example, plurals),
        "word choice": word_choice,
    }


def pronoun(example: Example) -> Contrast | None:
    """Swaps he and she, where the source drops the pronoun."""
    words = _words(example.reference)
    dropped = example.dropped is None or any(map(_DROPPED_PRONOUN.match, example.dropped))
    if not dropped or _OVERT_PRONOUN.search(example.source) or lexicon.GENDERED & {*words}:
        return None
    sides = [side for side, swaps in lexicon.PRONOUNS.items() if swaps.keys() & words]
    if len(sides) != 1 or not lexicon.PRONOUNS[sides[0]].keys() & _words(*example.context):
        return None
    swaps, changes = lexicon.PRONOUNS[sides[0]], {}
    for index, (word, after) in enumerate(zip(words, [*words[1:], "."], strict=True)):
        if word == "her" and _ends_phrase(after):
            changes[index] = "him"
        elif word in swaps:
            changes[index] = swaps[word]
    return Contrast(_rewrite(example.reference, changes), sides[0], swaps[sides[0]])


def tense(example: Example) -> Contrast | None:
    """Swaps past and present, where only "to be" has a tense and the source marks no time."""
    words = _words(example.reference)
    side = _tense_of(words)
    if not side or _TIME_MARK.search(example.source) or _has_other_tense(words):
        return None
    if _tense_of(_words(example.context[-1])) != side:
        return None
    swaps, changes = lexicon.TO_BE[side], {}
    for index, word in enumerate(words):
        if word in swaps:
            first_person = "i" in words[max(index - 1, 0) : index + 2]
            if first_person and word == "wasn't":
                return None
            changes[index] = "am" if first_person and word == "was" else swaps[word]
    return Contrast(
        _rewrite(example.reference, changes), side, "past" if side == "present" else "present"
    )


def number(example: Example, plurals: Mapping[str, str]) -> Contrast | None:
    """Swaps singular and plural of a noun that is no subject, where the source marks no number."""
    if _NUMBER_MARK.search(example.source):
        return None
    swaps = {**plurals, **{plural: noun for noun, plural in plurals.items()}}
    words, before = _words(example.reference), set(_words(*example.context))
    padded = ["", "", *words, "."]
    for index, word in enumerate(words):
        lead, determiner, _, after = padded[index : index + 4]
        if word not in swaps or determiner not in lexicon.DETERMINERS or not _ends_phrase(after):
            continue
        object_of_verb = lead.isalpha() and lead not in lexicon.AGREEING and after in ".?!"
        alone = words.count(word) == 1 and swaps[word] not in {*words, *before}
        if (lead in lexicon.PREPOSITIONS or object_of_verb) and alone and word in before:
            sides = ("singular", "plural") if word in plurals else ("plural", "singular")
            return Contrast(_rewrite(example.reference, {index: swaps[word]}), *sides)
    return None


def word_choice(example: Example) -> Contrast | None:
    """Replaces a word that the context has used with a synonym that it has not."""
    words, before = _words(example.reference), set(_words(*example.context))
    bound = set(_words(*_BOUND.findall(example.reference)))
    for word in words:
        other = lexicon.SYNONYMS.get(word)
        if other and word in before - bound and other not in {*words, *before}:
            changes = {index: other for index, found in enumerate(words) if found == word}
            for index in list(changes):
                if index and words[index - 1] in ("a", "an"):
                    changes[index - 1] = "an" if other[0] in "aeiou" else "a"
            return Contrast(_rewrite(example.reference, changes), word, other)
    return None


def _plurals(references: Iterable[str]) -> dict[str, str]:
    """Maps each noun to its plural, where the text has both after a determiner."""
    nouns: set[str] = set()
    for words in map(_words, references):
        pairs = itertools.pairwise(words)
        nouns.update(word for lead, word in pairs if lead in {"a", "an", *lexicon.DETERMINERS})
    regular = {noun: re.sub("(?<=[^aeiou])y$", "ie", noun) + "s" for noun in nouns if len(noun) > 2}
    found = {**regular, **lexicon.IRREGULAR_PLURALS}.items()
    return {a: b for a, b in found if {a, b} <= nouns and a not in lexicon.FALSE_SINGULARS}


def _tense_of(words: Sequence[str]) -> str | None:
    sides = [side for side, swaps in lexicon.TO_BE.items() if swaps.keys() & words]
    return sides[0] if len(sides) == 1 else None


def _has_other_tense(words: Sequence[str]) -> bool:
    for index, word in enumerate(words):
        before = words[max(index - 2, 0) : index]
        participle = any(swaps.keys() & before for swaps in lexicon.TO_BE.values())
        contraction = before[-1:] == ["'"] and word in ("s", "re", "m", "ve", "ll", "d")
        if contraction or word in lexicon.TENSED or (word.endswith("ed") and not participle):
            return True
    return False


def _ends_phrase(after: str) -> bool:
    return after in lexicon.PHRASE_ENDS or after in ".,?!;:…"


def _words(*texts: str) -> list[str]:
    """Returns words and punctuation marks, in lower case and with plain apostrophes."""
    return [word.lower().replace("’", "'") for text in texts for word in _WORD.findall(text)]


def _rewrite(text: str, changes: Mapping[int, str]) -> str:
    """Replaces words by their index, keeping capitals and the style of apostrophe."""
    for index, match in reversed(list(enumerate(_WORD.finditer(text)))):
        if index in changes:
            word = changes[index].replace("'", "’") if "’" in match[0] else changes[index]
            word = word.capitalize() if match[0][0].isupper() else word
            text = text[: match.start()] + word + text[match.end() :]
    return text
