"""The exact line search of Och (2003): every score that moving one weight can bring about."""

from collections.abc import Callable, Sequence

import numpy as np


def upper_envelope(slopes: np.ndarray, heights: np.ndarray) -> tuple[list[int], list[float]]:
    """The lines that are highest somewhere, from the left, and where each next one takes over."""
    lines: list[int] = []
    starts: list[float] = []
    for line in np.lexsort((-heights, slopes)).tolist():
        if lines and slopes[line] == slopes[lines[-1]]:
            continue
        start = -np.inf
        while lines:
            start = (heights[lines[-1]] - heights[line]) / (slopes[line] - slopes[lines[-1]])
            if start > starts[-1]:
                break
            del lines[-1], starts[-1]
        lines.append(line)
        starts.append(start)
    return lines, starts[1:]


def best_interval(
    slopes: Sequence[np.ndarray],
    heights: Sequence[np.ndarray],
    statistics: Sequence[np.ndarray],
    score: Callable[[np.ndarray], float],
    lowest: float = -np.inf,
) -> tuple[float, float]:
    """The stretch of a weight, from `lowest` up, with the best score; of equals, the widest.

    For each sentence, a candidate's total is its height plus the weight times its slope.
    """
    total, places, changes = np.zeros(statistics[0].shape[1]), [], []
    for slope, height, rows in zip(slopes, heights, statistics, strict=True):
        lines, starts = upper_envelope(slope, height)
        total += rows[lines[0]]
        places += starts
        changes.append(np.diff(rows[lines], axis=0))
    order = np.argsort(places, kind="stable")
    totals = np.cumsum(np.concatenate([total[None], np.concatenate(changes)[order]]), axis=0)
    ends = np.maximum([-np.inf, *np.array(places)[order], np.inf], lowest)
    stretches = zip(totals, ends[:-1].tolist(), ends[1:].tolist(), strict=True)
    # A stretch that only rounding has opened is not there.
    found = [(score(t), high - low, low, high) for t, low, high in stretches if high > low + 1e-9]
    return max(found)[2:]
