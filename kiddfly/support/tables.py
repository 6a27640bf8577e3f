"""How results show themselves: as text, as a table in a notebook, and as rows for a DataFrame."""

import html
from collections.abc import Iterable
from typing import Any

from kiddfly.support.text import aligned, printable

Row = dict[str, Any]
"""Plain values by their column's name: strings, numbers, booleans and None."""

MOST_ROWS_SHOWN = 20
WIDEST_CELL = 60


class Tabular:
    """A result whose `repr` is a heading over its `rows()`. List it first among the bases.

    A dataclass must be declared with `repr=False`, or it writes a `repr` of its own.
    """

    __slots__ = ()

    def rows(self) -> list[Row]:
        """Flat rows of plain values, as `pandas.DataFrame` takes them."""
        raise NotImplementedError

    def _heading(self) -> str:
        return type(self).__name__

    def _rows_shown(self) -> list[Row]:
        """Override this where `rows` is costly, or has too many columns to read."""
        return self.rows()

    def __repr__(self) -> str:
        return "\n".join([printable(self._heading()), *aligned(_cells(self._rows_shown()))])

    def _repr_html_(self) -> str:
        lines = [
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
            for index, cells in enumerate(_cells(self._rows_shown()))
            for tag in ["td" if index else "th"]
        ]
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        return f"<table><caption>{html.escape(self._heading())}</caption>{body}</table>"


def numbered(**series: Iterable[Any]) -> Row:
    """A column for each value, such as each seat's: `returns_0`, `returns_1` and so on."""
    return {f"{name}_{n}": value for name, each in series.items() for n, value in enumerate(each)}


def interval_columns(**estimates: Iterable[float]) -> Row:
    """Three columns for each estimate, such as `elo`, `elo_low` and `elo_high`."""
    return {
        name + ending: value
        for name, estimate in estimates.items()
        for ending, value in zip(["", "_low", "_high"], estimate, strict=True)
    }


def _cells(rows: list[Row]) -> list[list[str]]:
    """The columns' names, the first rows, and a line that counts those left out."""
    shown = rows[:MOST_ROWS_SHOWN]
    if not (columns := list(dict.fromkeys(key for row in shown for key in row))):
        return []
    cells = [list(map(_cell, columns))]
    cells += [[_cell(row.get(key)) for key in columns] for row in shown]
    if (more := len(rows) - MOST_ROWS_SHOWN) > 0:
        cells.append([f"({more:,} more)", *[""] * (len(columns) - 1)])
    return cells


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    text = printable(str(value))
    return text if len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL - 3]}..."
