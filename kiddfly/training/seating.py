"""The decisions of a batch that are not the learner's: its opponents', and random openings."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.streams import OPENING_DRAW, SEAT_DRAW, episode_draws
from kiddfly.envs.batch import BatchEnv, episodes_of
from kiddfly.errors import InputError
from kiddfly.policies.opponents import OneOrMore, Opponents, as_list
from kiddfly.support.arrays import byte_rows
from kiddfly.support.pickling import Pickled

_MAX_DEALS = 100


class Outcome(NamedTuple):
    """What followed a decision in each of n games, until the learner's next or the game's end."""

    rewards: NDArray[np.float64]
    """`[n, players]`, by absolute seat."""
    ended: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    last_views: NDArray[np.int8]
    """Every seat's final observation in the truncated games."""


class Seating(Pickled):
    """Each episode draws an opponent, the learner's seat, and up to `opening` random decisions.

    Where the opponent is None, the learner plays every seat.
    """

    def __init__(self, batch: BatchEnv, opponent: OneOrMore = None, opening: int = 0) -> None:
        self._batch, self._opening = batch, opening
        self._opponents = Opponents(episodes_of(batch).pool, batch.num_envs, None)
        self._draws = np.zeros((3, batch.num_envs), np.int64)
        """For each slot: the episode that they are for, the seat, and the random decisions left."""
        self.set_opponent(opponent)

    def set_opponent(self, opponent: OneOrMore) -> None:
        if self._batch.game.num_players == 1 and any(one is not None for one in as_list(opponent)):
            raise InputError(f"{self._batch.game.id} has one player, so it takes no opponent")
        self._opponents.replace(opponent)

    def keep_to_self_play(self) -> None:
        """Let the episodes that are under way end as they began, with no opponent."""
        self._draws[0] = episodes_of(self._batch).games.slots["episodes"]

    def names(self) -> list[str | None]:
        return self._opponents.names()

    def step(self, actions: NDArray[np.int64] | None) -> Outcome:
        """Play any actions of the learner's, and then on until it is to move in every game.

        If an opponent fails, the games are left as they were.
        """
        episodes = episodes_of(self._batch)
        kept = episodes.save(), self._draws.copy(), self._opponents.playing.copy()
        try:
            if actions is None:
                self._batch.observe()
            else:
                self._batch.step(actions)
            return self._catch_up()
        except BaseException:
            saved, self._draws, self._opponents.playing = kept
            self._batch.restore(saved)
            raise

    def _catch_up(self) -> Outcome:
        episodes, report = episodes_of(self._batch), episodes_of(self._batch).report
        (count, seats), (_, own_seats, random_left) = report.rewards.shape, self._draws
        rewards, (ended, truncated) = np.zeros((count, seats)), np.zeros((2, count), np.bool_)
        deals, last_views = np.zeros(count, np.int64), dict[int, NDArray[np.int8]]()
        final_views = byte_rows(report.final_views).reshape(count, seats, -1)
        rounds = self._opponents.referee(episodes, own_seats, random_left).rounds()
        for moved, actions in itertools.chain([(episodes.everyone, None)], rounds):
            if actions is not None:
                random_left[moved] -= random_left[moved] > 0
            own = moved[~ended[moved]]  # the next episode's rewards are not the learner's doing
            rewards[own] += report.rewards[own]
            truncated[own] = report.truncated[own]
            ended[own] = truncated[own] | report.terminated[own]
            last_views |= {index: final_views[index].copy() for index in own[truncated[own]]}
            self._draw_for_new_episodes(deals)
            if deals.max() > _MAX_DEALS:
                raise InputError(f"{_MAX_DEALS} games in a row ended before the learner's move")
        views = np.array([last_views[index] for index in sorted(last_views)], np.int8)
        return Outcome(rewards, ended, truncated, views.reshape(-1, *final_views.shape[1:]))

    def _draw_for_new_episodes(self, deals: NDArray[np.int64]) -> None:
        """Each of the `deals` that the learner has missed halves the next one's opening."""
        episodes, (drawn_for, seats, random_left) = episodes_of(self._batch), self._draws
        new = np.flatnonzero(episodes.games.slots["episodes"] != drawn_for)
        if new.size:
            slots = episodes.games.slots[new]
            drawn_for[new] = slots["episodes"]
            seats[new] = episode_draws(slots, SEAT_DRAW, self._batch.game.num_players)
            random_left[new] = episode_draws(slots, OPENING_DRAW, 1 + self._opening) >> deals[new]
            self._opponents.draw(episodes, new)
            deals[new] += 1
