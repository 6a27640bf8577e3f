"""Whole games played out on threads: compiled if the play is random, and otherwise in batches."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.balance import RolloutResult as RolloutResult
from kiddfly.arena.balance import win_credit
from kiddfly.arena.openings import BOOK, Openings
from kiddfly.compiler.memory import copy_into
from kiddfly.core.definition import Definition
from kiddfly.core.episodes import Episodes
from kiddfly.core.game import Pool, State, StateBatch, as_state, gather_states
from kiddfly.core.loading import GameOrPool, as_pool, paying_for_wins
from kiddfly.dataset import Dataset, joined, recorded
from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, FloatRows, Integers, States, Tables, Unsigned
from kiddfly.engine.rules import TERMINAL, rules
from kiddfly.engine.streams import checked_seed, drawn_places, episode_streams
from kiddfly.errors import InputError
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.bot import RANDOM
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import name_of, resolve
from kiddfly.policies.referee import AT_RANDOM, WholeGames
from kiddfly.support.arrays import byte_rows, take_records
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.parallel import MAX_THREADS, run_jobs
from kiddfly.support.tuples import with_extras

MAX_GAMES = 10**12

_RANDOM_GAMES_PER_JOB, _GAMES_PER_JOB = 4096, 128
# Compiled code cannot be interrupted, so it comes back to Python about this often.
_DECISIONS_PER_CALL = 1_000_000


class _Columns(NamedTuple):
    """A row for each game."""

    returns: FloatRows
    decisions: Integers
    endings: Integers
    truncated: Flags
    places: Integers
    """Which of the pool's games it is, filled in before play."""
    outcomes: FloatRows
    """The returns if only winning counted. Most often this is the array of the returns itself."""


def _play_games(
    starts: States,
    tables: Tables,
    seed: Unsigned,
    first: int,
    row: int,
    finals: States,
    out: _Columns,
) -> int:
    """Row r is for game `first + r`. Play on from `row`, and return the first row not played."""
    budget = _DECISIONS_PER_CALL
    while row < len(finals) and budget >= 0:
        state, table, length = finals[row], tables[out.places[row]], 0
        chance, choices, _ = episode_streams(seed, first + row, 0)
        copy_into(state, starts[out.places[row]])
        while True:
            chance = play.resolve_chance(state, table, chance)
            if rules.current_player(state) == TERMINAL:
                break
            action, choices = play.random_action(state, table, choices)
            rules.apply_action(state, table, action)
            length += 1
        play.write_returns(state, table, out.returns[row])
        out.decisions[row] = length
        out.endings[row] = rules.ending(state, table)
        out.truncated[row] = rules.is_truncated(state)
        row, budget = row + 1, budget - length
    return row


def _at_random(starts: StateBatch, seed: int, rows: slice, out: _Columns) -> NDArray[Any]:
    """Play these rows' games, and return their final states."""
    compiled, tables, row = starts.pool[0].internal, starts.pool.tables, 0
    finals = compiled.blank_states(len(out.decisions))
    play_games = compiled.kernel(_play_games, threads=True)
    while row < len(finals):
        checkpoint()
        row = play_games(starts.records, tables, seed, rows.start, row, finals, out)
    return finals


def _by_policy(
    policy: BasePolicy,
    title: str,
    random_opening: int,
    fingerprints: NDArray[np.uint64],
    datasets: dict[int, Dataset] | None,
    starts: StateBatch,
    seed: int,
    rows: slice,
    out: _Columns,
) -> NDArray[Any]:
    """The same, with the policy in every seat and a start for each row.

    `datasets` gets one, by the first of the rows.
    """
    episodes = Episodes(starts.pool, len(out.decisions))
    episodes.deal(episodes.everyone, seed, indices := np.arange(rows.start, rows.stop))
    episodes.start(episodes.everyone, positions=starts)
    chooser = AT_RANDOM if policy == RANDOM else 0  # so that the games are the kernel's
    referee = WholeGames(episodes, [policy], [title], chooser, random_opening)
    referee.game_index = indices
    if datasets is None:
        referee.play()
    else:
        datasets[rows.start] = recorded(
            episodes, referee.rounds(), len(indices) / len(fingerprints)
        )
    fingerprints[rows] = referee.fingerprints ^ starts.pool.first_places[out.places].view(np.uint64)
    out.returns[:], out.truncated[:] = episodes.games.paid, episodes.report.truncated
    out.decisions[:] = referee.decisions.sum(axis=1)
    codes = {name: code for code, name in starts.pool.rules.endings.items()}
    out.endings[:] = [codes[episodes.state(row).ending() or ""] for row in range(len(indices))]
    finals: NDArray[Any] = episodes.games.states
    return finals


def _wins_by_holding(pool: Pool, finals: NDArray[Any], out: _Columns) -> dict[str, NDArray[Any]]:
    """How many seats held each thing, and how many games they won."""
    if type(pool[0].definition).holdings is Definition.holdings:
        return {}
    credit, tallies = win_credit(out.outcomes, out.truncated), defaultdict[str, Any](int)
    for game, rows in pool.groups(out.places):
        for name, held in game.definition.holdings(take_records(finals, rows)).items():
            tallies[name] += np.array([held.sum(), credit[rows][held].sum()])
    return tallies


def _starts(pool: Pool, position: State | str | None) -> StateBatch:
    """Where each of the pool's games begins."""
    if position is None:
        starts = StateBatch(pool, pool.blank_states(len(pool)), np.arange(len(pool)))
        starts.reset()
        return starts
    if len(pool) > 1:
        raise InputError("a position belongs to one game, so rollouts of a pool cannot start there")
    if (start := as_state(pool[0], position)).is_terminal():
        raise InputError(f"cannot start from a game that is over: {start}")
    return gather_states(pool, start)


def rollouts(
    game: GameOrPool,
    games: int = 100_000,
    seed: int | None = 0,
    threads: int = 1,
    *,
    policy: str | Policy = "random",
    position: State | str | None = None,
    random_opening: int | None = None,
    final_states: bool = False,
    dataset: bool = False,
    progress: Callable[[int], None] | None = None,
    **options: Any,
) -> RolloutResult:
    """Play whole games with one policy in every seat, and return their outcomes.

    The default policy plays uniformly at random. The guide is docs/balance.md.

    Args:
        game: A Game, a game's id, or a pool, which is a list of games of which each rollout draws
            one.
        games: The number of games to play.
        seed: The randomness in game i depends only on this seed and on i, so the number of threads
            does not affect it. None takes a random seed.
        threads: The number of threads that share the games.
        policy: A policy, or a name that `kiddfly.policies.load_policy` accepts.
        position: A State, or its text, from which every game starts. It cannot be used with a pool.
        random_opening: The number of random decisions at the start of each game, which are not the
            policy's. If neither this nor `position` is given, and the policy is not "random", each
            game without chance starts from its own generated opening, as in the arena.
        final_states: Whether to keep each game's last position in the result.
        dataset: Whether to keep every decision in the result, for imitation or offline learning.
            The games are the same, but take longer to play. A policy's repeats are left out.
        progress: A callback that is given the number of games finished. It runs on the calling
            thread.
        options: The game's options, as for `load_game`.
    """
    pool = as_pool(game, **options)
    games = whole_number("games", games, 1, MAX_GAMES)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    seed, compiled, player = checked_seed(seed), pool[0].internal, resolve(policy, pool)
    starts = _starts(pool, position)
    decisions, endings, places = np.zeros((3, games), np.int64)
    returns, truncated = np.zeros((games, pool[0].num_players)), np.zeros(games, np.bool_)
    for_wins = paying_for_wins(pool)
    pays_points = for_wins is not pool
    outcomes = np.zeros_like(returns) if pays_points else returns
    out = _Columns(returns, decisions, endings, truncated, places, outcomes)
    is_free = random_opening is None and position is None and not pool[0].max_chance_outcomes()
    source = BOOK if is_free and player != RANDOM else None
    openings = Openings(pool, seed, source)
    random_opening = (
        0 if random_opening is None else whole_number("random_opening", random_opening, 0)
    )
    kept = compiled.blank_states(games if final_states else 0)
    in_kernel = player == RANDOM and not (dataset or random_opening)
    fingerprints, datasets = np.zeros(0 if in_kernel else games, np.uint64), dict[int, Dataset]()
    by_policy = partial(
        _by_policy,
        player,
        f"the policy {name_of(policy)}",
        random_opening,
        fingerprints,
        datasets if dataset else None,
    )
    per_job = min(_RANDOM_GAMES_PER_JOB if in_kernel else _GAMES_PER_JOB, -(-games // threads))
    _compile(player, pool, in_kernel)

    def jobs() -> Iterator[tuple[slice, NDArray[Any] | None]]:
        """Openings are made in order, so not on the workers."""
        for first in range(0, games, per_job):
            rows = slice(first, min(first + per_job, games))
            yield rows, openings.records(range(rows.start, rows.stop))

    def play_job(job: tuple[slice, NDArray[Any] | None]) -> tuple[int, dict[str, NDArray[Any]]]:
        rows, opened = job
        own = _Columns(*[column[rows] for column in out])
        if len(pool) > 1:
            own.places[:] = drawn_places(seed, np.arange(rows.start, rows.stop), 0, len(pool))
        if in_kernel:
            finals = _at_random(starts, seed, rows, own)
        elif opened is None:
            finals = by_policy(starts.take(own.places), seed, rows, own)
        else:
            finals = by_policy(StateBatch(pool, opened, own.places), seed, rows, own)
        if pays_points:
            own.outcomes[:] = StateBatch(for_wins, finals, own.places).returns()
        if final_states:
            byte_rows(kept)[rows] = byte_rows(finals)
        return rows.stop, _wins_by_holding(pool, finals, own)

    began, tallies = time.perf_counter(), defaultdict[str, Any](int)
    with closing(run_jobs(play_job, jobs(), threads)) as reports:
        for finished, by_holding in reports:
            for name, tally in by_holding.items():
                tallies[name] += tally
            if progress is not None:
                progress(finished)
    seconds = time.perf_counter() - began

    counts, kinds = {}, np.zeros(games, np.int16)
    for place, (code, name) in enumerate(compiled.rules.endings.items()):
        counts[name], kinds[endings == code] = int((endings == code).sum()), place
    is_first = np.full(games, player == RANDOM)
    is_first[np.unique(fingerprints, return_index=True)[1]] = True
    return with_extras(
        RolloutResult(out.returns, decisions, out.truncated, counts, seconds),
        seed=seed,
        openings=source,
        endings=kinds,
        pool_index=places if len(pool) > 1 else None,
        distinct_games=None if player == RANDOM else int(is_first.sum()),
        final_states=StateBatch(pool, kept, places.copy()) if final_states else None,
        dataset=joined(map(datasets.__getitem__, sorted(datasets)), is_first) if dataset else None,
        _fingerprints=None if player == RANDOM else fingerprints,
        _outcomes=outcomes if pays_points else None,
        # Rounded, since the order of the sums varies with the number of threads.
        _holdings={
            name: (int(held), round(float(wins), 6)) for name, (held, wins) in tallies.items()
        },
    )


def _compile(policy: BasePolicy, pool: Pool, in_kernel: bool) -> None:
    """So that compiling is not counted as playing."""
    if in_kernel:
        pool.kernel(_play_games, threads=True)
        return
    episodes = Episodes(pool, 2)
    episodes.start(episodes.everyone)
    episodes.checked(episodes.everyone[:0], episodes.everyone[:0])
    policy.warm_up(Decisions(episodes.states(episodes.everyone[:0])))
