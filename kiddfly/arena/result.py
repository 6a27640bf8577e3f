"""An arena's games, and what they show."""

import copy
import itertools
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena import measures
from kiddfly.arena.plot import save_plot
from kiddfly.arena.results_file import read_results, write_results
from kiddfly.arena.schedule import Finished, Fixture, Setup
from kiddfly.arena.statistics import (
    Estimate,
    elo_ratings,
    mean_estimate,
    open_estimate,
    require_scipy,
)
from kiddfly.errors import InputError
from kiddfly.files.writing import sole_writer
from kiddfly.game import Game
from kiddfly.support.checks import one_of
from kiddfly.support.pickling import Pickled

MIN_DEALS = 2

_Measure = Callable[[Finished, int], float]


class Tally(NamedTuple):
    """A tally counts a policy's `wins`, `draws`, `losses` and `truncations` in one seat.

    A win is the best return in the game, alone or shared, unless everyone shares it. In a
    one-player game it is a return above 0, and a draw is a return of 0.
    """

    wins: int
    draws: int
    losses: int
    truncations: int


class Pairing(NamedTuple):
    """This says how one policy did against another.

    Attributes:
        share: Of the comparisons between a seat of each, the part that it won. A tie counts half.
        mean_return: Its return in the games of that pair.
    """

    share: Estimate
    mean_return: Estimate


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


def _plain(estimates: Pairing | Difference) -> dict[str, Any]:
    return {name: estimate._asdict() for name, estimate in estimates._asdict().items()}


@dataclass(frozen=True, eq=False)
class ArenaResult(Pickled):
    """This is what `arena` found. Estimates use only the deals that every pair has played in full.

    Attributes:
        versions: Those of kiddfly, numba, NumPy and Python with which the games were played.
        games: Every finished game, in order of deal.
    """

    _pickle_keys: ClassVar[Mapping[str, str]] = {"_setup": "setup"}

    _setup: Setup
    versions: Mapping[str, str]
    games: tuple[Finished, ...]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ArenaResult":
        """Read the file that an arena wrote at `path`, finished or not."""
        setup, versions, games = read_results(path)
        return cls(setup, versions, tuple(sorted(games.values())))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write to `path` the file that the arena's `out` would have kept."""
        with sole_writer(path):
            write_results(path, self._setup, self.versions, self.games)

    @property
    def game(self) -> Game:
        """This is the game that was played."""
        return self._setup.game

    @property
    def policies(self) -> tuple[str, ...]:
        """These are the policies' names, in the order in which they were given."""
        return self._setup.policies

    @property
    def anchor(self) -> str:
        """This is the policy rated 0: `random` if it played, and otherwise the first."""
        return "random" if "random" in self.policies else self.policies[0]

    @cached_property
    def _by_fixture(self) -> dict[Fixture, Finished]:
        return {game.fixture: game for game in self.games}

    @cached_property
    def _whole_deals(self) -> list[int]:
        counts = Counter(game.deal for game in self.games)
        whole = self._setup.games_in_whole_deal
        return sorted(deal for deal in counts if counts[deal] == whole)

    def _number(self, policy: str) -> int:
        return self.policies.index(one_of("policy", policy, self.policies))

    def _by_deal(self, measure: _Measure, policy: int, *others: int) -> NDArray[np.float64]:
        """The policy's mean in each deal, over its games with the other, or alone."""
        require_scipy()
        if len(self._whole_deals) < MIN_DEALS:
            raise InputError(f"an interval needs {MIN_DEALS} whole deals; resume the arena first")
        party = (policy,) if self._setup.is_solo else tuple(sorted([policy, *others]))
        seatings = self._setup.seatings[party]
        played = [[self._by_fixture[Fixture(d, s)] for s in seatings] for d in self._whole_deals]
        return np.array([np.mean([measure(game, policy) for game in deal]) for deal in played])

    def _leads(self, measure: _Measure, policy: int, other: int) -> NDArray[np.float64]:
        return self._by_deal(measure, policy) - self._by_deal(measure, other)

    def _shares(self, policy: int, other: int) -> NDArray[np.float64]:
        if self._setup.is_solo:
            return measures.share_of(self._leads(measures.mean_return, policy, other))
        return self._by_deal(measures.share, policy, other)

    def _return_estimate(self, by_deal: NDArray[np.float64], of_leads: bool = False) -> Estimate:
        _, low, high = self.game.return_spec
        if (low, high) == (-math.inf, math.inf) and self._seems_to_pay_for_a_win(by_deal):
            low, high = -1.0, 1.0
        bounds = (low - high, high - low) if of_leads else (low, high)
        return (mean_estimate if -1 <= low < high <= 1 else open_estimate)(by_deal, bounds)

    def _seems_to_pay_for_a_win(self, by_deal: NDArray[np.float64]) -> bool:
        is_usual = self.game.return_spec.zero_sum and not self.game.internal.pays_early
        return is_usual and bool(np.abs(by_deal).max() <= 1)

    def _pair(self, policy: str, against: str) -> tuple[int, int]:
        pair = self._number(policy), self._number(against)
        if policy == against:
            raise InputError(f"{policy} did not play itself")
        return pair

    def pairing(self, policy: str, against: str) -> Pairing:
        """Return how `policy` did in its games with the policy `against`.

        In a one-player game, their returns on the same deal are compared.
        """
        pair = self._pair(policy, against)
        returns = self._return_estimate(self._by_deal(measures.mean_return, *pair))
        return Pairing(mean_estimate(self._shares(*pair), (0.0, 1.0)), returns)

    def mean_return(self, policy: str) -> Estimate:
        """Return the mean return of a `policy`, over all of its opponents."""
        number = self._number(policy)
        parties = [party for party in self._setup.seatings if number in party]
        returns = [self._by_deal(measures.mean_return, number, *{*p} - {number}) for p in parties]
        return self._return_estimate(np.mean(returns, axis=0))

    def ratings(self) -> dict[str, Estimate]:
        """Return each policy's rating on the Elo scale, relative to `anchor`."""
        if len(self.policies) == 1:
            return {self.anchor: Estimate(0.0, 0.0, 0.0)}
        shares = {pair: self._shares(*pair) for pair in self._pairs()}
        estimates = elo_ratings(shares, len(self.policies), self._number(self.anchor))
        return dict(zip(self.policies, estimates, strict=True))

    def _pairs(self) -> Iterator[tuple[int, int]]:
        return itertools.combinations(range(len(self.policies)), 2)

    def _require_solo(self, name: str) -> None:
        if not self._setup.is_solo:
            raise InputError(f"{name} is for one-player games; for {self.game.id}, use pairing")

    def win_rate(self, policy: str) -> Estimate:
        """Return the part of its games that a `policy` won, in a one-player game.

        A win is a return above 0 in a game that was not truncated.
        """
        self._require_solo("win_rate")
        return mean_estimate(self._by_deal(measures.win, self._number(policy)), (0.0, 1.0))

    def mean_score(self, policy: str) -> Estimate:
        """Return the mean of the scores that a `policy` made, in a one-player game."""
        self._require_solo("mean_score")
        return mean_estimate(self._by_deal(measures.score, self._number(policy)), None)

    def difference(self, policy: str, against: str) -> Difference:
        """Return how much better `policy` did than the policy `against`, in a one-player game.

        The intervals come from the differences deal by deal, in which any shared luck cancels.
        """
        self._require_solo("difference")
        pair = self._pair(policy, against)
        return Difference(
            self._return_estimate(self._leads(measures.mean_return, *pair), of_leads=True),
            mean_estimate(self._leads(measures.win, *pair), (-1.0, 1.0)),
            mean_estimate(self._leads(measures.score, *pair), None),
        )

    def by_seat(self, policy: str) -> list[Tally]:
        """Return the results of a `policy` in each seat."""
        number, tallies = self._number(policy), []
        for seat in range(self.game.num_players):
            own = [game for game in self.games if game.seating[seat] == number]
            counts = Counter(measures.outcome(game, seat) for game in own)
            tallies.append(Tally(*[counts[name] for name in Tally._fields]))
        return tallies

    def seconds_per_move(self, policy: str) -> float:
        """Return the mean wall time of a `policy`. A batch's time is shared by its decisions."""
        number = self._number(policy)
        own = [(g, seat) for g in self.games for seat, p in enumerate(g.seating) if p == number]
        return sum(g.seconds[s] for g, s in own) / max(sum(g.decisions[s] for g, s in own), 1)

    def summary(self) -> dict[str, Any]:
        """Return the settings, ratings, pairings and tallies as plain data."""
        ratings = self.ratings()
        options = copy.deepcopy(self.game.internal.plain_options)
        return {
            "game": self.game.id,
            "options": self.game.internal.option_labels,
            "files": {name: value for name, value in options.items() if isinstance(value, dict)},
            "digests": dict(self._setup.digests),
            "seed": self._setup.seed,
            "random_opening": self._setup.random_opening,
            "versions": dict(self.versions),
            "games": len(self.games),
            "deals": len(self._whole_deals),
            "anchor": self.anchor,
            "policies": {
                name: {"rating": ratings[name]._asdict(), **self._policy_summary(name)}
                for name in self.policies
            },
            "pairings": [
                self._pair_summary(self.policies[second], self.policies[first])
                for first, second in self._pairs()
            ],
        }

    def _policy_summary(self, policy: str) -> dict[str, Any]:
        estimates = {"mean_return": self.mean_return(policy)}
        if self._setup.is_solo:
            estimates |= {"win_rate": self.win_rate(policy), "score": self.mean_score(policy)}
        return {
            **{name: estimate._asdict() for name, estimate in estimates.items()},
            "by_seat": [tally._asdict() for tally in self.by_seat(policy)],
            "seconds_per_move": self.seconds_per_move(policy),
        }

    def _pair_summary(self, policy: str, against: str) -> dict[str, Any]:
        entry = {"policy": policy, "against": against, **_plain(self.pairing(policy, against))}
        if self._setup.is_solo:
            entry["difference"] = _plain(self.difference(policy, against))
        return entry

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the ratings and their intervals to `path`, whose ending gives the file's type.

        Where the returns do not sum to 0, it draws the mean returns instead.
        """
        if self.game.return_spec.zero_sum:
            save_plot(path, str(self.game), f"Elo above {self.anchor}", self.ratings())
        else:
            returns = {name: self.mean_return(name) for name in self.policies}
            save_plot(path, str(self.game), "Mean return", returns, decimals=2)
