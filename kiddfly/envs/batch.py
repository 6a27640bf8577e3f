"""Thousands of games stepped by one compiled call."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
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
    """This is what one step of n games shows.

    Where a game has just ended, the first three belong to the next game in its place.

    Attributes:
        observation: `[n, size]`, from the seat of the player to move.
        action_mask: `[n, actions]`, with 1 for each legal action.
        player: `[n]`, the seat to move.
        rewards: `[n, players]`, by absolute seat.
        terminated: `[n]`, true where a game has just ended by its rules.
        truncated: `[n]`, true where a game has just been stopped by its limit.
        final_observation: `[n, players, size]`, every seat's last, or zeros where no game ended.
    """

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    final_observation: NDArray[np.int8]


class BatchEnv(Pickled):
    """This plays many games at once, each of which starts again when it ends.

    Args:
        game: A Game or a game's id, or a pool: a list of games, of which each episode draws one.
        num_envs: The number of games, n.
        seed: The games in place i depend only on this, on i and on the actions.
        threads: How many threads share each step.
        copy: If this is false, every call writes over the arrays that the last one returned.
        record: Whether to keep what `game_record` needs.
        options: The game's options.
    """

    _pickle_keys: ClassVar[Mapping[str, str]] = {"internal": "episodes", "_copies": "copy"}

    def __init__(
        self,
        game: Games,
        num_envs: int = 4096,
        seed: int | None = 0,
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
        if not copy:  # touch these pages now, rather than one at a time as games end
            byte_rows(self.internal.report.final_views).fill(0)

    @property
    def game(self) -> Game:
        """This is the game that every place plays, or a pool's first, whose shapes all share."""
        return self.internal.pool[0]

    @overridable
    def pool(self) -> tuple[Game, ...]:
        """These are the games from which each episode draws one."""
        return self.internal.pool

    @overridable
    def pool_index(self) -> NDArray[np.int64]:
        """This says in an `[n]` array which game of the `pool` each place is now playing."""
        return self.internal.places(self.internal.everyone)

    @property
    def num_envs(self) -> int:
        """This is the number of places, n."""
        return len(self.internal.everyone)

    @property
    def states(self) -> StateBatch:
        """This is a copy of the positions."""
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
        """Start new games, and return the decisions that are then waiting in all places.

        Args:
            seed: Without one, each place goes on to its next episode.
            where: The places, as indices or an `[n]` mask. By default it is all of them.
            states: The positions to start from: one for each of those places, or one for all.
        """
        with self.internal.lock:
            chosen = chosen_indices("where", where, self.num_envs, distinct=True)
            others = np.delete(self.internal.everyone, chosen)
            if others.size:
                self.internal.require_reset()
            self._writable().start(chosen, None if seed is None else checked_seed(seed), states)
            self.internal.look(others)
            return self._shown()

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play the `[n]` `actions`. If any is illegal, this raises and no game changes."""
        with self.internal.lock:
            self.internal.require_reset()
            legal = self.internal.checked(self.internal.everyone, actions)
            self._writable().play(self.internal.everyone, legal)
            return self._shown()

    def observe(self) -> BatchStep:
        """Return the decisions that are waiting, with no rewards and no endings."""
        with self.internal.lock:
            self.internal.require_reset()
            self._writable().look(self.internal.everyone)
            return self._shown()

    def random_actions(self) -> NDArray[np.int64]:
        """Return `[n]` legal actions, drawn uniformly. This does not disturb the dice."""
        with self.internal.lock:
            self.internal.require_reset()
            return self.internal.random_actions(self.internal.everyone)

    def game_record(self, index: int, *, previous: bool = False) -> GameRecord:
        """Return the episode so far in place `index`, or with `previous` the one that ended last.

        It needs `record=True`.
        """
        return self.internal.record(index, previous)

    def save(self) -> SavedBatch:
        """Return the positions and the random streams, for `restore`."""
        self.internal.require_reset()
        return self.internal.save()

    def restore(self, saved: SavedBatch) -> BatchStep:
        """Go back to what was `saved` from this batch, or from one of the same game and size."""
        if not isinstance(saved, SavedBatch):
            raise InputError(f"restore takes what save returned, not {type(saved).__name__}")
        with self.internal.lock:
            self._writable().restore(saved)
            return self.observe()

    def close(self) -> None:
        """Stop the threads. They start again if needed."""
        self.internal.threads.close()

    __copy__ = copy.deepcopy  # two batches that shared positions would corrupt each other

    def _from_version_1(self, old: dict[str, Any]) -> dict[str, Any]:
        saved = old.pop("saved")
        batch = BatchEnv(**old)
        if saved is not None:
            batch.restore(saved)
        return batch._to_pickle()
