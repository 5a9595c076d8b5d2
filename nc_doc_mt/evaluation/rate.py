"""A count out of a total, with its uncertainty."""

import math
from dataclasses import asdict, dataclass

_Z = 1.959964  # 95% of the normal distribution


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.hits + other.hits, self.total + other.total)

    @property
    def percent(self) -> float:
        return 100 * self.hits / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, in percent."""
        centre = self.hits + _Z**2 / 2
        reach = _Z * math.sqrt(self.hits * (self.total - self.hits) / self.total + _Z**2 / 4)
        scale = 100 / (self.total + _Z**2)
        return max((centre - reach) * scale, 0.0), min((centre + reach) * scale, 100.0)

    def as_json(self) -> dict[str, float]:
        low, high = self.interval
        return {**asdict(self), "percent": self.percent, "low": low, "high": high}
