"""Rounding sizes up to a few shapes, so that compiled programs serve every document."""

from collections.abc import Sequence


def bucket(size: int, ladder: Sequence[int]) -> int:
    """The first step of `ladder` that holds `size`. Beyond its end, steps double."""
    step = next((step for step in ladder if step >= size), ladder[-1])
    while step < size:
        step *= 2
    return step
