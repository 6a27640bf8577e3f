"""Thousands of games stepped by one compiled call."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.episodes import Episodes
from kiddfly.core.game import MAX_STATES, Game, State, StateBatch
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.core.logbook import SavedBatch
from kiddfly.core.records import GameRecord
from kiddfly.engine.streams import checked_seed
from kiddfly.envs.batch_step import BatchStep, FinalObservations
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.support.arrays import byte_rows, chosen_indices
from kiddfly.support.checks import whole_number
from kiddfly.support.pickling import Pickled


class BatchEnv(Pickled):
    """A BatchEnv steps many games in one compiled call, and restarts each game when it ends.

    The caller plays every seat, as in self-play. Call `reset` before the first `step`. The guide is
    docs/batches.md.

    Args:
        game: A Game, a game's id, or a pool, which is a list of games of which each episode draws
            one.
        num_envs: The number of games that run at once, n.
        seed: The episodes at batch index i depend only on this seed, on i and on the actions played
            there. Without one, the first `reset` takes a random seed.
        threads: The number of threads that share each step.
        copy: If false, each call overwrites the arrays that the previous call returned, which saves
            allocating new ones.
        record: Whether to log the episodes, so that `game_record` can return them.
        options: The game's options, as for `load_game`.
    """

    _reused: tuple[BatchStep, FinalObservations] | None = None
    """What every step returns, if it does not copy."""

    def __init__(
        self,
        game: GameOrPool,
        num_envs: int = 4096,
        seed: int | None = None,
        threads: int = 1,
        copy: bool = True,
        *,
        record: bool = False,
        **options: Any,
    ) -> None:
        pool, count = as_pool(game, **options), whole_number("num_envs", num_envs, 1, MAX_STATES)
        self._copies = copy
        self._episodes = Episodes(pool, count, threads, record, restarts=True)
        self._episodes.deal(self._episodes.everyone, checked_seed(seed), self._episodes.everyone)
        self._is_unseeded = seed is None

    @property
    def game(self) -> Game:
        """Return the game, or the first game of a pool. All games of a pool have its shapes."""
        return self._episodes.pool[0]

    @property
    def pool(self) -> tuple[Game, ...]:
        """Return the tuple of games from which each episode draws one."""
        return self._episodes.pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an `[n]` array with the index in `pool` of each game that is being played."""
        return self._episodes.places(self._episodes.everyone)

    @property
    def num_envs(self) -> int:
        """Return the number of games in the batch, n."""
        return len(self._episodes.everyone)

    @property
    def states(self) -> StateBatch:
        """Return a copy of the current positions, as a StateBatch."""
        return self._episodes.states(self._episodes.everyone)

    def _writable(self) -> Episodes:
        """The episodes, once what was returned before is safe from their next step."""
        if self._copies:
            self._episodes.renew_report()
        return self._episodes

    def _shown(self) -> BatchStep:
        if self._reused is not None:
            step, finals = self._reused
            if finals.array is not None:
                finals.update(finals.array)
            return step
        views, masks, players, rewards, terminated, truncated = self._episodes.report[:6]
        finals = FinalObservations(self._episodes)
        # Views, so that reshaping what was returned cannot change what the kernel is given.
        plain = players[...], rewards[...], terminated[...], truncated[...]
        step = BatchStep(byte_rows(views), byte_rows(masks), *plain, finals)
        if not self._copies:
            self._reused = step, finals
        return step

    def reset(
        self,
        seed: int | None = None,
        where: ArrayLike | None = None,
        states: StateBatch | Iterable[State | str] | State | str | None = None,
    ) -> BatchStep:
        """Start new games, and return a `BatchStep` for the whole batch.

        Args:
            seed: A new seed for the games that are reset. Without one, each of them goes on to the
                next episode of its current seed.
            where: The games to reset, as batch indices or an `[n]` boolean mask. By default all are
                reset.
            states: The positions to start from: one for each game that is reset, or one for all.
        """
        with self._episodes.lock:
            chosen = chosen_indices("where", where, self.num_envs, distinct=True)
            others = np.delete(self._episodes.everyone, chosen)
            if others.size:
                self._episodes.require_reset()
            if seed is None and self._is_unseeded and not self._episodes.has_begun:
                seed = checked_seed(None)  # only now, so that each worker's copy takes its own
            self._writable().start(chosen, None if seed is None else checked_seed(seed), states)
            self._episodes.look(others)
            return self._shown()

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one of the `[n]` `actions` in each game, and return a `BatchStep`.

        If any action is illegal, this raises IllegalActionError and no game changes.
        """
        episodes = self._episodes
        with episodes.lock:
            episodes.require_reset()
            try:
                legal = episodes.checked(episodes.everyone, actions)
            except IllegalInBatchError as error:
                advice = "Choose with the last step's action_mask, or take random_actions()"
                raise IllegalInBatchError(error.index, f"{error.complaint}. {advice}") from None
            self._writable().play(episodes.everyone, legal)
            return self._shown()

    def observe(self) -> BatchStep:
        """Return the current observations and masks, with zero rewards and no games ended."""
        with self._episodes.lock:
            self._episodes.require_reset()
            self._writable().look(self._episodes.everyone)
            return self._shown()

    def random_actions(self) -> NDArray[np.int64]:
        """Return a uniformly random legal action for each game, as an `[n]` array.

        The actions come from a random stream of their own, so the dice are not affected.
        """
        episodes = self._episodes
        episodes.require_reset()
        return episodes.random_actions(episodes.everyone)  # it reads no position, so needs no lock

    def game_record(self, index: int, *, previous: bool = False) -> GameRecord:
        """Return the record of the current episode at batch `index`.

        With `previous`, it is the record of the episode before. The batch must have been made with
        `record=True`.
        """
        return self._episodes.record(index, previous)

    def save(self) -> SavedBatch:
        """Return a snapshot of the positions and random streams, to pass to `restore`."""
        self._episodes.require_reset()
        return self._episodes.save()

    def restore(self, saved: SavedBatch) -> BatchStep:
        """Go back to the snapshot `saved`, and return its observations and masks.

        The snapshot must come from `save` on this batch, or on one of the same game and size.
        """
        if not isinstance(saved, SavedBatch):
            raise InputError(f"restore takes what save returned, not {type(saved).__name__}")
        with self._episodes.lock:
            self._writable().restore(saved)
            return self.observe()

    def close(self) -> None:
        """Stop the worker threads. They start again if the batch is used later."""
        self._episodes.threads.close()

    def _to_pickle(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_reused"}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.num_envs:,} x {self.pool}>"

    __copy__ = copy.deepcopy  # two batches that shared positions would corrupt each other


def episodes_of(batch: BatchEnv) -> Episodes:
    """For a collector, which takes the batch over."""
    return batch._episodes  # noqa: SLF001
