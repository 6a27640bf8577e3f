"""Games with dice: values and delays by iteration, and values near the turn limit by induction.

Value iteration brings two bounds together, and so proves its error. Each seat's return has a
ceiling in each position, and one seat's ceiling is the other's floor. Sweeps alone would leave a
ceiling stuck wherever a seat can go round in a circle, though play that never ends is worth 0.
Deflation then lowers it to what the best way out of the circle allows.
"""

import math
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.memory import copy_into
from kiddfly.compiler.specialise import compiled
from kiddfly.engine.kernels import FloatRows, Floats, Integers, shared_kernel
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.errors import InputError
from kiddfly.exact.graph import LEAST_DURATION, NODES_PER_CALL, Graph, Progress, quietly
from kiddfly.exact.index import Numbers
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.machine import memory_at_hand

_STUCK = 1e-3  # a sweep is stuck if it changes no ceiling by this much of the widest gap
_GAP_IN_TOLERANCES = 0.25  # so that equal values are well within a tolerance of each other
_MOST_SWEEPS = 1_000_000
_LONGEST_TURN = 300  # in moves, each of which is a level of recursion
_BLOCK = 16  # layers that are made and kept together
_SHARE_OF_MEMORY, _MOST_REMAKES = 0.6, 5
_ROUNDING = 1e-15


def _sweep(
    stage: str, progress: Progress, update: Callable[..., float], graph: Graph, *arrays: Any
) -> float:
    """Update every position, and return the largest change. Most moves lead to a higher number."""
    largest, count = 0.0, len(graph.movers)
    for stop in range(count, 0, -NODES_PER_CALL):
        progress(stage, count - stop, count)
        first = max(stop - NODES_PER_CALL, 0)
        largest = max(largest, shared_kernel(update)(graph, *arrays, first, stop))
    return largest


@compiled
def _after_moves(graph: Graph, ceilings: Any, node: int, seat: int) -> tuple[float, float, float]:
    """The mean, the highest and the lowest of a seat's ceilings after a position's moves."""
    total, highest, lowest = 0.0, -np.inf, np.inf
    edges = graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]
    for edge in edges:
        ceiling = ceilings[edge.node, seat if edge.sign > 0 else 1 - seat]
        total, highest, lowest = total + ceiling, max(highest, ceiling), min(lowest, ceiling)
    return total / len(edges), highest, lowest


def _lower(graph: Graph, ceilings: FloatRows, first: int, stop: int) -> float:
    """Lower each ceiling to what the position's moves allow. Returns the largest change."""
    largest = 0.0
    for node in range(stop - 1, first - 1, -1):
        mover = graph.movers[node]
        for seat in range(0 if mover == TERMINAL else 2):
            mean, highest, lowest = _after_moves(graph, ceilings, node, seat)
            allowed = mean if mover == CHANCE else highest if mover == seat else lowest
            largest = max(largest, ceilings[node, seat] - allowed)
            ceilings[node, seat] = min(ceilings[node, seat], allowed)
    return largest


def _raise(graph: Graph, ceilings: FloatRows, exits: FloatRows, first: int, stop: int) -> float:
    """Raise each exit to what its seat could get by choosing the dice too, up to its ceiling."""
    largest = 0.0
    for node in range(stop - 1, first - 1, -1):
        mover = graph.movers[node]
        for seat in range(2):
            if exits[node, seat] < ceilings[node, seat]:
                _, highest, lowest = _after_moves(graph, exits, node, seat)
                best = min(lowest if mover == 1 - seat else highest, ceilings[node, seat])
                largest = max(largest, best - exits[node, seat])
                exits[node, seat] = max(exits[node, seat], best)
    return largest


def _deflate(graph: Graph, ceilings: NDArray[np.float64], progress: Progress) -> float:
    """Lower each ceiling to its best exit. Those rise only from the endings, never in a circle."""
    exits = np.where(graph.movers[:, None] == TERMINAL, ceilings, np.minimum(ceilings, 0))
    while _sweep("Looking for endless play", progress, _raise, graph, ceilings, exits):
        pass
    ceilings -= exits
    largest = float(ceilings.max())
    ceilings[:] = exits
    return largest


def iterate_values(graph: Graph, tolerance: float, progress: Progress) -> tuple[Floats, float]:
    """Each position's value for seat 0, and the tolerance, which rounding may have made larger."""
    ceilings = graph.payoffs[:, None] * np.array([1.0, -1.0])
    ceilings[graph.movers != TERMINAL] = np.abs(graph.payoffs).max()
    sweeps = next_try = 0
    while (gap := float((ceilings[:, 0] + ceilings[:, 1]).max())) > _GAP_IN_TOLERANCES * tolerance:
        change = _sweep(f"Iterating values (within {gap:.0e})", progress, _lower, graph, ceilings)
        sweeps += 1
        if change == 0 or (change < _STUCK * gap and sweeps >= next_try):
            deflated = _deflate(graph, ceilings, progress)
            if change == deflated == 0:
                break
            if deflated <= change:  # it was only slow, so do not try again soon
                next_try = 2 * sweeps
    values = (ceilings[:, 0] - ceilings[:, 1]) / 2
    values[(ceilings >= 0).all(axis=1)] = 0
    return values, max(tolerance, gap / _GAP_IN_TOLERANCES)


def _keep_best(graph: Graph, values: Floats, tolerance: float) -> int:
    kept = first = 0
    for node in range(len(graph.movers)):
        for edge in graph.edges[first : graph.first_edge[node + 1]]:
            loss = abs(edge.sign * values[edge.node] - values[node])
            if graph.movers[node] == CHANCE or loss <= tolerance:
                copy_into(graph.edges[kept], edge)
                kept += 1
        first = graph.first_edge[node + 1]
        graph.first_edge[node + 1] = kept
    return kept


def best_moves(graph: Graph, values: NDArray[np.float64], tolerance: float) -> Graph:
    """The graph without the moves that give value away. The old one is used up."""
    return graph._replace(edges=graph.edges[: shared_kernel(_keep_best)(graph, values, tolerance)])


def _update_delays(graph: Graph, values: Floats, delays: Floats, first: int, stop: int) -> float:
    """Give each position the delay that its moves have. Returns the largest change, in turns."""
    largest = 0.0
    for node in range(stop - 1, first - 1, -1):
        edges = graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]
        if values[node] == 0 or len(edges) == 0:
            continue
        total, highest, lowest, mover = 0.0, -np.inf, np.inf, graph.movers[node]
        for edge in edges:
            duration = max(edge.turns, LEAST_DURATION)
            delay = edge.sign * (delays[edge.node] + duration * values[edge.node])
            total, highest, lowest = total + delay, max(highest, delay), min(lowest, delay)
        delay = total / len(edges) if mover == CHANCE else lowest if mover == 0 else highest
        largest, delays[node] = max(largest, abs((delay - delays[node]) / values[node])), delay
    return largest


def iterate_delays(graph: Graph, values: Floats, progress: Progress) -> Floats:
    """They tell which of the best moves win fastest on average, or lose slowest.

    Once they change by less than any move takes, no circle looks as quick as the way out.
    """
    delays, stage = np.zeros_like(values), "Finding the quickest wins"
    for _ in range(_MOST_SWEEPS):
        if _sweep(stage, progress, _update_delays, graph, values, delays) < LEAST_DURATION / 2:
            break
    return delays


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
    depths = np.zeros(len(graph.movers), np.int32)
    while _sweep("", quietly, _deepen, graph, depths):
        if depths.max() > _LONGEST_TURN:
            return None
    order = np.argsort(depths, kind="stable").astype(np.int32)
    return np.asarray(order[graph.movers[order] != TERMINAL])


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
    """The values under a turn limit, by backward induction: a layer for each number of turns left.

    Each layer is no further than the one before from the values without a limit. So once one is
    within the tolerance of those, all later ones are, and that number of turns is the **horizon**.
    There is none if a player gains by waiting for the last turns, but then the layers repeat.

    To save memory a layer keeps only the positions that begin a turn, and a block of layers that
    has been dropped is made again from the end of the one before. One thread may use it at a time.
    """

    def __init__(self, graph: Graph, unlimited: Floats, tolerance: float) -> None:
        if (order := order_within_turns(graph)) is None:
            raise InputError("this solution leaves out the turn limit; solve the game again")
        self._graph, self._order = graph, order
        self._unlimited, self._tolerance = unlimited, tolerance
        begins_a_turn = np.arange(len(graph.movers)) == 0
        begins_a_turn[graph.edges["node"][graph.edges["turns"] > 0]] = True
        self._firsts, longest = np.flatnonzero(begins_a_turn), graph.edges["turns"].max(initial=1)
        self._starts = [np.tile(graph.payoffs[self._firsts], (longest, 1))]  # the limit pays 0
        self._horizon, self._blocks_made = math.inf, 0
        self._last_block = sys.maxsize
        """All later ones would be the same."""
        self._bytes_per_block = _BLOCK * self._firsts.nbytes / _SHARE_OF_MEMORY
        kept = int(min(memory_at_hand(), sys.maxsize) / self._bytes_per_block)
        self._block = lru_cache(max(kept, 1))(self._new_block)

    def values(self, nodes: Numbers, left: Floats, progress: Progress) -> Floats:
        """Seat 0's return in each of these positions, with so many turns left."""
        self._extend(int(left.max()), progress)
        values, is_near = self._unlimited[nodes], left < self._horizon
        if is_near.any():
            values[is_near] = self._limited(nodes[is_near], left[is_near].astype(np.int64))
        return values

    def _extend(self, left: int, progress: Progress) -> None:
        """Find what each block starts from, up to so many turns left or up to the horizon."""
        while (done := len(self._starts) - 1) * _BLOCK < left:
            if self._horizon < math.inf or self._last_block < done:
                return
            progress("Allowing for the turn limit", done * _BLOCK, left)
            self._new_block(done)  # which is kept only once play comes to it

    def _limited(self, nodes: Numbers, left: Integers) -> Floats:
        """A position inside a turn gets its value from its moves."""
        graph, firsts = self._graph, self._firsts
        values, columns = graph.payoffs[nodes], np.searchsorted(firsts, np.asarray(nodes))
        is_live = (graph.movers[nodes] != TERMINAL) & (left > 0)
        is_first = is_live & (firsts.take(columns, mode="clip") == nodes)
        blocks, rows = np.minimum((left - 1) // _BLOCK, self._last_block), (left - 1) % _BLOCK
        for number in np.unique(blocks[is_first]).tolist():
            wanted = is_first & (blocks == number)
            values[wanted] = self._block(number)[rows[wanted], columns[wanted]]
        if (inner := np.flatnonzero(is_live & ~is_first)).size:
            lows = graph.first_edge[nodes[inner]]
            counts = graph.first_edge[nodes[inner] + 1] - lows
            offsets = counts.cumsum() - counts
            edges = graph.edges[np.repeat(lows - offsets, counts) + np.arange(counts.sum())]
            later = np.repeat(left[inner], counts) - edges["turns"]
            after = edges["sign"] * self._limited(edges["node"], later)
            mean = np.add.reduceat(after, offsets) / counts
            highest, lowest = np.fmax.reduceat(after, offsets), np.fmin.reduceat(after, offsets)
            movers = graph.movers[nodes[inner]]
            values[inner] = np.select([movers == CHANCE, movers == 0], [mean, highest], lowest)
        return values

    def _new_block(self, number: int) -> NDArray[np.float64]:
        graph, order, firsts = self._graph, self._order, self._firsts
        self._blocks_made += 1
        if self._blocks_made > _MOST_REMAKES * len(self._starts):  # play would all but stop
            size = len(self._starts) * self._bytes_per_block / 1e9
            raise InputError(f"exact play under the turn limit needs {size:.1f} GB of free memory")
        span, settled = 1 + len(self._starts[number]), 0
        recent, block = np.tile(graph.payoffs, (span, 1)), np.empty((_BLOCK, len(firsts)))
        recent[1:, firsts] = self._starts[number]
        for row in range(_BLOCK):
            rows, gap = (row - np.arange(span)) % span, 0.0
            for first in range(0, len(order), NODES_PER_CALL):
                checkpoint()
                nodes = order[first : first + NODES_PER_CALL]
                gap = max(gap, shared_kernel(_induce)(graph, nodes, recent, rows, self._unlimited))
            block[row] = recent[rows[0]][firsts]
            settled = settled + 1 if gap <= _GAP_IN_TOLERANCES * self._tolerance else 0
            if settled >= span - 1:
                self._horizon = min(self._horizon, number * _BLOCK + row + 1)
        if number + 1 == len(self._starts):
            self._starts.append(recent[np.ix_(rows[-2::-1], firsts)])  # the latest comes last
            if np.allclose(self._starts[-1], self._starts[-2], _ROUNDING, _ROUNDING):
                self._last_block = number
        return block
