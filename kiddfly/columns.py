"""Line text up in columns, for games' text views."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """One line for each row. Wide characters, as in Japanese names, take two cells."""
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    return [
        "  ".join(
            text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=False)
        ).rstrip()
        for row in rows
    ]
