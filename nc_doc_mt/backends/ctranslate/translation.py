"""Proposing and scoring with a CTranslate2 translator, in one direction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_doc_mt.backends.ctranslate.pieces import Framing, is_text
from nc_doc_mt.backends.model import ModelOptions
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import distinct
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import ModelInput

_POSITIONS = 512  # the least that any of the families has; the folder does not tell
_LONGEST_PROPOSED = 480  # so that a channel can read any candidate after its prompt
_BEAMS_A_BATCH = 128
_TOKENS_A_BATCH = 1024


@dataclass(frozen=True)
class Translation:
    """A `Proposer` and a `PairScorer`. Scores are sums over a sentence's tokens and its end."""

    name: str
    engine: Any
    framing: Framing
    options: ModelOptions

    def source(self, passage: ModelInput) -> list[str]:
        return self._within_limit(self.framing.source(passage.text), passage.place)

    def target(self, text: str, place: str) -> list[str]:
        return self._within_limit(self.framing.target(text), place)

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        size, options = max(1, _BEAMS_A_BATCH // k), self.options
        sampling = {"sampling_topk": options.top_k, "sampling_temperature": options.temperature}
        for start in range(0, len(passages), size):
            batch = passages[start : start + size]
            sources = [self.source(passage) for passage in batch]
            # No token is ruled out: the library would share its probability among the others.
            results = self.engine.translate_batch(
                sources,
                target_prefix=[list(self.framing.forced)] * len(batch),
                num_hypotheses=k,
                min_decoding_length=0,
                max_decoding_length=max(map(self._limit, sources)),
                return_scores=True,
                return_end_token=True,
                **({"beam_size": 1, **sampling} if options.sample else {"beam_size": k}),
            )
            yield from map(self._candidates, batch, results)

    def score(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> np.ndarray:
        results = self._scored(inputs, outputs)
        counted = progress_bar(results, label="scoring", unit="candidates")
        return np.array([sum(each.result().log_probs) for each in counted])

    def _scored(self, inputs: Sequence[ModelInput], outputs: Sequence[str]) -> list[Any]:
        return self.engine.score_batch(
            [self.source(passage) for passage in inputs],
            [self.target(text, p.place) for p, text in zip(inputs, outputs, strict=True)],
            offset=len(self.framing.forced),
            max_batch_size=_TOKENS_A_BATCH,
            batch_type="tokens",
            asynchronous=True,
        )

    def _candidates(self, passage: ModelInput, result: Any) -> list[Candidate]:
        """A hypothesis that is too long, or holds more than text, is mended and scored again."""
        limit, candidates = self._limit(self.source(passage)), []
        for pieces, mean in zip(result.hypotheses, result.scores, strict=True):
            kept = list(filter(is_text, pieces[: limit - 1]))
            text, score = self.framing.writer.text(kept), mean * len(pieces)
            if pieces != [*self.framing.forced, *kept, "</s>"]:
                score = sum(self._scored([passage], [text])[0].result().log_probs)
            candidates.append(Candidate(text, proposal=score))
        candidates = distinct(candidates)
        return [c for c in candidates if c.text] or candidates

    def _limit(self, source: Sequence[str]) -> int:
        return min(int(self.options.max_length_ratio * len(source)) + 10, _LONGEST_PROPOSED)

    def _within_limit(self, pieces: list[str], place: str) -> list[str]:
        if len(pieces) >= _POSITIONS:
            raise UserError(
                f"{place or 'the input'}: a sentence of {len(pieces)} tokens is too long for "
                f"{self.name}; split it, as --prose does for running text"
            )
        return pieces
