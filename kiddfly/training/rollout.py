"""Transitions, and the estimate of their advantages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.support.pickling import Pickled, pickled_tuple

Columns = dict[str, NDArray[Any]]


class Experience(NamedTuple):
    """What an update learns from."""

    columns: Columns
    decisions: int
    """Those that were made, some of which a later update will have in its `columns`."""
    cpu_seconds: float = 0.0
    """Those that another process spent on it."""
    figures: dict[str, float] | None = None


def rows_of(columns: Columns, rows: NDArray[np.int64]) -> Columns:
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def joined(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


@dataclass(frozen=True, eq=False, repr=False)
class Rollout(Pickled):
    """A Rollout holds the n transitions from one call of `Collector.collect`.

    A transition runs from one seat's decision to the same seat's next decision, or to the end of
    the game. Despite its name, a Rollout need not hold whole games, as the result of
    `kiddfly.rollouts` does.

    If the actor values every seat, a transition runs to its next decision in any seat. `value`,
    `reward`, `advantage` and `value_target` are then `[n, players]`, counted from `player`.

    Attributes:
        observation: `[n, size]`, the observation that the actor was given.
        action_mask: `[n, actions]`, with 1 for each legal action.
        player: `[n]`, the seat that made the decision.
        game_index: `[n]`, the game's index in the batch.
        action: `[n]`, the action that the actor returned.
        log_prob: `[n]`, the log probability that the actor returned.
        value: `[n]`, the value estimate that the actor returned.
        reward: `[n]`, the seat's total reward until its next decision, including rewards that
            arrive on other players' turns, and any shaping.
        advantage: `[n]`, the generalised advantage estimate (GAE).
        value_target: `[n]`, the value plus the advantage.
        games_ended: The number of games that ended during the call.
        games_truncated: The number of those that were truncated.
        pool_index: `[n]`, the game's index in the batch's pool, or None if there is no pool.
        extras: Any further arrays that the actor returned, by name, each with n rows.
    """

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    game_index: NDArray[np.int64]
    action: NDArray[np.int64]
    log_prob: NDArray[np.float32]
    value: NDArray[np.float32]
    reward: NDArray[np.float32]
    advantage: NDArray[np.float32]
    value_target: NDArray[np.float32]
    games_ended: int
    games_truncated: int
    pool_index: NDArray[np.int64] | None = None
    extras: Columns = field(default_factory=dict)

    def __len__(self) -> int:
        """Return the number of transitions."""
        return len(self.action)

    def __repr__(self) -> str:
        ended = f"{self.games_ended:,} games ended, {self.games_truncated:,} of them truncated"
        return f"<Rollout of {len(self):,} transitions; {ended}>"


@pickled_tuple
class TimeStep(NamedTuple):
    """The actor's decisions, at most one for each seat of each game, and what followed them."""

    columns: Columns
    """Those of a Rollout that are known when a decision is made."""
    extras: Columns
    rewards: NDArray[np.float64]
    """`[games, players]`, with seat 0 first."""
    ended: NDArray[np.int64]
    truncated: NDArray[np.int64]
    last_views: NDArray[np.int8]
    """Every seat's final observation in the truncated games."""


def valued_seats(games: Any, movers: Any, values: NDArray[Any], players: int) -> NDArray[np.int64]:
    """Whose `values` these are, as flat indices, which NumPy follows far faster than pairs."""
    if values.ndim == 2:
        games, movers = games[:, None], (movers[:, None] + np.arange(players)) % players
    return np.asarray(games * players + movers)


def _gather(tables: list[Columns], wanted: list[NDArray[np.bool_]]) -> Columns:
    if not tables[0]:
        return {}
    pieces = [
        table if rows.all() else {name: column.compress(rows, 0) for name, column in table.items()}
        for table, rows in zip(tables, wanted, strict=True)
        if table is tables[0] or rows.any()  # the first gives an empty result its shapes
    ]
    return joined(pieces)


def with_advantages(
    steps: list[TimeStep],
    gamma: float,
    gae_lambda: float,
    last_values: Callable[[TimeStep], NDArray[np.float32]] | None,
) -> tuple[Rollout, TimeStep]:
    """The transitions that are complete, and as one step the decisions that still wait.

    A seat's transition runs from one value of that seat to its next, so one walk back through the
    steps serves an actor that values only the mover and one that values every seat. With
    `last_values`, which values a step's `last_views`, a truncation is not taken for a result.
    """
    shape = steps[0].rewards.shape
    paid, next_value, next_advantage, paid_to_held = np.zeros((4, *shape))
    has_outcome = np.zeros(shape, np.bool_)
    complete, rewards, advantages = [], [], []
    for step in reversed(steps):
        value = step.columns["value"]
        has_outcome[step.ended] = True
        paid[step.ended] = next_value[step.ended] = next_advantage[step.ended] = 0
        if last_values and step.truncated.size and value.ndim == 1:
            next_value[step.truncated] = last_values(step)
        paid += step.rewards

        seats = valued_seats(step.columns["game_index"], step.columns["player"], value, shape[1])
        is_known, reward = has_outcome.take(seats), paid.take(seats)
        future = next_value.take(seats) + gae_lambda * next_advantage.take(seats)
        advantage = np.where(is_known, reward + gamma * future - value, 0)
        if last_values and value.ndim == 2:  # every seat's last value stands
            advantage[step.truncated] = 0
        if not is_known.all():
            paid_to_held.ravel()[seats[~is_known]] = reward[~is_known]
        has_outcome.ravel()[seats], paid.ravel()[seats] = True, 0
        next_value.ravel()[seats], next_advantage.ravel()[seats] = value, advantage

        complete.append(is_known if value.ndim == 1 else is_known[:, 0])
        rewards.append(reward)
        advantages.append(advantage)

    complete.reverse()
    columns, extras, _, ended, truncated, _ = map(list, zip(*steps, strict=True))
    found, rows = _gather(columns, complete), np.concatenate(complete)
    for name, pieces in [("reward", rewards), ("advantage", advantages)]:
        found[name] = np.concatenate(pieces[::-1], dtype=np.float32).compress(rows, 0)
    rollout = Rollout(
        **found,
        value_target=found["value"] + found["advantage"],
        games_ended=sum(map(len, ended)),
        games_truncated=sum(map(len, truncated)),
        extras=_gather(extras, complete),
    )
    waiting, nothing = [~each for each in complete], np.zeros(0, np.int64)
    held = _gather(columns, waiting), _gather(extras, waiting)
    return rollout, TimeStep(*held, paid_to_held, nothing, nothing, steps[0].last_views[:0])
