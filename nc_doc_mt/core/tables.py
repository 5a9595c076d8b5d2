"""Drawing a table."""

from collections.abc import Sequence

from tabulate import tabulate


def draw(rows: Sequence[Sequence[str]], *, markdown: bool = False) -> str:
    """The first row is the header. For a terminal, the columns after the first are set right."""
    style, align = ("github", "left") if markdown else ("plain", "right")
    aligned = ["left", *[align] * (len(rows[0]) - 1)] if rows[1:] else None
    return tabulate(rows[1:], rows[0], style, disable_numparse=True, colalign=aligned)
