"""An arena's games, and what they show."""

import copy
import math
import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.plot import save_plot
from kiddfly.arena.results_file import read_results, write_results
from kiddfly.arena.schedule import Fixture, Played, Setup
from kiddfly.arena.statistics import Estimate, elo_ratings, mean_estimate, require_scipy
from kiddfly.errors import InputError
from kiddfly.files.writing import sole_writer
from kiddfly.game import Game
from kiddfly.support.checks import one_of
from kiddfly.support.pickling import Pickled

MIN_DEALS = 2
_TIE = 1e-9


class Tally(NamedTuple):
    """A tally counts a policy's `wins`, `draws`, `losses` and `truncations` in one seat.

    A win is the best return in the game, alone or shared, unless everyone shares it.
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


def _mean_return(game: Played, policy: int) -> float:
    return float(np.array(game.returns)[np.array(game.seating) == policy].mean())


def _share(game: Played, policy: int) -> float:
    returns, is_own = np.array(game.returns), np.array(game.seating) == policy
    leads = returns[is_own, None] - returns[~is_own]
    return float(np.mean((leads > _TIE) + (np.abs(leads) <= _TIE) / 2))


def _outcome(game: Played, seat: int) -> str:
    if game.truncated:
        return "truncations"
    if max(game.returns) - min(game.returns) <= _TIE:
        return "draws"
    return "wins" if game.returns[seat] >= max(game.returns) - _TIE else "losses"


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
    games: tuple[Played, ...]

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
    def _by_fixture(self) -> dict[Fixture, Played]:
        return {game.fixture: game for game in self.games}

    @cached_property
    def _whole_deals(self) -> list[int]:
        counts = Counter(game.deal for game in self.games)
        whole = math.comb(len(self.policies), 2) * self._setup.games_per_deal
        return sorted(deal for deal in counts if counts[deal] == whole)

    def _number(self, policy: str) -> int:
        return self.policies.index(one_of("policy", policy, self.policies))

    def _by_deal(
        self, measure: Callable[[Played, int], float], policy: int, other: int
    ) -> NDArray[np.float64]:
        require_scipy()
        if len(self._whole_deals) < MIN_DEALS:
            raise InputError(f"an interval needs {MIN_DEALS} whole deals; resume the arena first")
        seatings = self._setup.seatings[min(policy, other), max(policy, other)]
        played = [[self._by_fixture[Fixture(d, s)] for s in seatings] for d in self._whole_deals]
        return np.array([np.mean([measure(game, policy) for game in deal]) for deal in played])

    def _return_estimate(self, by_deal: NDArray[np.float64]) -> Estimate:
        is_open = self.game.internal.pays_early or np.abs(by_deal).max() > 1
        return mean_estimate(by_deal, None if is_open else (-1.0, 1.0))

    def pairing(self, policy: str, against: str) -> Pairing:
        """Return how `policy` did in its games with the policy `against`."""
        pair = self._number(policy), self._number(against)
        if policy == against:
            raise InputError(f"{policy} did not play itself")
        share = mean_estimate(self._by_deal(_share, *pair), (0.0, 1.0))
        return Pairing(share, self._return_estimate(self._by_deal(_mean_return, *pair)))

    def mean_return(self, policy: str) -> Estimate:
        """Return the mean return of a `policy`, over all of its opponents."""
        number = self._number(policy)
        others = [other for other in range(len(self.policies)) if other != number]
        by_opponent = [self._by_deal(_mean_return, number, other) for other in others]
        return self._return_estimate(np.mean(by_opponent, axis=0))

    def ratings(self) -> dict[str, Estimate]:
        """Return each policy's rating on the Elo scale, relative to `anchor`."""
        shares = {pair: self._by_deal(_share, *pair) for pair in self._setup.seatings}
        estimates = elo_ratings(shares, len(self.policies), self._number(self.anchor))
        return dict(zip(self.policies, estimates, strict=True))

    def by_seat(self, policy: str) -> list[Tally]:
        """Return the results of a `policy` in each seat."""
        number, tallies = self._number(policy), []
        for seat in range(self.game.num_players):
            counts = Counter(_outcome(g, seat) for g in self.games if g.seating[seat] == number)
            tallies.append(Tally(*[counts[name] for name in Tally._fields]))
        return tallies

    def seconds_per_move(self, policy: str) -> float:
        """Return the mean wall time of a `policy`. A batch's time is shared by its decisions."""
        number = self._number(policy)
        own = [(g, seat) for g in self.games for seat, p in enumerate(g.seating) if p == number]
        return sum(g.seconds[s] for g, s in own) / max(sum(g.decisions[s] for g, s in own), 1)

    def summary(self) -> dict[str, Any]:
        """Return the settings, ratings, pairings and tallies as plain data."""
        ratings, pairings = self.ratings(), []
        for first, second in self._setup.seatings:
            names = self.policies[second], self.policies[first]
            estimates = {k: v._asdict() for k, v in self.pairing(*names)._asdict().items()}
            pairings.append({"policy": names[0], "against": names[1], **estimates})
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
                name: {
                    "rating": ratings[name]._asdict(),
                    "mean_return": self.mean_return(name)._asdict(),
                    "by_seat": [tally._asdict() for tally in self.by_seat(name)],
                    "seconds_per_move": self.seconds_per_move(name),
                }
                for name in self.policies
            },
            "pairings": pairings,
        }

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the ratings and their intervals to `path`, whose ending gives the file's type."""
        save_plot(path, str(self.game), self.anchor, self.ratings())
