"""Find every position that play can reach, and the moves between them."""

import zlib
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.engine.kernels import Floats, Integers
from kiddfly.engine.rules import TERMINAL
from kiddfly.errors import InputError
from kiddfly.exact import moves
from kiddfly.exact.growing import Growing
from kiddfly.exact.index import Index
from kiddfly.exact.merging import Merging
from kiddfly.exact.moves import Records, SmallIntegers, Survey
from kiddfly.exact.room import Room
from kiddfly.support.arrays import copy_records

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
    merging: Merging, start: Records, max_positions: int, progress: Progress
) -> tuple[Index, Graph]:
    """Breadth first, from the one state in `start`. Saved solutions rest on this order."""
    game, index, start = merging.explored_game, Index(start.dtype), copy_records(start)
    merging.merge(start)
    index.add(start)
    room = Room(merging, start, max_positions)
    columns = movers, payoffs, first_edge, edges = [Growing(t) for t in ("i1", "f8", "i8", EDGE)]
    first_edge.extend(np.zeros(1))
    while (done := len(movers)) < len(index):
        progress("Finding positions", done, len(index))
        parents, surveyed = _next_batch(merging, index, done)
        room.require(len(index), len(edges) + int(surveyed.move_counts.sum()))
        movers.extend(surveyed.movers)
        payoffs.extend(surveyed.payoffs)
        first_edge.extend(len(edges) + surveyed.move_counts.cumsum())
        children, _ = moves.expand(game, parents, surveyed)
        edges.extend(
            _edges_to(children, merging.turns_taken(parents, surveyed, children), merging, index)
        )
    return index, Graph(*[column.view() for column in columns])


def _next_batch(merging: Merging, index: Index, first: int) -> tuple[Records, Survey]:
    states = index.states(slice(first, first + _POSITIONS_AT_ONCE))
    surveyed = moves.survey(merging.explored_game, states)
    if ((surveyed.move_counts == 0) & (surveyed.movers != TERMINAL)).any():
        raise InputError(f"{merging.game.id} has a position that is not over, and has no move")
    count = np.searchsorted(surveyed.move_counts.cumsum(), _MOVES_AT_ONCE) + 1
    return states[:count], Survey(*[column[:count] for column in surveyed])


def _edges_to(children: Records, turns: Integers, merging: Merging, index: Index) -> Edges:
    if len(turns) and not 0 <= turns.min() <= turns.max() <= 255:
        raise InputError(f"a move must add from 0 to 255 to the turn counter of {merging.game.id}")
    edges = np.empty(len(children), EDGE)
    edges["sign"], is_over = merging.merge(children)
    # The turn in which a game ends is one turn, whether or not the rules trouble to count it.
    edges["turns"] = np.where(is_over, 1, turns)
    edges["node"] = index.add(children)
    return edges


def sweep(
    graph: Graph, update: Callable[[int, int], float], stage: str, progress: Progress
) -> float:
    """Update each range of positions, and return the largest change.

    The last come first, since most moves lead to a higher number.
    """
    largest, count = 0.0, len(graph.movers)
    for stop in range(count, 0, -NODES_PER_CALL):
        progress(stage, count - stop, count)
        largest = max(largest, update(max(stop - NODES_PER_CALL, 0), stop))
    return largest


def checksum(graph: Graph) -> int:
    """It follows the rules, and not the way in which a record is laid out."""
    code = 0
    for column in graph:
        code = zlib.crc32(column.view(np.uint8), code)
    return code
