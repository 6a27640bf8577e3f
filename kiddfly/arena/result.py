"""An arena's games, and what they show."""

import math
import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena import measures, standard
from kiddfly.arena.evidence import Evidence, Measure, Variety
from kiddfly.arena.findings import Difference, verdict_of
from kiddfly.arena.findings import Pairing as Pairing  # pickles name these two here
from kiddfly.arena.findings import Tally as Tally
from kiddfly.arena.plot import save_plot, subjects_of
from kiddfly.arena.ratings import ratings_of
from kiddfly.arena.results_file import read_results, write_results
from kiddfly.arena.schedule import Played, Setup
from kiddfly.arena.statistics import Values, mean_estimate, open_estimate
from kiddfly.arena.summary import summary_of
from kiddfly.core.game import Game
from kiddfly.core.pool_data import title_of
from kiddfly.errors import InputError
from kiddfly.storage.writing import sole_writer
from kiddfly.support.checks import one_of
from kiddfly.support.pickling import Pickled
from kiddfly.support.statistics import Estimate
from kiddfly.support.tuples import with_extras


class _Meeting(NamedTuple):
    """Two sides, each a policy or a group, and the deals in which all their members have met."""

    own: list[int]
    others: list[int]
    deals: list[int]
    variety: Variety

    def table(self, by_deal: Callable[[int, int, list[int]], Values]) -> Values:
        return np.array([[by_deal(a, b, self.deals) for b in self.others] for a in self.own])


def _bounds_of(game: Game, are_small: bool) -> tuple[float, float]:
    """A game that declares none is taken to pay 1 at most, if the returns seen `are_small`."""
    zero_sum, low, high = game.return_spec
    is_undeclared = zero_sum and (low, high) == (-math.inf, math.inf)
    if is_undeclared and are_small and not game.internal.pays_early:
        return -1.0, 1.0
    return low, high


@dataclass(frozen=True, eq=False)
class ArenaResult(Pickled):
    """An ArenaResult holds an arena's games, and computes ratings and other statistics from them.

    Methods take policies by name. The estimates use only the deals that were played in every
    seating, and each has a 95% confidence interval. docs/statistics.md explains the methods.

    Attributes:
        versions: The versions of kiddfly, numba, NumPy and Python with which the games were played.
        games: Every finished game, in order of deal.
    """

    _setup: Setup
    versions: Mapping[str, str]
    games: tuple[Played, ...]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ArenaResult":
        """Read the results file at `path`. The arena that wrote it need not have finished."""
        setup, versions, games = read_results(path)
        return cls(setup, versions, tuple(sorted(games.values())))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a results file to `path`, in the format that `arena` writes to `out`."""
        with sole_writer(path):
            write_results(path, self._setup, self.versions, self.games)

    @property
    def internal(self) -> Setup:
        return self._setup

    @property
    def game(self) -> Game:
        """Return the game that was played, or the first game of a pool."""
        return self._setup.game

    @property
    def pool(self) -> tuple[Game, ...]:
        """Return the tuple of games from which each deal drew one. Without a pool it has one."""
        return self._setup.pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an array with the index in `pool` of each of the finished `games`."""
        return self._setup.places([played.deal for played in self.games])

    @property
    def policies(self) -> tuple[str, ...]:
        """Return the names of the policies, in the order in which they were first entered."""
        return self._setup.policies

    @property
    def protocol(self) -> str | None:
        """Return the name of the standard protocol if the games followed it, and otherwise None."""
        return self._setup.protocol

    @property
    def anchor(self) -> str:
        """Return the name of the policy whose rating is fixed at 0.

        Under the standard protocol it is `mcts:100`. Otherwise it is `random` if that played, or
        else the first policy that did.
        """
        if self.protocol is not None:
            return standard.ANCHOR
        numbers = sorted({number for party in self._evidence.parties for number in party})
        played = [self.policies[number] for number in numbers] or self.policies
        return "random" if "random" in played else played[0]

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._setup, self.games)

    def _number(self, policy: str) -> int:
        return self.policies.index(one_of("policy", policy, self.policies))

    def _meeting(self, policy: str, against: str) -> _Meeting:
        sides = {name: (name,) for name in self.policies} | dict(self._setup.groups)
        own, others = (sides[one_of("policy", name, sides)] for name in (policy, against))
        if both := [name for name in own if name in others]:
            raise InputError(f"{both[0]} did not play itself; to have it do so, list it twice")
        ours, theirs = list(map(self._number, own)), list(map(self._number, others))
        parties = sorted({p for a in ours for b in theirs for p in self._setup.parties_of(a, b)})
        deals = self._evidence.enough_deals(parties)
        return _Meeting(ours, theirs, deals, self._evidence.variety(parties, deals))

    def _overall(self, measure: Measure, policy: str) -> tuple[Values, float]:
        """The policy's mean in each deal over all of its parties, and their repeats."""
        number, evidence = self._number(policy), self._evidence
        parties = [party for party in evidence.parties if number in party]
        deals = evidence.enough_deals(parties)
        values = [evidence.values(measure, number, party, deals) for party in parties]
        return np.mean(values, axis=0), evidence.variety(parties, deals).repeats

    def _of_returns(self, values: Values, repeats: float, are_leads: bool = False) -> Estimate:
        are_small = bool(np.abs(values).max() <= 1)
        lows, highs = zip(*[_bounds_of(game, are_small) for game in self.pool], strict=True)
        low, high = min(lows), max(highs)
        bounds = (low - high, high - low) if are_leads else (low, high)
        return (mean_estimate if -1 <= low < high <= 1 else open_estimate)(values, bounds, repeats)

    def pairing(self, policy: str, against: str) -> Pairing:
        """Return how `policy` did in its games with the policy `against`.

        Either name may be that of a group. In a one-player game, the share compares the two
        policies' returns on each deal, and the verdict depends on the difference between their mean
        returns.
        """
        meeting, evidence = self._meeting(policy, against), self._evidence
        variety, returns = (
            meeting.variety,
            meeting.table(partial(evidence.own, measures.mean_return)),
        )
        share = mean_estimate(meeting.table(evidence.shares), (0.0, 1.0), variety.repeats)
        if self._setup.is_solo:
            verdict = verdict_of(self.difference(policy, against).mean_return, 0, variety)
        else:
            verdict = verdict_of(share, 0.5, variety)
        return with_extras(
            Pairing(share, self._of_returns(returns, variety.repeats)),
            games=variety.games,
            distinct_games=variety.distinct_games,
            verdict=verdict,
            reason=variety.complaint(),
        )

    def mean_return(self, policy: str) -> Estimate:
        """Return the mean return of a `policy`, over all the opponents that it has met."""
        return self._of_returns(*self._overall(measures.mean_return, policy))

    def ratings(self) -> dict[str, Estimate]:
        """Return each policy's Elo rating, relative to the `anchor`.

        A policy is left out if no chain of games connects it to the anchor.
        """
        estimates = ratings_of(self._setup, self._evidence, self._number(self.anchor))
        return {self.policies[number]: rating for number, rating in estimates.items()}

    def _require_solo(self, name: str) -> None:
        if not self._setup.is_solo:
            raise InputError(f"{name} is for one-player games; for {self.game.id}, use pairing")

    def win_rate(self, policy: str) -> Estimate:
        """Return the fraction of its games that `policy` won. It is for one-player games only.

        A win is a return above 0 in a game that was not truncated. Where the rewards are points,
        a win on a tie-break counts too.
        """
        self._require_solo("win_rate")
        wins, repeats = self._overall(measures.win, policy)
        return mean_estimate(wins, (0.0, 1.0), repeats)

    def mean_score(self, policy: str) -> Estimate:
        """Return the mean final score of `policy`. It is for one-player games only."""
        self._require_solo("mean_score")
        scores, repeats = self._overall(measures.score, policy)
        return mean_estimate(scores, None, repeats)

    def difference(self, policy: str, against: str) -> Difference:
        """Return how much better `policy` did than `against`. It is for one-player games only.

        Either name may be that of a group. The intervals come from the paired differences on each
        deal, so luck that both policies shared cancels out.
        """
        self._require_solo("difference")
        meeting = self._meeting(policy, against)
        returns, wins, scores = (
            meeting.table(partial(self._evidence.leads, measure))
            for measure in (measures.mean_return, measures.win, measures.score)
        )
        repeats = meeting.variety.repeats
        return Difference(
            self._of_returns(returns, repeats, are_leads=True),
            mean_estimate(wins, (-1.0, 1.0), repeats),
            mean_estimate(scores, None, repeats),
        )

    def by_seat(self, policy: str) -> list[Tally]:
        """Return the wins, draws, losses and truncations of `policy`, as a Tally for each seat."""
        number, tallies = self._number(policy), []
        for seat in range(self.game.num_players):
            own = [game for game in self.games if game.seating[seat] == number]
            counts = Counter(measures.outcome(game, seat) for game in own)
            tallies.append(Tally(*[counts[name] for name in Tally._fields]))
        return tallies

    def seconds_per_move(self, policy: str) -> float:
        """Return the mean wall time, in seconds, that `policy` took for a decision.

        Policies decide in batches, and the time for a batch is divided among its decisions.
        """
        number = self._number(policy)
        own = [(g, seat) for g in self.games for seat, p in enumerate(g.seating) if p == number]
        return sum(g.seconds[s] for g, s in own) / max(sum(g.decisions[s] for g, s in own), 1)

    def summary(self) -> dict[str, Any]:
        """Return the settings, ratings, pairings and tallies, as a dict that suits JSON."""
        return summary_of(self, self._setup, self._evidence)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Plot the ratings and their intervals to `path`, whose extension selects the format.

        In a game that is not zero-sum, it plots the mean returns instead.
        """
        pool, labels, ratings = self._setup.pool, self._setup.labels, self.ratings()
        if self._setup.is_zero_sum:
            quantity, estimates, decimals = f"Elo above {labels[self.anchor]}", ratings, 0
        else:
            quantity, decimals = "Mean return", 2
            estimates = {name: self.mean_return(name) for name in ratings}
        shown = {labels[name]: estimate for name, estimate in estimates.items()}
        save_plot(
            path,
            title_of(pool),
            quantity,
            shown,
            subjects_of(pool, self._setup.seed, self.policies),
            decimals,
        )
