"""`fidelity`: what a candidate loses of the source, and what it leaves untranslated.

It is 0 at best. It falls by 1 for each number, name or protected span that is lost or changed, and
by the share of the candidate's words that are copied from the source.
"""

import itertools
import re
import unicodedata
from collections.abc import Sequence

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.core.pools import originals
from nc_doc_mt.scores.score import Score
from nc_doc_mt.text import english
from nc_doc_mt.text.numbers import lost_numbers
from nc_doc_mt.text.spans import protected_spans, without_spans
from nc_doc_mt.text.words import split_words

_LETTERS = re.compile(r"[^\W\d_]+")
_A_COPY = 0.25  # a candidate with a larger share of copied words vouches for no name
_SHORT = 3  # letters of a word that two languages may share by chance
# German gives every noun a capital, so one of these before it says that it is no name.
_ARTICLE = re.compile(
    r"(?i)d(?:ie|as|e[mnrs])|(?:[kmds]?ein|ihr|unser|dies|jed)(?:e[mnrs]?)?|[aiz]u?m"
)


class Fidelity(Score):
    is_relative = True

    def of(self, sentence: Sentence) -> Sequence[float]:
        source, words = sentence.source, _words(sentence.source)
        spans = [source[start:end] for start, end in protected_spans(source)]
        names = _names(words, [_words(c.text) for c in originals(sentence.candidates)])
        plain = {word for word in words if _bare(word) not in names}
        values = []
        for text in (candidate.text for candidate in sentence.candidates):
            written = _words(text)
            lost = lost_numbers(source, text) + len(names - set(map(_bare, written)))
            lost += sum(max(0, spans.count(span) - text.count(span)) for span in set(spans))
            values.append(0.0 - lost - _copied(written, plain))
        return values


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", without_spans(text))
    return [word for piece in split_words(text) for word in _LETTERS.findall(piece)]


def _bare(name: str) -> str:
    return name.casefold().removesuffix("s")  # a genitive's s may come or go


def _names(source: Sequence[str], translations: Sequence[Sequence[str]]) -> set[str]:
    """Words with a capital: all in a script that has none, else those that are carried over."""
    capitals = [(a, word) for a, word in itertools.pairwise(["", *source]) if word != word.lower()]
    if 2 * sum(word.lower() != word.upper() for word in source) < len(source):
        return {_bare(word) for _, word in capitals if len(word) > 1}
    common = {word for word in source if word == word.lower()}
    kept = [
        {_bare(word) for word in words if word != word.lower()}
        for words in translations
        if _copied(words, common) <= _A_COPY and (words != source or not common)
    ]
    names = set()
    for before, word in capitals:
        vouching = sum(_bare(word) in words for words in kept)
        needed = 0.8 if _ARTICLE.fullmatch(before) else 0.3  # of the candidates
        if vouching > needed * len(kept) and len(word) > (1 if before else _SHORT):
            names.add(_bare(word))
    return names


def _copied(written: Sequence[str], plain: set[str]) -> float:
    """A shared word that stands alone is no copy if it is short, or English too."""
    shared = [False, *(word in plain for word in written), False]
    copies = sum(
        shared[at - 1]
        or shared[at + 1]
        or word.lower() == word.upper()
        or (len(word) > _SHORT and not english.lemmas(word.lower()))
        for at, word in enumerate(written, 1)
        if shared[at]
    )
    return copies / max(1, len(written))
