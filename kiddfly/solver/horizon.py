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

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import FloatRows, Floats, Integers, shared_kernel
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.errors import InputError
from kiddfly.solver.graph import NODES_PER_CALL, Graph, Progress, quietly, sweep
from kiddfly.solver.index import Numbers
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.machine import memory_at_hand

_GAP_IN_TOLERANCES = 0.25  # so that equal values stay within a tolerance of each other
_LONGEST_TURN = 1000
_BLOCK = 16  # layers that are made and kept together
_SHARE_OF_MEMORY = 0.3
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


class Layers:
    """They are made when they are first needed, from the graph that `explore` then gives.

    A large game's do not all fit in memory. So only what each block starts from is always kept,
    and a block that has been dropped is made again.
    """

    def __init__(
        self, explore: Callable[[], Graph], unlimited: NDArray[np.float64], tolerance: float
    ) -> None:
        self._explore, self._unlimited, self._tolerance = explore, unlimited, tolerance
        self._horizon, self._starts = math.inf, list[NDArray[np.float64]]()
        self._last_block = sys.maxsize
        """All later ones would be the same."""
        room = _SHARE_OF_MEMORY * memory_at_hand() / (_BLOCK * unlimited.nbytes)
        self._block = lru_cache(int(min(max(room, 1), 2**20)))(self._new_block)
        self._lock = threading.RLock()

    def values(self, nodes: NDArray[np.int32], left: NDArray[np.float64]) -> NDArray[np.float64]:
        """Seat 0's return in each of these positions, with so many turns left."""
        with self._lock:
            self.extend(int(left.max(initial=0)), quietly)
            values, is_near = self._unlimited[nodes], left < self._horizon
            blocks, rows = np.divmod(left.astype(np.int64) - 1, _BLOCK)
            blocks = np.minimum(blocks, self._last_block)
            for block in np.unique(blocks[is_near]).tolist():
                wanted = is_near & (blocks == block)
                values[wanted] = 0 if block < 0 else self._block(block)[rows[wanted], nodes[wanted]]
            return values

    def extend(self, left: int, progress: Progress) -> None:
        """Make the layers up to so many turns left, or up to the horizon."""
        while (done := max(len(self._starts) - 1, 0)) * _BLOCK < left:
            if self._horizon < math.inf or self._last_block < done:
                return
            progress("Allowing for the turn limit", done * _BLOCK, left)
            self._block(done)

    @cached_property
    def _graph_and_order(self) -> tuple[Graph, NDArray[np.int32]]:
        if (order := order_within_turns(graph := self._explore())) is None:
            raise InputError("this solution leaves out the turn limit; solve the game again")
        span = 1 + max(int(graph.edges["turns"].max(initial=0)), 1)
        self._starts.append(np.tile(graph.payoffs, (span, 1)))  # a truncated game pays nothing
        return graph, order

    def _new_block(self, number: int) -> NDArray[np.float64]:
        (graph, order), induce = self._graph_and_order, shared_kernel(_induce)
        if memory_at_hand() < (_BLOCK + 2 * len(self._starts[0])) * self._unlimited.nbytes:
            raise InputError(
                "the values that allow for the turn limit need more memory than is left"
            )
        recent, block = self._starts[number].copy(), np.empty((_BLOCK, len(self._unlimited)))
        span, settled = len(recent), 0
        for row, left in enumerate(range(number * _BLOCK + 1, (number + 1) * _BLOCK + 1)):
            rows, gap = (row + 1 - np.arange(span)) % span, 0.0
            for first in range(0, len(order), NODES_PER_CALL):
                checkpoint()
                nodes = order[first : first + NODES_PER_CALL]
                gap = max(gap, induce(graph, nodes, recent, rows, self._unlimited))
            block[row] = recent[rows[0]]
            settled = settled + 1 if gap <= _GAP_IN_TOLERANCES * self._tolerance else 0
            if settled >= span - 1:
                self._horizon = min(self._horizon, left)
        if number + 1 == len(self._starts):
            self._starts.append(np.roll(recent, -_BLOCK, axis=0))  # the latest layer comes first
            if np.allclose(self._starts[-1], self._starts[-2], _ROUNDING, _ROUNDING):
                self._last_block = number
        return block
