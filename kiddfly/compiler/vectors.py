"""Arithmetic on blocks of float32, of which small networks are made.

Each function's body here says what it means. Compiled code uses its twin in `llvm_forms` instead.
"""

from typing import Any

import numpy as np

LANES = 64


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
