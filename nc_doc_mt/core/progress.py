"""Progress bars. They go to standard error, and only where that is a terminal."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    items: Iterable[Any] | None = None, *, label: str, unit: str, total: int | None = None
) -> tqdm:
    """Returns a bar to iterate over, or to `update` by hand when `items` is None."""
    return tqdm(items, desc=label, unit=f" {unit}", total=total, disable=None, leave=False)
