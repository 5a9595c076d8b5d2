"""Translation models that take and give real text, and themselves see only masks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.pools import VERBATIM
from nc_doc_mt.core.protocols import ModelInput, PairScorer, Proposer
from nc_doc_mt.protection.masks import Masker


def shown(passage: ModelInput, masker: Masker) -> ModelInput:
    earlier = (mask.shown for mask in map(masker.mask, passage.context) if not mask.is_verbatim)
    return replace(passage, text=masker.mask(passage.text).shown, context=tuple(earlier))


@dataclass(frozen=True)
class ProtectedProposer:
    """With `asks_phrases`, it also translates what tags enclose, to find it in the candidates."""

    proposer: Proposer
    masker: Masker
    asks_phrases: bool

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        masks = [self.masker.mask(passage.text) for passage in passages]
        phrases = [self._phrases(passage) for passage in passages]
        asked = [
            shown(each, self.masker)
            for passage, mask, own in zip(passages, masks, phrases, strict=True)
            if not mask.is_verbatim
            for each in (*(ModelInput(phrase, place=passage.place) for phrase in own), passage)
        ]
        answers = iter(self.proposer.propose(asked, k) if asked else ())
        for mask, own in zip(masks, phrases, strict=True):
            if mask.is_verbatim:
                yield [Candidate(mask.source, proposal=0.0, extra={VERBATIM: True})]
                continue
            hints = {p: [self.masker.mask(p).restore(c.text) for c in next(answers)] for p in own}
            yield [replace(c, text=mask.restore(c.text, hints)) for c in next(answers)]

    def _phrases(self, passage: ModelInput) -> list[str]:
        phrases = self.masker.mask(passage.text).marked.phrases if self.asks_phrases else []
        return [p for p in dict.fromkeys(phrases) if not self.masker.mask(p).is_verbatim]


@dataclass(frozen=True)
class ProtectedScorer:
    """The channel goes `backwards`: the source sentences are its outputs."""

    scorer: PairScorer
    masker: Masker
    target_language: str
    backwards: bool

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        pairs = [self._shown(*pair) for pair in zip(inputs, outputs, strict=True)]
        scores = np.zeros(len(pairs))
        if asked := {index: pair for index, pair in enumerate(pairs) if pair}:
            scores[list(asked)] = self.scorer.score(*zip(*asked.values(), strict=True))
        return scores

    def _shown(self, given: ModelInput, output: str) -> tuple[ModelInput, str] | None:
        """None for what is certain: that a line with nothing to translate stays as it is."""
        source, text = (output, given.text) if self.backwards else (given.text, output)
        mask = self.masker.mask(source)
        if mask.is_verbatim and (text == source or not mask.shown):
            return None
        text = mask.hide(text, self.target_language)
        if self.backwards:
            return replace(given, text=text), mask.shown
        return shown(given, self.masker), text
