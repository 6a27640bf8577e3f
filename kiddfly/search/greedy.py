"""The action that leads to the best-looking position, with no thought of a reply."""

from typing import Any, NamedTuple

import numpy as np

from kiddfly.compiler.memory import copy_into
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine.kernels import Floats, States
from kiddfly.engine.lookahead import NONE, estimate_returns, next_candidate
from kiddfly.engine.rules import Record, Rules, rules
from kiddfly.engine.streams import Stream, draw


class Workspace(NamedTuple):
    children: States
    """One for each of two decisions."""
    returns: Floats
    action_values: Floats


def new_workspace(rules: Rules, players: int, effort: int, explains: bool) -> Workspace:
    return Workspace(np.zeros(2, rules.state_dtype), np.zeros(players), np.zeros(rules.num_actions))


@compiled_once
def _value_after(state: Record, table: Record, action: int, child: Record, returns: Any) -> float:
    """Play the action in `child`, and say how that looks to the player who chose it."""
    copy_into(child, state)
    rules.apply_action(child, table, action)
    estimate_returns(child, table, returns)
    return float(returns[rules.current_player(state)])


@compiled
def _best_follow_up(state: Record, table: Record, child: Record, returns: Any) -> float:
    best, action = -np.inf, next_candidate(state, table, NONE)
    while action != NONE:
        best = max(best, _value_after(state, table, action, child, returns))
        action = next_candidate(state, table, action)
    return best


@compiled_once
def choose(state: Record, table: Record, place: int, stream: Stream, work: Workspace) -> int:
    seat, child = rules.current_player(state), work.children[0]
    estimate_returns(state, table, work.returns)
    as_it_stands = work.returns[seat]
    action = chosen = next_candidate(state, table, NONE)
    best, ties = -np.inf, 0
    while action != NONE:
        value = _value_after(state, table, action, child, work.returns)
        # Picking a token changes nothing by itself: what counts is where it then goes.
        if value == as_it_stands and rules.current_player(child) == seat:
            value = _best_follow_up(child, table, work.children[1], work.returns)
        work.action_values[action] = value
        if value > best:
            best, ties = value, 0
        if value == best:
            ties += 1
            lot, stream = draw(stream, ties)
            chosen = action if lot == 0 else chosen
        action = next_candidate(state, table, action)
    return chosen


@compiled
def explain(
    state: Record, table: Record, work: Workspace, chosen: int, weights: Any, returns: Any
) -> bool:
    """The actions that tied for the best value have equal weights."""
    action = next_candidate(state, table, NONE)
    while action != NONE:
        weights[action] = work.action_values[action] == work.action_values[chosen]
        action = next_candidate(state, table, action)
    return False
