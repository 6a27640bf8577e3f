"""Value iteration, for games with dice. Play that never ends is worth 0, which is where it starts.

Several moves may keep a won position's value, and some of them may go round in a circle. So each
position also gets a delay: the expected product of seat 0's return and the moves still to be made.
Seat 0 wants that low, which is to hurry its wins and put off its losses, and seat 1 wants it high.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import Floats, shared_kernel
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.solver.graph import Graph, Progress

_AT_ONCE = 1 << 20
_SAFETY = 0.1  # the estimated error must be this much of the tolerance
_SWEEPS_COMPARED = 8
_ROUNDING = 8 * np.finfo(np.float64).eps
_LOOSEST_DELAY = 0.1  # in moves. Below 1, no circle can look as quick as the way out of it.


def _sweep_values(graph: Graph, values: Floats, first: int, stop: int) -> float:
    """Give each position the value that its moves have now. Returns the largest change."""
    largest = 0.0
    for node in range(stop - 1, first - 1, -1):  # most moves lead to a higher number
        mover = graph.movers[node]
        if mover == TERMINAL:
            continue
        edges = graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]
        total, highest, lowest = 0.0, -np.inf, np.inf
        for edge in edges:
            value = edge.sign * values[edge.node]
            total, highest, lowest = total + value, max(highest, value), min(lowest, value)
        value = total / len(edges) if mover == CHANCE else highest if mover == 0 else lowest
        largest, values[node] = max(largest, abs(value - values[node])), value
    return largest


def _sweep_delays(
    graph: Graph, values: Floats, delays: Floats, tolerance: float, first: int, stop: int
) -> float:
    """The same for delays, among the best moves. Returns the largest change, in moves."""
    largest = 0.0
    for node in range(stop - 1, first - 1, -1):
        mover = graph.movers[node]
        if mover == TERMINAL:
            continue
        edges = graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]
        total, highest, lowest = 0.0, -np.inf, np.inf
        for edge in edges:
            if mover == CHANCE or abs(edge.sign * values[edge.node] - values[node]) <= tolerance:
                delay = edge.sign * delays[edge.node]
                total, highest, lowest = total + delay, max(highest, delay), min(lowest, delay)
        later = total / len(edges) if mover == CHANCE else lowest if mover == 0 else highest
        change = abs(values[node] + later - delays[node])
        largest = max(largest, change / (abs(values[node]) + tolerance / _LOOSEST_DELAY))
        delays[node] = values[node] + later
    return largest


def _sweep(part: Callable[[int, int], float], count: int, label: str, progress: Progress) -> float:
    largest = 0.0
    for stop in range(count, 0, -_AT_ONCE):
        progress(label, count - stop, count)
        largest = max(largest, part(max(stop - _AT_ONCE, 0), stop))
    return largest


def _error_left(changes: list[float]) -> float:
    """What the changes still to come add up to, if they go on shrinking as they have lately."""
    if len(changes) <= _SWEEPS_COMPARED:
        return math.inf
    rate = (changes[-1] / changes[-1 - _SWEEPS_COMPARED]) ** (1 / _SWEEPS_COMPARED)
    return changes[-1] / (1 - rate) if rate < 1 else math.inf


def least_tolerance(graph: Graph) -> float:
    """Where returns are very large, floating point cannot tell values apart any more finely."""
    return float(1000 * _ROUNDING * np.abs(graph.payoffs).max())


def iterate_values(graph: Graph, tolerance: float, progress: Progress) -> NDArray[np.float64]:
    """Each position's value for seat 0."""
    values, changes = np.array(graph.payoffs, np.float64), list[float]()
    part = partial(shared_kernel(_sweep_values), graph, values)
    noise = _ROUNDING * np.abs(values).max()
    while _error_left(changes) > _SAFETY * tolerance:
        label = "Iterating values" + (f" (last change {changes[-1]:.0e})" if changes else "")
        changes.append(_sweep(part, len(values), label, progress))
        if changes[-1] <= noise:
            break
    return values


def iterate_delays(
    graph: Graph, values: NDArray[np.float64], tolerance: float, progress: Progress
) -> NDArray[np.float64]:
    delays = np.zeros_like(values)
    part = partial(shared_kernel(_sweep_delays), graph, values, delays, tolerance)
    while _sweep(part, len(values), "Finding the quickest wins", progress) > _LOOSEST_DELAY:
        pass
    return delays
