"""Refuse a game that is too large, as soon as that can be known."""

import math

import numpy as np

from kiddfly.engine.streams import seeds_for
from kiddfly.errors import InputError
from kiddfly.exact import moves
from kiddfly.exact.index import SLOT_BYTES, Index
from kiddfly.exact.merging import Merging
from kiddfly.exact.moves import Records
from kiddfly.support.arrays import take_records
from kiddfly.support.machine import memory_at_hand

# The most that the solver holds at once, beside the positions' own records.
_BYTES_PER_POSITION, _BYTES_PER_MOVE = 45 + SLOT_BYTES, 12
_BYTES_FOR_DICE = 16
_SHARE_OF_MEMORY = 0.9

_BYTES_BEFORE_SAMPLING = 1 << 26
_SAMPLED_DEPTHS = (8, 16, 32, 64, 128)
_ADVICE = "solve a smaller game, or from a later position"


class TooLargeError(InputError):
    """The positions do not fit."""


class TooManyError(TooLargeError):
    """There are more positions than the caller allows."""


class Room:
    def __init__(self, merging: Merging, start: Records, max_positions: int) -> None:
        self._merging, self._start, self._max_positions = merging, start, max_positions
        self._memory, self._has_sampled = _SHARE_OF_MEMORY * memory_at_hand(), False
        self._position_bytes = start.itemsize + _BYTES_PER_POSITION
        self._position_bytes += _BYTES_FOR_DICE * bool(merging.game.max_chance_outcomes())

    def require(self, positions: int, moves: int) -> None:
        """Raise unless there is room for so many, and perhaps for all that are yet to be found."""
        self._require_exactly(positions, moves)
        if not self._has_sampled and positions * self._start.itemsize > _BYTES_BEFORE_SAMPLING:
            self._has_sampled = True
            most = int(min(self._max_positions, self._memory / self._position_bytes))
            if _surely_more_than(most, self._merging, self._start):
                self._require_exactly(most + 1, 0)

    def _require_exactly(self, positions: int, moves: int) -> None:
        if positions > self._max_positions:
            raise TooManyError(
                f"over {self._max_positions:,} positions can be reached in {self._merging.game}; "
                f"{_ADVICE}, or raise max_positions (--max-positions)"
            )
        if positions * self._position_bytes + moves * _BYTES_PER_MOVE > self._memory:
            raise TooLargeError(
                f"at least {positions:,} positions can be reached in {self._merging.game}, which "
                f"need more than the {self._memory / 1e6:,.0f} MB of memory at hand; {_ADVICE}"
            )


def _surely_more_than(most: int, merging: Merging, start: Records) -> bool:
    """Whether random games meet too seldom for there to be only so many positions.

    Among n positions, 8 * sqrt(n) games of one length have on average at least 32 pairs in the same
    one. The odds that they have fewer than 4 are below one in a billion.
    """
    count = 8 * math.isqrt(most) + 8
    states = take_records(start, np.zeros(count, np.int64))
    streams = seeds_for(0, np.arange(count))
    for depth in range(1, _SAMPLED_DEPTHS[-1] + 1):
        moves.wander(merging.explored_game, states, streams)
        merging.merge(states)
        if depth in _SAMPLED_DEPTHS and count - Index(start.dtype).add(states).max() - 1 < 4:
            return True
    return False
