"""What a set of rollouts says about a game's balance.

The intervals are those for large samples, which need no SciPy, so the base install has them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.dataset import Dataset
from kiddfly.errors import InputError
from kiddfly.state_batch import StateBatch
from kiddfly.support.estimates import Estimate, of_bounded_mean, of_mean, of_share
from kiddfly.support.pickling import Pickled


def win_credit(returns: NDArray[np.float64], truncated: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each seat's part in each game's win."""
    best = returns.max(axis=1, keepdims=True)
    winners = (returns == best) & (best > 0) & ~truncated[:, None]
    credit: NDArray[np.float64] = winners / np.maximum(winners.sum(axis=1, keepdims=True), 1)
    return credit


class Balance(NamedTuple):
    """These are the figures of a set of rollouts, or their differences, each with a 95% interval.

    Attributes:
        win_share: The share of the games that each seat won.
        mean_return: Each seat's mean return.
        decisions: The mean length of a game.
        endings: The share of the games that ended in each way.
    """

    win_share: list[Estimate]
    mean_return: list[Estimate]
    decisions: Estimate
    endings: dict[str, Estimate]


class _Extras:
    """These are no fields of the result, whose released form is fixed. Older pickles lack them."""

    seed: int | None = None
    endings: NDArray[np.int16] | None = None
    pool_index: NDArray[np.int64] | None = None
    distinct_games: int | None = None
    final_states: StateBatch | None = None
    dataset: Dataset | None = None
    _holdings: Mapping[str, tuple[int, float]] = {}
    """How many seats ended with each thing, and how many games they won."""


@dataclass(frozen=True, eq=False)
class RolloutResult(_Extras, Pickled):
    """This is what `rollouts` found, with a row for each game.

    Attributes:
        returns: `[games, players]`, each seat's return.
        decisions: `[games]`, how many actions the players took. Chance outcomes are not counted.
        truncated: `[games]`, true where a game was stopped by its limit.
        ending_counts: How many games ended in each way.
        seconds: The wall time spent playing, without any compilation.
        seed: The seed of the games.
        endings: `[games]`, how each ended, as a place among the keys of `ending_counts`.
        pool_index: `[games]`, which game of the pool each was, or None if there was no pool.
        distinct_games: How many of the games differ. It is not counted for random play.
        final_states: The last position of each game, if they were asked for.
        dataset: Every decision of the games, if they were asked for.
    """

    _pickle_keys = {"_holdings": "holdings"}  # noqa: RUF012

    returns: NDArray[np.float64]
    decisions: NDArray[np.int64]
    truncated: NDArray[np.bool_]
    ending_counts: Mapping[str, int]
    seconds: float

    def win_shares(self) -> NDArray[np.float64]:
        """Return the share of games that each seat won, as `[players]`.

        A win is the best return in a game that was not truncated, if that is above 0. Joint winners
        split one.
        """
        shares: NDArray[np.float64] = win_credit(self.returns, self.truncated).mean(axis=0)
        return shares

    def balance(self) -> Balance:
        """Return each seat's share, the games' length and their endings, with intervals."""
        games = len(self.decisions)
        return Balance(
            [of_share(share, games) for share in self.win_shares().tolist()],
            [of_mean(returns) for returns in self.returns.T],
            of_mean(self.decisions),
            {name: of_share(n / games, games) for name, n in self.ending_counts.items()},
        )

    def win_rate_by_holding(self) -> dict[str, Estimate]:
        """Return how often a seat won if it ended with each thing, such as a Fly rock card.

        This is a correlation: a card may be held because its holder was already doing well.
        """
        held = [(name, games, wins) for name, (games, wins) in self._holdings.items() if games]
        return {name: of_share(wins / games, games) for name, games, wins in held}

    def difference(self, other: "RolloutResult") -> Balance:
        """Return these figures less those of the `other` rollouts, as of a deck or a variant.

        Both need the same seed and number of games, since the differences are taken game by game.
        """
        if not isinstance(other, RolloutResult) or None in (self.seed, other.seed):
            raise InputError("a difference is taken between two results of rollouts")
        for name, ours, theirs in self._terms(other):
            if ours != theirs:
                raise InputError(f"the two rollouts differ in their {name}: {ours} and {theirs}")
        wins = win_credit(self.returns, self.truncated) - win_credit(other.returns, other.truncated)
        endings = {
            name: np.subtract(_ended_by(self, name), _ended_by(other, name), dtype=float)
            for name in {**self.ending_counts, **other.ending_counts}
        }
        return Balance(
            [of_bounded_mean(gaps, -1, 1) for gaps in wins.T],
            [of_mean(gaps) for gaps in (self.returns - other.returns).T],
            of_mean(self.decisions - other.decisions),
            {name: of_bounded_mean(gaps, -1, 1) for name, gaps in endings.items()},
        )

    def _terms(self, other: "RolloutResult") -> Iterator[tuple[str, Any, Any]]:
        yield "seed", self.seed, other.seed
        yield "number of games", len(self.returns), len(other.returns)
        yield "number of players", self.returns.shape[1], other.returns.shape[1]


def _ended_by(result: RolloutResult, ending: str) -> NDArray[np.bool_]:
    """A variant may have an ending that its game lacks."""
    places = [place for place, name in enumerate(result.ending_counts) if name == ending]
    return np.isin(np.asarray(result.endings), places)
