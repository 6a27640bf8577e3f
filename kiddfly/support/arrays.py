"""Checks that turn a caller's arrays into ones that are safe for compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.errors import IllegalActionError, InputError

CACHE_LINE = 64
_BYTE, INT64 = np.dtype(np.int8), np.dtype(np.int64)


def off_device(values: Any) -> Any:
    """NumPy cannot read a torch tensor that has a gradient, is on a GPU, or holds bfloat16."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    return values.float() if "bfloat16" in str(values.dtype) else values


def _as_array(name: str, values: Any, error: type[InputError]) -> NDArray[Any]:
    try:
        return np.asarray(off_device(values))
    except (ValueError, TypeError, RuntimeError) as cause:
        raise error(f"{name} cannot be read as an array: {cause}") from None


def integers(
    name: str, values: Any, length: int, error: type[InputError] = InputError
) -> NDArray[np.int64]:
    """A new int64 array, so that the caller cannot change it once it has been checked."""
    array = _as_array(name, values, error)
    if array.shape != (length,):
        raise error(f"{name} must have shape ({length},), not {array.shape}")
    if length and array.dtype.kind not in "iu":
        raise error(f"{name} must be integers, not {array.dtype}")
    return array.astype(np.int64, order="C")


def finite_floats(
    name: str, values: Any, shape: tuple[int | None, ...], *, keep_half: bool = False
) -> NDArray[Any]:
    """A new float32 array, or with `keep_half` float16 if it was. None in `shape` is any length."""
    array = _as_array(name, values, InputError)
    if array.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    ):
        raise InputError(
            f"{name} must have shape {str(shape).replace('None', 'n')}, not {array.shape}"
        )
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        floats = array.astype(np.float16 if keep_half and array.dtype == np.float16 else np.float32)
    if not np.isfinite(floats).all():
        raise InputError(f"{name} must be finite, not {floats[~np.isfinite(floats)][0]}")
    return floats


def action_array(actions: Any, length: int) -> NDArray[np.int64]:
    """A column of actions is taken too."""
    if type(actions) is np.ndarray and actions.dtype is INT64 and actions.shape == (length,):
        return actions.copy()  # the usual case, at a fifth of the cost
    array = _as_array("actions", actions, IllegalActionError)
    array = array[:, 0] if array.shape == (length, 1) else array
    return integers("actions", array, length, IllegalActionError)


def chosen_indices(name: str, chosen: Any, size: int, *, distinct: bool) -> NDArray[np.int64]:
    """Indices from None (all of them), a boolean mask, or a list."""
    if chosen is None:
        return np.arange(size, dtype=np.int64)
    array = _as_array(name, chosen, InputError)
    if array.dtype == np.bool_:
        if array.shape != (size,):
            raise InputError(f"{name}, as a mask, must have shape ({size},), not {array.shape}")
        return np.flatnonzero(array).astype(np.int64)
    indices = integers(name, array, array.size)
    if (outside := indices[(indices < 0) | (indices >= size)]).size:
        raise InputError(f"{name} must be from 0 to {size - 1}, not {outside[0]}")
    if distinct:
        ordered = np.sort(indices)
        if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
            raise InputError(f"{name} has {repeated[0]} twice")
    return indices


def aligned_records(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeroed records that begin on a cache line."""
    raw = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(count, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def rotated(by_seat: NDArray[Any], first: NDArray[np.int64]) -> NDArray[Any]:
    """Each row of `[n, players]`, counted from its own `first` seat."""
    seats = by_seat.shape[1]
    return np.take_along_axis(by_seat, (first[:, None] + np.arange(seats)) % seats, axis=1)


def empty_records(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`np.empty` and `view` go through a record's fields, which can take microseconds."""
    return np.ndarray(count, dtype, np.empty(count * dtype.itemsize, _BYTE))


def one_record(dtype: np.dtype[Any]) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """The same zeros, as bytes and as an array of one record."""
    zeros = np.zeros(dtype.itemsize, _BYTE)
    return zeros, np.ndarray(1, dtype, zeros)


def byte_rows(records: NDArray[Any]) -> NDArray[np.int8]:
    """The records' own memory, one row each. NumPy copies rows far faster than records."""
    return np.ndarray((len(records), records.itemsize), _BYTE, records)


def copy_records(records: NDArray[Any]) -> NDArray[Any]:
    """Copying field by field would also leave the records' padding unset."""
    return np.ndarray(len(records), records.dtype, byte_rows(records).copy())


def take_records(records: NDArray[Any], chosen: NDArray[Any]) -> NDArray[Any]:
    """Copies of the records that a mask or some indices choose, padding and all."""
    rows = byte_rows(records)[chosen]
    return np.ndarray(len(rows), records.dtype, rows)
