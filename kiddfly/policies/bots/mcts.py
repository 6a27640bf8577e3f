"""Monte Carlo tree search, in which a leaf is judged by random play and the game's heuristic."""

from typing import Any, NamedTuple

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.kernels import Floats, States
from kiddfly.engine.memory import copy_into
from kiddfly.engine.rules import TERMINAL, Record, Rules, rules
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.engine.streams import Stream
from kiddfly.policies.bots import tree
from kiddfly.policies.bots.lookahead import NONE, estimate_returns, next_candidate


class Workspace(NamedTuple):
    nodes: tree.Nodes
    leaves: States
    returns: Floats
    simulations: int
    exploration: float = 1.5
    """In standard deviations of the returns seen at a node, so that their scale does not matter."""


def new_workspace(rules: Rules, players: int, simulations: int) -> Workspace:
    nodes = np.zeros(1 + simulations, tree.NODE)
    return Workspace(nodes, np.zeros(1, rules.state_dtype), np.zeros(players), simulations)


@compiled
def _play_out(state: Record, table: Record, stream: Stream) -> Stream:
    for _ in range(rules.playout_limit):
        stream = play.resolve_chance(state, table, stream)
        if rules.current_player(state) == TERMINAL:
            break
        action, stream = play.random_action(state, table, stream)
        rules.apply_action(state, table, action)
    return stream


@compiled_once
def choose(state: Record, table: Record, stream: Stream, work: Workspace) -> int:
    nodes, leaf = work.nodes, work.leaves[0]
    tree.clear(nodes, tree.ROOT)
    first = next_candidate(state, table, NONE)
    if next_candidate(state, table, first) == NONE:
        return first
    for spare in range(1, 1 + work.simulations):
        copy_into(leaf, state)
        parent, move, chooser, stream = tree.select(leaf, table, stream, nodes, work.exploration)
        index = tree.expand(nodes, parent, move, chooser, spare)
        stream = _play_out(leaf, table, stream)
        estimate_returns(leaf, table, work.returns)
        tree.back_up(nodes, index, work.returns)
    return int(nodes[tree.most_visited(nodes)].move)


@compiled
def explain(
    state: Record, table: Record, work: Workspace, chosen: int, weights: Any
) -> tuple[float, bool]:
    """The visits, and the chosen action's mean return. A forced move has only the heuristic's."""
    if work.nodes[tree.ROOT].visits == 0:
        weights[chosen] = 1
        estimate_returns(state, table, work.returns)
        return work.returns[rules.current_player(state)], False
    tree.write_visits(work.nodes, weights)
    best = work.nodes[tree.most_visited(work.nodes)]
    return best.total / best.visits, False
