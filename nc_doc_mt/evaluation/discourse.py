"""Measures of whole documents: d-BLEU, pronouns, consistent terms and agreement."""

import collections
import itertools
import re
from collections.abc import Sequence

from nc_doc_mt.core.documents import Document
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.text.metrics import MIN_SEGMENTS, Estimate, Metric, compare
from nc_doc_mt.text.pronouns.personal import mentions
from nc_doc_mt.text.terms import recurring, stems

_COUNTED = frozenset(("he", "she", "it", "they", "you"))


def by_document(sentences: Sequence[str], sizes: Sequence[int]) -> list[Sequence[str]]:
    """Cuts a file's sentences into documents of these sizes."""
    ends = itertools.accumulate(sizes, initial=0)
    return [sentences[start:end] for start, end in itertools.pairwise(ends)]


def compare_documents(
    systems: Sequence[Sequence[str]],
    reference_sets: Sequence[Sequence[str]],
    sizes: Sequence[int],
    metric: Metric,
) -> list[Estimate]:
    """As `compare`, with each document joined into one segment. With BLEU, this is d-BLEU."""

    def joined(sentences: Sequence[str]) -> list[str]:
        return [" ".join(texts) for texts in by_document(sentences, sizes) if texts]

    references = list(zip(*map(joined, reference_sets), strict=True))
    return compare([joined(system) for system in systems], references, metric, fewest=MIN_SEGMENTS)


def has_pronoun(text: str, expected: str) -> bool:
    """Whether an English text has a form of `expected`, and of none of the other four."""
    return _COUNTED.intersection(mentions(text)) == {expected}


def pronoun_accuracy(translations: Sequence[str], references: Sequence[Sequence[str]]) -> Rate:
    """Of the sentences whose references agree on one of he, she, it, they and you."""
    outcomes = []
    for text, texts in zip(translations, references, strict=True):
        used = _COUNTED.intersection(referent for each in texts for referent in mentions(each))
        if len(used) == 1 and all(has_pronoun(each, *used) for each in texts):
            outcomes.append(has_pronoun(text, *used))
    return Rate(sum(outcomes), len(outcomes))


def agreement(document: Document, translations: Sequence[str]) -> Rate:
    """Judges the last sentence of a test item, and nothing of any other document.

    An item has two regular expressions: its translation must match "right", and not "wrong".
    """
    right, wrong = document.extra.get("right"), document.extra.get("wrong")
    if not (isinstance(right, str) and translations):
        return Rate(0, 0)
    last = translations[-1]
    try:
        return Rate(int(bool(re.search(right, last)) and not (wrong and re.search(wrong, last))), 1)
    except (re.error, TypeError) as error:
        raise UserError(f'document {document.id!r}: "right" or "wrong": {error}') from error


def term_consistency(
    sources: Sequence[str], translations: Sequence[str], references: Sequence[str]
) -> Rate:
    """Of one document.

    A term is a source word that recurs, where the reference has a word in just those sentences.
    It is consistent if the translation has such a word too, be it the reference's or another.
    """
    words = collections.Counter(frozenset(places) for places in recurring(sources).values())
    terms = words & _by_sentences(references)
    return Rate((terms & _by_sentences(translations)).total(), terms.total())


def _by_sentences(texts: Sequence[str]) -> collections.Counter[frozenset[int]]:
    """For each set of sentences, how many content words are in those and in no other."""
    found = collections.defaultdict(set)
    for index, text in enumerate(texts):
        for stem in stems(text):
            found[stem].add(index)
    return collections.Counter(map(frozenset, found.values()))
