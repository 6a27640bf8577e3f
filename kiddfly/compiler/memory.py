"""Records and contiguous arrays as blocks of bytes.

Each function's body here says what it means. Compiled code uses its twin in `llvm_forms` instead.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

PIECE = 16


def _bytes_of(block: Any) -> NDArray[np.uint8]:
    """A view of the same memory."""
    array = np.asarray(block)
    return array.reshape(-1).view(np.uint8) if array.nbytes else np.zeros(0, np.uint8)


def copy_into(target: Any, source: Any) -> None:
    """Copy the record or contiguous array `source` into `target`, which has the same type.

    It copies one block of memory, whereas numba's own assignment copies a byte at a time.
    """
    size = min(target.nbytes, source.nbytes)
    _bytes_of(target)[:size] = _bytes_of(source)[:size]


def copy_piece(target: Any, to: int, source: Any, start: int) -> None:
    """Copy PIECE bytes between these places of two blocks, which must both have room."""
    _bytes_of(target)[to : to + PIECE] = _bytes_of(source)[start : start + PIECE]


def fill_bytes(target: Any, byte: int) -> None:
    """Set every byte of the record or array `target` to `byte`.

    Use 0 to zero values of any type, or -1 to set signed integers of any width to -1.
    """
    _bytes_of(target)[:] = byte % 256


def same_bytes(first: Any, second: Any) -> bool:
    """Whether two records of one type are alike in every byte."""
    return bool(first.tobytes() == second.tobytes())


def spare_like(record: Any) -> Any:
    """Return a scratch record of the same type as `record`.

    In compiled code its contents are undefined, so write to it before you read from it.
    """
    return np.zeros((), record.dtype)


def prefetch(record: Any) -> None:
    """Have the processor start to bring a record into its cache, and go on without waiting."""
