"""With dice, find which of the best moves win fastest, on average, or lose slowest."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.memory import copy_into
from kiddfly.engine.kernels import Floats, shared_kernel
from kiddfly.engine.rules import CHANCE
from kiddfly.exact.graph import LEAST_DURATION, Graph, Progress, sweep

_MOST_SWEEPS = 1_000_000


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


def _update(graph: Graph, values: Floats, delays: Floats, first: int, stop: int) -> float:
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


def iterate_delays(
    graph: Graph, values: NDArray[np.float64], progress: Progress
) -> NDArray[np.float64]:
    """Once they change by less than any move takes, no circle looks as quick as the way out."""
    update = partial(shared_kernel(_update), graph, values, delays := np.zeros_like(values))
    for _ in range(_MOST_SWEEPS):
        if sweep(graph, update, "Finding the quickest wins", progress) < LEAST_DURATION / 2:
            break
    return delays
