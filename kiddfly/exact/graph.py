"""Find every position that play can reach and the moves between them, if those fit in memory."""

import math
import zlib
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.core.game import Game, State
from kiddfly.engine.kernels import Floats, Integers
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import seeds_for
from kiddfly.errors import InputError
from kiddfly.exact.index import SLOT_BYTES, GrowingArray, Index
from kiddfly.exact.positions import Abstraction, Records, SmallIntegers, Survey, expand, survey
from kiddfly.support.arrays import copy_records, take_records
from kiddfly.support.machine import memory_at_hand

EDGE = np.dtype(
    [
        ("node", "<i4"),  # the number of the position at the other end
        ("turns", "u1"),  # how many the move completes
        ("sign", "i1"),  # -1 if the seats are swapped on the way
    ]
)

Edges = Annotated[Any, EDGE, 1]


LEAST_DURATION = 2**-10
"""How long a move inside a turn is taken to last, so that a winner never goes round in one."""


Progress = Callable[[str, int, int], None]
"""It is told what the solver is doing, how much of that is done, and how much is known to do."""


NODES_PER_CALL = 1 << 20  # compiled code cannot be interrupted
_POSITIONS_AT_ONCE, _MOVES_AT_ONCE = 1 << 13, 1 << 15
# The most that the solver holds at once, beside the positions' own records.
_BYTES_PER_POSITION, _BYTES_PER_MOVE, _BYTES_FOR_DICE = 45 + SLOT_BYTES, 12, 16
_SHARE_OF_MEMORY = 0.9
_BYTES_BEFORE_SAMPLING, _SAMPLED_DEPTHS = 1 << 26, (8, 16, 32, 64, 128)
_ADVICE = "solve a smaller game, or from a later position"


class TooLargeError(InputError):
    """The positions do not fit."""


class TooManyError(TooLargeError):
    """There are more positions than the caller allows."""


def quietly(stage: str, done: int, total: int) -> None:
    """This stands in where nobody asked for progress."""


def checked_progress(progress: Progress | None) -> Progress:
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function, not {progress!r}")
    return quietly if progress is None else progress


class Graph(NamedTuple):
    """The edges of position n are those from `first_edge[n]` up to `first_edge[n + 1]`."""

    movers: SmallIntegers
    payoffs: Floats
    first_edge: Integers
    edges: Edges


def explore(
    abstraction: Abstraction, start: State, max_positions: int, progress: Progress = quietly
) -> tuple[Index, Graph]:
    """Breadth first. Saved solutions rest on this order."""
    game, root = abstraction.explored_game, copy_records(start.internal.records)
    abstraction.canonicalise(root)
    (index := Index(root.dtype)).add(root)
    limit = _SizeLimit(abstraction, root, max_positions)
    movers, payoffs, first_edge, edges = [GrowingArray(t) for t in ("i1", "f8", "i8", EDGE)]
    first_edge.extend(np.zeros(1))
    while (done := len(movers)) < len(index):
        progress("Finding positions", done, len(index))
        parents, surveyed = _next_batch(game, index, done)
        limit.require(len(index), len(edges) + int(surveyed.move_counts.sum()))
        movers.extend(surveyed.movers)
        payoffs.extend(surveyed.payoffs)
        first_edge.extend(len(edges) + surveyed.move_counts.cumsum())
        edges.extend(_edges_from(parents, surveyed, abstraction, index))
    return index, Graph(movers.view(), payoffs.view(), first_edge.view(), edges.view())


def _next_batch(game: Game, index: Index, first: int) -> tuple[Records, Survey]:
    surveyed = survey(game, states := index.states(slice(first, first + _POSITIONS_AT_ONCE)))
    if ((surveyed.move_counts == 0) & (surveyed.movers != TERMINAL)).any():
        raise InputError(f"{game.id} has a position that is not over, and has no move")
    count = np.searchsorted(surveyed.move_counts.cumsum(), _MOVES_AT_ONCE) + 1
    return states[:count], Survey(*[column[:count] for column in surveyed])


def _edges_from(parents: Records, found: Survey, abstraction: Abstraction, index: Index) -> Edges:
    children, _ = expand(game := abstraction.explored_game, parents, found)
    turns = abstraction.turns_taken(parents, found, children)
    if len(turns) and not 0 <= turns.min() <= turns.max() <= 255:
        raise InputError(f"a move must add from 0 to 255 to the turn counter of {game.id}")
    edges = np.empty(len(children), EDGE)
    edges["sign"], is_over = abstraction.canonicalise(children)
    # The turn in which a game ends is one turn, whether or not the rules trouble to count it.
    edges["turns"], edges["node"] = np.where(is_over, 1, turns), index.add(children)
    return edges


class _SizeLimit:
    """It refuses a game that is too large, as soon as that can be known."""

    def __init__(self, abstraction: Abstraction, root: Records, max_positions: int) -> None:
        self._abstraction, self._root, self._max_positions = abstraction, root, max_positions
        self._memory, self._has_sampled = _SHARE_OF_MEMORY * memory_at_hand(), False
        self._position_bytes = root.itemsize + _BYTES_PER_POSITION
        self._position_bytes += _BYTES_FOR_DICE * bool(abstraction.game.max_chance_outcomes())

    def require(self, positions: int, moves: int) -> None:
        """Raise unless so many fit, and perhaps all that are yet to be found."""
        game = self._abstraction.game
        if positions > self._max_positions:
            raise TooManyError(
                f"over {self._max_positions:,} positions can be reached in {game}; {_ADVICE}, "
                "or raise max_positions (--max-positions)"
            )
        if positions * self._position_bytes + moves * _BYTES_PER_MOVE > self._memory:
            raise TooLargeError(
                f"at least {positions:,} positions can be reached in {game}, which need more "
                f"than the {self._memory / 1e6:,.0f} MB of memory at hand; {_ADVICE}"
            )
        if not self._has_sampled and positions * self._root.itemsize > _BYTES_BEFORE_SAMPLING:
            self._has_sampled = True
            most = int(min(self._max_positions, self._memory / self._position_bytes))
            if self._surely_more_than(most):
                self.require(most + 1, 0)

    def _surely_more_than(self, most: int) -> bool:
        """A birthday test: whether random games collide too seldom for so few positions.

        Among n positions, 8 * sqrt(n) games of one length have on average at least 32 pairs in the
        same one. The odds that they have fewer than 4 are below one in a billion.
        """
        count = 8 * math.isqrt(most) + 8
        states = take_records(self._root, np.zeros(count, np.int64))
        streams = seeds_for(0, np.arange(count))
        for depth in range(1, _SAMPLED_DEPTHS[-1] + 1):
            self._abstraction.move_at_random(states, streams)
            if depth in _SAMPLED_DEPTHS and count - Index(states.dtype).add(states).max() - 1 < 4:
                return True
        return False


def checksum(graph: Graph) -> int:
    """It follows the rules, and not the way in which a record is laid out."""
    code = 0
    for column in graph:
        code = zlib.crc32(column.view(np.uint8), code)
    return code
