"""The small records in which an arena's result answers."""

from typing import NamedTuple

from kiddfly.arena.evidence import Variety
from kiddfly.support.estimates import Estimate
from kiddfly.support.tuples import WithExtras


class Tally(NamedTuple):
    """A tally counts a policy's `wins`, `draws`, `losses` and `truncations` in one seat.

    A win is the best return in the game, alone or shared, unless everyone shares it. In a
    one-player game it is a return above 0, and a draw is a return of 0.
    """

    wins: int
    draws: int
    losses: int
    truncations: int


class _PairingFields(NamedTuple):
    share: Estimate
    mean_return: Estimate


class Pairing(WithExtras, _PairingFields):
    """This says how one policy or group did against another. Its fields are the two estimates.

    Attributes:
        share: Of the comparisons between a seat of each, the part that it won. A tie counts half.
        mean_return: Its return in the games of that pair.
        games: How many games those are.
        distinct_games: How many of them differ.
        verdict: It is "stronger", "weaker", "not clear", or "withheld" if too few games differ.
        reason: Why a verdict is withheld.
    """

    games: int = 0
    distinct_games: int = 0
    verdict: str = "not clear"
    reason: str | None = None


class Difference(NamedTuple):
    """This says how much better one policy did than another on the deals of a one-player game.

    Attributes:
        mean_return: Its mean return, less the other's.
        win_rate: Its win rate, less the other's.
        score: Its mean score, less the other's.
    """

    mean_return: Estimate
    win_rate: Estimate
    score: Estimate


def verdict_of(lead: Estimate, even: float, variety: Variety) -> str:
    if variety.complaint():
        return "withheld"
    if lead.low > even:
        return "stronger"
    return "weaker" if lead.high < even else "not clear"
