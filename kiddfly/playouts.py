"""Whole games of uniformly random play, compiled, on threads."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, FloatRows, Integers, States, Tables, Unsigned
from kiddfly.engine.rules import TERMINAL, rules
from kiddfly.engine.streams import checked_seed, episode_streams
from kiddfly.game import Game, as_game
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import MAX_THREADS

MAX_GAMES = 10**12

_GAMES_PER_TASK = 4096
# Compiled code cannot be interrupted, so it comes back to Python about this often.
_DECISIONS_PER_CALL = 1_000_000
_CACHE_LINE_PAIR = 128


@dataclass(frozen=True, eq=False)
class RolloutResult:
    """One row for each game played."""

    returns: NDArray[np.float64]
    """[games, players]"""
    decisions: NDArray[np.int64]
    """How many actions the players took; chance outcomes are not counted."""
    truncated: NDArray[np.bool_]
    ending_counts: Mapping[str, int]
    """How many games ended in each way."""
    seconds: float
    """Wall time spent playing, without any compilation."""

    def win_shares(self) -> NDArray[np.float64]:
        """The share of all games that each seat won. Joint winners split a game."""
        best = self.returns.max(axis=1, keepdims=True)
        winners = (self.returns == best) & (best > 0) & ~self.truncated[:, None]
        credit = winners / np.maximum(winners.sum(axis=1, keepdims=True), 1)
        shares: NDArray[np.float64] = credit.mean(axis=0)
        return shares


def _play_games(
    states: States,
    tables: Tables,
    seed: Unsigned,
    start: int,
    stop: int,
    returns: FloatRows,
    decisions: Integers,
    endings: Integers,
    truncated: Flags,
) -> int:
    """Play games from `start` until `stop` or the budget. Returns the first one not played."""
    state, table = states[0], tables[0]
    budget = _DECISIONS_PER_CALL
    for index in range(start, stop):
        chance, choices, _ = episode_streams(seed, index, 0)
        play.new_game(state, table)
        length = 0
        while True:
            chance = play.resolve_chance(state, table, chance)
            if rules.current_player(state) == TERMINAL:
                break
            action, choices = play.random_action(state, table, choices)
            rules.apply_action(state, table, action)
            length += 1
        play.write_returns(state, table, returns[index])
        decisions[index] = length
        endings[index] = rules.ending(state, table)
        truncated[index] = rules.is_truncated(state)
        budget -= length
        if budget < 0:
            return index + 1
    return stop


def scratch_state(game: Game) -> NDArray[Any]:
    """A record with room on both sides, so that two threads never write to one cache line."""
    dtype = game._rules.state_dtype
    margin = _CACHE_LINE_PAIR // dtype.itemsize + 1
    return np.zeros(2 * margin + 1, dtype)[margin : margin + 1]


def rollouts(
    game: Game | str,
    games: int = 100_000,
    seed: int | None = 0,
    threads: int = 1,
    *,
    progress: Callable[[int], None] | None = None,
) -> RolloutResult:
    """Play `games` random games. Game i depends only on the seed and on i.

    `progress` is called now and then, on the calling thread, with the number of games finished.
    """
    game = as_game(game)
    games = whole_number("games", games, 1, MAX_GAMES)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    seed = checked_seed(seed)
    returns = np.zeros((games, game.num_players))
    decisions, endings = np.zeros(games, np.int64), np.zeros(games, np.int64)
    truncated = np.zeros(games, np.bool_)
    play_games = game._kernel(_play_games, threads=True)
    per_task = min(_GAMES_PER_TASK, -(-games // threads))
    cancelled = threading.Event()

    def play_task(start: int) -> int:
        states, stop = scratch_state(game), min(start + per_task, games)
        while start < stop and not cancelled.is_set():
            start = play_games(
                states, game._tables, seed, start, stop, returns, decisions, endings, truncated
            )
        return stop

    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for finished in pool.map(play_task, range(0, games, per_task)):
                if progress is not None:
                    progress(finished)
        finally:
            cancelled.set()
    seconds = time.perf_counter() - began
    counts = {name: int((endings == code).sum()) for code, name in game._rules.endings.items()}
    return RolloutResult(returns, decisions, truncated, counts, seconds)
