"""The games in which both algorithms train, and what they do alike with the decisions made."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.definition import Symmetry
from kiddfly.core.game import Pool
from kiddfly.engine.kernels import FloatRows, Integers, States, Tables
from kiddfly.envs.batch import BatchEnv, episodes_of
from kiddfly.policies import Decisions, Policy
from kiddfly.search.lookahead import estimate_returns
from kiddfly.support.arrays import rotated
from kiddfly.training.seating import Seating


class Practice(NamedTuple):
    """Where and against whom the learner plays."""

    pool: Pool
    opponent: Policy | None
    opening: int
    symmetries: Sequence[Symmetry]
    seed: int
    threads: int
    hides_limit: bool = False
    """Whether the network's features leave out the count down to the turn limit."""


class Step(NamedTuple):
    """A decision in each of n games. Its columns by seat are counted from seat 0."""

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    values: NDArray[Any]
    rewards: NDArray[np.float64]
    ended: NDArray[np.bool_]
    was_cut: NDArray[np.bool_]
    """By a limit that the learner could not see coming, which says nothing about the position."""


def _estimate_all(states: States, tables: Tables, places: Integers, out: FloatRows) -> None:
    for row in range(len(states)):
        estimate_returns(states[row], tables[places[row]], out[row])


class Games:
    """n games, in each of which the learner is to move.

    A discount `gamma` is as though a game stopped at each decision with odds of 1 - gamma. It then
    pays the game's own estimate of the rewards to come, times `heuristic`.
    """

    def __init__(self, practice: Practice, count: int, gamma: float, heuristic: float) -> None:
        self._gamma, self._heuristic = gamma, heuristic
        self._batch = BatchEnv(practice.pool, count, practice.seed)
        self._seating = Seating(self._batch, practice.opponent, practice.opening)
        self._hides_limit = practice.hides_limit
        self._batch.reset()
        self._seating.step(None)
        self.waiting = self._batch.observe()

    def decisions(self, rows: slice, seeds: NDArray[Any]) -> Decisions:
        episodes = episodes_of(self._batch)
        return Decisions(episodes.states(episodes.everyone[rows]), seeds[rows])

    def play(self, actions: NDArray[np.int64], values: NDArray[Any]) -> Step:
        """`values` are those of the waiting positions, counted from the player to move."""
        before, outcome = self.waiting, self._seating.step(actions)
        self.waiting = self._batch.observe()
        seen = before.observation, before.action_mask, before.player
        was_cut = outcome.truncated & self._hides_limit
        rewards = outcome.rewards + ~outcome.ended[:, None] * self._shaping()
        return Step(*seen, rotated(values, -before.player), rewards, outcome.ended, was_cut)

    def _shaping(self) -> Any:
        if not (weight := self._heuristic * (1 - self._gamma)):
            return 0.0
        states = self._batch.states
        estimates, pool = np.empty_like(returns := states.returns()), states.pool
        estimate = pool.kernel(_estimate_all)
        estimate(states.records, pool.tables, states.pool_index, estimates)
        return weight * (estimates - returns)

    def advantages(self, steps: list[Step], values: NDArray[Any], decay: float) -> NDArray[Any]:
        """Every seat's generalised advantage, counted from the mover, in a row for each decision.

        `values` are those of the positions that now wait. `decay` applies at each of the
        learner's decisions, whichever seat it is for.
        """
        following, advantage, found = rotated(values, -self.waiting.player), 0.0, []
        for step in reversed(steps):
            future = np.where(step.ended[:, None], 0, self._gamma * (following + decay * advantage))
            following, advantage = step.values, step.rewards + future - step.values
            advantage[step.was_cut] = 0
            found.append(rotated(advantage, step.player))
        return np.concatenate(found[::-1]).astype(np.float32)


def relabelled(
    symmetries: Sequence[Symmetry],
    rng: np.random.Generator,
    observation: NDArray[np.int8],
    *by_action: NDArray[Any],
) -> list[NDArray[Any]]:
    """Observations and arrays over actions, each row under a symmetry that is drawn for it."""
    if len(symmetries) == 1:
        return [observation, *by_action]
    drawn = rng.integers(len(symmetries), size=len(observation))
    entries, actions = (np.array(orders)[drawn] for orders in zip(*symmetries, strict=True))
    turned = [np.take_along_axis(column, actions, axis=1) for column in by_action]
    return [np.take_along_axis(observation, entries, axis=1), *turned]


def explained_variance(targets: NDArray[Any], errors: NDArray[Any]) -> float:
    """1 where the values were right, and 0 where a constant would have done as well."""
    return float(1 - errors.var() / targets.var()) if targets.var() else float("nan")
