"""The bot that plays every legal action equally often. `search` says what a bot is.

It is here because it is the stepper's own opponent, so that one kernel serves most environments.
"""

from typing import Any, NamedTuple

from kiddfly.compiler.specialise import compiled
from kiddfly.engine import play
from kiddfly.engine.rules import Record, Rules, rules
from kiddfly.engine.streams import Stream


class Workspace(NamedTuple):
    unused: int = 0  # numba has no type for an empty record


def new_workspace(rules: Rules, players: int, effort: int, explains: bool) -> Workspace:
    return Workspace()


@compiled
def choose(state: Record, table: Record, place: int, stream: Stream, work: Workspace) -> int:
    return play.random_action(state, table, stream)[0]


@compiled
def explain(
    state: Record, table: Record, work: Workspace, chosen: int, weights: Any, returns: Any
) -> bool:
    for action in range(rules.num_actions):
        weights[action] = play.is_legal(state, table, action)
    return False
