"""An arena's games, and what they show."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena import standard
from kiddfly.arena.evidence import (
    Evidence,
    Measure,
    Variety,
    mean_return,
    outcomes,
    solo_score,
    solo_win,
)
from kiddfly.arena.played import GameTable, Played, table_of
from kiddfly.arena.ratings import ratings_of
from kiddfly.arena.results_file import read_results, write_results
from kiddfly.arena.schedule import Setup
from kiddfly.core.game import Game, Pool
from kiddfly.core.records import in_brief, shared_options, title_of
from kiddfly.errors import InputError
from kiddfly.storage.figures import Lettering, new_axes, save_figure
from kiddfly.storage.files import sole_writer
from kiddfly.support.checks import one_of
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.statistics import Estimate, Values, as_data, of_mean, t_quantile
from kiddfly.support.tables import Row, Tabular, interval_columns, numbered

_student = partial(of_mean, quantile=t_quantile)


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


@dataclass(frozen=True)
class Pairing(Pickled):
    """A Pairing says how one policy, or group of policies, did against another.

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

    share: Estimate
    mean_return: Estimate
    games: int
    distinct_games: int
    verdict: str
    reason: str | None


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


def _bounds_of(game: Game, are_small: bool) -> tuple[float, float]:
    """A game that declares none is taken to pay 1 at most, if the returns seen `are_small`."""
    zero_sum, low, high = game.return_spec
    is_undeclared = zero_sum and (low, high) == (-math.inf, math.inf)
    if is_undeclared and are_small and not game.internal.pays_early:
        return -1.0, 1.0
    return low, high


@dataclass(frozen=True, eq=False, repr=False)
class ArenaResult(Tabular, Pickled):
    """An ArenaResult holds an arena's games, and computes ratings and other statistics from them.

    Methods take policies by name. The estimates use only the deals that were played in every
    seating, and each has a 95% confidence interval. docs/statistics.md explains the methods.
    """

    _setup: Setup
    _table: GameTable

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ArenaResult":
        """Read the results file at `path`. The arena that wrote it need not have finished."""
        return result_in(*read_results(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a results file to `path`, in the format that `arena` writes to `out`."""
        with sole_writer(path):
            write_results(path, self._setup, self._table)

    def _to_pickle(self) -> dict[str, Any]:
        return {"_setup": self._setup, "games": tuple(self._table.played())}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        vars(self).update(vars(result_of(contents["_setup"], contents["games"])))

    @cached_property
    def games(self) -> tuple[Played, ...]:
        """Return every finished game, in order of deal."""
        return tuple(self._table.played())

    @property
    def versions(self) -> Mapping[str, str]:
        """Return the versions of kiddfly, numba, NumPy and Python that played the games."""
        return self._setup.versions

    @property
    def game(self) -> Game:
        """Return the game that was played, or the first game of a pool."""
        return self._setup.game

    @property
    def pool(self) -> Pool:
        """Return the tuple of games from which each deal drew one. Without a pool it has one."""
        return self._setup.pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an array with the index in `pool` of each of the finished `games`."""
        return self._setup.places(self._table.deal)

    @property
    def policies(self) -> tuple[str, ...]:
        """Return the names of the policies, in the order in which they were first entered."""
        return self._setup.policies

    @property
    def protocol(self) -> str | None:
        """Return the name of the standard protocol that the games followed, or None."""
        return self._setup.protocol

    @property
    def anchor(self) -> str:
        """Return the name of the policy whose rating is fixed at 0.

        Under a standard protocol it is `mcts:100`. Otherwise it is `random` if that played, or
        else the first policy that did.
        """
        if self.protocol is not None:
            return standard.ANCHOR
        numbers = sorted({number for party in self._evidence.parties for number in party})
        played = [self.policies[number] for number in numbers] or self.policies
        return "random" if "random" in played else played[0]

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._setup, self._table)

    def _number(self, policy: str) -> int:
        return self.policies.index(one_of("policy", policy, self.policies))

    def _meeting(self, policy: str, against: str) -> tuple[Callable[..., Values], Variety]:
        """Two sides, each a policy or a group, in the deals in which all their members have met.

        The function tabulates a method of `Evidence`, as `[our members, their members, deals]`.
        """
        sides = {**{name: (name,) for name in self.policies}, **self._setup.groups}
        own, others = (sides[one_of("policy", name, sides)] for name in (policy, against))
        if both := [name for name in own if name in others]:
            raise InputError(f"{both[0]} did not play itself; to have it do so, list it twice")
        ours, theirs = list(map(self._number, own)), list(map(self._number, others))
        parties = sorted({p for a in ours for b in theirs for p in self._setup.parties_of(a, b)})
        deals = self._evidence.enough_deals(parties)

        def table(by_deal: Callable[..., Values], *measure: Measure) -> Values:
            return np.array([[by_deal(*measure, a, b, deals) for b in theirs] for a in ours])

        return table, self._evidence.variety(parties, deals)

    def _overall(self, measure: Measure, policy: str) -> tuple[Values, float]:
        """The policy's mean in each deal over all of its parties, and their repeats."""
        number, evidence = self._number(policy), self._evidence
        parties = [party for party in evidence.parties if number in party]
        deals = evidence.enough_deals(parties)
        values = [evidence.values(measure, number, party, deals) for party in parties]
        return np.mean(values, axis=0), evidence.variety(parties, deals).repeats

    def _of_returns(self, values: Values, repeats: float, are_leads: bool = False) -> Estimate:
        """Deals at far bounds would swamp the real ones, unless those have no spread at all."""
        are_small = bool(np.abs(values).max() <= 1)
        lows, highs = zip(*[_bounds_of(game, are_small) for game in self.pool], strict=True)
        low, high = min(lows), max(highs)
        bounds = (low - high, high - low) if are_leads else (low, high)
        if -1 <= low < high <= 1 or (np.ptp(values) == 0 and np.isfinite(bounds).all()):
            return _student(values, repeats, bounds)
        value, low, high = _student(values, repeats)
        return Estimate(value, min(max(low, bounds[0]), value), max(min(high, bounds[1]), value))

    def pairing(self, policy: str, against: str) -> Pairing:
        """Return how `policy` did in its games with the policy `against`.

        Either name may be that of a group. In a one-player game, the share compares the two
        policies' returns on each deal, and the verdict depends on the difference between their mean
        returns.
        """
        table, variety = self._meeting(policy, against)
        share = _student(table(self._evidence.shares), variety.repeats, (0.0, 1.0))
        returns = self._of_returns(table(self._evidence.own, mean_return), variety.repeats)
        if self._setup.is_solo:
            verdict = variety.verdict(self.difference(policy, against).mean_return, 0)
        else:
            verdict = variety.verdict(share, 0.5)
        counts = variety.games, variety.distinct_games
        return Pairing(share, returns, *counts, verdict, variety.complaint())

    def mean_return(self, policy: str) -> Estimate:
        """Return the mean return of a `policy`, over all the opponents that it has met."""
        return self._of_returns(*self._overall(mean_return, policy))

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
        return _student(*self._overall(solo_win, policy), (0.0, 1.0))

    def mean_score(self, policy: str) -> Estimate:
        """Return the mean final score of `policy`. It is for one-player games only."""
        self._require_solo("mean_score")
        return _student(*self._overall(solo_score, policy))

    def difference(self, policy: str, against: str) -> Difference:
        """Return how much better `policy` did than `against`. It is for one-player games only.

        Either name may be that of a group. The intervals come from the paired differences on each
        deal, so luck that both policies shared cancels out.
        """
        self._require_solo("difference")
        (table, variety), leads = self._meeting(policy, against), self._evidence.leads
        return Difference(
            self._of_returns(table(leads, mean_return), variety.repeats, are_leads=True),
            _student(table(leads, solo_win), variety.repeats, (-1.0, 1.0)),
            _student(table(leads, solo_score), variety.repeats),
        )

    def by_seat(self, policy: str) -> list[Tally]:
        """Return the wins, draws, losses and truncations of `policy`, as a Tally for each seat."""
        is_own, tallies = self._table.seating == self._number(policy), []
        for seat in range(self.game.num_players):
            found = outcomes(self._table, np.flatnonzero(is_own[:, seat]), seat)
            tallies.append(Tally(*np.bincount(found, minlength=len(Tally._fields)).tolist()))
        return tallies

    def seconds_per_move(self, policy: str) -> float:
        """Return the mean wall time, in seconds, that `policy` took for a decision.

        Policies decide in batches, and the time for a batch is divided among its decisions.
        """
        games, is_own = self._table, self._table.seating == self._number(policy)
        seconds: float = sum(games.seconds[is_own].tolist())
        return seconds / max(int(sum(games.decisions[is_own].tolist())), 1)

    def rows(self) -> list[Row]:
        """Return the standings for `pandas.DataFrame`, with a row for each policy, best first.

        A row has the policy's tallies over all seats, and if it has a rating, that and its mean
        return with their intervals.
        """
        ratings, rows = self.ratings() if self._evidence.parties else {}, self._rows_shown()
        for row in rows:
            if (name := row["policy"]) in ratings:
                row |= interval_columns(elo=ratings[name], mean_return=self.mean_return(name))
        merit = "elo" if ranks_by_rating(self.pool) else "mean_return"
        return sorted(rows, key=lambda row: -row.get(merit, -math.inf))

    def game_rows(self) -> list[Row]:
        """Return a row for each game, for a DataFrame. A seat's columns end in its number."""
        return [
            {"deal": game.deal, "pool_index": place, "truncated": game.truncated}
            | numbered(policy=[self.policies[number] for number in game.seating])
            | numbered(returns=game.returns, score=game.scores or ())
            | numbered(decisions=game.decisions, seconds=game.seconds)
            for game, place in zip(self._table.played(), self.pool_index.tolist(), strict=True)
        ]

    def _heading(self) -> str:
        return f"ArenaResult of {self._table.size:,} games of {title_of(self.pool)}"

    def _rows_shown(self) -> list[Row]:
        """Only tallies, which need neither SciPy nor whole deals."""
        totals = {name: Tally(*np.sum(self.by_seat(name), 0).tolist()) for name in self.policies}
        ranked = sorted(totals, key=lambda name: -totals[name].wins / max(sum(totals[name]), 1))
        return [{"policy": name, **totals[name]._asdict()} for name in ranked]

    def settings(self) -> dict[str, Any]:
        """Return the game, its options and all else that decided the games, as a dict for JSON."""
        options = shared_options(self.pool)
        files = {name: value for name, value in options.items() if isinstance(value, dict)}
        names = "digests", "protocol", "seed", "random_opening", "openings", "versions"
        own = {"files": files} | {name: getattr(self._setup, name) for name in names}
        return dict(as_data(in_brief(self.pool) | own))

    def summary(self) -> dict[str, Any]:
        """Return the settings, ratings, pairings and tallies, as a dict that suits JSON."""
        ratings, names, evidence = self.ratings(), self.policies, self._evidence
        pairs = [(names[second], names[first]) for first, second in evidence.pairs()]
        varieties = [evidence.variety([p], evidence.common_deals([p])) for p in evidence.parties]
        findings = {
            "games": self._table.size,
            "distinct_games": sum(variety.distinct_games for variety in varieties),
            "deals": len(evidence.common_deals(evidence.parties)),
            "anchor": self.anchor,
            "policies": {n: {"rating": ratings[n], **self._of_policy(n)} for n in ratings},
            "unrated": [name for name in names if name not in ratings],
            "pairings": [self._of_pair(*pair) for pair in pairs],
            "groups": self._setup.groups,
            "group_pairings": [self._of_pair(*pair) for pair in _group_pairs(self._setup, pairs)],
        }
        return self.settings() | dict(as_data(findings))

    def _of_policy(self, name: str) -> dict[str, Any]:
        entry: dict[str, Any] = {"mean_return": self.mean_return(name)}
        if self._setup.is_solo:
            entry |= {"win_rate": self.win_rate(name), "score": self.mean_score(name)}
        entry["by_seat"] = self.by_seat(name)
        return entry | {"seconds_per_move": self.seconds_per_move(name)}

    def _of_pair(self, policy: str, against: str) -> dict[str, Any]:
        entry = {"policy": policy, "against": against, **vars(self.pairing(policy, against))}
        if self._setup.is_solo:
            entry["difference"] = self.difference(policy, against)
        return entry

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Plot the ratings and their intervals to `path`, whose extension selects the format.

        In a game that is not zero-sum, it plots the mean returns instead.
        """
        labels, estimates = self._setup.labels, self.ratings()
        quantity, decimals = f"Elo above {labels[self.anchor]}", 0
        if not ranks_by_rating(self.pool):
            quantity, decimals = "Mean return", 2
            estimates = {name: self.mean_return(name) for name in estimates}
        shown = {labels[name]: estimate for name, estimate in estimates.items()}
        figure = _chart(title_of(self.pool), quantity, shown, decimals)
        save_figure(figure, path, plot_subjects(self.pool, self._setup.seed, self.policies))


def result_in(setup: Setup, games: GameTable) -> ArenaResult:
    return ArenaResult(setup, games.take(games.order()))


def result_of(setup: Setup, games: Iterable[Played]) -> ArenaResult:
    return result_in(setup, table_of(setup, list(games)))


def ranks_by_rating(pool: Pool) -> bool:
    """Where returns need not sum to 0, what counts is one's own, and not a lead over the others."""
    return all(game.return_spec.zero_sum for game in pool)


def _group_pairs(setup: Setup, played: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each group with each other group or lone policy, if all their members have met."""
    groups, met = dict(setup.groups), set(map(frozenset, played))
    grouped = set(itertools.chain(*groups.values()))
    sides = {name: (name,) for name in setup.policies if name not in grouped} | groups
    return [
        (second, first)
        for first, second in itertools.combinations(sides, 2)
        if second in groups
        and met >= set(map(frozenset, itertools.product(sides[first], sides[second])))
    ]


def plot_subjects(pool: Pool, seed: int, policies: Iterable[str]) -> list[object]:
    return [("arena", in_brief(pool), seed), *policies]


def _chart(title: str, quantity: str, estimates: Mapping[str, Estimate], decimals: int) -> Any:
    axes = new_axes(7, 1.3 + 0.45 * len(estimates))
    names = sorted(estimates, key=lambda name: estimates[name].value)
    for row, (value, low, high) in enumerate(estimates[name] for name in names):
        axes.errorbar(value, row, xerr=[[value - low], [high - value]], fmt="o", capsize=4, c="C0")
        text = f"{value:.{decimals}f}"
        axes.annotate(text, (value, row), (0, 6), textcoords="offset points", ha="center")
    label = Lettering(title + "".join(names))
    axes.set_yticks(range(len(names)), list(map(label, names)), **label.style)
    axes.set_ylim(-0.5, len(names) - 0.3)
    axes.set_xlabel(f"{label(quantity)}, with 95% intervals", **label.style)
    axes.figure.suptitle(label(title), fontsize="medium", **label.style)
    axes.grid(axis="x", alpha=0.3)
    return axes.figure
