"""The compiled form of `Features`, for raw observations.

The kept entries lie in runs, which are copied a piece at a time. A piece may run on past its run,
and the next then writes over the excess.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.memory import PIECE, copy_into, copy_piece
from kiddfly.engine.kernels import ByteRows, IntegerRows, SingleRows, Singles, shared_kernel

_TOGETHER = 16  # rows, since a byte that was only just written is slow to read in a wider piece


def pieces_of(entries: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each piece, where it begins among the inputs and in the observation."""
    pieces: list[tuple[int, int]] = []
    for place, entry in enumerate(entries.tolist()):
        if not (pieces and place - pieces[-1][0] == entry - pieces[-1][1] < PIECE):
            pieces.append((place, entry))
    return np.array(pieces, np.int64)


def _standardise(
    seen: ByteRows,
    pieces: IntegerRows,
    mean: Singles,
    scale: Singles,
    spare: Annotated[Any, np.int8, 3],
    out: SingleRows,
) -> None:
    padded, kept = spare[0], spare[1]
    for first in range(0, len(seen), _TOGETHER):
        count = min(_TOGETHER, len(seen) - first)
        for row in range(count):
            copy_into(padded[row], seen[first + row])
        for row in range(count):
            target, source = kept[row], padded[row]
            for piece in range(len(pieces)):
                copy_piece(target, pieces[piece, 0], source, pieces[piece, 1])
        for row in range(count):
            values, inputs = kept[row], out[first + row]
            for place in range(len(inputs)):
                inputs[place] = (np.float32(values[place]) - mean[place]) * scale[place]


def standardised(
    seen: NDArray[np.int8], pieces: NDArray[np.int64], mean: NDArray[Any], scale: NDArray[Any]
) -> NDArray[np.float32]:
    """`seen` is `[n, size]`, and the `pieces` are those of different entries below that size."""
    count, size = seen.shape
    spare = np.empty((2, min(count, _TOGETHER), size + PIECE), np.int8)
    out = np.empty((count, len(mean)), np.float32)
    shared_kernel(_standardise)(np.ascontiguousarray(seen), pieces, mean, scale, spare, out)
    return out
