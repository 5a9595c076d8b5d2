"""Adding variants: edits of the best few candidates, in one decision that context settles."""

import collections
from collections.abc import Collection, Mapping, Sequence

from nc_doc_mt.candidates.pronouns import pronoun_variants
from nc_doc_mt.candidates.terms import term_variants
from nc_doc_mt.candidates.variants import Choices, Kind
from nc_doc_mt.core.documents import Candidate, Pool
from nc_doc_mt.core.pools import (
    VARIANT,
    VARIANT_OF,
    eligible,
    open_sentences,
    originals,
    with_candidates,
)
from nc_doc_mt.scores import outside

KINDS: dict[str, Kind] = {"pronouns": pronoun_variants, "terms": term_variants}
_PARENTS = 4  # the LM has no say in them, and often prefers another wording than the first
_MOST = {"pronouns": 6, "terms": 2}  # for each sentence


def vary(
    pool: Pool,
    kinds: Sequence[str],
    weights: Mapping[str, float],
    language: str | None,
    computed: Collection[str],
    hurried: bool = False,
) -> Pool:
    """A variant lacks the `computed` scores, and has its parent's other features.

    If `hurried`, half as many candidates are edited.
    """
    if not kinds:
        return pool
    ranked = [_ranked(pool, index, weights) for index in range(len(pool.sentences))]
    count = _PARENTS // 2 if hurried else _PARENTS
    parents = {i: _parents(pool, i, ranked[i])[:count] for i in open_sentences(pool)}
    choices = Choices(pool, language, parents, [texts[0] for texts in ranked])
    known = {i: {c.text.strip(): c for c in pool.sentences[i].candidates} for i in parents}
    added = collections.defaultdict(list)
    for kind in kinds:
        offered: dict[int, set[str]] = collections.defaultdict(set)
        for index, parent, text in KINDS[kind](choices):
            offered[index].add(text)
            if len(offered[index]) <= _MOST[kind] and text not in known[index]:
                features = known[index][parent].features
                known[index][text] = Candidate(
                    text,
                    features={name: v for name, v in features.items() if name not in computed},
                    extra={VARIANT: kind, VARIANT_OF: parent},
                )
                added[index].append(known[index][text])
    return with_candidates(pool, {i: [*pool.sentences[i].candidates, *added[i]] for i in added})


def _parents(pool: Pool, index: int, ranked: Sequence[str]) -> list[str]:
    """Other systems' come first: only beside variants is their pronoun judged fairly."""
    theirs = {c.text for c in eligible(pool, index) if c.extra.get(outside.NAME)}
    return sorted(ranked, key=lambda text: text not in theirs)


def _ranked(pool: Pool, index: int, weights: Mapping[str, float]) -> list[str]:
    """The length reward is left out, along with the LM's cost that it offsets."""
    candidates = originals(eligible(pool, index))
    totals = {c.text: sum(weights.get(n, 0.0) * v for n, v in c.scores.items()) for c in candidates}
    return sorted(totals, key=lambda text: -totals[text])
