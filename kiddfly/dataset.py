"""The decisions of whole games as arrays, for imitation and offline learning."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Pool
from kiddfly.errors import InputError, blaming
from kiddfly.storage.files import checked_path
from kiddfly.storage.growing import growing_archive
from kiddfly.storage.stored import (
    ArchiveKind,
    about_array,
    checked_format,
    exact_fields,
    open_archive,
)
from kiddfly.support.arrays import rotated
from kiddfly.support.pickling import pickled_tuple
from kiddfly.support.text import listed

KIND, FORMAT = "kiddfly dataset", 1
MAX_BYTES = 4 * 10**9

_ARCHIVE = ArchiveKind("a dataset", "a dataset is the .npz that `kiddfly rollout --dataset` writes")
_FORMS = {
    **dict.fromkeys(["observation", "action_mask"], (np.int8, 2)),
    **dict.fromkeys(["action", "player", "game_index", "pool_index"], (np.int64, 1)),
    **dict.fromkeys(["rewards", "returns"], (np.float64, 2)),
    **dict.fromkeys(["terminated", "truncated"], (np.bool_, 1)),
}


@pickled_tuple
class Dataset(NamedTuple):
    """A Dataset has one row for each of n decisions, game after game and in the order of play.

    Attributes:
        observation: `[n, size]`, the observation of the player to move.
        action_mask: `[n, actions]`, with 1 for each legal action.
        action: `[n]`, the action that was played.
        player: `[n]`, the seat that played it.
        game_index: `[n]`, the number of the game.
        pool_index: `[n]`, that game's index in the pool.
        rewards: `[n, players]`, each seat's reward between this decision and the next.
        terminated: `[n]`, true at the last decision of a game that ended by its rules.
        truncated: `[n]`, true at the last decision of a game that was stopped by its limit.
        returns: `[n, players]`, each seat's return in the whole game.
    """

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    action: NDArray[np.int64]
    player: NDArray[np.int64]
    game_index: NDArray[np.int64]
    pool_index: NDArray[np.int64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    returns: NDArray[np.float64]

    def rows(self) -> Sequence[dict[str, Any]]:
        """Return the decisions as a sequence of dicts, which torch's `DataLoader` takes.

        An index may also be a slice or a list, and then gives all those rows in one dict of arrays.
        """
        return _Rows(self)

    def __repr__(self) -> str:
        games, arrays = len(np.unique(self.game_index)), listed(self._fields)
        return f"Dataset of {len(self.action):,} decisions in {games:,} games: {arrays}"


@dataclass(frozen=True)
class _Rows(Sequence[dict[str, Any]]):
    data: Dataset

    def __len__(self) -> int:
        return len(self.data.action)

    def __getitem__(self, index: Any) -> Any:
        return {name: column[index] for name, column in self.data._asdict().items()}


def blank_dataset(pool: Pool, rows: int) -> Dataset:
    """Arrays for so many decisions of these games, yet to be filled."""
    game = pool[0]
    shapes = {"observation": game.observation_shape, "action_mask": (game.rules.num_actions,)}
    shapes |= dict.fromkeys(["rewards", "returns"], (game.num_players,))
    return Dataset._make(
        np.empty((rows, *shapes.get(name, ())), _FORMS[name][0]) for name in Dataset._fields
    )


def row_bytes(pool: Pool) -> int:
    return sum(column.nbytes for column in blank_dataset(pool, 1))


def require_room(size: int, share: float) -> None:
    """Refuse rows of so many bytes, if they are too large to be that `share` of a dataset."""
    if size > MAX_BYTES * share:
        raise InputError(
            f"these games would make a dataset of over {MAX_BYTES // 10**9} GB; play fewer at "
            "a time, each lot with its own seed"
        )


@contextmanager
def dataset_writer(
    path: str | os.PathLike[str], model: Dataset, about: Mapping[str, Any]
) -> Iterator[Callable[[Dataset], None]]:
    """Gives a function that adds rows like the `model`'s. The file appears as the block ends."""
    models = {name: column[:0] for name, column in model._asdict().items()}
    with growing_archive(path, about_array(KIND, FORMAT, about), models) as archive:
        yield lambda rows: archive.add(rows._asdict())


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Read and check the whole dataset at `path`, which `kiddfly rollout --dataset` wrote."""
    return read_dataset(path)[0]


def read_dataset(path: str | os.PathLike[str]) -> tuple[Dataset, dict[str, Any]]:
    """With its header."""
    with blaming(checked_path(path)), open_archive(path, _ARCHIVE) as archive:
        checked_format(about := archive.about(), KIND, FORMAT)
        if archive.unpacked_bytes > 1.25 * MAX_BYTES:  # earlier files may be a little over
            raise InputError(f"it unpacks to over {MAX_BYTES // 10**9} GB")
        data = Dataset(**exact_fields(archive.arrays(), Dataset._fields))
        return _checked(data), about


def _checked(data: Dataset) -> Dataset:
    for name, column in data._asdict().items():
        kind, dimensions = _FORMS[name]
        if (column.dtype, column.ndim) != (kind, dimensions):
            raise InputError(f"{name} must be an array of {kind.__name__} with {dimensions} axes")
        if column.shape[:1] != np.shape(data.action)[:1]:
            raise InputError(f"{name} must have a row for each action, not {len(column):,} rows")
    is_legal = (data.action >= 0) & (data.action < data.action_mask.shape[1])
    rows = np.flatnonzero(is_legal)
    is_legal[rows] = data.action_mask[rows, data.action[rows]]
    if (wrong := np.flatnonzero(~is_legal)).size:
        raise InputError(f"the action in row {wrong[0]} is not legal")
    if not np.isfinite(data.rewards).all():
        raise InputError("its rewards must be finite")
    return data


def rewards_to_come(data: Dataset) -> NDArray[np.float64]:
    """What each seat gets from each decision on, counted from the player to move."""
    is_last = data.terminated | data.truncated
    is_cut = np.append(np.diff(data.game_index) != 0, True) & ~is_last
    if is_cut.any():
        raise InputError(
            f"its games must be whole and in order, but one breaks off at row {is_cut.argmax()}"
        )
    paid = data.rewards.cumsum(axis=0)
    ends = np.flatnonzero(is_last)[is_last.cumsum() - is_last]
    return rotated(paid[ends] - paid + data.rewards, data.player)
