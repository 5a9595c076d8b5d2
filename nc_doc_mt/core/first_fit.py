"""Packing sequences side by side into rows of a fixed length."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

_Item = TypeVar("_Item")


def first_fit(
    items: Iterable[tuple[_Item, Sequence[int]]], lengths: Sequence[int], rows: int, misfits: int
) -> tuple[list[list[_Item]], list[_Item]]:
    """Puts each item, given with its sizes, into the first row that has room for all of them.

    Returns the rows that are used, and the items left over. It stops at `misfits` of those.
    """
    packed: list[list[_Item]] = []
    left: list[_Item] = []
    room = np.array([[length] * rows for length in lengths])
    for item, sizes in items:
        fits = np.logical_and.reduce(room[:, : len(packed) + 1] >= np.array(sizes)[:, None])
        if fits[row := int(fits.argmax())]:
            if row == len(packed):
                packed.append([])
            packed[row].append(item)
            room[:, row] -= sizes
        else:
            left.append(item)
            if len(left) == misfits:
                break
    return packed, left
