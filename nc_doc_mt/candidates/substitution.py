"""Variants with a glossary's term in place of the word that most likely stands for it."""

import difflib
import heapq
from collections.abc import Collection, Iterator, Mapping

from nc_doc_mt.candidates.terms import substituted
from nc_doc_mt.core.documents import Candidate, Pool, Sentence
from nc_doc_mt.core.pools import VARIANT, VARIANT_OF, eligible, open_sentences, with_candidates
from nc_doc_mt.text import english
from nc_doc_mt.text.capitals import is_in_capitals
from nc_doc_mt.text.function_words import FUNCTION_WORDS
from nc_doc_mt.text.glossary import Glossary, Occurrence
from nc_doc_mt.text.places import Places, Token
from nc_doc_mt.text.terms import Word

KIND = "glossary"
_JUDGED = 5  # variants of a sentence, where a channel can tell which has replaced the right word
_ALIKE = 0.7


def substitute_terms(
    pool: Pool, glossary: Glossary, weights: Mapping[str, float], computed: Collection[str]
) -> Pool:
    """Where no candidate has all terms, adds variants of the best one, less `computed` scores."""
    changes = {}
    for index in open_sentences(pool):
        sentence = pool.sentences[index]
        if not (sentence.candidates and glossary.occurrences(sentence.source)):
            continue
        candidates = eligible(pool, index)
        counts = glossary.count_used(sentence.source, (c.text for c in candidates))
        totals = [sum(weights.get(n, 0.0) * v for n, v in c.scores.items()) for c in candidates]
        parent = candidates[max(range(len(counts)), key=lambda i: (counts[i], totals[i]))]
        most = _JUDGED if weights.get("channel") and parent.channel is not None else 1
        features = {name: v for name, v in parent.features.items() if name not in computed}
        extra = {VARIANT: KIND, VARIANT_OF: parent.text}
        texts = _variants(sentence, parent.text, glossary, most)
        new = [Candidate(t, features=features, extra=extra) for t in texts if t != parent.text]
        changes[index] = [*sentence.candidates, *new]
    return with_candidates(pool, changes)


def _variants(sentence: Sentence, parent: str, glossary: Glossary, most: int) -> list[str]:
    """The likeliest texts with all of the terms that `parent` lacks."""
    missing, best = glossary.unused(sentence.source, [parent]), {parent: 0.0}
    for each in glossary.occurrences(sentence.source):
        if each.entry in missing:
            found = [
                (so_far + cost, changed)
                for text, so_far in best.items()
                for cost, changed in _with_term(sentence.source, text, each, glossary)
            ]
            best = {text: cost for cost, text in heapq.nsmallest(most, found)} or best
    return list(best)


def _with_term(
    source: str, text: str, term: Occurrence, glossary: Glossary
) -> Iterator[tuple[float, str]]:
    """Each way to put the term in, and how unlikely it is. The last resort replaces nothing."""
    places, target = Places(source, text), term.entry.targets[0]
    words, gap = places.translation, places.gap(term.start, leans_right=True)
    used = [span for entry in glossary.required(source) for span in glossary.uses(entry, text)]
    others = {t.stem for t in places.source if not term.start <= t.start < term.end}

    def is_free(word: Token) -> bool:
        is_taken = any(start <= word.start < end for start, end in used)
        return word.text.isalpha() and word.text.lower() not in FUNCTION_WORDS and not is_taken

    for first in range(len(words)):
        for last in range(first, min(first + len(target.split()) + 1, len(words))):
            if not is_free(words[last]):
                break
            old = [word.text.lower() for word in words[first : last + 1]]
            cost = abs(first - gap) / (2 + len(words) / 6)
            cost += 0.4 * abs(len(old) - len(target.split())) + (len(old) > len(target.split()))
            cost += 1.5 * sum(word.stem in others for word in words[first : last + 1])
            cost += _kind_differs(old[-1], target.split()[-1].lower())
            cost -= 2 * _is_like(old, [source[term.start : term.end], target])
            yield cost, _replaced(text, words[first].start, words[last].end, target, glossary)
    if text and not glossary.uses(term.entry, text):
        at = places.offset(min(gap, len(words) - (not words[-1].is_word)), leans_right=False)
        yield 3.0, f"{text[:at]} {target}{text[at:] if at else f' {text}'}".strip()


def _kind_differs(old: str, new: str) -> float:
    """1 for words that cannot be the same part of speech. A word that is not known is a noun."""
    ours, theirs = (set(english.lemmas(word)) or {"NOUN"} for word in (old, new))
    is_verb_form = "VERB" in ours and old.endswith(("s", "ed", "ing")) and "VERB" not in theirs
    return 1.0 if not ours & theirs else 0.2 * is_verb_form


def _is_like(old: list[str], terms: list[str]) -> bool:
    """Whether the words are the term left untranslated, or nearly its translation."""
    return any(
        difflib.SequenceMatcher(None, word, other).ratio() >= _ALIKE
        for word in old
        for term in terms
        for other in term.lower().split()
    )


def _replaced(text: str, start: int, end: int, term: str, glossary: Glossary) -> str:
    if glossary.target_language == "en":
        head, space, last = term.rpartition(" ")
        term = head + space + english.inflected_like(text[start:end].split()[-1], last)
        changed = substituted(text, Word("", start, end, 0.0), term)
    else:
        changed = text[:start] + (term if start else term[0].upper() + term[1:]) + text[end:]
    return changed.replace(term, term.upper()) if is_in_capitals(text) else changed
