"""Candidates laid out as prefix trees, so that a beginning which they share is run once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Int

from nc_doc_mt.backends.jax.buckets import bucket

NODE_COUNTS = (32, 48, 64, 80, 96, 128, 160, 192, 256)
_NODE_COUNTS_ALONE = (64, 128, 192, 256)  # after one prefix, where a CPU needs whole tiles
_CALL_COST = 40  # what one more call costs, in nodes after one prefix

Ids = tuple[int, ...]


@struct.dataclass
class Tree:
    """The nodes that are run, and the edges that are scored.

    Node 0, the root, stands for the prefix's last token. A candidate's last token is an edge and
    no node. A tree has room for a node for each candidate, so two edges for each node are enough.
    """

    ids: Int[Array | np.ndarray, "nodes"]
    depths: Int[Array | np.ndarray, "nodes"]
    sees: Bool[Array | np.ndarray, "nodes nodes"]  # itself and its ancestors
    edge_nodes: Int[Array | np.ndarray, "edges"]
    edge_ids: Int[Array | np.ndarray, "edges"]


@dataclass(frozen=True)
class Subtree:
    """Some of the candidates. `paths[i]` lists the edges whose scores add up to candidate i's."""

    candidates: Sequence[Ids]
    tree: Tree
    paths: Sequence[list[int]]


def subtrees(candidates: Sequence[Ids], prefixes: int = 1) -> list[Subtree]:
    """Cuts the distinct candidates, in sorted order, into trees that waste few nodes."""
    ordered = sorted(set(candidates))
    neighbours = zip([(), *ordered], ordered, strict=False)
    added = [max(1, len(b) - shared_length(a[:-1], b[:-1]) - 1) for a, b in neighbours]
    trees, start = [], 0
    while start < len(ordered):
        size, end = _next_cut(ordered, added, start, prefixes)
        trees.append(_build(ordered[start:end], size))
        start = end
    return trees


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = zip(first, second, strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))


def _next_cut(
    ordered: Sequence[Ids], added: Sequence[int], start: int, prefixes: int
) -> tuple[int, int]:
    """The size of the tree that begins with candidate `start`, and where its candidates end."""

    def nodes(first: int) -> np.ndarray:
        return np.cumsum([len(ordered[first]), *added[first + 1 :]])

    sizes = NODE_COUNTS if prefixes > 1 else _NODE_COUNTS_ALONE
    counts, call = nodes(start), _CALL_COST // prefixes
    largest = max(sizes[-1], bucket(counts[0], sizes))
    options = []
    for size in {*sizes, largest}:
        end = start + int(np.searchsorted(counts, size, side="right"))
        if end > start:
            left = nodes(end)[-1] if end < len(ordered) else 0
            if left > largest and size < largest:
                continue
            rest = left and call + (bucket(left, sizes) if left <= largest else left)
            options.append((size + rest, -size, end))
    _, size, end = min(options)
    return -size, end


def _build(candidates: Sequence[Ids], size: int) -> Subtree:
    ids, depths = np.zeros((2, size), np.int32)
    edge_nodes, edge_ids = np.zeros((2, 2 * size), np.int32)
    sees = np.eye(size, dtype=bool)
    edges: dict[tuple[int, int], int] = {}
    children: dict[int, int] = {}  # by edge
    paths = []
    for candidate in candidates:
        node, path = 0, []
        for depth, token in enumerate(candidate, start=1):
            edge = edges.setdefault((node, token), len(edges))
            edge_nodes[edge], edge_ids[edge] = node, token
            path.append(edge)
            if depth < len(candidate):
                child = children.setdefault(edge, len(children) + 1)
                ids[child], depths[child] = token, depth
                sees[child] |= sees[node]
                node = child
        paths.append(path)
    return Subtree(candidates, Tree(ids, depths, sees, edge_nodes, edge_ids), paths)
