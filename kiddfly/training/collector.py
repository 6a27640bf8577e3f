"""Self-play: an actor's decisions in a batch, with its opponents' and random openings between."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import StateBatch
from kiddfly.engine.kernels import FloatRows, Integers, States, Tables
from kiddfly.engine.lookahead import estimate_returns
from kiddfly.engine.streams import OPENING_DRAW, SEAT_DRAW
from kiddfly.envs.batch import BatchEnv, episodes_of
from kiddfly.envs.batch_step import BatchStep, final_rows
from kiddfly.errors import InputError
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.referee import OneOrMore, Opponents, as_list
from kiddfly.support.arrays import action_array, finite_floats, off_device
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.training.rollout import Columns, Rollout, TimeStep, valued_seats, with_advantages

Actor: TypeAlias = Callable[[NDArray[np.int8], NDArray[np.int8]], tuple[Any, ...]]
"""An actor is the function through which a `Collector` calls your network.

It takes `[n, size]` observations and `[n, actions]` masks. It returns three `[n]` arrays: the
actions, their log probabilities, and the value estimates for the players to move. The values may
instead be `[n, players]`, counted from the player to move, as those of `Network.values` are. A
fourth item, a dict of arrays with n rows, comes back as `Rollout.extras`.
"""

MAX_OPENING = 1000
_MAX_DEALS = 100


class Collector(Pickled):
    """A Collector plays a batch with your network, and gathers transitions with their advantages.

    Each seat's transitions are kept apart, so a reward goes to the right decision whoever's turn it
    is. The guide is docs/own_trainer.md.

    Args:
        batch: The BatchEnv to play in. Nothing else should step or reset it afterwards. An actor
            that searches can read the positions from its `states`.
        gamma: The discount factor. It applies once for each transition.
        gae_lambda: The lambda of generalised advantage estimation, which applies in the same way.
        bootstrap_truncated: Whether to bootstrap from the value of a truncated game's last
            observation, or of its last decision if the actor values every seat. By default
            truncation counts as termination, because the observation shows how near the limit is.
        opponent: By default the actor plays every seat, which is self-play. Given a policy or its
            name, the actor plays one seat, drawn for each episode, and the opponent plays the rest.
            Given a list, each episode draws an opponent from it, and an entry of None means
            self-play.
        opening: Each episode begins with up to this many random decisions, which are not collected.
        heuristic: The weight of reward shaping, from 0 to 1. A discount is as though the game
            stopped after each transition with probability 1 - `gamma`. It then pays the game's own
            estimate of the rewards to come, times this weight.

    Attributes:
        pool_index: An `[n]` array that the actor can read while it is being called, with the index
            in the pool of each row's game. It is None if there is no pool.
    """

    def __init__(
        self,
        batch: BatchEnv,
        *,
        gamma: float = 1.0,
        gae_lambda: float = 0.95,
        bootstrap_truncated: bool = False,
        opponent: OneOrMore = None,
        opening: int = 0,
        heuristic: float = 0.0,
    ) -> None:
        if not isinstance(batch, BatchEnv):
            raise InputError(f"batch must be a BatchEnv, not {batch!r}")
        if not isinstance(bootstrap_truncated, bool | np.bool_):
            raise InputError(f"bootstrap_truncated must be a bool, not {bootstrap_truncated!r}")
        self._batch, self._bootstrap_truncated = batch, bootstrap_truncated
        self._gamma = real_number("gamma", gamma, 0, 1)
        self._gae_lambda = real_number("gae_lambda", gae_lambda, 0, 1)
        self._heuristic = real_number("heuristic", heuristic, 0, 1)
        self._opening = whole_number("opening", opening, 0, MAX_OPENING)
        self.pool_index: NDArray[np.int64] | None = None
        self._next_observation: NDArray[np.int8] | None = None
        self._steps: list[TimeStep] = []
        self._opponents = Opponents(episodes_of(batch).pool, batch.num_envs, None)
        self._draws = np.zeros((3, batch.num_envs), np.int64)
        """For each slot: the episode that they are for, the seat, and the random decisions left."""
        self._plays_alone = not opening
        if opponent is not None:
            self.set_opponent(opponent)

    def __repr__(self) -> str:
        games = f"{self._batch.num_envs:,} games of {episodes_of(self._batch).pool}"
        return f"<Collector in {games}, gamma={self._gamma}, gae_lambda={self._gae_lambda}>"

    def set_opponent(self, opponent: OneOrMore) -> None:
        """Set the `opponent` for future episodes. Those in progress keep their opponents."""
        if self._batch.game.num_players == 1 and any(one is not None for one in as_list(opponent)):
            raise InputError(f"{self._batch.game.id} has one player, so it takes no opponent")
        self._opponents.replace(opponent)
        self._plays_alone = False
        if self._next_observation is not None:
            self._draws[0] = episodes_of(self._batch).games.slots["episodes"]

    @property
    def opponent_name(self) -> list[str | None]:
        """Return a list with the name of each game's opponent, or None where it is self-play."""
        return self._opponents.names()

    def collect(self, actor: Actor, steps: int) -> Rollout:
        """Play for a number of steps, and return the transitions that are complete.

        In an unfinished game, each seat's latest transition is not complete yet. Its value is used
        to bootstrap the advantages before it, and a later call returns it. The number of
        transitions therefore varies a little. If the actor raises an exception or returns invalid
        arrays, the steps so far are kept for the next call.

        Args:
            actor: The `Actor` that makes the decisions.
            steps: The number of decisions that it makes in each game of the batch.
        """
        if not callable(actor) or isinstance(actor, BasePolicy):
            raise InputError(f"actor must be a function of observations and masks, not {actor!r}")
        count, batch = whole_number("steps", steps, 1), self._batch
        waiting = batch.observe() if episodes_of(batch).has_begun else batch.reset()
        if self._next_observation is None:
            waiting, _ = self._advance(batch.observe)
        elif not np.array_equal(self._next_observation, waiting.observation):
            raise InputError("the batch has moved on since it was collected; make a new Collector")
        for _ in range(count):
            waiting = self._play(actor, waiting)
        last_values = partial(self._last_values, actor) if self._bootstrap_truncated else None
        rollout, held = with_advantages(self._steps, self._gamma, self._gae_lambda, last_values)
        self._steps = [held]
        return rollout

    def _play(self, actor: Actor, waiting: BatchStep) -> BatchStep:
        batch, everyone = self._batch, episodes_of(self._batch).everyone
        # Copies, since the batch may reuse its buffers and the actor may write in them.
        seen: dict[str, Any] = {"observation": self._next_observation, "game_index": everyone}
        seen |= {"action_mask": waiting.action_mask.copy(), "player": waiting.player.copy()}
        if len(batch.pool) > 1:
            seen["pool_index"], self.pool_index = batch.pool_index, batch.pool_index
        answer, extras = self._ask(actor, waiting.observation, waiting.action_mask)
        after, last_views = self._advance(partial(batch.step, answer["action"]))
        rewards, is_over = after.rewards.copy(), after.terminated | after.truncated
        if weight := self._heuristic * (1 - self._gamma):  # paid where a transition ends
            seats = valued_seats(everyone, after.player, answer["value"], rewards.shape[1])
            seats = seats[~is_over]
            rewards.ravel()[seats] += weight * estimated_rewards(batch.states).take(seats)
        (ended,), (cut,) = is_over.nonzero(), after.truncated.nonzero()
        self._steps.append(TimeStep(seen | answer, extras, rewards, ended, cut, last_views))
        return after

    def _ask(self, actor: Actor, observation: Any, mask: Any) -> tuple[Columns, Columns]:
        answer, count, players = actor(observation, mask), len(mask), self._batch.game.num_players
        if not isinstance(answer, tuple | list) or len(answer) not in (3, 4):
            raise InputError(
                "an actor must return three arrays: actions, log probabilities and values"
            )
        (actions, log_probs, values), given = answer[:3], answer[3] if answer[3:] else {}
        by_seat = (players,) if getattr(values, "shape", ())[1:] == (players,) else ()
        columns: Columns = {
            "action": action_array(actions, count),
            "log_prob": finite_floats("log probabilities", log_probs, (count,)),
            "value": finite_floats("values", values, (count, *by_seat)),
        }
        if not isinstance(given, dict):
            raise InputError(f"an actor's extras must be a dict, not {type(given).__name__}")
        extras = {name: np.array(off_device(array)) for name, array in given.items()}
        if wrong := [name for name, array in extras.items() if array.shape[:1] != (count,)]:
            raise InputError(f"the extra {wrong[0]!r} must have {count} rows")
        for first in self._steps[:1]:
            if _shapes(columns, extras) != (earlier := _shapes(first.columns, first.extras)):
                raise InputError(f"an actor's rows must keep the shapes that they had: {earlier}")
        return columns, extras

    def _last_values(self, actor: Actor, step: TimeStep) -> NDArray[np.float32]:
        games, seats, size = step.last_views.shape
        masks = np.ones((games * seats, step.columns["action_mask"].shape[1]), np.int8)
        if "pool_index" in step.columns:
            self.pool_index = step.columns["pool_index"][step.truncated].repeat(seats)
        answer, _ = self._ask(actor, step.last_views.reshape(-1, size).copy(), masks)
        return answer["value"].reshape(games, seats)

    def _advance(self, begin: Callable[[], BatchStep]) -> tuple[BatchStep, NDArray[np.int8]]:
        """Take the step `begin`, and play on until the actor is to move in every game.

        It also returns the final observations of the games that were truncated. If an opponent
        fails, the games are left as they were.
        """
        if self._plays_alone:
            after = begin()
            last_views = final_rows(after, after.truncated.nonzero()[0])
        else:
            kept = self._batch.save(), self._draws.copy(), self._opponents.playing.copy()
            try:
                after, last_views = self._play_others(begin())
            except BaseException:
                saved, self._draws, self._opponents.playing = kept
                self._batch.restore(saved)
                raise
        self._next_observation = after.observation.copy()
        return after, last_views

    def _play_others(self, latest: BatchStep) -> tuple[BatchStep, NDArray[np.int8]]:
        """The `latest` step and the others' moves as one step. Each move overwrites its arrays."""
        episodes, (_, own_seats, random_left) = episodes_of(self._batch), self._draws
        rewards, last_views = np.zeros_like(latest.rewards), []
        terminated, truncated = np.zeros((2, len(rewards)), np.bool_)
        deals = np.zeros(len(rewards), np.int64)
        rounds = self._opponents.referee(episodes, own_seats, random_left).rounds()
        for moved, _ in itertools.chain([(episodes.everyone, None)], rounds):
            random_left[moved] -= random_left[moved] > 0
            own = moved[~(terminated | truncated)[moved]]  # the others are in their next episode
            rewards[own] += latest.rewards[own]
            terminated[own], truncated[own] = latest.terminated[own], latest.truncated[own]
            cut = own[truncated[own]]
            last_views.append((cut, final_rows(latest, cut)))
            self._draw_for_new_episodes(deals)
        cut, views = map(np.concatenate, zip(*last_views, strict=True))
        after = BatchStep(*self._batch.observe()[:3], rewards, terminated, truncated, None)
        return after, views[cut.argsort()]

    def _draw_for_new_episodes(self, deals: NDArray[np.int64]) -> None:
        """Each of the `deals` that the actor has missed halves the next one's opening."""
        episodes, (drawn_for, seats, random_left) = episodes_of(self._batch), self._draws
        new = np.flatnonzero(episodes.games.slots["episodes"] != drawn_for)
        if new.size:
            drawn_for[new] = episodes.games.slots["episodes"][new]
            seats[new] = episodes.draws(new, SEAT_DRAW, self._batch.game.num_players)
            random_left[new] = episodes.draws(new, OPENING_DRAW, 1 + self._opening) >> deals[new]
            self._opponents.draw(episodes, new)
            deals[new] += 1
            if deals.max() > _MAX_DEALS:
                raise InputError(f"{_MAX_DEALS} games in a row ended before the learner's move")


def _shapes(columns: Columns, extras: Columns) -> dict[str, tuple[int, ...]]:
    return {name: rows.shape[1:] for name, rows in {**extras, "values": columns["value"]}.items()}


def _estimate_all(states: States, tables: Tables, places: Integers, out: FloatRows) -> None:
    for row in range(len(states)):
        estimate_returns(states[row], tables[places[row]], out[row])


def estimated_rewards(states: StateBatch) -> NDArray[np.float64]:
    """Those still to come by the game's heuristic, for each seat of each game."""
    estimates, pool = np.empty_like(returns := states.returns()), states.pool
    pool.kernel(_estimate_all)(states.records, pool.tables, states.pool_index, estimates)
    return estimates - returns
