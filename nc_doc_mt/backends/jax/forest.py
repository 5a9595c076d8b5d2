"""Candidates laid out as prefix trees, so that a beginning which they share is run once.

A row of a batch is a forest: one tree for each of a few prefixes, of any documents. A tree's root
is its prefix's last token. A candidate's own last token is only scored, so it is an edge and no
node. Nodes are in depth-first order, which makes a node's descendants one stretch of the row.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Int

from nc_doc_mt.models.attention import Layout, View

TREES = 16  # in one row

Ids = tuple[int, ...]


@struct.dataclass
class Forest:
    """A batch of rows. The first `nodes` edges lead to the nodes, and the others end candidates."""

    ids: Int[Array | np.ndarray, "rows nodes"]
    positions: Int[Array | np.ndarray, "rows nodes"]
    ends: Int[Array | np.ndarray, "rows nodes"]  # where a node's descendants end
    trees: Int[Array | np.ndarray, "rows nodes"]
    edge_nodes: Int[Array | np.ndarray, "rows edges"]
    edge_ids: Int[Array | np.ndarray, "rows edges"]
    past_positions: Int[Array | np.ndarray, "rows past"]
    sees_past: Bool[Array | np.ndarray, "rows trees past"]

    @classmethod
    def empty(cls, rows: int, nodes: int, past: int) -> "Forest":
        ids, positions, ends, trees = np.zeros((4, rows, nodes), np.int32)
        edge_nodes, edge_ids = np.zeros((2, rows, 2 * nodes), np.int32)
        cached = np.zeros((rows, past), np.int32), np.zeros((rows, TREES, past), bool)
        return cls(ids, positions, ends, trees, edge_nodes, edge_ids, *cached)

    def layout(self) -> Layout:
        """A node sees its ancestors, itself, and the cached tokens of its own prefix."""
        positions, index = jnp.asarray(self.positions), jnp.arange(self.ids.shape[1])
        sees_own = (index <= index[:, None]) & (index[:, None] < self.ends[:, None])
        sees_past = jnp.take_along_axis(self.sees_past, self.trees[..., None], axis=1)
        own = View(sees_own, positions[..., None] - positions[:, None])
        past = View(sees_past, positions[..., None] - self.past_positions[:, None])
        return Layout(positions, own, past)


class Row:
    """One row as it is filled. `past` lists the cache's slots that its trees see, each once."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self.past = np.zeros(0, np.int32)
        self._chains: list[int] = []  # for each chain of nodes: its first, parent and position
        self._ends: list[int] = []
        self._last_edges: list[int] = []  # of each candidate: its last node, and its last token
        self._trees: list[tuple[int, int, np.ndarray]] = []  # a root, its position, and the slots
        self._path: list[int] = []  # the nodes of the newest candidate

    def has_room_for_tree(self, slots: np.ndarray, most: int) -> bool:
        """Every node attends over all of `past`, so it may grow only to `most` slots."""
        added = len(self._unseen(slots))
        return len(self._trees) < TREES and (not added or len(self.past) + added <= most)

    def begin_tree(self, root: int, position: int, slots: np.ndarray) -> None:
        self._close(0)
        self.past = np.concatenate([self.past, self._unseen(slots)])
        self._trees.append((len(self.ids), position, slots))
        self._grow([root])

    def shared_nodes(self, ids: Ids) -> int:
        """How many nodes a candidate has in common with the newest one, the root included."""
        count, most = 1, min(len(ids), len(self._path))
        while count < most and self.ids[self._path[count]] == ids[count - 1]:
            count += 1
        return count

    def add(self, ids: Ids, shared: int) -> Sequence[int]:
        """Returns the candidate's nodes, in a list that the next call changes."""
        self._close(shared)
        self._grow(ids[shared - 1 : -1])
        self._last_edges += self._path[-1], ids[-1]
        return self._path

    @property
    def size(self) -> int:
        return max(len(self.ids), len(self._last_edges) // 2)

    def write(self, forest: Forest, row: int) -> None:
        self._close(0)
        count, nodes = len(self.ids), forest.ids.shape[1]
        forest.ids[row, :count] = forest.edge_ids[row, :count] = self.ids
        firsts, parents, positions = np.reshape(self._chains, (-1, 3)).T
        index, lengths = np.arange(count), np.diff(firsts, append=count)
        forest.positions[row, :count] = index + np.repeat(positions - firsts, lengths)
        forest.ends[row, :count], forest.edge_nodes[row, :count] = self._ends, index - 1
        forest.edge_nodes[row, firsts] = parents
        last = slice(nodes, nodes + len(self._last_edges) // 2)
        forest.edge_nodes[row, last] = self._last_edges[::2]
        forest.edge_ids[row, last] = self._last_edges[1::2]
        order = np.argsort(self.past)
        for number, (root, position, slots) in enumerate(self._trees):
            places = order[np.searchsorted(self.past, slots, sorter=order)]
            forest.trees[row, root:count] = number
            forest.sees_past[row, number, places] = True
            forest.past_positions[row, places] = np.arange(position - len(slots), position)

    def _unseen(self, slots: np.ndarray) -> np.ndarray:
        is_seen = np.bincount(self.past, minlength=slots.max(initial=0) + 1)
        return slots[is_seen[slots] == 0]

    def _grow(self, tokens: Sequence[int]) -> None:
        """Hangs a chain of nodes from the end of the path."""
        new = range(len(self.ids), len(self.ids) + len(tokens))
        if new:
            parent = self._path[-1] if self._path else 0
            self._chains += new[0], parent, self._trees[-1][1] + len(self._path)
        self._ends += new
        self._path += new
        self.ids += tokens

    def _close(self, kept: int) -> None:
        """The path's nodes after the first `kept` get no more descendants."""
        ends, end = self._ends, len(self.ids)
        for node in self._path[kept:]:
            ends[node] = end
        del self._path[kept:]
