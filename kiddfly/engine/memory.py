"""Records and contiguous arrays as blocks of bytes.

Each function's body here says what it means. Compiled code uses its twin in `llvm_forms` instead.
"""

from typing import Any


def copy_into(target: Any, source: Any) -> None:
    """Copy the record or array `source` into `target` as one block.

    Numba's own assignment goes a byte at a time.
    """
    for field in target.dtype.names or [...]:
        target[field] = source[field]


def fill_bytes(target: Any, byte: int) -> None:
    """Set every byte of the record or array `target` to `byte`.

    0 clears any type, and -1 suits any integer.
    """
    for field in target.dtype.names or [...]:
        target[field] = byte


def same_bytes(first: Any, second: Any) -> bool:
    """Whether two records of one type are alike in every byte."""
    return bool(first.tobytes() == second.tobytes())


def spare_like(record: Any) -> Any:
    """A record of the same type on the stack, to be written before it is read."""
    return record.copy()


def copy_past_cache(target: Any, source: Any) -> None:
    """Copy a record straight to memory, which saves reading in the lines that it replaces.

    The target must be whole cache lines. Call `finish_copies` before another thread reads it.
    """
    copy_into(target, source)


def finish_copies() -> None:
    """Wait until all that `copy_past_cache` wrote is in memory."""


def prefetch(record: Any) -> None:
    """Have the processor start to bring a record into its cache, and go on without waiting."""
