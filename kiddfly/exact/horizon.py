"""In a game with dice, the values of positions that are near enough to the turn limit to feel it.

Backward induction gives a **layer** of values for each number of turns left. Each layer is no
further than the one before from the values without a limit. So once one is within the tolerance of
those, all later ones are, and that number of turns is the **horizon**. There is none if a player
gains by waiting for the last turns, but then the layers come to repeat.
"""

import math
import sys
import threading
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import FloatRows, Floats, Integers, shared_kernel
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.errors import InputError
from kiddfly.exact.graph import NODES_PER_CALL, Graph, Progress, quietly, sweep
from kiddfly.exact.index import Numbers
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.machine import memory_at_hand

_GAP_IN_TOLERANCES = 0.25  # so that equal values stay within a tolerance of each other
_LONGEST_TURN = 300  # in moves, each of which is a level of recursion
_BLOCK = 16  # layers that are made and kept together
_SHARE_OF_MEMORY = 0.6
_MOST_REMAKES = 5
_ROUNDING = 1e-15


def _deepen(graph: Graph, depths: Numbers, first: int, stop: int) -> float:
    """A position's depth is the most moves that it can be from the end of its turn."""
    has_changed = 0.0
    for node in range(stop - 1, first - 1, -1):
        for edge in graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]:
            if edge.turns == 0 and depths[node] <= depths[edge.node]:
                depths[node], has_changed = depths[edge.node] + 1, 1.0
    return has_changed


def order_within_turns(graph: Graph) -> NDArray[np.int32] | None:
    """The unfinished positions, each after all that it leads to within its turn.

    It is None if play can go round in a circle without ending a turn.
    """
    deepen = partial(shared_kernel(_deepen), graph, depths := np.zeros(len(graph.movers), np.int32))
    while sweep(graph, deepen, "", quietly):
        if depths.max() > _LONGEST_TURN:
            return None
    order = np.argsort(depths, kind="stable").astype(np.int32)
    unfinished: NDArray[np.int32] = order[graph.movers[order] != TERMINAL]
    return unfinished


def _induce(
    graph: Graph, nodes: Numbers, recent: FloatRows, rows: Integers, unlimited: Floats
) -> float:
    """`recent[rows[t]]` is the layer t turns later. Returns the largest gap from `unlimited`."""
    largest = 0.0
    for node in nodes:
        total, highest, lowest, mover = 0.0, -np.inf, np.inf, graph.movers[node]
        edges = graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]
        for edge in edges:
            value = edge.sign * recent[rows[edge.turns], edge.node]
            total, highest, lowest = total + value, max(highest, value), min(lowest, value)
        value = total / len(edges) if mover == CHANCE else highest if mover == 0 else lowest
        recent[rows[0], node], largest = value, max(largest, abs(value - unlimited[node]))
    return largest


class _Plan(NamedTuple):
    graph: Graph
    order: NDArray[np.int32]
    firsts: NDArray[np.int64]
    """The positions with which turns begin, in order."""
    block: Callable[[int], NDArray[np.float64]]


class Layers:
    """They are made when they are first needed, from the graph that `explore` then gives.

    A large game's might not fit in memory. So a layer keeps only the positions that begin a turn,
    and a block of layers that has been dropped is made again from the end of the one before.
    """

    def __init__(
        self, explore: Callable[[], Graph], unlimited: NDArray[np.float64], tolerance: float
    ) -> None:
        self._explore, self._unlimited, self._tolerance = explore, unlimited, tolerance
        self._horizon, self._starts = math.inf, list[NDArray[np.float64]]()
        self._blocks_made = 0
        self._last_block = sys.maxsize
        """All later ones would be the same."""
        self._lock = threading.RLock()

    def values(self, nodes: NDArray[np.int32], left: NDArray[np.float64]) -> NDArray[np.float64]:
        """Seat 0's return in each of these positions, with so many turns left."""
        with self._lock:
            self.extend(int(left.max(initial=0)), quietly)
            values, is_near = self._unlimited[nodes], left < self._horizon
            if is_near.any():
                values[is_near] = self._limited(nodes[is_near], left[is_near].astype(np.int64))
            return values

    def extend(self, left: int, progress: Progress) -> None:
        """Find what each block starts from, up to so many turns left or up to the horizon."""
        while (done := max(len(self._starts) - 1, 0)) * _BLOCK < left:
            if self._horizon < math.inf or self._last_block < done:
                return
            progress("Allowing for the turn limit", done * _BLOCK, left)
            self._new_block(done)  # which is kept only once play comes to it

    def _limited(self, nodes: NDArray[np.int32], left: NDArray[np.int64]) -> NDArray[np.float64]:
        """A position inside a turn gets its value from its moves."""
        graph, _, firsts, block = self._plan
        values, columns = graph.payoffs[nodes], np.searchsorted(firsts, nodes)
        is_live = (graph.movers[nodes] != TERMINAL) & (left > 0)
        is_first = is_live & (firsts.take(columns, mode="clip") == nodes)
        blocks, rows = np.minimum((left - 1) // _BLOCK, self._last_block), (left - 1) % _BLOCK
        for number in np.unique(blocks[is_first]).tolist():
            wanted = is_first & (blocks == number)
            values[wanted] = block(number)[rows[wanted], columns[wanted]]
        if (inner := np.flatnonzero(is_live & ~is_first)).size:
            lows = graph.first_edge[nodes[inner]]
            counts = graph.first_edge[nodes[inner] + 1] - lows
            offsets = counts.cumsum() - counts
            edges = graph.edges[np.repeat(lows - offsets, counts) + np.arange(counts.sum())]
            later = np.repeat(left[inner], counts) - edges["turns"]
            after = edges["sign"] * self._limited(edges["node"], later)
            total, highest, lowest = (
                f.reduceat(after, offsets) for f in (np.add, np.fmax, np.fmin)
            )
            movers = graph.movers[nodes[inner]]
            values[inner] = np.select(
                [movers == CHANCE, movers == 0], [total / counts, highest], lowest
            )
        found: NDArray[np.float64] = values
        return found

    @cached_property
    def _plan(self) -> _Plan:
        if (order := order_within_turns(graph := self._explore())) is None:
            raise InputError("this solution leaves out the turn limit; solve the game again")
        is_first = np.arange(len(graph.movers)) == 0
        is_first[graph.edges["node"][graph.edges["turns"] > 0]] = True
        firsts, longest = np.flatnonzero(is_first), max(int(graph.edges["turns"].max(initial=0)), 1)
        self._starts.append(np.tile(graph.payoffs[firsts], (longest, 1)))  # the limit pays nothing
        room = min(_SHARE_OF_MEMORY * memory_at_hand(), sys.maxsize)
        kept = max(int(room / (_BLOCK * firsts.nbytes)), 1)
        return _Plan(graph, order, firsts, lru_cache(kept)(self._new_block))

    def _new_block(self, number: int) -> NDArray[np.float64]:
        (graph, order, firsts, _), induce = self._plan, shared_kernel(_induce)
        self._blocks_made += 1
        if self._blocks_made > _MOST_REMAKES * len(self._starts):  # play would all but stop
            needed = len(self._starts) * _BLOCK * firsts.nbytes / _SHARE_OF_MEMORY / 1e9
            raise InputError(
                f"exact play under the turn limit needs {needed:.1f} GB of free memory"
            )
        span, settled = 1 + len(self._starts[number]), 0
        recent, block = np.tile(graph.payoffs, (span, 1)), np.empty((_BLOCK, len(firsts)))
        recent[1:, firsts] = self._starts[number]
        for row in range(_BLOCK):
            rows, gap = (row - np.arange(span)) % span, 0.0
            for first in range(0, len(order), NODES_PER_CALL):
                checkpoint()
                nodes = order[first : first + NODES_PER_CALL]
                gap = max(gap, induce(graph, nodes, recent, rows, self._unlimited))
            block[row] = recent[rows[0]][firsts]
            settled = settled + 1 if gap <= _GAP_IN_TOLERANCES * self._tolerance else 0
            if settled >= span - 1:
                self._horizon = min(self._horizon, number * _BLOCK + row + 1)
        if number + 1 == len(self._starts):
            self._starts.append(recent[np.ix_(rows[-2::-1], firsts)])  # the latest comes last
            if np.allclose(self._starts[-1], self._starts[-2], _ROUNDING, _ROUNDING):
                self._last_block = number
        return block
