"""How many of a document's recurring terms a translation renders in one way."""

import collections
from collections.abc import Sequence

from nc_doc_mt.evaluation.rate import Rate
from nc_doc_mt.text.terms import recurring, stems

_Sentences = frozenset[int]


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


def _by_sentences(texts: Sequence[str]) -> collections.Counter[_Sentences]:
    """For each set of sentences, how many content words are in those and in no other."""
    found = collections.defaultdict(set)
    for index, text in enumerate(texts):
        for stem in stems(text):
            found[stem].add(index)
    return collections.Counter(map(frozenset, found.values()))
