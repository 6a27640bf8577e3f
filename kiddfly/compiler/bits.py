"""Bitmasks. A bitmask is an int64 used as a set: bit i says whether i is a member.

Each function's body here says what it means. Compiled code uses its twin in `llvm_forms` instead,
which is a few machine instructions.
"""

from typing import Any

WORD_BITS = 64
_ALL_BITS = (1 << WORD_BITS) - 1


def members(word: int) -> list[int]:
    """List the indices of the set bits of the bitmask `word`. Compiled code cannot call this."""
    return [bit for bit, digit in enumerate(f"{int(word) & _ALL_BITS:b}"[::-1]) if digit == "1"]


def count_bits(word: int) -> int:
    """Return the number of set bits in the bitmask `word`."""
    return (int(word) & _ALL_BITS).bit_count()


def lowest_bit(word: int) -> int:
    """Return the index of the lowest set bit of the bitmask `word`, or 64 if no bit is set."""
    return next(iter(members(word)), WORD_BITS)


def without_lowest_bit(word: int) -> int:
    """Return the bitmask `word` with its lowest set bit cleared."""
    # Subtracting one flips the lowest set bit and only the zeros below it.
    return word & (word - 1)


def nth_bit(word: int, rank: int) -> int:
    """Return the index of set bit number `rank` of the bitmask `word`, counting up from 0."""
    return members(word)[rank]


def scale(fraction: int, count: int) -> int:
    """Map 64 random bits onto range(count): read as a fraction of 1, they need no division."""
    return (int(fraction) & _ALL_BITS) * count >> WORD_BITS


def write_bits(target: Any, word: int) -> None:
    """Unpack the bitmask `word` into the int8 array `target`, with bit i going to element i.

    At most 64 elements are written. An array of several dimensions is treated as flat.
    """
    flat = target.flat if hasattr(target, "flat") else target
    for bit in range(min(len(flat), WORD_BITS)):
        flat[bit] = int(word) >> bit & 1


def gather_bits(word: int, sources: Any) -> int:
    """Return the bitmask whose bit i is bit `sources[i]` of the bitmask `word`.

    `sources` is an int8 array of 64 elements inside a record, each from 0 to 63. Use this to move a
    whole set of pieces along the edges of a graph in a few machine instructions.
    """
    gathered = sum((int(word) >> int(source) & 1) << bit for bit, source in enumerate(sources))
    return gathered - (gathered >> WORD_BITS - 1 << WORD_BITS)  # as a signed number


def nonzero_bits(source: Any) -> int:
    """Return the bitmask whose bit i is set if element i of `source` is not 0.

    `source` is an int8 array of up to 63 elements inside a record, and is treated as flat.
    """
    return sum(1 << bit for bit, value in enumerate(source.flat) if value)
