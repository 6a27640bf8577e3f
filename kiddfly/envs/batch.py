"""Thousands of games stepped by one compiled call."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine.streams import checked_seed
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.game import Game, Games, as_pool
from kiddfly.records import GameRecord
from kiddfly.running.episodes import Episodes
from kiddfly.running.saved import SavedBatch
from kiddfly.state import State
from kiddfly.state_batch import MAX_STATES, StateBatch
from kiddfly.support.arrays import CACHE_LINE, byte_rows, chosen_indices
from kiddfly.support.checks import whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.properties import overridable

_CACHE_BYTES = 2_000_000  # more observations than this do not stay in a core's cache


class BatchStep(NamedTuple):
    """A BatchStep holds the arrays that a `BatchEnv` of n games returns from a step or reset.

    A game that ends restarts in the same step. Its `observation`, `action_mask` and `player` then
    belong to the new game, and the other fields describe the game that ended.

    Attributes:
        observation: `[n, size]`, the observation of the player to move.
        action_mask: `[n, actions]`, with 1 for each legal action.
        player: `[n]`, the seat of the player to move.
        rewards: `[n, players]`, each seat's reward from this step. Column 0 is always seat 0.
        terminated: `[n]`, true where a game has just ended by its rules.
        truncated: `[n]`, true where a game has just been stopped by its limit on turns or rounds.
        final_observation: `[n, players, size]`, each seat's last observation where a game has just
            ended, and zeros elsewhere.
    """

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    final_observation: NDArray[np.int8]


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

    _pickle_keys: ClassVar[Mapping[str, str]] = {
        "internal": "episodes",
        "_copies": "copy",
        "_is_unseeded": "is_unseeded",
    }
    _is_unseeded = False

    def __init__(
        self,
        game: Games,
        num_envs: int = 4096,
        seed: int | None = None,
        threads: int = 1,
        copy: bool = True,
        *,
        record: bool = False,
        **options: Any,
    ) -> None:
        pool, count = as_pool(game, **options), whole_number("num_envs", num_envs, 1, MAX_STATES)
        (size,), self._copies = pool[0].observation_shape, copy
        bypass = not copy and size % CACHE_LINE == 0 and count * size > _CACHE_BYTES
        style = {"restarts": True, "bypasses_cache": bypass}
        self.internal = Episodes(pool, count, threads, record, **style)
        self.internal.deal(self.internal.everyone, checked_seed(seed), self.internal.everyone)
        self._is_unseeded = seed is None
        if not copy:  # touch these pages now, rather than one at a time as games end
            byte_rows(self.internal.report.final_views).fill(0)

    @property
    def game(self) -> Game:
        """Return the game, or the first game of a pool. All games of a pool have its shapes."""
        return self.internal.pool[0]

    @overridable
    def pool(self) -> tuple[Game, ...]:
        """Return the tuple of games from which each episode draws one."""
        return self.internal.pool

    @overridable
    def pool_index(self) -> NDArray[np.int64]:
        """Return an `[n]` array with the index in `pool` of each game that is being played."""
        return self.internal.places(self.internal.everyone)

    @property
    def num_envs(self) -> int:
        """Return the number of games in the batch, n."""
        return len(self.internal.everyone)

    @property
    def states(self) -> StateBatch:
        """Return a copy of the current positions, as a StateBatch."""
        return self.internal.states(self.internal.everyone)

    def _writable(self) -> Episodes:
        """The episodes, once what was returned before is safe from their next step."""
        if self._copies:
            self.internal.renew_report()
        return self.internal

    def _shown(self) -> BatchStep:
        views, masks, *plain, final_views, _ = self.internal.report
        # Views, so that reshaping what was returned cannot change what the kernel is given.
        shown = [byte_rows(views), byte_rows(masks), *[array[...] for array in plain]]
        final = byte_rows(final_views).reshape(len(views), -1, views.itemsize)
        return BatchStep._make([*shown, final])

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
        with self.internal.lock:
            chosen = chosen_indices("where", where, self.num_envs, distinct=True)
            others = np.delete(self.internal.everyone, chosen)
            if others.size:
                self.internal.require_reset()
            if seed is None and self._is_unseeded and not self.internal.has_begun:
                seed = checked_seed(None)  # only now, so that each worker's copy takes its own
            self._writable().start(chosen, None if seed is None else checked_seed(seed), states)
            self.internal.look(others)
            return self._shown()

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one of the `[n]` `actions` in each game, and return a `BatchStep`.

        If any action is illegal, this raises IllegalActionError and no game changes.
        """
        with self.internal.lock:
            self.internal.require_reset()
            try:
                legal = self.internal.checked(self.internal.everyone, actions)
            except IllegalInBatchError as error:
                advice = "Choose with the last step's action_mask, or take random_actions()"
                raise IllegalInBatchError(error.index, f"{error.complaint}. {advice}") from None
            self._writable().play(self.internal.everyone, legal)
            return self._shown()

    def observe(self) -> BatchStep:
        """Return the current observations and masks, with zero rewards and no games ended."""
        with self.internal.lock:
            self.internal.require_reset()
            self._writable().look(self.internal.everyone)
            return self._shown()

    def random_actions(self) -> NDArray[np.int64]:
        """Return a uniformly random legal action for each game, as an `[n]` array.

        The actions come from a random stream of their own, so the dice are not affected.
        """
        with self.internal.lock:
            self.internal.require_reset()
            return self.internal.random_actions(self.internal.everyone)

    def game_record(self, index: int, *, previous: bool = False) -> GameRecord:
        """Return the record of the current episode at batch `index`.

        With `previous`, it is the record of the episode before. The batch must have been made with
        `record=True`.
        """
        return self.internal.record(index, previous)

    def save(self) -> SavedBatch:
        """Return a snapshot of the positions and random streams, to pass to `restore`."""
        self.internal.require_reset()
        return self.internal.save()

    def restore(self, saved: SavedBatch) -> BatchStep:
        """Go back to the snapshot `saved`, and return its observations and masks.

        The snapshot must come from `save` on this batch, or on one of the same game and size.
        """
        if not isinstance(saved, SavedBatch):
            raise InputError(f"restore takes what save returned, not {type(saved).__name__}")
        with self.internal.lock:
            self._writable().restore(saved)
            return self.observe()

    def close(self) -> None:
        """Stop the worker threads. They start again if the batch is used later."""
        self.internal.threads.close()

    __copy__ = copy.deepcopy  # two batches that shared positions would corrupt each other

    def _from_version_1(self, old: dict[str, Any]) -> dict[str, Any]:
        saved = old.pop("saved")
        batch = BatchEnv(**old)
        if saved is not None:
            batch.restore(saved)
        return batch._to_pickle()
