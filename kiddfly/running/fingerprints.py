"""A number for the course of a game, by which a repeat of it is known."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.streams import seeds_for
from kiddfly.support.arrays import byte_rows

_FACTOR = np.uint64(0x100000001B3)  # FNV's


@cache
def _weights(size: int) -> NDArray[np.uint64]:
    return seeds_for(0, np.arange(size))


def extended(
    fingerprints: NDArray[np.uint64], states: NDArray[Any], rows: Any
) -> NDArray[np.uint64]:
    """The fingerprints of games that have gone on to these `rows` of `states`. They begin at 0."""
    positions = byte_rows(states)[rows].view(np.uint8) @ _weights(states.itemsize)
    mixed: NDArray[np.uint64] = (fingerprints ^ fingerprints >> np.uint64(32)) * _FACTOR + positions
    return mixed
