"""Self-play experience, sorted into each seat's own transitions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.envs.batch import BatchEnv, BatchStep, episodes_of
from kiddfly.errors import InputError
from kiddfly.policies import Network
from kiddfly.policies.opponents import OneOrMore
from kiddfly.support.arrays import action_array, finite_floats
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.tuples import with_extras
from kiddfly.training.seating import Outcome, Seating

Actor: TypeAlias = Callable[[NDArray[np.int8], NDArray[np.int8]], tuple[Any, Any, Any]]
"""An actor is the function through which a `Collector` calls your network.

It takes `[n, size]` observations and `[n, actions]` masks. It returns three `[n]` arrays: the
actions, their log probabilities, and the value estimates for the players to move.
"""


class _Extras:
    """This is no field of a rollout, whose released form is fixed. Older pickles lack it."""

    pool_index: NDArray[np.int64] | None = None


@dataclass(frozen=True, eq=False)
class Rollout(_Extras, Pickled):
    """A Rollout holds the n transitions from one call of `Collector.collect`.

    A transition runs from one seat's decision to the same seat's next decision, or to the end of
    the game. Despite its name, a Rollout need not hold whole games, as the result of
    `kiddfly.rollouts` does.

    Attributes:
        observation: `[n, size]`, the observation that the actor was given.
        action_mask: `[n, actions]`, with 1 for each legal action.
        player: `[n]`, the seat that made the decision.
        game_index: `[n]`, the game's index in the batch.
        action: `[n]`, the action that the actor returned.
        log_prob: `[n]`, the log probability that the actor returned.
        value: `[n]`, the value estimate that the actor returned.
        reward: `[n]`, the seat's total reward until its next decision, including rewards that
            arrive on other players' turns.
        advantage: `[n]`, the generalised advantage estimate (GAE).
        value_target: `[n]`, the value plus the advantage.
        games_ended: The number of games that ended during the call.
        games_truncated: The number of those that were truncated.
        pool_index: `[n]`, the game's index in the batch's pool, or None if there is no pool.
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

    def __len__(self) -> int:
        """Return the number of transitions."""
        return len(self.action)


@pickled_tuple
class _Choices(NamedTuple):
    """Decisions that were made, at most one for each seat of each game. `Rollout` begins so."""

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    game_index: NDArray[np.int64]
    action: NDArray[np.int64]
    log_prob: NDArray[np.float32]
    value: NDArray[np.float32]
    pool_index: NDArray[np.int64] | None = None


@pickled_tuple
class _Step(NamedTuple):
    choices: _Choices
    rewards: NDArray[np.float64]
    ended: NDArray[np.int64]
    truncated: NDArray[np.int64]
    last_views: NDArray[np.int8]
    """Every seat's final observation in the truncated games."""


def _gather(steps: list[_Step], wanted: list[NDArray[np.bool_]]) -> _Choices:
    columns = [[column for column in step.choices if column is not None] for step in steps]
    pieces = [
        piece if rows.all() else [column.compress(rows, 0) for column in piece]
        for piece, rows in zip(columns, wanted, strict=True)
    ]
    return _Choices(*map(np.concatenate, zip(*pieces, strict=True)))


class Collector(Pickled):
    """A Collector plays a batch with your network, and gathers transitions with their advantages.

    Each seat's transitions are kept apart, so a reward goes to the right decision whoever's turn it
    is. The guide is docs/training.md.

    Args:
        batch: The BatchEnv to play in. Nothing else should step or reset it afterwards.
        gamma: The discount factor. It applies once for each of a seat's own decisions.
        gae_lambda: The lambda of generalised advantage estimation, which applies in the same way.
        bootstrap_truncated: Whether to bootstrap from the value of a truncated game's last
            observation. By default truncation counts as termination, because the observation shows
            how near the limit is.
        opponent: By default the actor plays every seat, which is self-play. Given a policy or its
            name, the actor plays one seat, drawn for each episode, and the opponent plays the rest.
            Given a list, each episode draws an opponent from it, and an entry of None means
            self-play.

    Attributes:
        pool_index: An `[n]` array that the actor can read while it is being called, with the index
            in the pool of each row's game. It is None if there is no pool.
    """

    pool_index: NDArray[np.int64] | None = None
    _seating: Seating | None = None

    def __init__(
        self,
        batch: BatchEnv,
        *,
        gamma: float = 1.0,
        gae_lambda: float = 0.95,
        bootstrap_truncated: bool = False,
        opponent: OneOrMore = None,
    ) -> None:
        if not isinstance(batch, BatchEnv):
            raise InputError(f"batch must be a BatchEnv, not {batch!r}")
        self._batch = batch
        self._gamma = real_number("gamma", gamma, 0, 1)
        self._gae_lambda = real_number("gae_lambda", gae_lambda, 0, 1)
        if not isinstance(bootstrap_truncated, bool | np.bool_):
            raise InputError(f"bootstrap_truncated must be a bool, not {bootstrap_truncated!r}")
        self._bootstrap_truncated = bootstrap_truncated
        self._next_observation: NDArray[np.int8] | None = None
        self._steps: list[_Step] = []
        if opponent is not None:
            self.set_opponent(opponent)

    def set_opponent(self, opponent: OneOrMore) -> None:
        """Set the `opponent` for future episodes. Those in progress keep their opponents."""
        if self._seating is not None:
            self._seating.set_opponent(opponent)
            return
        self._seating = Seating(self._batch, opponent)
        if self._next_observation is not None:
            self._seating.keep_to_self_play()

    @property
    def opponent_name(self) -> list[str | None]:
        """Return a list with the name of each game's opponent, or None where it is self-play."""
        return self._seating.names() if self._seating else [None] * self._batch.num_envs

    def collect(self, actor: Actor, steps: int) -> Rollout:
        """Play for a number of steps, and return the transitions that are complete.

        In an unfinished game, each seat's latest transition is not complete yet. Its value is used
        to bootstrap the advantages before it, and a later call returns it. The number of
        transitions therefore varies a little. If the actor raises an exception or returns invalid
        arrays, the steps so far are kept for the next call.

        Args:
            actor: A function that takes `[n, size]` observations and `[n, actions]` masks, and
                returns three `[n]` arrays: actions, their log probabilities, and values.
            steps: The number of decisions that the actor makes in each game of the batch.
        """
        if not callable(actor) or isinstance(actor, Network):
            raise InputError(f"actor must be a function of observations and masks, not {actor!r}")
        count, batch = whole_number("steps", steps, 1), self._batch
        waiting = batch.observe() if episodes_of(batch).has_begun else batch.reset()
        if self._next_observation is None:
            if self._seating is not None:
                self._seating.step(None)
                waiting = batch.observe()
            self._next_observation = waiting.observation.copy()
        elif not np.array_equal(self._next_observation, waiting.observation):
            raise InputError("the batch has moved on since it was collected; make a new Collector")
        for _ in range(count):
            waiting = self._play(actor, waiting)
        return self._finish(actor)

    def _play(self, actor: Actor, waiting: BatchStep) -> BatchStep:
        batch = self._batch
        # Copies, since the batch may reuse its buffers and the actor may write in them.
        seen = [self._next_observation, waiting.action_mask.copy(), waiting.player.copy()]
        places, episodes = None, episodes_of(batch)
        if len(episodes.pool) > 1:
            places = episodes.places(episodes.everyone)
            self.pool_index = places.copy()
        actions, log_probs, values = _ask(actor, waiting.observation, waiting.action_mask)
        if self._seating is None:
            outcome = _outcome_of(after := batch.step(actions))
        else:
            outcome, after = self._seating.step(actions), batch.observe()
        choices = _Choices._make(
            [*seen, episodes_of(batch).everyone, actions, log_probs, values, places]
        )
        ended, cut = map(np.flatnonzero, (outcome.ended, outcome.truncated))
        self._steps.append(_Step(choices, outcome.rewards, ended, cut, outcome.last_views))
        self._next_observation = after.observation.copy()
        return after

    def _values_at_limit(self, actor: Actor, step: _Step) -> NDArray[np.float32] | float:
        if not (self._bootstrap_truncated and step.truncated.size):
            return 0.0
        games, seats, size = step.last_views.shape
        masks = np.ones((games * seats, step.choices.action_mask.shape[1]), np.int8)
        if step.choices.pool_index is not None:
            self.pool_index = step.choices.pool_index[step.truncated].repeat(seats)
        _, _, values = _ask(actor, step.last_views.reshape(-1, size).copy(), masks)
        return values.reshape(games, seats)

    def _finish(self, actor: Actor) -> Rollout:
        """Walk back through the steps, keeping for each seat what followed its decision."""
        steps, shape = self._steps, self._steps[0].rewards.shape
        paid, next_value, next_advantage, paid_to_held = np.zeros((4, *shape))
        has_outcome = np.zeros(shape, np.bool_)
        completes, rewards, advantages = [], [], []
        for step in reversed(steps):
            has_outcome[step.ended] = True
            paid[step.ended] = next_value[step.ended] = next_advantage[step.ended] = 0
            next_value[step.truncated] = self._values_at_limit(actor, step)
            paid += step.rewards

            # Flat indices, which NumPy follows several times faster than pairs.
            seats = step.choices.game_index * shape[1] + step.choices.player
            value, complete, reward = step.choices.value, has_outcome.take(seats), paid.take(seats)
            future = next_value.take(seats) + self._gae_lambda * next_advantage.take(seats)
            advantage = np.where(complete, reward + self._gamma * future - value, 0)
            paid_to_held.ravel()[seats[~complete]] = reward[~complete]
            has_outcome.ravel()[seats], paid.ravel()[seats] = True, 0
            next_value.ravel()[seats], next_advantage.ravel()[seats] = value, advantage

            completes.append(complete)
            rewards.append(reward[complete].astype(np.float32))
            advantages.append(advantage[complete].astype(np.float32))

        completes.reverse()
        choices, held = _gather(steps, completes), _gather(steps, [~rows for rows in completes])
        advantage = np.concatenate(advantages[::-1])
        nothing = np.zeros(0, np.int64)
        self._steps = [_Step(held, paid_to_held, nothing, nothing, steps[0].last_views[:0])]
        rollout = Rollout(
            *choices[:-1],
            reward=np.concatenate(rewards[::-1]),
            advantage=advantage,
            value_target=choices.value + advantage,
            games_ended=sum(len(step.ended) for step in steps),
            games_truncated=sum(len(step.truncated) for step in steps),
        )
        return (
            rollout
            if choices.pool_index is None
            else with_extras(rollout, pool_index=choices.pool_index)
        )


def _outcome_of(step: BatchStep) -> Outcome:
    ended, last_views = step.terminated | step.truncated, step.final_observation[step.truncated]
    return Outcome(step.rewards.copy(), ended, step.truncated, last_views)


def _ask(
    actor: Actor, observation: NDArray[np.int8], action_mask: NDArray[np.int8]
) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float32]]:
    answer, count = actor(observation, action_mask), len(observation)
    if not isinstance(answer, tuple | list) or len(answer) != 3:
        raise InputError("an actor must return three arrays: actions, log probabilities and values")
    actions = action_array(answer[0], count)
    log_probs = finite_floats("log probabilities", answer[1], (count,))
    return actions, log_probs, finite_floats("values", answer[2], (count,))
