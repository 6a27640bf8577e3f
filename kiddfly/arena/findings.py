"""The small records in which an arena's result answers."""

from typing import NamedTuple

from kiddfly.arena.evidence import Variety
from kiddfly.support.pickling import KINDS, pickled_tuple
from kiddfly.support.statistics import Estimate
from kiddfly.support.tuples import WithExtras


@pickled_tuple
class Tally(NamedTuple):
    """A Tally counts a policy's `wins`, `draws`, `losses` and `truncations` in one seat.

    A win is the highest return in the game, alone or shared. If all seats have the same return, the
    game is a draw. In a one-player game, a win is a return above 0 and a draw is a return of 0. A
    truncated game counts only as a truncation. Where the rewards are points, the game's own rule
    says who has won, with its tie-breaks.
    """

    wins: int
    draws: int
    losses: int
    truncations: int


class _PairingFields(NamedTuple):
    share: Estimate
    mean_return: Estimate


class Pairing(WithExtras, _PairingFields):
    """A Pairing says how one policy, or group of policies, did against another.

    As a tuple it unpacks to `(share, mean_return)`. The other values are attributes only.

    Attributes:
        share: The policy's score against the opponent, from 0 to 1. In each game, each of its seats
            is compared with each of the opponent's: a higher return counts 1, and a tie counts a
            half.
        mean_return: The policy's mean return in those games.
        games: The number of those games.
        distinct_games: The number of different games among them.
        verdict: "stronger" or "weaker" if the confidence interval rules out an even match, and
            otherwise "not clear". It is "withheld" if the games are mostly repeats of a few.
        reason: Why the verdict is withheld, or None if it is not.
    """

    games: int = 0
    distinct_games: int = 0
    verdict: str = "not clear"
    reason: str | None = None


@pickled_tuple
class Difference(NamedTuple):
    """A Difference compares two policies that played the same deals of a one-player game.

    Attributes:
        mean_return: The first policy's mean return minus the second's.
        win_rate: The first policy's win rate minus the second's.
        score: The first policy's mean score minus the second's.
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


KINDS["Pairing"] = Pairing
