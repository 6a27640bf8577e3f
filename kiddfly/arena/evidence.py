"""An arena's games as samples over deals, with how often they repeat."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kiddfly.arena import measures
from kiddfly.arena.schedule import Party, Played, Setup
from kiddfly.arena.statistics import Values, require_scipy
from kiddfly.errors import InputError
from kiddfly.support.statistics import mean_repeats

MIN_DEALS = 2
_FEWEST_DIFFERENT_DEALS = 10

Measure = Callable[[Played, int], float]


class Variety(NamedTuple):
    """How far some games differ from each other."""

    deals: int
    games: int
    distinct_games: int
    repeats: float
    """So many deals are worth one."""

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


def _is_bare(setup: Setup) -> bool:
    return not (setup.game.max_chance_outcomes() or setup.random_opening or setup.openings)


def identity_of(game: Played, setup: Setup) -> Hashable:
    """What identical games share.

    An older file has no fingerprints. Where its deals all started alike, games of one seating that
    ended alike after as many decisions may be the same, and so they count as such.
    """
    if game.fingerprint is not None:
        return game.fingerprint
    return (game.seating, game.returns, game.decisions) if _is_bare(setup) else game.fixture


def identities(games: Sequence[Played], setup: Setup) -> list[Hashable]:
    """Those of one seating's games. Older ones are taken to differ, unless all look alike."""
    found = [identity_of(game, setup) for game in games]
    if len({same for same, game in zip(found, games, strict=True) if not game.fingerprint}) > 1:
        return [game.fingerprint or game.fixture for game in games]
    return found


class Evidence:
    """Only the deals that a party has played in every seating count."""

    def __init__(self, setup: Setup, games: Iterable[Played]) -> None:
        self._setup = setup
        sorted_out: dict[Party, dict[int, list[Played]]] = defaultdict(lambda: defaultdict(list))
        for game in sorted(games):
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
        return np.array([np.mean([measure(game, policy) for game in games]) for games in played])

    def own(self, measure: Measure, policy: int, other: int, deals: Sequence[int]) -> Values:
        """The policy's values in the games that compare it with the other."""
        return self.values(measure, policy, self._setup.parties_of(policy, other)[0], deals)

    def leads(self, measure: Measure, policy: int, other: int, deals: Sequence[int]) -> Values:
        return self.own(measure, policy, other, deals) - self.own(measure, other, policy, deals)

    def shares(self, policy: int, other: int, deals: Sequence[int]) -> Values:
        if self._setup.is_solo:
            return measures.share_of(self.leads(measures.mean_return, policy, other, deals))
        return self.own(measures.share, policy, other, deals)

    def variety(self, parties: Sequence[Party], deals: Sequence[int]) -> Variety:
        by_seating = [
            identities(games, self._setup)
            for party in parties
            for games in zip(*[self._games[party][deal] for deal in deals], strict=True)
        ]
        repeats = sum(map(mean_repeats, by_seating)) / len(by_seating)
        distinct = len(set(itertools.chain(*by_seating)))
        return Variety(len(deals), len(deals) * len(by_seating), distinct, repeats)
