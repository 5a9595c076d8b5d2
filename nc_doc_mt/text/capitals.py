"""Lines in capitals, which models translate badly."""

import regex

from nc_doc_mt.text.dictionary import has_dictionary, is_word, lemma
from nc_doc_mt.text.spans import outside_spans, without_spans

_ACRONYM = 3  # letters, at most, of what is more likely an acronym than a word
_WORD = regex.compile(r"(?<!\w)\p{L}+(?!\w)")


def is_in_capitals(text: str) -> bool:
    words = _WORD.findall(without_spans(text).replace("ß", "SS"))
    all_upper = all(letter.isupper() for word in words for letter in word)
    return all_upper and (len(words) > 1 or len("".join(words)) > _ACRONYM)


def in_usual_case(text: str, language: str | None) -> str:
    """A line in capitals as it would usually be written. Every word keeps its place."""

    def usual(match: regex.Match[str]) -> str:
        word = match[0].lower()
        if len(word) != len(match[0]):
            return match[0]
        if language and has_dictionary(language):
            if not is_word(word, language):
                return match[0] if len(word) <= _ACRONYM else word.capitalize()
            if lemma(word, language)[0].isupper():  # a name, or a German noun
                return word.capitalize()
        return word

    lowered = outside_spans(text, lambda piece: _WORD.sub(usual, piece))
    opens = _WORD.match(text)
    return lowered[0].upper() + lowered[1:] if opens and text[0].isupper() else lowered


def mid_sentence(text: str, language: str | None) -> str:
    """The sentence with a small first letter, if a dictionary spells its first word so."""
    word = first[0].lower() if (first := _WORD.match(text)) and first[0].istitle() else ""
    if word and language and is_word(word, language) and lemma(word, language).islower():
        return text[0].lower()[0] + text[1:]
    return text
