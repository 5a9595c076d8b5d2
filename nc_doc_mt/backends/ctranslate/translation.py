"""Proposing and scoring with a CTranslate2 translator, in one direction."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ctranslate2 import Device

from nc_doc_mt.backends import loops
from nc_doc_mt.backends.branching import CHOICES, NO_TEXT, ROUNDS, Draft, Path, spelling
from nc_doc_mt.backends.ctranslate.pieces import Framing, is_text
from nc_doc_mt.backends.model import ModelOptions
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import distinct
from nc_doc_mt.core.progress import progress_bar
from nc_doc_mt.core.protocols import Branch, ModelInput

_POSITIONS = 512  # the least that any of the families has; the folder does not tell
_LONGEST_PROPOSED = 480  # so that a channel can read any candidate after its prompt
_BEAMS_A_BATCH = 128
_TOKENS_A_BATCH = 1024
_WINDOW = 256  # sentences that are sorted by length
_PATHS = 4  # of a draft in each round; the library reads the source and the prefix again for each
_PATHS_A_BATCH = 32


@dataclass(frozen=True)
class Translation:
    """A `Proposer`, `Brancher` and `PairScorer`. Scores are sums over the tokens and the end."""

    name: str
    engine: Any
    framing: Framing
    options: ModelOptions

    def source(self, passage: ModelInput) -> list[str]:
        return self._within_limit(self.framing.source(passage.text), passage.place)

    def target(self, text: str, place: str) -> list[str]:
        return self._within_limit(self.framing.target(text), place)

    def propose(self, passages: Sequence[ModelInput], k: int) -> Iterator[list[Candidate]]:
        size = max(1, _BEAMS_A_BATCH // k)
        for start in range(0, len(passages), _WINDOW):
            window = passages[start : start + _WINDOW]
            order = sorted(range(len(window)), key=lambda index: len(window[index].text))
            pools: dict[int, list[Candidate]] = {}
            for batch in (order[first : first + size] for first in range(0, len(order), size)):
                pools.update(zip(batch, self._search([window[i] for i in batch], k), strict=True))
            yield from (pools[index] for index in range(len(window)))

    def branches(
        self, passages: Sequence[ModelInput], texts: Sequence[str], count: int
    ) -> list[list[Branch]]:
        writer = self.framing.writer
        letter = writer.pieces("a")[-1]
        spell = functools.cache(
            lambda x: spelling(writer.text, letter, x) if is_text(x) else NO_TEXT
        )
        drafts = [
            Draft(text, self.target(text, p.place), spell, len(p.beginning))
            for p, text in zip(passages, texts, strict=True)
        ]
        sources = dict(zip(drafts, map(self.source, passages), strict=True))
        paths = [(draft, draft.tokens) for draft in drafts]
        for _ in range(ROUNDS):
            paths.sort(key=lambda each: len(each[1]))
            for start in range(0, len(paths), _PATHS_A_BATCH):
                self._read(sources, paths[start : start + _PATHS_A_BATCH])
            paths = [(draft, path) for draft in drafts for path in draft.unread(count, _PATHS)]
        return [draft.branches(count) for draft in drafts]

    def _read(self, sources: dict[Draft, list[str]], paths: list[tuple[Draft, Path]]) -> None:
        """Adds to the drafts' choices those after each prefix of these paths."""
        ids, pieces = self.framing.writer.vocabulary, list(self.framing.writer.vocabulary)
        results = self.engine.translate_batch(
            [sources[draft] for draft, _ in paths],
            target_prefix=[list(path) for _, path in paths],
            beam_size=1,
            min_decoding_length=0,
            max_decoding_length=len(paths[-1][1]) + 1,
            return_logits_vocab=True,
        )
        for (draft, path), result in zip(paths, results, strict=True):
            for end, logits in enumerate(result.logits[0][: len(path) + 1]):
                if path[:end] not in draft.choices:
                    scores = np.array(logits.to_device(Device.cpu), np.float32).ravel()
                    scores -= scores.max()
                    scores -= np.log(np.exp(scores).sum())
                    best = [pieces[i] for i in np.argpartition(-scores, CHOICES)[:CHOICES]]
                    offered = [*best, *path[end : end + 1]]
                    draft.choices[path[:end]] = {p: float(scores[ids[p]]) for p in offered}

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

    def _search(
        self, passages: Sequence[ModelInput], k: int, bans_repeats: bool = False
    ) -> list[list[Candidate]]:
        """Where all of a sentence's hypotheses loop, it is searched again with repeats banned."""
        options, sources = self.options, [self.source(passage) for passage in passages]
        given = [self.target(passage.beginning, passage.place) for passage in passages]
        limits = [max(self._limit(x), len(y) + 1) for x, y in zip(sources, given, strict=True)]
        sampling = {"sampling_topk": options.top_k, "sampling_temperature": options.temperature}
        # No token is ruled out: the library would share its probability among the others.
        results = self.engine.translate_batch(
            sources,
            target_prefix=given,
            num_hypotheses=k,
            min_decoding_length=0,
            max_decoding_length=max(limits),
            no_repeat_ngram_size=loops.PHRASE * bans_repeats,
            return_scores=True,
            return_end_token=True,
            **({"beam_size": 1, **sampling} if options.sample else {"beam_size": k}),
        )
        pools = []
        for passage, source, begun, limit, result in zip(
            passages, sources, given, limits, results, strict=True
        ):
            allowed, pool = max(loops.allowance(source), loops.repeats(begun)), []
            for pieces, mean in zip(result.hypotheses, result.scores, strict=True):
                kept = list(filter(is_text, pieces[: limit - 1]))
                # The library scores no given token, and a mended hypothesis has another score.
                is_exact = pieces == [*self.framing.forced, *kept, "</s>"] and not bans_repeats
                score = mean * len(pieces) if is_exact and not passage.beginning else None
                if bans_repeats or loops.repeats(kept) <= allowed:
                    text = self._text(kept, passage.beginning, list(filter(is_text, begun)))
                    pool.append(Candidate(text, proposal=score))
            pools.append(pool or self._search([passage], k, bans_repeats=True)[0])
        return self._all_scored(passages, pools)

    def _text(self, pieces: list[str], beginning: str, given: list[str]) -> str:
        text, begun = map(self.framing.writer.text, (pieces, given))
        return beginning.strip() + text[len(begun) :] if text.startswith(begun) else text

    def _all_scored(
        self, passages: Sequence[ModelInput], pools: list[list[Candidate]]
    ) -> list[list[Candidate]]:
        lacking = [
            (passage, pool, index)
            for passage, pool in zip(passages, pools, strict=True)
            for index, candidate in enumerate(pool)
            if candidate.proposal is None
        ]
        texts = [pool[index].text for _, pool, index in lacking]
        results = self._scored([passage for passage, *_ in lacking], texts) if lacking else []
        for (_, pool, index), text, each in zip(lacking, texts, results, strict=True):
            pool[index] = Candidate(text, proposal=sum(each.result().log_probs))
        return [[c for c in pool if c.text] or pool for pool in map(distinct, pools)]

    def _limit(self, source: Sequence[str]) -> int:
        return min(int(self.options.max_length_ratio * len(source)) + 10, _LONGEST_PROPOSED)

    def _within_limit(self, pieces: list[str], place: str) -> list[str]:
        if len(pieces) >= _POSITIONS:
            raise UserError(
                f"{place or 'the input'}: a sentence of {len(pieces)} tokens is too long for "
                f"{self.name}; split it, as --prose does for running text"
            )
        return pieces
