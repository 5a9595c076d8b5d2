"""Which extensions of the prefixes stay in the beam."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

Reading = Callable[[str, str], Hashable]
"""Given a source and a translation, what the translation decides that the source leaves open."""

_MARGIN = 8.0  # nats of the LM's: a reading that is further behind is not overturned


@dataclass(frozen=True)
class Best:
    """Keeps the `beam` best. Tables are [prefixes, candidates], with NaN for the unscored."""

    beam: int

    def kept(self, totals: np.ndarray) -> np.ndarray:
        """Flat indices, best first; of equals, the earliest."""
        return _in_order(totals)[: self.beam]

    def bars(self, totals: np.ndarray) -> np.ndarray:
        """What each extension must reach to be kept. More scores can only raise it."""
        kept = self.kept(totals)
        return np.full(totals.shape, totals.flat[kept[-1]] if len(kept) == self.beam else -np.inf)


@dataclass(frozen=True)
class BestOfEachReading(Best):
    """Keeps the best extension of each of the `beam` best readings, and none that only rewords one.

    `groups` numbers each extension's reading.
    """

    groups: np.ndarray
    margin: float

    @classmethod
    def of(
        cls, beam: int, readings: Sequence[Sequence[Hashable]], lm_weight: float
    ) -> "BestOfEachReading":
        numbers: dict[Hashable, int] = {}
        groups = [[numbers.setdefault(each, len(numbers)) for each in row] for row in readings]
        return cls(beam, np.array(groups), _MARGIN * abs(lm_weight))

    def kept(self, totals: np.ndarray) -> np.ndarray:
        leaders = self._leaders(totals)[: self.beam]
        return leaders[totals.flat[leaders] >= totals.flat[leaders[:1]] - self.margin]

    def bars(self, totals: np.ndarray) -> np.ndarray:
        leaders = self._leaders(totals)
        own = np.full(self.groups.max() + 1, -np.inf)
        own[self.groups.flat[leaders]] = totals.flat[leaders]
        floor = np.maximum(super().bars(totals), own.max() - self.margin)
        return np.maximum(own[self.groups], floor)

    def _leaders(self, totals: np.ndarray) -> np.ndarray:
        order = _in_order(totals)
        return order[np.sort(np.unique(self.groups.flat[order], return_index=True)[1])]


def _in_order(totals: np.ndarray) -> np.ndarray:
    order = np.argsort(-totals, axis=None, kind="stable")  # NaN sorts last
    return order[: np.count_nonzero(~np.isnan(totals))]
