"""The action that leads to the best-looking position, with no thought of a reply."""

from typing import Any

import numpy as np

from kiddfly.engine.bits import copy_into
from kiddfly.engine.rules import Record, rules
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.engine.streams import Stream, draw
from kiddfly.game import Game
from kiddfly.policies.bots.lookahead import NONE, estimate_returns, next_candidate

NODE = np.dtype(np.float64)


def room(game: Game, effort: int) -> tuple[int, int]:
    """A state for each of two decisions, and a value for each seat."""
    return 2, game.num_players


@compiled_once
def _value_after(state: Record, table: Record, action: int, child: Record, values: Any) -> float:
    """Play the action in `child`, and say how that looks to the player who chose it."""
    copy_into(child, state)
    rules.apply_action(child, table, action)
    estimate_returns(child, table, values)
    return float(values[rules.current_player(state)])


@compiled
def _best_follow_up(state: Record, table: Record, child: Record, values: Any) -> float:
    best, action = -np.inf, next_candidate(state, table, NONE)
    while action != NONE:
        best = max(best, _value_after(state, table, action, child, values))
        action = next_candidate(state, table, action)
    return best


@compiled_once
def choose(
    state: Record, table: Record, stream: Stream, effort: int, scratch: Any, nodes: Any
) -> int:
    seat = rules.current_player(state)
    estimate_returns(state, table, nodes)
    as_it_stands = nodes[seat]
    action = chosen = next_candidate(state, table, NONE)
    best, ties = -np.inf, 0
    while action != NONE:
        value = _value_after(state, table, action, scratch[0], nodes)
        # Picking a token changes nothing by itself: what counts is where it then goes.
        if value == as_it_stands and rules.current_player(scratch[0]) == seat:
            value = _best_follow_up(scratch[0], table, scratch[1], nodes)
        if value > best:
            best, ties = value, 0
        if value == best:
            ties += 1
            lot, stream = draw(stream, ties)
            chosen = action if lot == 0 else chosen
        action = next_candidate(state, table, action)
    return chosen
