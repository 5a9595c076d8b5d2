"""Segments of several sentences, for a model that would translate only the first few."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex

from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer
from nc_doc_mt.text.sentences import join_lines, split_sentences

_MAY_END = regex.compile(r"[\p{Sentence_Terminal}…]\W*\w")


@dataclass(frozen=True)
class BySentence:
    """A `Proposer` that translates a segment's sentences apart, and joins their candidates."""

    proposer: Proposer
    source_language: str | None
    target_language: str

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        parts = list(map(self._parts, passages))
        answers = iter(self.proposer.propose(list(itertools.chain(*parts)), k))
        for own in parts:
            yield _best_joined(list(itertools.islice(answers, len(own))), k)

    def _parts(self, passage: ModelInput) -> list[ModelInput]:
        texts = _sentences(passage.text, self.source_language)
        begun = split_sentences(passage.beginning, self.target_language)
        begun[len(texts) - 1 :] = [" ".join(begun[len(texts) - 1 :])]
        pairs = itertools.zip_longest(_passages(passage, texts), begun)
        return [replace(part, beginning=start or "") for part, start in pairs]


@dataclass(frozen=True)
class ScoredBySentence:
    """A `PairScorer` that adds up the scores of sentences, where both sides have as many."""

    scorer: PairScorer
    input_language: str | None
    output_language: str | None

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        languages = self.input_language, self.output_language
        parts = [sentence_pairs(*pair, *languages) for pair in zip(inputs, outputs, strict=True)]
        scores = self.scorer.score(*zip(*itertools.chain(*parts), strict=True))
        return np.add.reduceat(scores, np.cumsum([0, *map(len, parts[:-1])]))


def sentence_pairs(
    passage: ModelInput, output: str, input_language: str | None, output_language: str | None
) -> list[tuple[ModelInput, str]]:
    """Each sentence with its translation, or the whole if the two sides do not have as many."""
    ours, theirs = _sentences(passage.text, input_language), _sentences(output, output_language)
    if len(ours) != len(theirs) or len(ours) == 1:
        return [(passage, output)]
    return list(zip(_passages(passage, ours), theirs, strict=True))


def _passages(segment: ModelInput, texts: Sequence[str]) -> list[ModelInput]:
    contexts = ((*segment.context, *texts[:at]) for at in range(len(texts)))
    return [replace(segment, text=t, context=c) for t, c in zip(texts, contexts, strict=True)]


@functools.lru_cache(2**12)
def _sentences(text: str, language: str | None) -> list[str]:
    """A piece without a word goes with its neighbour."""
    joined: list[str] = []
    for piece in split_sentences(text, language) if _MAY_END.search(text) else ():
        if joined and not (any(map(str.isalpha, piece)) and any(map(str.isalpha, joined[-1]))):
            piece = f"{joined.pop()} {piece}"
        joined.append(piece)
    return joined if len(joined) > 1 else [text]


def _best_joined(lists: Sequence[Sequence[Candidate]], k: int) -> list[Candidate]:
    """The `k` combinations with the least sum of ranks; none if a sentence has no translation."""
    if len(lists) == 1:
        return list(lists[0])
    best = [(0, Candidate("", 0.0))]
    for candidates in lists:
        ranked = list(enumerate(c for c in candidates if c.text.strip()))
        pairs = [(so_far + rank, a, b) for so_far, a in best for rank, b in ranked]
        best = [(rank, _joined(a, b)) for rank, a, b in sorted(pairs, key=lambda p: p[0])[:k]]
    return [candidate for _, candidate in best]


def _joined(first: Candidate, second: Candidate) -> Candidate:
    text = first.text + join_lines(first.text, second.text) + second.text.strip()
    if first.proposal is None or second.proposal is None:
        return Candidate(text.strip())
    return Candidate(text.strip(), first.proposal + second.proposal)
