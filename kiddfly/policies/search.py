"""Alpha-beta search of one position, with what it found as well as its choice."""

import math
from typing import NamedTuple

from kiddfly.errors import InputError
from kiddfly.policies.bots.alphabeta import PROVED
from kiddfly.policies.decisions import Decisions
from kiddfly.policies.names import MAX_DEPTH, search_bot
from kiddfly.state import State
from kiddfly.support.checks import whole_number


class SearchResult(NamedTuple):
    action: int
    value: float
    """For the player to move: if `proved`, 1 or -1, and otherwise the game's own estimate."""
    proved: bool
    """Whether a win can be forced within the depth, or a loss cannot be avoided."""


def alphabeta_search(state: State, depth: int, seed: int = 0) -> SearchResult:
    """Search `depth` decisions ahead, as `alphabeta:DEPTH` does. The seed breaks ties."""
    if not isinstance(state, State):
        raise InputError(f"state must be a State, not {state!r}")
    bot = search_bot(f"alphabeta:{whole_number('depth', depth, 1, MAX_DEPTH)}", state.game)
    workspace = bot.workspace(state.game)
    (action,) = bot.choose(Decisions(state, seed), workspace)
    value = float(workspace[2]["value"][0])
    proved = abs(value) >= PROVED
    return SearchResult(int(action), math.copysign(1, value) if proved else value, proved)
