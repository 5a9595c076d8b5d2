"""The proposal: batches of sentences in, distinct candidates out."""

import abc
import dataclasses
import math
import zlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from nc_doc_mt.backends.jax import encoding, token_search
from nc_doc_mt.backends.jax.buckets import bucket
from nc_doc_mt.backends.jax.placement import LIGHT_MODEL, Placement, fetch
from nc_doc_mt.backends.jax.token_search import Rows, Rules, Sampling
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.documents import Candidate
from nc_doc_mt.core.errors import UserError
from nc_doc_mt.core.pools import distinct
from nc_doc_mt.core.protocols import ModelInput
from nc_doc_mt.models.parameters import count_parameters
from nc_doc_mt.models.tokens import Tokens

_BATCH_SIZES = (1, 2, 3, 4, 6, 8, 12, 16)
BEAMS_A_DEVICE = (16, 256)  # fewer are no faster, and more are no more efficient
_SOURCE_LENGTHS = (32,)
_CACHE_STEPS = (16,)  # slots for each beam
_FREE_STEPS = 4  # the least room that a regrouped cache has


class TokenProposer(abc.ABC):
    """A `Proposer` by beam search or, with `sampling`, by drawing `k` translations.

    A sample depends only on `seed` and its passage. A translation has at most
    `max_length_ratio` tokens for each of the source's, and 10 more.
    """

    def __init__(
        self,
        model: LoadedModel,
        placement: Placement | None = None,
        *,
        sampling: Sampling | None = None,
        seed: int = 0,
        max_length_ratio: float = 2.5,
    ) -> None:
        self._model = model
        self._module: Any = model.module
        self._placement = placement or Placement()
        self._params = self._placement.parameters(model)
        self._sampling = sampling
        self._seed = seed
        self._ratio = max_length_ratio

    def propose(self, passages: Sequence[ModelInput], k: int) -> list[list[Candidate]]:
        rules, sources = self._rules(k), [self._input(passage) for passage in passages]
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        pools: list[list[Candidate]] = [[] for _ in passages]
        while order:
            sizes = self._batch_sizes(k, len(sources[order[0]]))
            if len(order) == 1 and self._placement.is_heavy_on_cpu(self._params):
                sizes = [1]  # padding costs the steps little, but the encoder much
            size = sizes[-1]
            batch, order = order[:size], order[size:]
            found = self._search(
                [passages[i] for i in batch], [sources[i] for i in batch], rules, sizes
            )
            for index, candidates in zip(batch, found, strict=True):
                pools[index] = candidates
        return pools

    def _search(
        self, passages: list[ModelInput], sources: list[list[int]], rules: Rules, sizes: list[int]
    ) -> list[list[Candidate]]:
        """Searches a batch, which shrinks to the next of `sizes` as its sentences finish."""
        size = bucket(len(sources), sizes)
        encoded, state = self._begin(passages, sources, rules, size)
        owners = np.arange(len(sources))
        found: list[list[Candidate]] = [[] for _ in sources]
        while True:
            enough = max((smaller for smaller in sizes if smaller < size), default=0)
            state = token_search.run(self._module, rules, self._params, encoded, state, enough)
            rows = fetch(state.rows)
            done = rows.done[: len(owners)]
            for row in np.flatnonzero(done).tolist():
                found[owners[row]] = self._candidates(rows, row, rules, passages[owners[row]])
            keep = np.flatnonzero(~done)
            if not len(keep):
                return found
            owners, size = owners[keep], bucket(len(keep), sizes)
            keep = np.pad(keep, (0, size - len(keep)), constant_values=-1).astype(np.int32)
            live = rows.sees[keep].any(axis=1) & (keep >= 0)[:, None]
            filled = live.sum(axis=1).max()
            slots = np.argsort(~live, axis=1, kind="stable")[:, :filled].astype(np.int32)
            slots = np.pad(slots, ((0, 0), (0, capacity(filled, rules.beams) - filled)))
            encoded, state = token_search.regroup(
                encoded, state, *self._placement.split((keep, slots)), np.int32(filled)
            )

    def _seeds(self, passages: list[ModelInput], size: int) -> jax.Array:
        seeds = [zlib.crc32(repr((self._seed, p.text, p.context)).encode()) for p in passages]
        return self._placement.split(np.array(seeds + [0] * (size - len(seeds)), np.uint32))

    def _rules(self, k: int) -> Rules:
        tokenizer = self._model.output_tokenizer
        banned = tuple(sorted(tokenizer.reserved_ids))
        marks = tokenizer.start_id, tokenizer.end_ids[0]
        return Rules(k, *marks, tokenizer.size, banned, self._sampling, self._model.target_tag)

    @abc.abstractmethod
    def _input(self, passage: ModelInput) -> list[int]: ...

    @abc.abstractmethod
    def _batch_sizes(self, k: int, longest: int) -> list[int]: ...

    @abc.abstractmethod
    def _begin(
        self, passages: list[ModelInput], sources: list[list[int]], rules: Rules, size: int
    ) -> tuple[token_search.Encoded, token_search.State]: ...

    @abc.abstractmethod
    def _candidate(self, ids: list[int], score: float, passage: ModelInput) -> Candidate:
        """What a hypothesis says. `ids` include its end."""

    def _candidates(
        self, rows: Rows, row: int, rules: Rules, passage: ModelInput
    ) -> list[Candidate]:
        candidates = []
        for index in np.flatnonzero(np.isfinite(rows.finished_means[row])):
            ids = [token for token in rows.finished_tokens[row, index].tolist() if token >= 0]
            candidates.append(self._candidate(ids, float(rows.finished_sums[row, index]), passage))
        if not candidates:
            raise UserError(f"{passage.place}: {self._model.name} gives scores that are not finite")
        candidates = distinct(candidates)
        return ([c for c in candidates if c.text] or candidates)[: rules.beams]


def capacity(filled: int, beams: int) -> int:
    """The slots of a cache that holds so many, and has room to go on."""
    return beams * bucket(math.ceil(filled / beams) + _FREE_STEPS, _CACHE_STEPS)


class BeamProposer(TokenProposer):
    """The search of an encoder-decoder. With `cuts_loops`, no beam says a phrase over and over."""

    def __init__(self, *arguments: Any, cuts_loops: bool = False, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cuts_loops = cuts_loops

    def _rules(self, k: int) -> Rules:
        return dataclasses.replace(super()._rules(k), cuts_loops=self._cuts_loops)

    def _input(self, passage: ModelInput) -> list[int]:
        return encoding.input_ids(self._model, passage)

    def _batch_sizes(self, k: int, longest: int) -> list[int]:
        fewest, most = BEAMS_A_DEVICE
        most //= max(1, bucket(longest, _SOURCE_LENGTHS) // 128)  # long sentences, large caches
        unit = max(1, fewest // k)
        full = max(1, min(most // (unit * k), _BATCH_SIZES[-1]))
        sizes = [size * unit for size in _BATCH_SIZES if size < full] + [full * unit]
        if count_parameters(self._params) < LIGHT_MODEL:  # padding costs less than compiling
            sizes = sorted({-(-sizes[-1] // 4), sizes[-1]})
        return [size * self._placement.data_size for size in sizes]

    def _limit(self, source_length: int) -> int:
        positions = self._module.config.max_positions
        # The margin lets a channel of the same size read any candidate after its prompt.
        return min(int(self._ratio * source_length) + 10, positions - positions // 16)

    def _begin(
        self, passages: list[ModelInput], sources: list[list[int]], rules: Rules, size: int
    ) -> tuple[token_search.Encoded, token_search.State]:
        padding = size - len(sources)

        def rows(sequences: list[list[int]]) -> Tokens:
            length = bucket(max(map(len, sequences)), _SOURCE_LENGTHS)
            return Tokens.pack([[ids] for ids in sequences] + [[]] * padding, length)

        source, context = rows(sources), None
        if self._module.config.context_sentences:
            context = rows([encoding.context_ids(self._model, passage) for passage in passages])
        limits = [self._limit(len(ids)) for ids in sources]
        return token_search.begin(
            self._module,
            rules,
            self._limit(source.ids.shape[1]),
            rules.beams * _CACHE_STEPS[0],
            self._params,
            *self._placement.split((source, context)),
            self._placement.split(np.array(limits + [0] * padding, np.int32)),
            self._seeds(passages, size),
        )

    def _candidate(self, ids: list[int], score: float, passage: ModelInput) -> Candidate:
        words = ids[0 if self._model.target_tag is None else 1 : -1]
        return Candidate(self._model.output_tokenizer.decode(words), proposal=score)
