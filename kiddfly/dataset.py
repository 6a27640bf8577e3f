"""The decisions of whole games as arrays, for imitation and offline learning."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.episodes import Episodes, Indices
from kiddfly.errors import InputError
from kiddfly.storage.files import write_atomically
from kiddfly.storage.stored import pack
from kiddfly.support.arrays import byte_rows
from kiddfly.support.pickling import pickled_tuple
from kiddfly.support.text import listed

KIND, FORMAT = "kiddfly dataset", 1
MAX_BYTES = 4 * 10**9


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

    def __repr__(self) -> str:
        games, arrays = len(np.unique(self.game_index)), listed(self._fields)
        return f"Dataset of {len(self.action):,} decisions in {games:,} games: {arrays}"


def recorded(episodes: Episodes, rounds: Iterable[tuple[Indices, Any]], share: float) -> Dataset:
    """The decisions of a referee's `rounds`, as a `share` of a whole dataset."""
    report, steps, size = episodes.report, list[list[NDArray[Any]]](), 0
    shown = byte_rows(report.views), byte_rows(report.masks), report.players
    seen, nothing = [column.copy() for column in shown], episodes.everyone[:0]
    for live, actions in itertools.chain([(nothing, nothing)], rounds):  # there may be none
        view, mask, player = (column[live] for column in seen)
        step: list[NDArray[Any]] = [live, view, mask, actions, player]
        step += [episodes.games.slots["game_index"][live], episodes.places(live)]
        steps.append([*step, report.rewards[live], report.terminated[live], report.truncated[live]])
        for kept, column in zip(seen, shown, strict=True):
            kept[:] = column
        if (size := size + sum(column.nbytes for column in steps[-1])) > MAX_BYTES * share:
            raise InputError(
                f"these games would make a dataset of over {MAX_BYTES // 10**9} GB; play fewer at "
                "a time, each lot with its own seed"
            )
    slots, *columns = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(slots, kind="stable")
    returns = episodes.games.paid[slots[order]]
    return Dataset._make([*[column[order] for column in columns], returns])


def joined(parts: Iterable[Dataset], is_kept: NDArray[np.bool_]) -> Dataset:
    """`is_kept` says which games, by their index."""
    wanted = [(part, is_kept[part.game_index]) for part in parts]
    kept = [part if rows.all() else [column[rows] for column in part] for part, rows in wanted]
    return Dataset(*map(np.concatenate, zip(*kept, strict=True)))


def write_dataset(path: str | os.PathLike[str], data: Dataset, about: Mapping[str, Any]) -> None:
    write_atomically(path, [pack(KIND, FORMAT, about, data._asdict())])
