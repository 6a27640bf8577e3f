"""The decisions of whole games as arrays, for imitation and offline learning."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.errors import InputError
from kiddfly.files.archives import pack
from kiddfly.files.writing import write_atomically
from kiddfly.running.episodes import Episodes, Indices
from kiddfly.support.arrays import byte_rows
from kiddfly.support.version import __version__

KIND, FORMAT = "kiddfly dataset", 1
MAX_BYTES = 4 * 10**9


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


class Recorder:
    """It plays actions in one batch of games and keeps them, in a `share` of a whole dataset."""

    def __init__(self, episodes: Episodes, share: float) -> None:
        self._episodes, self._share = episodes, share
        self._steps, self._bytes = list[list[NDArray[Any]]](), 0
        self.play(episodes.everyone[:0], episodes.everyone[:0])  # as there may be no decision

    def play(self, live: Indices, actions: NDArray[np.int64]) -> None:
        episodes, report = self._episodes, self._episodes.report
        seen = byte_rows(report.views)[live], byte_rows(report.masks)[live]
        step: list[NDArray[Any]] = [live, *seen, actions, report.players[live]]
        episodes.play(live, actions)
        step += [episodes.games.slots["game_index"][live], episodes.places(live)]
        step += [report.rewards[live], report.terminated[live], report.truncated[live]]
        self._steps.append(step)
        self._bytes += sum(column.nbytes for column in step)
        if self._bytes > MAX_BYTES * self._share:
            raise InputError(
                f"these games would make a dataset of over {MAX_BYTES // 10**9} GB; play fewer at "
                "a time, each lot with its own seed"
            )

    def dataset(self) -> Dataset:
        slots, *columns = map(np.concatenate, zip(*self._steps, strict=True))
        order = np.argsort(slots, kind="stable")
        returns = self._episodes.games.paid[slots[order]]
        return Dataset._make([*[column[order] for column in columns], returns])


def joined(parts: Iterable[Dataset], is_kept: NDArray[np.bool_]) -> Dataset:
    """`is_kept` says which games, by their index."""
    wanted = [(part, is_kept[part.game_index]) for part in parts]
    kept = [part if rows.all() else [column[rows] for column in part] for part, rows in wanted]
    return Dataset(*map(np.concatenate, zip(*kept, strict=True)))


def write_dataset(path: str | os.PathLike[str], data: Dataset, about: Mapping[str, Any]) -> None:
    header = {"kind": KIND, "format": FORMAT, "kiddfly": __version__, **about}
    write_atomically(path, [pack(header, data._asdict())])
