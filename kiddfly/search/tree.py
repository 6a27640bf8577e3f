"""The search tree. A simulation is `select`, `expand`, an evaluation of any kind, and `back_up`.

A node is judged by the return of the player who chose it, which serves any number of players and
any order of turns. Chance has nodes too, and its outcomes are drawn from the search's own stream.
"""

import math
from typing import Annotated, Any

import numpy as np

from kiddfly.compiler.bits import scale
from kiddfly.compiler.memory import fill_bytes
from kiddfly.compiler.specialise import compiled
from kiddfly.engine import play
from kiddfly.engine.lookahead import NONE, next_candidate
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, record_dtype, rules
from kiddfly.engine.streams import Stream, next_seed

NODE = record_dtype(
    ("total", np.float64),  # of the chooser's returns
    ("child_total", np.float64),  # of the returns of the player to move here
    ("child_squares", np.float64),
    ("fraction", np.uint64),  # of 2**64: where among its tickets chance last drew
    ("visits", np.int32),
    ("parent", np.int32),
    ("child", np.int32),  # the newest; the others follow by `sibling`
    ("sibling", np.int32),
    ("move", np.int32),  # the action or outcome that leads here
    ("chooser", np.int32),
    ("first_tried", np.int32),
    ("untried", np.int32),  # the next action to get a child, or NONE once all have one
)
Nodes = Annotated[Any, NODE, 1]

ROOT = 0
# Where all returns have been the same, this still spreads the visits.
_LEAST_VARIANCE = 1e-6
GOLDEN_FRACTION = np.uint64(2**63 * (math.sqrt(5) - 1))


@compiled
def clear(nodes: Nodes, index: int) -> None:
    """Make this a node with no children and no visits. At ROOT, that begins a new tree."""
    fill_bytes(nodes[index], 0)
    nodes[index].child = NONE


@compiled
def select(
    state: Record, table: Record, stream: Stream, nodes: Nodes, exploration: float
) -> tuple[int, int, int, Stream]:
    """Play down from the root in `state`, to just past the tree's edge or to the end of the game.

    Returns the last node, then the move that left the tree (or NONE) and who chose it.
    """
    index = ROOT
    while rules.current_player(state) != TERMINAL:
        player = rules.current_player(state)
        if player == CHANCE:
            move, stream = _spread_outcome(state, table, nodes[index], stream)
            child = _child_by_move(nodes, index, move)
        elif nodes[index].untried != NONE:
            move, stream = _take_untried(state, table, nodes[index], stream)
            child = NONE
        else:
            child = _most_promising(nodes, index, exploration)
            move = nodes[child].move
        if player == CHANCE:
            rules.apply_outcome(state, table, move)
        else:
            rules.apply_action(state, table, move)
        if child == NONE:
            return index, move, player, stream
        index = child
    return index, NONE, TERMINAL, stream


@compiled
def expand(nodes: Nodes, parent: int, move: int, chooser: int, spare: int) -> int:
    """Give what `select` found a node, in the row `spare`, if it needs one. Returns the leaf."""
    if move == NONE:
        return parent
    clear(nodes, spare)
    node = nodes[spare]
    node.parent, node.move, node.chooser, node.sibling = parent, move, chooser, nodes[parent].child
    nodes[parent].child = spare
    return spare


@compiled
def back_up(nodes: Nodes, index: int, returns: Any) -> None:
    """Add one visit, with each seat's return, to every node from this leaf up to the root."""
    while index != ROOT:
        node = nodes[index]
        node.visits += 1
        index = node.parent
        if node.chooser != CHANCE:
            value = returns[node.chooser]
            node.total += value
            nodes[index].child_total += value
            nodes[index].child_squares += value * value
    nodes[ROOT].visits += 1


@compiled
def most_visited(nodes: Nodes) -> int:
    """Of the root's children; among equals, the one that has done best."""
    child = best = int(nodes[ROOT].child)
    while child != NONE:
        if (nodes[child].visits, nodes[child].total) > (nodes[best].visits, nodes[best].total):
            best = child
        child = nodes[child].sibling
    return best


@compiled
def write_visits(nodes: Nodes, weights: Any) -> None:
    child = nodes[ROOT].child
    while child != NONE:
        weights[nodes[child].move] = nodes[child].visits
        child = nodes[child].sibling


@compiled
def _child_by_move(nodes: Nodes, parent: int, move: int) -> int:
    child: int = nodes[parent].child
    while child != NONE and nodes[child].move != move:
        child = nodes[child].sibling
    return child


@compiled
def _candidate_after(state: Record, table: Record, action: int) -> int:
    """The first follows the last."""
    following = next_candidate(state, table, action)
    return next_candidate(state, table, NONE) if following == NONE else following


@compiled
def _take_untried(state: Record, table: Record, node: Record, stream: Stream) -> tuple[int, Stream]:
    """Actions are tried in a ring, from a random start so that none is favoured."""
    if node.child == NONE:
        start, stream = play.random_action(state, table, stream)
        node.first_tried = node.untried = _candidate_after(state, table, start)
    action: int = node.untried
    following = _candidate_after(state, table, action)
    node.untried = NONE if following == node.first_tried else following
    return action, stream


@compiled
def _spread_outcome(
    state: Record, table: Record, node: Record, stream: Stream
) -> tuple[int, Stream]:
    """Steps of the golden ratio, from a random start, give each outcome nearly its exact share.

    With independent draws, an action would be judged more by its luck than by its odds.
    """
    if node.child == NONE:
        node.fraction, stream = next_seed(stream)
    node.fraction += GOLDEN_FRACTION
    ticket = scale(node.fraction, rules.count_tickets(state, table))
    return rules.ticket_outcome(state, table, ticket), stream


@compiled
def _most_promising(nodes: Nodes, parent: int, exploration: float) -> int:
    """The child with the highest upper confidence bound."""
    node = nodes[parent]
    count = node.visits - (parent != ROOT)  # the visit that made the node went to no child
    variance = max(node.child_squares / count - (node.child_total / count) ** 2, _LEAST_VARIANCE)
    width = exploration * math.sqrt(variance * math.log(count))
    child = best = int(node.child)
    highest = -np.inf
    while child != NONE:
        visits = nodes[child].visits
        bound = (nodes[child].total + width * math.sqrt(visits)) / visits
        if bound > highest:
            best, highest = child, bound
        child = nodes[child].sibling
    return best
