"""What a set of rollouts says about a game's balance.

The intervals are those for large samples, which need no SciPy, so the base install has them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import StateBatch
from kiddfly.dataset import Dataset
from kiddfly.errors import InputError
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.statistics import Estimate, mean_repeats, of_mean, of_share
from kiddfly.support.tables import Row, Tabular, numbered


def win_credit(returns: NDArray[np.float64], truncated: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each seat's part in each game's win."""
    best = returns.max(axis=1, keepdims=True)
    winners = (returns == best) & (best > 0) & ~truncated[:, None]
    credit: NDArray[np.float64] = winners / np.maximum(winners.sum(axis=1, keepdims=True), 1)
    return credit


class _Figures(NamedTuple):
    win_share: list[Estimate]
    mean_return: list[Estimate]
    decisions: Estimate
    endings: dict[str, Estimate]


@pickled_tuple
class Balance(Tabular, _Figures):
    """A Balance holds the statistics of a set of rollouts, with 95% confidence intervals.

    Each figure is a `kiddfly.arena.Estimate`. In the result of `RolloutResult.difference`, each is
    the difference between two sets of rollouts.

    Attributes:
        win_share: For each seat, the fraction of the games that it won.
        mean_return: For each seat, its mean return.
        decisions: The mean number of decisions in a game.
        endings: For each way in which a game can end, the fraction of the games that ended so.
    """

    __slots__ = ()

    def rows(self) -> list[Row]:
        """Return a row for each `figure`, with its `value`, `low` and `high`, for a DataFrame."""
        figures = numbered(win_share=self.win_share, mean_return=self.mean_return)
        figures |= {f"ended by {name}": share for name, share in self.endings.items()}
        figures["decisions"] = self.decisions
        return [{"figure": name, **estimate._asdict()} for name, estimate in figures.items()]


@dataclass(frozen=True, eq=False, repr=False)
class RolloutResult(Tabular, Pickled):
    """A RolloutResult holds the outcome of each game that `rollouts` played.

    Attributes:
        returns: `[games, players]`, each seat's return.
        decisions: `[games]`, the number of actions that the policy played. Those of the opening,
            and chance outcomes, are not counted.
        truncated: `[games]`, true where a game was stopped by its limit on turns or rounds.
        ending_counts: The number of games that ended in each way, by the name of the ending.
        seconds: The wall time spent playing, not counting compilation.
        seed: The seed of the games.
        openings: "book-1" if the games began from generated openings, and otherwise None.
        endings: `[games]`, how each game ended, as an index into the keys of `ending_counts`.
        pool_index: `[games]`, each game's index in the pool, or None if there was no pool.
        distinct_games: The number of different games among them, or None for the policy "random".
        final_states: The last position of each game with `final_states=True`, and otherwise None.
        dataset: With `dataset=True`, the policy's decisions in each different game. Otherwise None.
    """

    returns: NDArray[np.float64]
    decisions: NDArray[np.int64]
    truncated: NDArray[np.bool_]
    ending_counts: Mapping[str, int]
    seconds: float
    seed: int | None = None
    openings: str | None = None
    endings: NDArray[np.int16] | None = None
    pool_index: NDArray[np.int64] | None = None
    distinct_games: int | None = None
    final_states: StateBatch | None = None
    dataset: Dataset | None = None
    _holdings: Mapping[str, tuple[int, float]] = field(default_factory=dict)
    """How many seats ended with each thing, and how many games they won."""
    _fingerprints: NDArray[np.uint64] | None = None
    """Identical games share one. Random games have none, as each is a sample of its own."""
    _outcomes: NDArray[np.float64] | None = None
    """The returns if only winning counted, where they are others."""

    def rows(self) -> list[Row]:
        """Return a row for each game, for a DataFrame. A seat's column ends in its number."""
        endings = None if self.endings is None else np.array([*self.ending_counts])[self.endings]
        arrays = {"pool_index": self.pool_index, "ending": endings, "truncated": self.truncated}
        arrays |= {"decisions": self.decisions, **numbered(returns=self.returns.T)}
        columns = {name: array.tolist() for name, array in arrays.items() if array is not None}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _heading(self) -> str:
        return f"RolloutResult of {len(self.decisions):,} games, with 95% intervals"

    def _rows_shown(self) -> list[Row]:
        return self.balance().rows()

    def win_shares(self) -> NDArray[np.float64]:
        """Return the fraction of the games that each seat won, as a `[players]` array.

        A seat wins if its return is the highest and is above 0, and the game was not truncated.
        Joint winners split one win equally. Where the rewards are points, the game's own rule says
        who has won, with its tie-breaks.
        """
        shares: NDArray[np.float64] = self._wins().mean(axis=0)
        return shares

    def _wins(self) -> NDArray[np.float64]:
        outcomes = self.returns if self._outcomes is None else self._outcomes
        return win_credit(outcomes, self.truncated)

    def _repeats(self, *others: "RolloutResult") -> float:
        """With `others`, a game repeats only if its partners in those do too."""
        columns = [result._fingerprints for result in (self, *others)]  # noqa: SLF001
        known = [column.tolist() for column in columns if column is not None]
        return mean_repeats(zip(*known, strict=True)) if len(known) == len(columns) else 1.0

    def balance(self) -> Balance:
        """Return the win shares, mean returns, game length and endings, with 95% intervals.

        A policy's identical games count as one towards an interval.
        """
        games, repeats = len(self.decisions), self._repeats()
        return Balance(
            [of_share(share, games / repeats) for share in self.win_shares().tolist()],
            [of_mean(returns, repeats) for returns in self.returns.T],
            of_mean(self.decisions, repeats),
            {name: of_share(n / games, games / repeats) for name, n in self.ending_counts.items()},
        )

    def win_rate_by_holding(self) -> dict[str, Estimate]:
        """Return, for each item, the win rate of the seats that held it at the end of a game.

        The game defines the items, such as Freshwater Fly's rock cards. The dict is empty if it
        defines none. These are correlations: a player may hold a card because they were already
        doing well.
        """
        held = [(name, games, wins) for name, (games, wins) in self._holdings.items() if games]
        repeats = self._repeats()
        return {name: of_share(wins / games, games / repeats) for name, games, wins in held}

    def difference(self, other: "RolloutResult") -> Balance:
        """Return this result's statistics minus those of `other`, with paired 95% intervals.

        Use it to measure the effect of another deck, option or variant. The differences are taken
        game by game, so both results must have the same seed, number of games and number of
        players.
        """
        if not isinstance(other, RolloutResult) or None in (self.seed, other.seed):
            raise InputError("a difference is taken between two results of rollouts")
        names = "seed", "number of games", "number of players"
        terms = [(result.seed, *result.returns.shape) for result in (self, other)]
        for name, ours, theirs in zip(names, *terms, strict=True):
            if ours != theirs:
                raise InputError(f"the two rollouts differ in their {name}: {ours} and {theirs}")
        wins, repeats = self._wins() - other._wins(), self._repeats(other)  # noqa: SLF001
        endings = {
            name: np.subtract(_ended_by(self, name), _ended_by(other, name), dtype=float)
            for name in {**self.ending_counts, **other.ending_counts}
        }
        return Balance(
            [of_mean(gaps, repeats, (-1, 1)) for gaps in wins.T],
            [of_mean(gaps, repeats) for gaps in (self.returns - other.returns).T],
            of_mean(self.decisions - other.decisions, repeats),
            {name: of_mean(gaps, repeats, (-1, 1)) for name, gaps in endings.items()},
        )


def _ended_by(result: RolloutResult, ending: str) -> NDArray[np.bool_]:
    """A variant may have an ending that its game lacks."""
    places = [place for place, name in enumerate(result.ending_counts) if name == ending]
    return np.isin(np.asarray(result.endings), places)
