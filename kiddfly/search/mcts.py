"""Monte Carlo tree search, in which a leaf is judged by random play and the game's heuristic."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.memory import copy_into, fill_bytes
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine import play
from kiddfly.engine.kernels import FloatRows, Floats, States
from kiddfly.engine.lookahead import NONE, estimate_returns, next_candidate
from kiddfly.engine.rules import TERMINAL, Record, Rules, record_dtype, rules
from kiddfly.engine.streams import Stream
from kiddfly.search import tree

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
    totals: FloatRows
    """Every seat's returns after each action. It is empty unless the choice is to be explained."""
    simulations: int
    exploration: float = 1.5
    """In standard deviations of the returns seen at a node, so that their scale does not matter."""


def new_workspace(rules: Rules, players: int, simulations: int, explains: bool) -> Workspace:
    nodes, progress = np.zeros(1 + simulations, tree.NODE), np.zeros(1, PROGRESS)
    leaves = np.zeros(1, rules.state_dtype)
    totals = np.zeros((rules.num_actions * explains, players))
    return Workspace(nodes, progress, leaves, np.zeros(players), totals, simulations)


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
) -> tuple[int, Stream]:
    """Returns the length of its rollout."""
    nodes, leaf = work.nodes, work.leaves[0]
    copy_into(leaf, state)
    parent, move, chooser, stream = tree.select(leaf, table, stream, nodes, work.exploration)
    index = tree.expand(nodes, parent, move, chooser, spare)
    played, stream = _play_out(leaf, table, stream)
    estimate_returns(leaf, table, work.returns)
    tree.back_up(nodes, index, work.returns)
    if work.totals.size:
        while nodes[index].parent != tree.ROOT:
            index = nodes[index].parent
        for seat in range(len(work.returns)):
            work.totals[nodes[index].move, seat] += work.returns[seat]
    return played, stream


@compiled_once
def choose(state: Record, table: Record, place: int, stream: Stream, work: Workspace) -> int:
    nodes, done = work.nodes, work.progress[0]
    if done.simulations == 0:
        tree.clear(nodes, tree.ROOT)
        first = next_candidate(state, table, NONE)
        if next_candidate(state, table, first) == NONE and not work.totals.size:
            return first
    else:
        stream = done.stream
    for spare in range(1 + done.simulations, 1 + work.simulations):
        played, stream = _simulate(state, table, stream, work, spare)
        done.effort += _EFFORT_OF_A_DESCENT + played
        if done.effort > _EFFORT_BETWEEN_PAUSES:
            done.simulations, done.stream, done.effort = spare, stream, 0
            return play.UNFINISHED
    done.simulations = 0
    return int(nodes[tree.most_visited(nodes)].move)


@compiled
def explain(
    state: Record, table: Record, work: Workspace, chosen: int, weights: Any, returns: Any
) -> bool:
    """The visits, and the chosen action's mean returns."""
    tree.write_visits(work.nodes, weights)
    for seat in range(len(returns)):
        returns[seat] = work.totals[chosen, seat] / weights[chosen]
    fill_bytes(work.totals, 0)
    return False
