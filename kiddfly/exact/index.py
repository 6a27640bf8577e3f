"""Number positions in the order in which they are first met, with a hash table."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kiddfly.compiler.bits import scale
from kiddfly.compiler.specialise import compiled
from kiddfly.engine.kernels import Integers, shared_kernel
from kiddfly.engine.streams import Stream, scramble
from kiddfly.exact.positions import Records
from kiddfly.support.arrays import byte_rows

Numbers = Annotated[Any, np.int32, 1]
Keys = Annotated[Any, np.uint64, 2]
"""A row for each position, which holds its record's bytes."""

ABSENT = -1
MAX_POSITIONS = 2_000_000_000
SLOT_BYTES = 16
"""For each position at most, as the table is kept from a quarter to half full."""

_BLOCK, _KEYS_PER_CALL = 128, 1 << 20


class GrowingArray:
    """An array that grows in place, and so is never held twice. No view of it may be kept."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._bytes, self._dtype = bytearray(), np.dtype(dtype)

    def __len__(self) -> int:
        return len(self._bytes) // self._dtype.itemsize

    def extend(self, values: NDArray[Any]) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).view(np.uint8).data

    def view(self) -> NDArray[Any]:
        return np.frombuffer(self._bytes, self._dtype)


class _Table(NamedTuple):
    slots: Numbers
    keys: Keys


@compiled
def _home(slots: Any, keys: Any, row: int) -> int:
    code: Stream = np.uint64(0)
    for column in range(keys.shape[1]):
        code = scramble(code ^ keys[row, column])
    return scale(code, len(slots))


@compiled
def _differ(keys: Any, row: int, others: Any, other_row: int) -> bool:
    difference = np.uint64(0)
    for column in range(keys.shape[1]):
        difference |= keys[row, column] ^ others[other_row, column]
    return bool(difference)


@compiled
def _slot_of(table: _Table, keys: Any, row: int, slot: int) -> int:
    """The slot that holds the key's number, or the empty one where that belongs."""
    while table.slots[slot] != ABSENT and _differ(keys, row, table.keys, table.slots[slot]):
        slot = slot + 1 if slot + 1 < len(table.slots) else 0
    return slot


def _find(table: _Table, keys: Keys, numbers: Numbers) -> None:
    for row in range(len(keys)):
        numbers[row] = table.slots[_slot_of(table, keys, row, _home(table.slots, keys, row))]


@compiled
def _prefetch(table: _Table, keys: Any, homes: Any, scrap: Any) -> None:
    """Work out the keys' homes, and read what is there, so as to have it in the cache.

    In loops with no branch the processor waits for many reads at once, and not for one at a time.
    """
    for row in range(len(keys)):
        homes[row] = _home(table.slots, keys, row)
    for row in range(len(keys)):
        scrap[row] = table.slots[homes[row]]
    for row in range(len(keys)):
        scrap[row] = table.keys[max(scrap[row], 0), 0]


def _add(table: _Table, count: int, keys: Keys, homes: Integers, numbers: Numbers) -> int:
    """The table has `count` keys, and room for all of these. Returns the new count."""
    for first in range(0, len(keys), len(homes)):
        block = keys[first : first + len(homes)]
        _prefetch(table, block, homes, numbers[first:])
        for row in range(len(block)):
            slot = _slot_of(table, block, row, homes[row])
            if table.slots[slot] == ABSENT:
                for column in range(block.shape[1]):
                    table.keys[count, column] = block[row, column]
                table.slots[slot], count = count, count + 1
            numbers[first + row] = table.slots[slot]
    return count


class Index:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype, self._width = dtype, -(-dtype.itemsize // 8)
        self._stored, self._count = GrowingArray(np.uint64), 0
        self._slots = np.full(1024, ABSENT, np.int32)

    def __len__(self) -> int:
        return self._count

    def _table(self) -> _Table:
        return _Table(self._slots, self._stored.view().reshape(-1, self._width))

    def _keys_of(self, states: Records) -> NDArray[np.uint64]:
        rows, padding = byte_rows(states), 8 * self._width - self._dtype.itemsize
        return (np.pad(rows, [(0, 0), (0, padding)]) if padding else rows).view(np.uint64)

    def states(self, numbers: slice | NDArray[Any]) -> Records:
        """Copies of the positions with these numbers."""
        rows = self._table().keys[: self._count][numbers].view(np.uint8)
        states: Records = rows[:, : self._dtype.itemsize].copy().reshape(-1).view(self._dtype)
        return states

    def find(self, states: Records) -> NDArray[np.int32]:
        """Each position's number, or ABSENT."""
        numbers = np.empty(len(states), np.int32)
        shared_kernel(_find)(self._table(), self._keys_of(states), numbers)
        return numbers

    def add(self, states: Records) -> NDArray[np.int32]:
        """Each position's number. One that is new gets the next."""
        self._reserve(self._count + len(states))
        return self._add_keys(self._keys_of(states))

    def _add_keys(self, keys: NDArray[np.uint64]) -> NDArray[np.int32]:
        numbers, homes = np.empty(len(keys), np.int32), np.empty(_BLOCK, np.int64)
        self._count = shared_kernel(_add)(self._table(), self._count, keys, homes, numbers)
        return numbers

    def _reserve(self, count: int) -> None:
        if (lacking := count * self._width - len(self._stored)) > 0:
            self._stored.extend(np.zeros(lacking, np.uint64))
        if 2 * count <= len(self._slots):
            return
        del self._slots  # or both tables would be held at once
        self._slots = np.full(4 * count, ABSENT, np.int32)
        keys, self._count = self._table().keys[: self._count], 0
        for first in range(0, len(keys), _KEYS_PER_CALL):
            self._add_keys(keys[first : first + _KEYS_PER_CALL])
