"""Monte Carlo tree search. `effort` is the number of simulations, and each adds one node.

A node is judged by the return of the player who chose it, which serves any number of players and
any order of turns. Chance has nodes too, and its outcomes are drawn from the bot's own stream.
"""

import math
from typing import Any

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.bits import copy_into, fill_bytes, scale
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, record_dtype, rules
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.engine.streams import Stream, next_seed
from kiddfly.game import Game
from kiddfly.policies.bots.lookahead import NONE, estimate_returns, next_candidate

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

_ROOT = 0
# In standard deviations of the returns seen at a node, so that their scale does not matter.
_EXPLORATION = 1.5
# Where all returns have been the same, this still spreads the visits.
_LEAST_VARIANCE = 1e-6
_GOLDEN_FRACTION = np.uint64(2**63 * (math.sqrt(5) - 1))


def room(game: Game, effort: int) -> tuple[int, int]:
    """After the tree comes a spare node for each seat, as room for a simulation's returns."""
    return 1, 1 + effort + game.num_players


@compiled
def _add_child(nodes: Any, parent: int, index: int, move: int, chooser: int) -> None:
    node = nodes[index]
    fill_bytes(node, 0)
    node.parent, node.move, node.chooser = parent, move, chooser
    node.child, node.sibling = NONE, nodes[parent].child
    nodes[parent].child = index


@compiled
def _child_by_move(nodes: Any, parent: int, move: int) -> int:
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
def _draw_outcome(state: Record, table: Record, node: Record, stream: Stream) -> tuple[int, Stream]:
    """Steps of the golden ratio, from a random start, give each outcome nearly its exact share.

    With independent draws, an action would be judged more by its luck than by its odds.
    """
    if node.child == NONE:
        node.fraction, stream = next_seed(stream)
    node.fraction += _GOLDEN_FRACTION
    ticket = scale(node.fraction, rules.count_tickets(state, table))
    return rules.ticket_outcome(state, table, ticket), stream


@compiled
def _most_promising(nodes: Any, parent: int) -> int:
    """The child with the highest upper confidence bound."""
    node = nodes[parent]
    count = node.visits - (parent != _ROOT)  # the visit that made the node went to no child
    variance = max(node.child_squares / count - (node.child_total / count) ** 2, _LEAST_VARIANCE)
    width = _EXPLORATION * math.sqrt(variance * math.log(count))
    child = best = int(node.child)
    highest = -np.inf
    while child != NONE:
        visits = nodes[child].visits
        bound = (nodes[child].total + width * math.sqrt(visits)) / visits
        if bound > highest:
            best, highest = child, bound
        child = nodes[child].sibling
    return best


@compiled
def _descend(
    state: Record, table: Record, stream: Stream, nodes: Any, spare: int
) -> tuple[int, Stream]:
    """Play down the tree to the end of the game, or to a new node, which goes in `spare`."""
    index = _ROOT
    while index != spare and rules.current_player(state) != TERMINAL:
        player = rules.current_player(state)
        if player == CHANCE:
            move, stream = _draw_outcome(state, table, nodes[index], stream)
            child = _child_by_move(nodes, index, move)
        elif nodes[index].untried != NONE:
            move, stream = _take_untried(state, table, nodes[index], stream)
            child = NONE
        else:
            child = _most_promising(nodes, index)
            move = nodes[child].move
        if child == NONE:
            _add_child(nodes, index, spare, move, player)
        index = spare if child == NONE else child
        if player == CHANCE:
            rules.apply_outcome(state, table, move)
        else:
            rules.apply_action(state, table, move)
    return index, stream


@compiled
def _play_out(state: Record, table: Record, stream: Stream) -> Stream:
    for _ in range(rules.playout_limit):
        stream = play.resolve_chance(state, table, stream)
        if rules.current_player(state) == TERMINAL:
            break
        action, stream = play.random_action(state, table, stream)
        rules.apply_action(state, table, action)
    return stream


@compiled
def _back_up(nodes: Any, index: int, returns: Any) -> None:
    while index != _ROOT:
        node = nodes[index]
        node.visits += 1
        index = node.parent
        if node.chooser != CHANCE:
            value = returns[node.chooser]
            node.total += value
            nodes[index].child_total += value
            nodes[index].child_squares += value * value
    nodes[_ROOT].visits += 1


@compiled
def _most_visited(nodes: Any) -> int:
    """Of the root's children; among equals, the one that has done best."""
    child = best = int(nodes[_ROOT].child)
    while child != NONE:
        if (nodes[child].visits, nodes[child].total) > (nodes[best].visits, nodes[best].total):
            best = child
        child = nodes[child].sibling
    return best


@compiled_once
def choose(
    state: Record, table: Record, stream: Stream, effort: int, scratch: Any, nodes: Any
) -> int:
    first = next_candidate(state, table, NONE)
    if next_candidate(state, table, first) == NONE:
        return first
    seats = nodes[1 + effort :]
    returns = seats.view(np.float64)[: len(seats)]
    fill_bytes(nodes[_ROOT], 0)
    nodes[_ROOT].child = NONE
    for spare in range(1, 1 + effort):
        copy_into(scratch[0], state)
        leaf, stream = _descend(scratch[0], table, stream, nodes, spare)
        stream = _play_out(scratch[0], table, stream)
        estimate_returns(scratch[0], table, returns)
        _back_up(nodes, leaf, returns)
    return int(nodes[_most_visited(nodes)].move)
