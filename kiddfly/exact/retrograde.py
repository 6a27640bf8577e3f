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
from kiddfly.exact.graph import LEAST_DURATION, NODES_PER_CALL, Edges, Graph, Progress
from kiddfly.exact.index import Numbers

NO_END = -1


class Results(NamedTuple):
    """What perfect play makes of some positions, with an entry for each."""

    values: Floats
    """Seat 0's return."""
    turns: Numbers
    """Those to the end, or NO_END."""
    delays: Floats
    """The product of those two, on average if there are dice. Among moves of one value, seat 0
    wants it low, which is to hurry its wins and put off its losses, and seat 1 wants it high."""


class Reversed(NamedTuple):
    graph: Graph
    """Its edges lead to the positions before."""
    moves_left: Numbers
    """How many of each position's own moves are yet to be found to lose."""


def _count_arrivals(edges: Edges, counts: Integers) -> None:
    for edge in edges:
        counts[edge.node] += 1


def _reverse(graph: Graph, first: int, stop: int, ends: Integers, reversed_edges: Edges) -> None:
    for node in range(first, stop):
        for edge in graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]:
            ends[edge.node] -= 1
            back = reversed_edges[ends[edge.node]]
            back.node, back.turns, back.sign = node, edge.turns, edge.sign


def reverse(graph: Graph, progress: Progress) -> Reversed:
    count, edges = len(graph.movers), np.empty_like(graph.edges)
    first_edge = np.zeros(count + 1, np.int64)
    for first in range(0, len(edges), NODES_PER_CALL):
        shared_kernel(_count_arrivals)(graph.edges[first : first + NODES_PER_CALL], first_edge)
    first_edge.cumsum(out=first_edge)  # each one's end, which filling in moves to its beginning
    for first in range(0, count, NODES_PER_CALL):
        progress("Reversing moves", first, count)
        shared_kernel(_reverse)(graph, first, min(first + NODES_PER_CALL, count), first_edge, edges)
    move_counts = np.subtract(graph.first_edge[1:], graph.first_edge[:-1], dtype=np.int32)
    return Reversed(graph._replace(first_edge=first_edge, edges=edges), move_counts)


def _settle(
    backward: Reversed, found: Results, queue: Numbers, settled: int, nodes: Numbers, turns: int
) -> int:
    """Follow back the moves of so many turns that lead to `nodes`.

    The queue has the positions that are settled, in order. This returns how many it then has.
    """
    graph, moves_left = backward
    for node in nodes:
        for edge in graph.edges[graph.first_edge[node] : graph.first_edge[node + 1]]:
            parent = edge.node
            if edge.turns != turns or moves_left[parent] == 0:
                continue
            value, mover = edge.sign * found.values[node], graph.movers[parent]
            if mover == CHANCE:
                if found.values[parent] != 0 and found.values[parent] != value:
                    moves_left[parent] = 0  # the dice decide, so nothing is forced
                    continue
                found.values[parent] = value
            wins = mover == (0 if value > 0 else 1)
            moves_left[parent] = 0 if wins else moves_left[parent] - 1
            if moves_left[parent] == 0:
                found.values[parent], found.turns[parent] = value, found.turns[node] + turns
                found.delays[parent] = value * found.turns[parent]
                if turns == 0:
                    found.delays[parent] = edge.sign * found.delays[node] + value * LEAST_DURATION
                queue[settled], settled = parent, settled + 1
    return settled


def _endings_by_size(payoffs: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """The finished games that were not drawn, in groups from the greatest win to the least."""
    endings = np.flatnonzero(payoffs)
    endings = endings[np.argsort(-np.abs(payoffs[endings]), kind="stable")]
    return np.split(endings, np.flatnonzero(np.diff(np.abs(payoffs[endings]))) + 1)


def retrograde(backward: Reversed, progress: Progress) -> Results:
    """It uses up the graph. With dice, only the turns are to be trusted."""
    graph, settled = backward.graph, 0
    count, lengths = len(graph.movers), graph.edges["turns"]
    found = Results(graph.payoffs, np.full(count, NO_END, np.int32), np.zeros(count))
    shortest, longest = lengths.min(initial=1), int(lengths.max(initial=1))
    queue = np.empty(count, np.int32)

    def follow_back(nodes: NDArray[np.int32], turns: int) -> None:
        nonlocal settled
        for first in range(0, len(nodes), NODES_PER_CALL):
            progress("Working back from the endings", settled, count)
            part = nodes[first : first + NODES_PER_CALL]
            settled = shared_kernel(_settle)(backward, found, queue, settled, part, turns)

    for endings in _endings_by_size(graph.payoffs):
        # A layer is the positions at one distance from the end. The newest comes first.
        layers, layer_start = deque[NDArray[np.int32]](maxlen=longest), settled
        settled += len(endings)
        queue[layer_start:settled], found.turns[endings] = endings, 0
        while settled > layer_start or any(map(len, layers)):
            followed = layer_start
            while shortest == 0 and followed < settled:  # moves inside a turn stay in the layer
                followed, nodes = settled, queue[followed:settled]
                follow_back(nodes, 0)
            layers.appendleft(queue[layer_start:settled])
            layer_start = settled
            for turns, nodes in enumerate(layers, 1):
                follow_back(nodes, turns)
    return found
