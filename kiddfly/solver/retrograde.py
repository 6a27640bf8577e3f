"""Retrograde analysis: work back from the endings to every position from which one can be forced.

A player's position is settled by the first move found to win, or else by the last found to lose.
Endings are taken from the greatest win down, and positions from the nearest to the end outward, so
the winner hurries and the loser delays. What is never settled is a draw.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import Floats, Integers, shared_kernel
from kiddfly.engine.rules import CHANCE
from kiddfly.solver.graph import Edges, Graph, Progress
from kiddfly.solver.index import Numbers

NO_END = -1

_AT_ONCE = 1 << 20


class _Work(NamedTuple):
    values: Floats
    turns: Numbers
    unsettled_moves: Numbers
    queue: Numbers
    """The settled positions, in the order in which they were."""


def _count_arrivals(edges: Edges, counts: Integers) -> None:
    for edge in edges:
        counts[edge.node] += 1


def _reverse(graph: Graph, first: int, stop: int, ends: Integers, reversed_edges: Edges) -> None:
    for node in range(first, stop):
        for edge in graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]:
            ends[edge.node] -= 1
            back = reversed_edges[ends[edge.node]]
            back.node, back.turns, back.sign = node, edge.turns, edge.sign


def _reversed(graph: Graph, progress: Progress) -> Graph:
    count, edges = len(graph.movers), np.empty_like(graph.edges)
    first_edge = np.zeros(count + 1, np.int64)
    for first in range(0, len(edges), _AT_ONCE):
        shared_kernel(_count_arrivals)(graph.edges[first : first + _AT_ONCE], first_edge)
    first_edge.cumsum(out=first_edge)  # each one's end, which filling in moves to its beginning
    for first in range(0, count, _AT_ONCE):
        progress("Reversing moves", first, count)
        shared_kernel(_reverse)(graph, first, min(first + _AT_ONCE, count), first_edge, edges)
    return graph._replace(first_edge=first_edge, edges=edges)


def _settle(backward: Graph, work: _Work, nodes: Numbers, turns: int, settled: int) -> int:
    """Follow back the moves of so many turns that lead to `nodes`. Returns how many are settled."""
    for node in nodes:
        for edge in backward.edges[backward.first_edge[node] : backward.first_edge[node + 1]]:
            parent = edge.node
            if edge.turns != turns or work.unsettled_moves[parent] == 0:
                continue
            value, mover = edge.sign * work.values[node], backward.movers[parent]
            if mover == CHANCE:
                if work.values[parent] != 0 and work.values[parent] != value:
                    work.unsettled_moves[parent] = 0  # the dice decide, so nothing is forced
                    continue
                work.values[parent] = value
            wins = mover == (0 if value > 0 else 1)
            work.unsettled_moves[parent] = 0 if wins else work.unsettled_moves[parent] - 1
            if work.unsettled_moves[parent] == 0:
                work.values[parent], work.turns[parent] = value, work.turns[node] + turns
                work.queue[settled], settled = parent, settled + 1
    return settled


def _endings_by_size(graph: Graph) -> list[NDArray[np.intp]]:
    """The finished games that were not drawn, in groups from the greatest win to the least."""
    endings = np.flatnonzero(graph.payoffs)
    endings = endings[np.argsort(-np.abs(graph.payoffs[endings]))]
    return np.split(endings, np.flatnonzero(np.diff(np.abs(graph.payoffs[endings]))) + 1)


def retrograde(graph: Graph, progress: Progress) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """Each position's value for seat 0, and the turns in which that is forced, or NO_END.

    With dice, a value means something only where it is forced.
    """
    count, backward, settled = len(graph.movers), _reversed(graph, progress), 0
    move_counts = np.subtract(graph.first_edge[1:], graph.first_edge[:-1], dtype=np.int32)
    distances, queue = np.full(count, NO_END, np.int32), np.empty(count, np.int32)
    work = _Work(graph.payoffs.copy(), distances, move_counts, queue)
    lengths = graph.edges["turns"]
    shortest, longest = lengths.min(initial=1), int(lengths.max(initial=1))

    def follow_back(nodes: NDArray[np.int32], turns: int) -> None:
        nonlocal settled
        for first in range(0, len(nodes), _AT_ONCE):
            progress("Working back from the endings", settled, count)
            part = nodes[first : first + _AT_ONCE]
            settled = shared_kernel(_settle)(backward, work, part, turns, settled)

    for endings in _endings_by_size(graph):
        # A layer is the positions at one distance from the end. The newest comes first.
        layers, layer_start = deque[NDArray[np.int32]](maxlen=longest), settled
        settled += len(endings)
        queue[layer_start:settled], distances[endings] = endings, 0
        while settled > layer_start or any(map(len, layers)):
            followed = layer_start
            while shortest == 0 and followed < settled:  # moves inside a turn stay in the layer
                followed, nodes = settled, queue[followed:settled]
                follow_back(nodes, 0)
            layers.appendleft(queue[layer_start:settled])
            layer_start = settled
            for turns, nodes in enumerate(layers, 1):
                follow_back(nodes, turns)
    return work.values, distances
