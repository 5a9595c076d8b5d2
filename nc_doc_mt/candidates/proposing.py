"""Filling a document with the proposal's candidates."""

import collections
from collections.abc import Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Candidate, Document, Pool
from nc_doc_mt.core.pools import (
    VOTES,
    distinct,
    model_input,
    open_sentences,
    votes,
    with_candidates,
)
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import Proposer
from nc_doc_mt.text.glossary import Glossary


def propose(
    documents: Sequence[Document], proposer: Proposer, k: int, glossary: Glossary | None
) -> list[Pool]:
    """Adds the proposal's candidates. Any that were there stay, and lose their likelihoods."""
    places = [(n, i) for n, document in enumerate(documents) for i in open_sentences(document)]
    inputs = [model_input(documents[number], index) for number, index in places]
    if glossary:
        inputs = [replace(each, terms=glossary.terms_in(each.text)) for each in inputs]
    rows: list[dict[int, list[Candidate]]] = [{} for _ in documents]
    unscored = {"proposal": None, "channel": None}
    with progress_bar(label="proposing", unit="sentences", total=len(inputs)) as bar:
        for (number, index), ours in zip(places, proposer.propose(inputs, k), strict=True):
            sentence = documents[number].sentences[index]
            theirs = [c.with_scores(unscored) for c in sentence.candidates]
            untranslated = Candidate(sentence.source)  # a server may refuse
            rows[number][index] = _merged([*ours, *theirs] or [untranslated])
            bar.update()
    return list(map(with_candidates, documents, rows))


def _merged(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Each text once, with the number of times that it was given where that is more."""
    counts = collections.Counter[str]()
    for candidate in candidates:
        counts[candidate.text.strip()] += votes(candidate)
    return [
        replace(c, extra={**c.extra, VOTES: counts[c.text]}) if counts[c.text] > 1 else c
        for c in distinct(candidates)
    ]
