"""Running many prefixes' candidates in a few calls: pack them into rows, send all, fetch once."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from nc_doc_mt.backends.jax.buckets import bucket
from nc_doc_mt.backends.jax.forest import Forest, Ids, Row
from nc_doc_mt.backends.jax.paged_cache import NOWHERE, PagedCache
from nc_doc_mt.backends.jax.placement import Placement
from nc_doc_mt.checkpoints.loaded import LoadedModel
from nc_doc_mt.models.attention import KeyValues, with_distance_tables
from nc_doc_mt.models.causal_lm import CausalLM

NODES = 256  # in a full row; attention among a row's nodes is quadratic
_SHARED_PAST = 384  # slots up to which the trees of several prefixes share a row


@functools.partial(jax.jit, static_argnums=0)
def score_forest(
    module: CausalLM, params: Any, past: KeyValues, forest: Forest
) -> tuple[Float[Array, "rows edges"], KeyValues]:
    """Each edge's log-probability, and each node's keys and values."""
    model: Any = module.bind({"params": params})
    hidden, own = model.read(forest.ids, forest.layout(), past)
    return model.log_probs(hidden, forest.edge_nodes, forest.edge_ids), own


@dataclass(frozen=True)
class Shapes:
    """The sizes that a call is rounded up to. `rows` are those of each device."""

    rows: tuple[int, ...]
    nodes: tuple[int, ...]
    past: tuple[int, ...]

    @classmethod
    def of(cls, context: int, placement: Placement, params: Any) -> "Shapes":
        past = (*(size for size in (128, _SHARED_PAST) if size < context), context)
        if placement.is_heavy_on_cpu(params):
            return cls((1,), (96, NODES), past)
        return cls((1,) if placement.is_one_cpu else (4, 16), (NODES,), past[-2:])


@dataclass
class Tree:
    """Candidates after one prefix, which is the cache's `slots` on `device` and then `root`.

    The keys and values of the `kept` candidates are written to the cache, at their `paths`.
    """

    device: int
    slots: np.ndarray
    root: int
    position: int
    candidates: Sequence[Ids]
    kept: frozenset[Ids] = frozenset()
    paths: dict[Ids, np.ndarray] = field(default_factory=dict)
    scores: dict[Ids, np.ndarray] = field(default_factory=dict)  # of each token


@dataclass
class _PackedRow:
    """A row and its candidates. `nodes` has their paths end to end, a node for each token."""

    row: Row = field(default_factory=Row)
    candidates: list[tuple[Tree, Ids]] = field(default_factory=list)
    nodes: list[int] = field(default_factory=list)

    @functools.cached_property
    def paths(self) -> np.ndarray:
        return np.array(self.nodes, np.int32)

    @functools.cached_property
    def ends(self) -> np.ndarray:
        return np.cumsum([len(ids) for _, ids in self.candidates])

    @functools.cached_property
    def kept_nodes(self) -> np.ndarray:
        is_kept = [ids in tree.kept for tree, ids in self.candidates]
        on_kept_paths = self.paths[np.repeat(is_kept, np.diff(self.ends, prepend=0))]
        return np.flatnonzero(np.bincount(on_kept_paths))

    def each(self, values: np.ndarray) -> Iterator[tuple[Tree, Ids, np.ndarray]]:
        """Each candidate with its part of `values`, which are laid out as `nodes` are."""
        for (tree, ids), end in zip(self.candidates, self.ends.tolist(), strict=True):
            yield tree, ids, values[end - len(ids) : end]


class ForestRunner:
    def __init__(self, model: LoadedModel, placement: Placement, context: int, size: int) -> None:
        module: Any = model.module
        self._module, self._placement = module, placement
        self._params = with_distance_tables(module.config, placement.parameters(model))
        self.cache = PagedCache(module.config, placement.cache_dtype(self._params), placement, size)
        self._shapes = Shapes.of(context, placement, self._params)

    def run(self, trees: Sequence[Tree], in_use: Sequence[np.ndarray], fetch: bool = True) -> None:
        """Fills in the trees' paths and, with `fetch`, scores. The slots `in_use` are spared."""
        by_device = [_packed([t for t in trees if t.device == d]) for d in range(len(in_use))]
        counts = [sum(len(row.kept_nodes) for row in rows) for rows in by_device]
        free = self.cache.free_slots(in_use, counts)
        calls, most = [], self._shapes.rows[-1]
        for start in range(0, max(map(len, by_device)), most):
            parts = [rows[start : start + most] for rows in by_device]
            count = bucket(max(map(len, parts)), self._shapes.rows)
            rows = {
                d * count + i: row for d, part in enumerate(parts) for i, row in enumerate(part)
            }
            calls.append((rows, self._call(rows, count, free)))
        fetched = jax.device_get([edges for _, edges in calls]) if fetch else ()
        for (rows, _), edges in zip(calls, fetched, strict=False):
            for index, packed in rows.items():
                followed = np.roll(packed.paths, -1)  # the edge that leaves each node
                followed[packed.ends - 1] = edges.shape[1] // 2 + np.arange(len(packed.ends))
                for tree, ids, scores in packed.each(edges[index, followed].astype(float)):
                    tree.scores[ids] = scores

    def _call(self, rows: dict[int, _PackedRow], count: int, free: list[np.ndarray]) -> Array:
        """Sends a call of `count` rows for each device, and does not wait. It uses up `free`."""
        nodes = bucket(max(packed.row.size for packed in rows.values()), self._shapes.nodes)
        past = bucket(max(len(packed.row.past) for packed in rows.values()), self._shapes.past)
        forest = Forest.empty(count * len(free), nodes, past)
        read, written = np.zeros_like(forest.past_positions), np.full_like(forest.ids, NOWHERE)
        for index, packed in rows.items():
            packed.row.write(forest, index)
            read[index, : len(packed.row.past)] = packed.row.past
            device, kept = index // count, packed.kept_nodes
            if not len(kept):
                continue
            written[index, kept] = free[device][: len(kept)]
            free[device] = free[device][len(kept) :]
            for tree, ids, path in packed.each(written[index, packed.paths]):
                if ids in tree.kept:
                    tree.paths[ids] = path
        inputs = self.cache.read(read), self._placement.split(forest)
        edges, own = score_forest(self._module, self._params, *inputs)
        if any(len(packed.kept_nodes) for packed in rows.values()):
            self.cache.write(own, written)
        return edges


def _packed(trees: Sequence[Tree]) -> list[_PackedRow]:
    """Rows with all the candidates, those with the longest past first. A tree may span rows."""
    rows: list[_PackedRow] = []
    for tree in trees:
        most = max(_SHARED_PAST, len(tree.slots))
        row = rows[-1].row if rows and rows[-1].row.has_room_for_tree(tree.slots, most) else None
        has_begun = False
        for ids in sorted(set(tree.candidates)):
            shared = row.shared_nodes(ids) if row and has_begun else 0
            if row is None or row.size + max(1, len(ids) - shared) > NODES:
                rows.append(_PackedRow())
                row, shared = rows[-1].row, 0
            if not shared:
                row.begin_tree(tree.root, tree.position, tree.slots)
            rows[-1].nodes += row.add(ids, shared or 1)
            rows[-1].candidates.append((tree, ids))
            has_begun = True
    return sorted(rows, key=lambda packed: -len(packed.row.past))
