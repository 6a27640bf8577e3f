"""Bitmasks. A bitmask is an int64 used as a set: bit i says whether i is a member.

Each function's body here says what it means. Compiled code uses its twin in `llvm_forms` instead,
which is a few machine instructions.
"""

from typing import Any

WORD_BITS = 64
_ALL_BITS = (1 << WORD_BITS) - 1


def members(word: int) -> list[int]:
    """Return the members of the bitmask `word` in order. Compiled code cannot call this."""
    return [bit for bit in range(WORD_BITS) if int(word) >> bit & 1]


def count_bits(word: int) -> int:
    """Return how many members the bitmask `word` has."""
    return (int(word) & _ALL_BITS).bit_count()


def lowest_bit(word: int) -> int:
    """Return the least member of the bitmask `word`, or 64 if it has none."""
    return next(iter(members(word)), WORD_BITS)


def without_lowest_bit(word: int) -> int:
    """Return the bitmask `word` without its least member."""
    # Subtracting one flips the lowest set bit and only the zeros below it.
    return word & (word - 1)


def nth_bit(word: int, rank: int) -> int:
    """Return the member of the bitmask `word` that has `rank` members below it."""
    return members(word)[rank]


def scale(fraction: int, count: int) -> int:
    """Map 64 random bits onto range(count): read as a fraction of 1, they need no division."""
    return (int(fraction) & _ALL_BITS) * count >> WORD_BITS


def write_bits(target: Any, word: int) -> None:
    """Write bit i of the bitmask `word` to element i of the int8 array `target`, up to 64.

    An array of several dimensions is written flat.
    """
    flat = target.flat if hasattr(target, "flat") else target
    for bit in range(min(len(flat), WORD_BITS)):
        flat[bit] = int(word) >> bit & 1


def gather_bits(word: int, sources: Any) -> int:
    """Return the bitmask whose bit i is bit `sources[i]` of the bitmask `word`.

    `sources` is an int8 array of 64 elements inside a record, each from 0 to 63. This moves a whole
    set along the edges of a graph in a few instructions, with a table of one cache line.
    """
    gathered = sum((int(word) >> int(source) & 1) << bit for bit, source in enumerate(sources))
    return gathered - (gathered >> WORD_BITS - 1 << WORD_BITS)  # as a signed number


def nonzero_bits(source: Any) -> int:
    """Return the bitmask of the elements of `source` that are not 0.

    `source` is an int8 array inside a record, of up to 63 elements, and is read flat.
    """
    return sum(1 << bit for bit, value in enumerate(source.flat) if value)
