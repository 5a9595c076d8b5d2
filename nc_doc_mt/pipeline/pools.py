"""Filling a document with candidates and their scores, a window of sentences at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nc_doc_mt.core.documents import Candidate, Document, Pool
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer
from nc_doc_mt.pipeline.checks import open_sentences
from nc_doc_mt.search.candidates import distinct, eligible

_WINDOW = 128  # enough to batch by length; few enough to keep memory flat
_CONTEXT = 32  # more sentences than any Document Transformer reads


def with_candidates(document: Document, proposer: Proposer, k: int) -> Pool:
    """Adds the proposal's candidates. Any that were there stay, and lose their scores."""
    sentences = list(document.sentences)
    for window in _windows(open_sentences(document), "proposing"):
        proposed = proposer.propose([_passage(document, index) for index in window], k)
        for index, ours in zip(window, proposed, strict=True):
            theirs = [replace(c, proposal=None, channel=None) for c in sentences[index].candidates]
            sentences[index] = replace(sentences[index], candidates=tuple(distinct(ours + theirs)))
    return replace(document, sentences=tuple(sentences))


def lacking(pool: Pool, name: str) -> list[int]:
    """The sentences in which some candidate lacks the score `name`."""
    return [
        index
        for index in open_sentences(pool)
        if any(getattr(candidate, name) is None for candidate in eligible(pool, index))
    ]


def with_scores(pool: Pool, name: str, scorer: PairScorer) -> Pool:
    """Where one candidate lacks the score, all get it afresh: two models must never compete."""
    sentences = list(pool.sentences)
    for window in _windows(lacking(pool, name), name):
        pairs = [(i, c.text) for i in window for c in distinct(sentences[i].candidates)]
        sources = {index: _passage(pool, index) for index in window}
        if name == "channel":
            inputs = [ModelInput(text, place=sources[index].place) for index, text in pairs]
            scores = scorer.score(inputs, [sources[index].text for index, _ in pairs])
        else:
            scores = scorer.score([sources[index] for index, _ in pairs], [t for _, t in pairs])
        found = dict(zip(pairs, scores.tolist(), strict=True))
        for (index, _), score in found.items():
            if not math.isfinite(score):
                raise UserError(f"{pool.locate(index)}: the {name} model gives the score {score}")
        for index in window:
            scored = [
                _scored(c, name, found[index, c.text.strip()]) for c in sentences[index].candidates
            ]
            sentences[index] = replace(sentences[index], candidates=tuple(scored))
    return replace(pool, sentences=tuple(sentences))


def _scored(candidate: Candidate, name: str, score: float) -> Candidate:
    return (
        replace(candidate, channel=score)
        if name == "channel"
        else replace(candidate, proposal=score)
    )


def _passage(document: Document, index: int) -> ModelInput:
    earlier = (s.source.strip() for s in document.sentences[max(0, index - _CONTEXT) : index])
    source = document.sentences[index].source.strip()
    return ModelInput(source, tuple(filter(None, earlier)), document.locate(index))


def _windows(indices: Sequence[int], label: str) -> Iterator[Sequence[int]]:
    with progress_bar(label=label, unit="sentences", total=len(indices)) as bar:
        for start in range(0, len(indices), _WINDOW):
            window = indices[start : start + _WINDOW]
            yield window
            bar.update(len(window))
