"""What can be read off one finished game."""

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.schedule import Played

_TIE = 1e-9


def mean_return(game: Played, policy: int) -> float:
    return float(np.array(game.returns)[np.array(game.seating) == policy].mean())


def share_of(leads: NDArray[np.float64]) -> NDArray[np.float64]:
    """1 for a lead, a half for a tie, and otherwise 0."""
    return (leads > _TIE) + (np.abs(leads) <= _TIE) / 2


def share(game: Played, policy: int) -> float:
    returns, is_own = np.array(game.returns), np.array(game.seating) == policy
    return float(np.mean(share_of(returns[is_own, None] - returns[~is_own])))


def outcome(game: Played, seat: int) -> str:
    """The field of a `Tally` that counts it. A lone player's return is compared with 0."""
    if game.truncated:
        return "truncations"
    returns = game.outcomes or game.returns
    returns = (*returns, 0.0) if len(returns) == 1 else returns
    if max(returns) - min(returns) <= _TIE:
        return "draws"
    return "wins" if returns[seat] >= max(returns) - _TIE else "losses"


def win(game: Played, policy: int) -> float:
    """In a one-player game."""
    return float(outcome(game, 0) == "wins")


def score(game: Played, policy: int) -> float:
    """In a one-player game."""
    assert game.scores is not None
    return game.scores[0]
