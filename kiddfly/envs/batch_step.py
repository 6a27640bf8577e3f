"""What a batch returns from a step."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.episodes import Episodes, Indices
from kiddfly.engine import state_kernels
from kiddfly.support.arrays import byte_rows, empty_records
from kiddfly.support.pickling import pickled_tuple


class FinalObservations:
    """They would be most of a batch's memory, and few read them. So they are written on demand."""

    __slots__ = ("_lock", "_pool", "_report", "_rows", "array")

    def __init__(self, episodes: Episodes) -> None:
        self._lock, self._pool, self._report = episodes.lock, episodes.pool, episodes.report
        self.array: NDArray[np.int8] | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        with self._lock:
            if self.array is None:
                shape = *self._report.rewards.shape, self._report.views.itemsize
                array, self._rows = np.zeros(shape, np.int8), np.zeros(0, np.int64)
                self.update(array)
                self.array = array  # only now, in case of a Ctrl-C
        return self.array.astype(dtype or np.int8, copy=bool(copy))

    def of(self, ended: Indices) -> NDArray[np.int8]:
        """Just the rows of these slots, whose games must have ended."""
        pool, report, seats = self._pool, self._report, self._report.rewards.shape[1]
        views = empty_records(len(ended) * seats, report.views.dtype)
        if len(ended):  # and otherwise nothing need be compiled
            games = report.final_states, pool.tables, report.final_places - 1, ended.repeat(seats)
            pool.kernel(state_kernels.observe)(*games, np.arange(len(views)) % seats, views)
        return byte_rows(views).reshape(len(ended), seats, views.itemsize)

    def update(self, array: NDArray[np.int8]) -> None:
        """Bring it up to date, after a step that has overwritten the report."""
        (ended,) = self._report.final_places.nonzero()
        if self._rows.size:
            array[self._rows] = 0
        self._rows = ended
        if ended.size:
            array[ended] = self.of(ended)

    def __repr__(self) -> str:
        return repr(self.__array__())


class _Fields(NamedTuple):
    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    final_observation: Any


@pickled_tuple
class BatchStep(_Fields):
    """A BatchStep is the named tuple of arrays that a `BatchEnv` of n games returns.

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

    __slots__ = ()

    @property
    def final_observation(self) -> NDArray[np.int8]:
        """Return the final observations, which take no time or memory until they are read."""
        final: NDArray[np.int8] = self[-1]
        return final

    def __getitem__(self, index: Any) -> Any:
        """Return the field at an `index`, or a tuple of them for a slice."""
        found = super().__getitem__(index)
        return tuple(map(_written, found)) if isinstance(index, slice) else _written(found)

    def __iter__(self) -> Iterator[Any]:
        """Yield the fields in order."""
        return map(_written, super().__iter__())


def _written(field: Any) -> Any:
    return field.__array__() if isinstance(field, FinalObservations) else field


def final_rows(step: BatchStep, ended: Indices) -> NDArray[np.int8]:
    """`step.final_observation[ended]`, for games that have ended, with no other row written."""
    final: Any = tuple.__getitem__(step, -1)
    rows: NDArray[np.int8] = final.of(ended) if type(final) is FinalObservations else final[ended]
    return rows
