"""Whole games of uniformly random play, compiled, on threads."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, FloatRows, Integers, States, Tables, Unsigned
from kiddfly.engine.rules import TERMINAL, rules
from kiddfly.engine.streams import checked_seed, episode_streams
from kiddfly.game import Game, as_game
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.parallel import MAX_THREADS, run_jobs
from kiddfly.support.pickling import Pickled

MAX_GAMES = 10**12

_GAMES_PER_JOB = 4096
# Compiled code cannot be interrupted, so it comes back to Python about this often.
_DECISIONS_PER_CALL = 1_000_000
_CACHE_LINE_PAIR = 128


@dataclass(frozen=True, eq=False)
class RolloutResult(Pickled):
    """This is what `rollouts` found, with a row for each game.

    Attributes:
        returns: `[games, players]`, each seat's return.
        decisions: `[games]`, how many actions the players took. Chance outcomes are not counted.
        truncated: `[games]`, true where a game was stopped by its limit.
        ending_counts: How many games ended in each way.
        seconds: The wall time spent playing, without any compilation.
    """

    returns: NDArray[np.float64]
    decisions: NDArray[np.int64]
    truncated: NDArray[np.bool_]
    ending_counts: Mapping[str, int]
    seconds: float

    def win_shares(self) -> NDArray[np.float64]:
        """Return the share of games that each seat won, as `[players]`.

        A win is the best return in a game that was not truncated, if that is above 0. Joint winners
        split one.
        """
        best = self.returns.max(axis=1, keepdims=True)
        winners = (self.returns == best) & (best > 0) & ~self.truncated[:, None]
        credit = winners / np.maximum(winners.sum(axis=1, keepdims=True), 1)
        shares: NDArray[np.float64] = credit.mean(axis=0)
        return shares


class _Columns(NamedTuple):
    returns: FloatRows
    decisions: Integers
    endings: Integers
    truncated: Flags


def _play_games(
    states: States, tables: Tables, seed: Unsigned, start: int, stop: int, out: _Columns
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
        play.write_returns(state, table, out.returns[index])
        out.decisions[index] = length
        out.endings[index] = rules.ending(state, table)
        out.truncated[index] = rules.is_truncated(state)
        budget -= length
        if budget < 0:
            return index + 1
    return stop


def _scratch_state(game: Game) -> NDArray[Any]:
    """A record with room on both sides, so that two threads never write to one cache line."""
    dtype = game.internal.rules.state_dtype
    margin = _CACHE_LINE_PAIR // dtype.itemsize + 1
    return np.zeros(2 * margin + 1, dtype)[margin : margin + 1]


def rollouts(
    game: Game | str,
    games: int = 100_000,
    seed: int | None = 0,
    threads: int = 1,
    *,
    progress: Callable[[int], None] | None = None,
    **options: Any,
) -> RolloutResult:
    """Play whole games in which every action is drawn uniformly.

    Args:
        game: A Game or a game's id.
        games: How many to play.
        seed: Game i depends only on this and on i.
        threads: How many threads share the games.
        progress: It is called now and then, on the calling thread, with the number finished.
        options: The game's options.
    """
    game = as_game(game, **options)
    games = whole_number("games", games, 1, MAX_GAMES)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    seed, compiled = checked_seed(seed), game.internal
    decisions, endings = np.zeros((2, games), np.int64)
    out = _Columns(np.zeros((games, game.num_players)), decisions, endings, np.zeros(games, "?"))
    play_games = compiled.kernel(_play_games, threads=True)
    per_job = min(_GAMES_PER_JOB, -(-games // threads))

    def play_job(start: int) -> int:
        states, stop = _scratch_state(game), min(start + per_job, games)
        while start < stop:
            checkpoint()
            start = play_games(states, compiled.tables, seed, start, stop, out)
        return stop

    began = time.perf_counter()
    with closing(run_jobs(play_job, range(0, games, per_job), threads)) as jobs:
        for finished in jobs:
            if progress is not None:
                progress(finished)
    seconds = time.perf_counter() - began
    counts = {name: int((endings == code).sum()) for code, name in compiled.rules.endings.items()}
    return RolloutResult(out.returns, decisions, out.truncated, counts, seconds)
