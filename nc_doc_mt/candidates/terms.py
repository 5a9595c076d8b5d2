"""Variants of a candidate with the word that the document has settled on for a recurring term."""

import collections
import difflib
import itertools
import re
from collections.abc import Iterator, Sequence

from nc_doc_mt.candidates.variants import Choices
from nc_doc_mt.core.documents import Pool
from nc_doc_mt.core.pools import originals
from nc_doc_mt.scores.terms import Term, settled_terms
from nc_doc_mt.text.english import inflected_like
from nc_doc_mt.text.terms import Word, content_words, stems

_COMPARED = 16  # candidates of a sentence, among which to look for words that replace each other
_ALIKE = 0.75  # of two spellings of one name
_NEAR = 0.2  # of a sentence's length
_ARTICLE = re.compile(r"\b([Aa])n? $")


def term_variants(choices: Choices) -> Iterator[tuple[int, str, str]]:
    terms = settled_terms(choices.pool)
    rivals = _rivals(choices.pool) if terms else set()
    settled = {term.stem for term in terms}
    for term in terms:
        for index in term.places.keys() & choices.parents.keys():
            parent = choices.parents[index][0]
            if term.stem in stems(parent) or not (spelling := _spelling(term, choices)):
                continue
            words = [word for word in content_words(parent) if word.stem not in settled]
            # Only a channel can tell whether a guess by place has replaced the right word.
            guess = choices.pool.sentences[index].candidates[0].channel is not None
            if word := _replaced(words, term.stem, term.places[index], rivals, guess):
                yield index, parent, substituted(parent, word, spelling)


def _rivals(pool: Pool) -> set[frozenset[str]]:
    """Pairs of stems that are the only difference between two candidates of some sentence."""
    pairs = set()
    for sentence in pool.sentences:
        sets = [stems(candidate.text) for candidate in originals(sentence.candidates)[:_COMPARED]]
        for first, second in itertools.combinations(sets, 2):
            if len(first) == len(second) and len(first ^ second) == 2:
                pairs.add(frozenset(first ^ second))
    return pairs


def _spelling(term: Term, choices: Choices) -> str | None:
    """How the term is written, if possible where no sentence opens with it."""
    found = collections.Counter[tuple[bool, str]]()
    for index in term.places:
        given = originals(choices.pool.sentences[index].candidates)
        for text in [choices.best[index], *(candidate.text for candidate in given)]:
            words = (word for word in content_words(text) if word.stem == term.stem)
            found.update((word.start > 0, text[word.start : word.end]) for word in words)
    return max(found, key=lambda key: (key[0], found[key]))[1] if found else None


def _replaced(
    words: Sequence[Word], stem: str, place: float, rivals: set[frozenset[str]], guess: bool
) -> Word | None:
    """The word that most likely stands where the settled one should."""
    near = sorted(words, key=lambda word: abs(word.place - place))
    known = (
        word
        for word in near
        if frozenset((word.stem, stem)) in rivals
        or difflib.SequenceMatcher(None, word.stem, stem).ratio() >= _ALIKE
    )
    guessed = (word for word in near if guess and abs(word.place - place) <= _NEAR)
    return next(itertools.chain(known, guessed), None)


def substituted(text: str, word: Word, spelling: str) -> str:
    new = inflected_like(text[word.start : word.end], spelling)
    new = new[0].upper() + new[1:] if not word.start else new
    article = "n" if new[0].lower() in "aeio" or new.lower().startswith(("un", "hour")) else ""
    return _ARTICLE.sub(rf"\1{article} ", text[: word.start]) + new + text[word.end :]
