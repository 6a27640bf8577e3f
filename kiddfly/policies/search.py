"""Alpha-beta search of one position, with what it found as well as its choice."""

from typing import NamedTuple

from kiddfly.errors import InputError
from kiddfly.policies.decisions import Decisions
from kiddfly.policies.names import MAX_DEPTH, search_bot
from kiddfly.state import State
from kiddfly.support.checks import whole_number


class SearchResult(NamedTuple):
    """A SearchResult holds the action and the value that `alphabeta_search` found.

    Attributes:
        action: The best action.
        value: For the player to move, 1 or -1 if it is proved, and otherwise the game's estimate.
        proved: Whether a win can be forced within the depth, or a loss cannot be avoided.
    """

    action: int
    value: float
    proved: bool


def alphabeta_search(state: State, depth: int, seed: int = 0) -> SearchResult:
    """Search `depth` decisions ahead of `state`, as `alphabeta:DEPTH` does. `seed` breaks ties."""
    if not isinstance(state, State):
        raise InputError(f"state must be a State, not {state!r}")
    bot = search_bot(f"alphabeta:{whole_number('depth', depth, 1, MAX_DEPTH)}", state.game)
    found = bot.search(Decisions(state, seed))
    return SearchResult(found.action.item(), found.value.item(), found.proved.item())
