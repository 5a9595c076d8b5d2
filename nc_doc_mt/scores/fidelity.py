"""`fidelity`: what a candidate loses of the source, makes up, leaves untranslated, or repeats.

It is 0 at best. A lost name or number costs 1, and an omission or an addition by its size. A
changed number and a loop cost 3, and so does each untranslated word, which the channel finds easy.
"""

import collections
import itertools
import re
import statistics
import unicodedata
from collections.abc import Sequence

from anyascii import anyascii

from nc_doc_mt.core.documents import Sentence
from nc_doc_mt.core.pools import originals
from nc_doc_mt.scores.score import Score
from nc_doc_mt.text.dictionary import is_word
from nc_doc_mt.text.numbers import number_differences
from nc_doc_mt.text.spans import protected_spans, without_spans
from nc_doc_mt.text.words import has_loop, split_words

_LETTERS = re.compile(r"[^\W\d_]+")
_SHORT = 3  # letters of a word that two languages may share by chance
_SHARING_HAN = ("zh", "ja")
# German gives every noun a capital, so one of these before it says that it is no name.
_ARTICLE = re.compile(
    r"(?i)d(?:ie|as|e[mnrs])|(?:[kmds]?ein|ihr|unser|dies|jed)(?:e[mnrs]?)?|[aiz]u?m"
)


class Fidelity(Score):
    is_relative = True

    def of(self, sentence: Sentence) -> Sequence[float]:
        source, given = sentence.source, [c.text for c in originals(sentence.candidates)]
        words = _words(source)
        # Samples garble names, so a server's plain reply speaks for all of them.
        greedy = [c.text for c in originals(sentence.candidates) if c.features.get("greedy")]
        names, plain = self._names_and_words(words, [_words(text) for text in greedy or given])
        spans = collections.Counter(source[start:end] for start, end in protected_spans(source))
        expected = min(max(map(size, given)), max(size(source), size(given[0])))
        usual = max(size(source), statistics.median(map(size, given)))
        values = []
        for text in (candidate.text for candidate in sentence.candidates):
            written = _words(text)
            cost = self._numbers(source, text) + len(names - set(map(_bare, written)))
            cost += sum(max(0, count - text.count(span)) for span, count in spans.items())
            cost += 3 * sum(map(self._is_untranslated, plain.intersection(written)))
            cost += _omitted(size(text), expected) + _added(size(text), usual)
            cost += 3 * (has_loop(text) and not has_loop(source))
            values.append(0.0 - cost)
        return values

    def _names_and_words(
        self, source: Sequence[str], translations: Sequence[Sequence[str]]
    ) -> tuple[set[str], set[str]]:
        """The source's names, which are to be kept, and its words, which are to be translated.

        A name is a word with a capital: any in a script that has none, else one that candidates
        carry over. Most of them must, where it may be a common noun.
        """
        capitals = [
            (a, word) for a, word in itertools.pairwise(["", *source]) if word != word.lower()
        ]
        plain = {word for word in source if word == word.lower()}
        if 2 * sum(word.lower() != word.upper() for word in source) < len(source):
            return {_bare(word) for _, word in capitals if len(word) > 1}, plain
        long = {word for word in plain if len(word) > _SHORT}
        kept = [
            {_bare(word) for word in words if word != word.lower()}
            for words in translations
            if 4 * len(long.intersection(words)) <= len(words)  # a copy vouches for no name
        ]
        names, language = set(), self.resources.source_language or "de"
        for before, word in capitals:
            share = sum(_bare(word) in words for words in kept) / max(1, len(kept))
            may_be_common = 0 < share <= 0.5 and (language == "de" or not before)
            if share <= 0.8 and (
                _ARTICLE.fullmatch(before) or (may_be_common and is_word(word, language))
            ):
                plain.add(word)
            elif share > 0.3 and len(word) > (1 if before else _SHORT):
                names.add(_bare(word))
        return names, plain

    def _numbers(self, source: str, text: str) -> float:
        languages = self.resources.source_language, self.resources.target_language
        found = number_differences(source, text, *languages)
        changed = min(len(found.lost), len(found.added))
        return sum(0.2 if number.is_short else 1.0 for number in found.lost) + 2 * changed

    def _is_untranslated(self, word: str) -> bool:
        language = self.resources.target_language
        if word.lower() == word.upper():
            return language not in _SHARING_HAN
        return len(word) > _SHORT and not is_word(word, language)


def size(text: str) -> int:
    """A length that is much the same in any script: that of the text in Latin letters."""
    return len(anyascii(without_spans(text)).replace(" ", ""))


def _omitted(length: int, expected: int) -> float:
    """Nothing down to four fifths of the expected length, then about 1 for each further tenth."""
    return max(0.0, 0.8 * expected - length - 7) / (0.1 * expected + 2)


def _added(length: int, usual: float) -> float:
    """Nothing up to half as much again as the usual length, then likewise."""
    return max(0.0, length - 1.5 * usual - 7) / (0.1 * usual + 2)


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", without_spans(text))
    return [word for piece in split_words(text) for word in _LETTERS.findall(piece)]


def _bare(name: str) -> str:
    return name.casefold().removesuffix("s")  # a genitive's s may come or go
