"""Progress on standard error: a bar on a terminal, and elsewhere a line now and then."""

import io
import logging
import sys
import time
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

PERIOD = 30.0  # seconds between plain lines

logger = logging.getLogger(__name__)


def progress_bar(
    items: Iterable[Any] | None = None, *, label: str, unit: str, total: int | None = None
) -> tqdm:
    """Returns a bar to iterate over, or to `update` by hand when `items` is None."""
    kind = tqdm if sys.stderr.isatty() else _Lines
    return kind(items, desc=label, unit=f" {unit}", total=total, leave=False)


class _Lines(tqdm):
    """Logs its state, so work that is over within `PERIOD` leaves no trace."""

    def __init__(self, items: Iterable[Any] | None, **options: Any) -> None:
        self._logged = time.monotonic()
        super().__init__(items, file=io.StringIO(), miniters=1, mininterval=0, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.n and time.monotonic() - self._logged >= PERIOD:
            self._logged = time.monotonic()
            # No time to go is guessed: batches finish all at once, which makes the rate leap.
            done = f"{self.n} of {self.total}" if self.total else self.n
            elapsed = self.format_interval(self.format_dict["elapsed"])
            logger.info("%s: %s%s, in %s", self.desc, done, self.unit, elapsed)
        return False
