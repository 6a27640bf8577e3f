"""Value iteration, for games with dice. It brings two bounds together, and so proves its error.

Each seat's return has a ceiling in each position, and one seat's ceiling is the other's floor.
Sweeps alone would leave a ceiling stuck wherever a seat can go round in a circle, though play that
never ends is worth 0. Deflation then lowers it to what the best way out of the circle allows.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.specialise import compiled
from kiddfly.engine.kernels import FloatRows, shared_kernel
from kiddfly.engine.rules import CHANCE, TERMINAL
from kiddfly.exact.graph import Graph, Progress, sweep

_STUCK = 1e-3  # a sweep is stuck if it changes no ceiling by this much of the widest gap
_GAP_IN_TOLERANCES = 0.25  # so that equal values are well within a tolerance of each other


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


def _raise(graph: Graph, ceilings: FloatRows, hopes: FloatRows, first: int, stop: int) -> float:
    """Raise each hope to what its seat could get by choosing the dice too, up to its ceiling."""
    largest = 0.0
    for node in range(stop - 1, first - 1, -1):
        mover = graph.movers[node]
        for seat in range(2):
            if hopes[node, seat] < ceilings[node, seat]:
                _, highest, lowest = _after_moves(graph, hopes, node, seat)
                hope = min(lowest if mover == 1 - seat else highest, ceilings[node, seat])
                largest = max(largest, hope - hopes[node, seat])
                hopes[node, seat] = max(hopes[node, seat], hope)
    return largest


def _deflate(graph: Graph, ceilings: NDArray[np.float64], progress: Progress) -> float:
    """Hopes start from 0 and rise only from the endings, so that no circle can hold itself up."""
    hopes = np.where(graph.movers[:, None] == TERMINAL, ceilings, np.minimum(ceilings, 0))
    raise_hopes = partial(shared_kernel(_raise), graph, ceilings, hopes)
    while sweep(graph, raise_hopes, "Looking for endless play", progress):
        pass
    ceilings -= hopes
    largest = float(ceilings.max())
    ceilings[:] = hopes
    return largest


def iterate_values(
    graph: Graph, tolerance: float, progress: Progress
) -> tuple[NDArray[np.float64], float]:
    """Each position's value for seat 0, and the tolerance, which rounding may have made larger."""
    ceilings = graph.payoffs[:, None] * np.array([1.0, -1.0])
    ceilings[graph.movers != TERMINAL] = np.abs(graph.payoffs).max()
    lower, sweeps, next_try = partial(shared_kernel(_lower), graph, ceilings), 0, 0
    while (gap := float((ceilings[:, 0] + ceilings[:, 1]).max())) > _GAP_IN_TOLERANCES * tolerance:
        change = sweep(graph, lower, f"Iterating values (within {gap:.0e})", progress)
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
