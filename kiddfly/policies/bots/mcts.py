"""Monte Carlo tree search, in which a leaf is judged by random play and the game's heuristic."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.kernels import FloatRows, Floats, Seeds, States, Tables
from kiddfly.engine.memory import copy_into
from kiddfly.engine.rules import TERMINAL, Record, Rules, record_dtype, rules
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.engine.streams import Stream
from kiddfly.policies.bots import tree
from kiddfly.policies.bots.lookahead import NONE, estimate_returns, next_candidate

PROGRESS = record_dtype(
    ("simulations", np.int64),  # done so far, or 0 between searches
    ("stream", np.uint64),
    ("effort", np.int64),  # since the last pause, in steps of random play
)
_EFFORT_OF_A_DESCENT, _EFFORT_BETWEEN_PAUSES = 30, 1_000_000


class Workspace(NamedTuple):
    nodes: tree.Nodes
    progress: Annotated[Any, PROGRESS, 1]
    leaves: States
    returns: Floats
    simulations: int
    exploration: float = 1.5
    """In standard deviations of the returns seen at a node, so that their scale does not matter."""


def new_workspace(rules: Rules, players: int, simulations: int) -> Workspace:
    nodes, progress = np.zeros(1 + simulations, tree.NODE), np.zeros(1, PROGRESS)
    return Workspace(
        nodes, progress, np.zeros(1, rules.state_dtype), np.zeros(players), simulations
    )


@compiled
def _play_out(state: Record, table: Record, stream: Stream) -> tuple[int, Stream]:
    """Returns the number of decisions played."""
    for played in range(rules.playout_limit):
        stream = play.resolve_chance(state, table, stream)
        if rules.current_player(state) == TERMINAL:
            return played, stream
        action, stream = play.random_action(state, table, stream)
        rules.apply_action(state, table, action)
    return rules.playout_limit, stream


@compiled
def _simulate(
    state: Record, table: Record, stream: Stream, work: Workspace, spare: int
) -> tuple[int, int, Stream]:
    """Returns the leaf and the length of its rollout, whose returns are left in the workspace."""
    nodes, leaf = work.nodes, work.leaves[0]
    copy_into(leaf, state)
    parent, move, chooser, stream = tree.select(leaf, table, stream, nodes, work.exploration)
    index = tree.expand(nodes, parent, move, chooser, spare)
    played, stream = _play_out(leaf, table, stream)
    estimate_returns(leaf, table, work.returns)
    tree.back_up(nodes, index, work.returns)
    return index, played, stream


@compiled_once
def choose(state: Record, table: Record, stream: Stream, work: Workspace) -> int:
    nodes, done = work.nodes, work.progress[0]
    if done.simulations == 0:
        tree.clear(nodes, tree.ROOT)
        first = next_candidate(state, table, NONE)
        if next_candidate(state, table, first) == NONE:
            return first
    else:
        stream = done.stream
    for spare in range(1 + done.simulations, 1 + work.simulations):
        _, played, stream = _simulate(state, table, stream, work, spare)
        done.effort += _EFFORT_OF_A_DESCENT + played
        if done.effort > _EFFORT_BETWEEN_PAUSES:
            done.simulations, done.stream, done.effort = spare, stream, 0
            return play.UNFINISHED
    done.simulations = 0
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


def study(
    states: States, tables: Tables, seeds: Seeds, work: Workspace, visits: Floats, totals: FloatRows
) -> int:
    """Search one position as `choose` does, and add up every seat's returns for each action."""
    nodes, stream = work.nodes, seeds[0]
    tree.clear(nodes, tree.ROOT)
    for spare in range(1, 1 + work.simulations):
        index, _, stream = _simulate(states[0], tables[0], stream, work, spare)
        while nodes[index].parent != tree.ROOT:
            index = nodes[index].parent
        for seat in range(len(work.returns)):
            totals[nodes[index].move, seat] += work.returns[seat]
    tree.write_visits(nodes, visits)
    return int(nodes[tree.most_visited(nodes)].move)
