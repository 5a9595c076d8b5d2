"""The prefix scorer of the causal Transformers."""

import functools
import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nc_doc_mt.backends.jax.encoding import too_long
from nc_doc_mt.backends.jax.forest import Ids
from nc_doc_mt.backends.jax.forest_runner import NODES, ForestRunner, Tree
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.core.errors import DocumentError, UserError
from nc_doc_mt.core.protocols import Query, TokenScorer
from nc_doc_mt.models.causal_lm import CausalLM

_USUAL_CONTEXT = 768
_LONGEST_WINDOWED_SENTENCE = 4096
_NO_SLOTS = np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Prefix:
    """The start token and the sentences in context. The last token is never in the cache.

    By device, `cached` says how many of the tokens have been run, and has the slots of those that
    can still be seen. `paths` has the slots of the candidates that were scored after all of them.
    """

    tokens: np.ndarray
    sentences: tuple[Ids, ...]  # to be read again when the oldest must go; none with a window
    cached: dict[int, tuple[int, np.ndarray]] = field(default_factory=dict)
    paths: dict[int, dict[Ids, np.ndarray]] = field(default_factory=dict)

    def unread(self, device: int) -> int:
        return len(self.tokens) - 1 - self.cached.get(device, (0,))[0]

    def tree(self, device: int, candidates: Sequence[Ids], kept: Sequence[Ids]) -> Tree:
        """Candidates after the tokens that have been run, and the next one."""
        count, slots = self.cached.get(device, (0, _NO_SLOTS))
        return Tree(device, slots, int(self.tokens[count]), count, candidates, frozenset(kept))


def usual_context(positions: int) -> int:
    """The context kept by a model of so many positions, unless another is asked for."""
    return min(_USUAL_CONTEXT, positions * 3 // 4)


class TreeScorer(TokenScorer[Prefix]):
    """Scores the prefix trees of many documents' candidates together, after cached prefixes.

    A model without a window keeps at most `max_context` tokens of a document. When a prefix
    outgrows that, the newest whole sentences that fit in half of it are read again. Advancing
    over a sentence that has been scored runs nothing. A slot of the cache is free again once no
    `Prefix` that lists it is left. `cache_slots` is the cache's size at first, on each device.
    """

    def __init__(
        self,
        model: LoadedModel,
        placement: Placement | None = None,
        max_context: int | None = None,
        cache_slots: int = 1024,
    ) -> None:
        assert isinstance(model.module, CausalLM)
        config, placement = model.module.config, placement or Placement()
        self._model, self._window, self._devices = model, config.window, placement.data_size
        self._max_context = max_context or usual_context(config.max_positions)
        if self._max_context >= config.max_positions and not self._window:
            raise UserError(
                f"max_context must be below the {config.max_positions} tokens of {model.name}"
            )
        self._positions = _LONGEST_WINDOWED_SENTENCE if self._window else config.max_positions
        self._seen = self._window or self._max_context
        self._runner = ForestRunner(model, placement, self._seen, cache_slots)
        self._ids = functools.lru_cache(2**12 * self._devices)(self._encode)
        self._alive: weakref.WeakSet[Prefix] = weakref.WeakSet()
        self._context: tuple[tuple[str, ...], Prefix] = (), self._prefix(())

    @property
    def cache_slots(self) -> int:
        return self._runner.cache.size

    def start(self, context: Sequence[str] = ()) -> Prefix:
        """The context is read once, in calls of its own, so every document gets the same keys."""
        if not context:
            return self._prefix(())
        if self._context[0] != tuple(context):
            prefix = self._prefix(())
            for text in context:
                [prefix] = self.advance([prefix], [text])
            self._prefill([(prefix, device) for device in range(self._devices)])
            self._context = tuple(context), prefix
        read = self._context[1]
        return self._noted(Prefix(read.tokens, read.sentences, dict(read.cached)))

    def advance(self, states: Sequence[Prefix], sentences: Sequence[str]) -> list[Prefix]:
        return [self._after(s, self._ids(t)) for s, t in zip(states, sentences, strict=True)]

    def score_tokens(self, queries: Sequence[Query]) -> list[list[np.ndarray]]:
        asked = [self._asked(query) for query in queries]
        wanted: dict[tuple[Prefix, int], tuple[list[Ids], list[Ids]]] = {}
        for query, pairs in zip(queries, asked, strict=True):
            for prefix, ids, is_whole in pairs:
                candidates, kept = wanted.setdefault((prefix, self._device(query)), ([], []))
                candidates.append(ids)
                kept += [ids] * (is_whole and query.may_advance)
        self._prefill(list(wanted))
        trees = {(p, device): p.tree(device, *lists) for (p, device), lists in wanted.items()}
        self._runner.run(list(trees.values()), self._in_use())
        for (prefix, device), tree in trees.items():
            prefix.paths.setdefault(device, {}).update(tree.paths)
        return [
            [trees[prefix, self._device(query)].scores[ids] for prefix, ids, _ in pairs]
            for query, pairs in zip(queries, asked, strict=True)
        ]

    def _asked(self, query: Query) -> list[tuple[Prefix, Ids, bool]]:
        """For each text, the prefix and the tokens to run, and whether those are all of it."""
        prefix, pairs = query.prefix, []
        room = self._positions - (0 if self._window else len(prefix.tokens) - 1)
        for text, count, spans in itertools.zip_longest(query.texts, query.counts, query.spans):
            ids = self._ids(text[: spans[-1][1]], True) if spans else self._ids(text)
            if len(ids) > self._positions:
                problem = too_long(self._model, len(ids), self._positions)
                raise DocumentError(f"{query.place or 'the input'}: {problem}")
            if len(ids) <= room:
                pairs.append((prefix, ids[:count], count is None or count >= len(ids)))
            else:  # it pushes the oldest sentences out, so its beginning would be no bound
                kept = _newest(prefix.sentences, self._positions - len(ids))
                pairs.append((self._prefix(kept), ids, False))
        return pairs

    def _prefill(self, wanted: Sequence[tuple[Prefix, int]]) -> None:
        """Runs the tokens of these prefixes that their devices have not cached, a row at a time."""
        while wanted := [(prefix, device) for prefix, device in wanted if prefix.unread(device)]:
            trees = []
            for prefix, device in wanted:
                ids = tuple(prefix.tokens[-prefix.unread(device) :][:NODES].tolist())
                trees.append(prefix.tree(device, [ids], [ids]))
            self._runner.run(trees, self._in_use(), fetch=False)
            for (prefix, device), tree in zip(wanted, trees, strict=True):
                prefix.cached[device] = self._joined(
                    tree.position, tree.slots, *tree.paths.values()
                )

    def _after(self, prefix: Prefix, ids: Ids) -> Prefix:
        sentences = () if self._window else (*prefix.sentences, ids)
        if sentences and len(prefix.tokens) + len(ids) > self._max_context:
            return self._prefix(_newest(sentences, self._max_context // 2))
        cached = dict(prefix.cached)
        for device, paths in prefix.paths.items():
            if ids in paths:
                cached[device] = self._joined(*cached.get(device, (0, _NO_SLOTS)), paths[ids])
        return self._noted(Prefix(np.append(prefix.tokens, ids), sentences, cached))

    def _joined(self, count: int, slots: np.ndarray, path: np.ndarray) -> tuple[int, np.ndarray]:
        return count + len(path), np.concatenate([slots, path])[-self._seen :]

    def _prefix(self, sentences: tuple[Ids, ...]) -> Prefix:
        tokens = [self._model.input_tokenizer.start_id, *(i for ids in sentences for i in ids)]
        return self._noted(Prefix(np.array(tokens), sentences))

    def _noted(self, prefix: Prefix) -> Prefix:
        self._alive.add(prefix)
        return prefix

    def _in_use(self) -> list[np.ndarray]:
        slots = [[_NO_SLOTS] for _ in range(self._devices)]
        for prefix in self._alive:
            for device, (_, cached) in prefix.cached.items():
                slots[device].append(cached)
            for device, paths in prefix.paths.items():
                slots[device] += paths.values()
        return [np.concatenate(each) for each in slots]

    def _device(self, query: Query) -> int:
        return query.slot % self._devices

    def _encode(self, text: str, is_beginning: bool = False) -> Ids:
        tokenizer = self._model.input_tokenizer
        return tuple((is_beginning and tokenizer.encode(text)) or tokenizer.encode_line(text))


def _newest(sentences: tuple[Ids, ...], room: int) -> tuple[Ids, ...]:
    """The newest whole sentences that have no more than `room` tokens together."""
    totals = np.cumsum([len(ids) for ids in reversed(sentences)])
    return sentences[len(sentences) - int(np.searchsorted(totals, room, side="right")) :]
