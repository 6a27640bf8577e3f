"""An arena's games as samples, with how often they repeat.

The games of one deal share their dice, so the deal, and never the game, is the unit of sampling.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from kiddfly.arena.played import Flags, GameTable, Numbers
from kiddfly.arena.schedule import Party, Setup
from kiddfly.errors import InputError
from kiddfly.support.statistics import Estimate, Values, mean_repeats, require_scipy

MIN_DEALS = 2
WIN, DRAW, LOSS, TRUNCATION = range(4)
_FEWEST_DIFFERENT_DEALS = 10
_TIE = 1e-9

Measure = Callable[[GameTable, Numbers, int], Values]
"""What the games in some rows were each worth to the policy with this number."""


def _exact_sums(rows: Values) -> Values:
    """Each is rounded only once, so that it does not depend on the order of seats or seatings."""
    if rows.shape[1] <= 2:
        return np.asarray(rows.sum(axis=1))
    return np.fromiter(map(math.fsum, zip(*rows.T.tolist(), strict=True)), float, len(rows))


def mean_return(games: GameTable, rows: Numbers, policy: int) -> Values:
    is_own = games.seating[rows] == policy
    return np.asarray(_exact_sums(games.returns[rows] * is_own) / is_own.sum(axis=1))


def _points(leads: Values) -> Values:
    """1 for a lead, a half for a tie, and otherwise 0."""
    return np.where(np.abs(leads) <= _TIE, 0.5, leads > 0)


def _share(games: GameTable, rows: Numbers, policy: int) -> Values:
    is_own, returns = (games.seating[rows] == policy).T, games.returns[rows].T
    points, meetings = np.zeros((2, len(rows)))
    for ours, theirs in itertools.permutations(range(len(returns)), 2):
        is_meeting: Flags = is_own[ours] & ~is_own[theirs]
        points += is_meeting * _points(returns[ours] - returns[theirs])
        meetings += is_meeting
    return np.asarray(points / meetings)


def outcomes(games: GameTable, rows: Numbers, seat: int) -> Numbers:
    """WIN, DRAW, LOSS or TRUNCATION in each of these rows. A lone player is compared with 0."""
    returns = list(games.outcomes[rows].T)
    returns += [np.zeros(len(rows))] * (len(returns) == 1)
    best, worst = reduce(np.maximum, returns), reduce(np.minimum, returns)
    cases = [games.truncated[rows], best - worst <= _TIE, returns[seat] >= best - _TIE]
    return np.select(cases, [TRUNCATION, DRAW, WIN], LOSS)


def solo_win(games: GameTable, rows: Numbers, policy: int) -> Values:
    return np.asarray(outcomes(games, rows, 0) == WIN, float)


def solo_score(games: GameTable, rows: Numbers, policy: int) -> Values:
    return np.asarray(games.scores[rows, 0], float)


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

    def __init__(self, setup: Setup, games: GameTable) -> None:
        self._setup, self._games = setup, games
        self._deals: dict[Party, Numbers] = {}
        self._rows: dict[Party, Numbers] = {}
        """`[deals, seatings]`, where each of a party's games is in the table."""
        for party, rows in games.rows_by_party().items():
            deals, firsts, counts = np.unique(
                games.deal[rows], return_index=True, return_counts=True
            )
            is_whole = counts == setup.games_per_deal
            self._deals[party] = deals[is_whole]
            self._rows[party] = rows[firsts[is_whole, None] + np.arange(setup.games_per_deal)]
        self.parties = [party for party, deals in self._deals.items() if len(deals) >= MIN_DEALS]

    def _rows_of(self, party: Party, deals: Numbers) -> Numbers:
        own, rows = self._deals[party], self._rows[party]
        return rows if len(deals) == len(own) else rows[np.searchsorted(own, deals)]

    @cached_property
    def _courses(self) -> Numbers:
        """A number for each game, which identical games share."""
        first_row = dict[str, int]().setdefault
        return np.fromiter(map(first_row, self._games.fingerprint, itertools.count()), np.int64)

    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of policies that can be compared."""
        if not self._setup.is_solo:
            return [(first, second) for first, second in self.parties]
        pairs = itertools.combinations([alone for (alone,) in self.parties], 2)
        return [(a, b) for a, b in pairs if len(self.common_deals([(a,), (b,)])) >= MIN_DEALS]

    def common_deals(self, parties: Iterable[Party]) -> Numbers:
        none = np.zeros(0, np.int64)
        deals = [self._deals.get(party, none) for party in parties] or [none]
        return reduce(lambda ours, theirs: ours[np.isin(ours, theirs, assume_unique=True)], deals)

    def enough_deals(self, parties: Sequence[Party]) -> Numbers:
        require_scipy()
        if len(deals := self.common_deals(parties)) >= MIN_DEALS:
            return deals
        message = f"an interval needs {MIN_DEALS} whole deals"
        for party in [party for party in parties if party not in self.parties][:1]:
            message += " of " + " against ".join(self._setup.policies[number] for number in party)
        raise InputError(
            f"{message}; resume the arena first, with no gauntlet that leaves them out"
        )

    def values(self, measure: Measure, policy: int, party: Party, deals: Numbers) -> Values:
        """The policy's mean in each deal, over the party's games."""
        rows = self._rows_of(party, deals)
        by_game = measure(self._games, rows.ravel(), policy).reshape(rows.shape)
        return _exact_sums(by_game) / self._setup.games_per_deal

    def own(self, measure: Measure, policy: int, other: int, deals: Numbers) -> Values:
        """The policy's values in the games that compare it with the other."""
        return self.values(measure, policy, self._setup.parties_of(policy, other)[0], deals)

    def leads(self, measure: Measure, policy: int, other: int, deals: Numbers) -> Values:
        return self.own(measure, policy, other, deals) - self.own(measure, other, policy, deals)

    def shares(self, policy: int, other: int, deals: Numbers) -> Values:
        if self._setup.is_solo:
            return _points(self.leads(mean_return, policy, other, deals))
        return self.own(_share, policy, other, deals)

    def variety(self, parties: Sequence[Party], deals: Numbers) -> Variety:
        by_seating = np.vstack([self._courses[self._rows_of(party, deals).T] for party in parties])
        repeats = sum(map(mean_repeats, by_seating)) / len(by_seating)
        distinct = np.count_nonzero(np.bincount(by_seating.ravel()))
        return Variety(len(deals), by_seating.size, int(distinct), repeats)
