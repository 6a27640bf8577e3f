"""Arithmetic on blocks of float32, of which small networks are made.

Each function's body here says what it means. Compiled code uses its twin in `llvm_forms` instead.
"""

from typing import Any

import numpy as np

LANES, ROWS_AT_ONCE = 64, 4


def add_product(sums: Any, signals: Any, weights: Any) -> None:
    """`sums += signals @ weights`, for LANES sums and LANES signals. Zero signals cost nothing.

    The rows are added in order, so the result is the same on every machine.
    """
    for row in np.flatnonzero(signals):
        sums += signals[row] * weights[row]


def add_positive(sums: Any, values: Any) -> None:
    """`sums += relu(values)`, for LANES of each."""
    sums += np.maximum(values, 0)


def widen(floats: Any, integers: Any) -> None:
    """Write LANES of int8 as float32."""
    floats[:] = integers


def add_rows(sums: Any, weights: Any, signals: Any, rows: Any, count: int) -> None:
    """Add to the first LANES sums `count` of the `rows` of `weights`, each times its signal.

    They are added ROWS_AT_ONCE at a time, in pairs, and `count` is a positive multiple of that.
    """
    for at in range(0, count, ROWS_AT_ONCE):
        a, b, c, d = (signals[at + k] * weights[rows[at + k]] for k in range(ROWS_AT_ONCE))
        sums[:LANES] += (a + b) + (c + d)
