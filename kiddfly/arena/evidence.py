"""An arena's games as samples, with how often they repeat.

The games of one deal share their dice, so the deal, and never the game, is the unit of sampling.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kiddfly.arena.results_file import Played
from kiddfly.arena.schedule import Party, Setup
from kiddfly.errors import InputError
from kiddfly.support.statistics import Estimate, Values, mean_repeats, require_scipy

MIN_DEALS = 2
_FEWEST_DIFFERENT_DEALS = 10
_TIE = 1e-9

Measure = Callable[[Played, int], float]
"""What one game was worth to the policy with this number."""


def mean_return(game: Played, policy: int) -> float:
    return fmean(game.returns[seat] for seat, own in enumerate(game.seating) if own == policy)


def _points(lead: float) -> float:
    """1 for a lead, a half for a tie, and otherwise 0."""
    return 0.5 if abs(lead) <= _TIE else float(lead > 0)


def _share(game: Played, policy: int) -> float:
    seats = itertools.product(zip(game.seating, game.returns, strict=True), repeat=2)
    return fmean(_points(ours - theirs) for (a, ours), (b, theirs) in seats if a == policy != b)


def outcome(game: Played, seat: int) -> str:
    """The field of a `Tally` that counts it. A lone player's return is compared with 0."""
    if game.truncated:
        return "truncations"
    returns = game.outcomes or game.returns
    returns = (*returns, 0.0) if len(returns) == 1 else returns
    if max(returns) - min(returns) <= _TIE:
        return "draws"
    return "wins" if returns[seat] >= max(returns) - _TIE else "losses"


def solo_win(game: Played, policy: int) -> float:
    return float(outcome(game, 0) == "wins")


def solo_score(game: Played, policy: int) -> float:
    assert game.scores is not None
    return game.scores[0]


class Variety(NamedTuple):
    """How far some games differ from each other."""

    deals: int
    games: int
    distinct_games: int
    repeats: float
    """The number of deals divided by this is their effective sample size."""

    def complaint(self) -> str | None:
        """Why they can give no verdict, if they are mostly repeats of a few."""
        worth = self.deals / self.repeats
        if self.repeats < 2 or worth >= _FEWEST_DIFFERENT_DEALS:
            return None
        return (
            f"too few games differ: the {self.games:,} are repeats of {self.distinct_games:,}, and "
            f"weigh as {worth:.1f} deals where {_FEWEST_DIFFERENT_DEALS} are needed; "
            "start the deals from more openings"
        )

    def verdict(self, lead: Estimate, even: float) -> str:
        if self.complaint():
            return "withheld"
        if lead.low > even:
            return "stronger"
        return "weaker" if lead.high < even else "not clear"


class Evidence:
    """Only the deals that a party has played in every seating count. The games come in order."""

    def __init__(self, setup: Setup, games: Iterable[Played]) -> None:
        self._setup = setup
        sorted_out: dict[Party, dict[int, list[Played]]] = defaultdict(lambda: defaultdict(list))
        for game in games:
            sorted_out[game.fixture.party][game.deal].append(game)
        self._games = {
            party: {
                deal: games for deal, games in deals.items() if len(games) == setup.games_per_deal
            }
            for party, deals in sorted(sorted_out.items())
        }
        self.parties = [party for party, deals in self._games.items() if len(deals) >= MIN_DEALS]

    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of policies that can be compared."""
        if not self._setup.is_solo:
            return [(first, second) for first, second in self.parties]
        pairs = itertools.combinations([alone for (alone,) in self.parties], 2)
        return [(a, b) for a, b in pairs if len(self.common_deals([(a,), (b,)])) >= MIN_DEALS]

    def common_deals(self, parties: Iterable[Party]) -> list[int]:
        deals = [set(self._games.get(party, ())) for party in parties]
        return sorted(set.intersection(*deals)) if deals else []

    def enough_deals(self, parties: Sequence[Party]) -> list[int]:
        require_scipy()
        if len(deals := self.common_deals(parties)) >= MIN_DEALS:
            return deals
        message = f"an interval needs {MIN_DEALS} whole deals"
        for party in [party for party in parties if party not in self.parties][:1]:
            message += " of " + " against ".join(self._setup.policies[number] for number in party)
        raise InputError(
            f"{message}; resume the arena first, with no gauntlet that leaves them out"
        )

    def values(self, measure: Measure, policy: int, party: Party, deals: Iterable[int]) -> Values:
        """The policy's mean in each deal, over the party's games."""
        played = (self._games[party][deal] for deal in deals)
        return np.array([fmean(measure(game, policy) for game in games) for games in played])

    def own(self, measure: Measure, policy: int, other: int, deals: Sequence[int]) -> Values:
        """The policy's values in the games that compare it with the other."""
        return self.values(measure, policy, self._setup.parties_of(policy, other)[0], deals)

    def leads(self, measure: Measure, policy: int, other: int, deals: Sequence[int]) -> Values:
        return self.own(measure, policy, other, deals) - self.own(measure, other, policy, deals)

    def shares(self, policy: int, other: int, deals: Sequence[int]) -> Values:
        if self._setup.is_solo:
            leads = self.leads(mean_return, policy, other, deals)
            return np.array([_points(lead) for lead in leads])
        return self.own(_share, policy, other, deals)

    def variety(self, parties: Sequence[Party], deals: Sequence[int]) -> Variety:
        by_seating = [
            [game.fingerprint for game in games]
            for party in parties
            for games in zip(*[self._games[party][deal] for deal in deals], strict=True)
        ]
        repeats = sum(map(mean_repeats, by_seating)) / len(by_seating)
        distinct = len(set(itertools.chain(*by_seating)))
        return Variety(len(deals), len(deals) * len(by_seating), distinct, repeats)
