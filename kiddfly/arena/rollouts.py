"""Whole games played out on threads: compiled if the play is random, and otherwise in batches."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.balance import RolloutResult, win_credit
from kiddfly.arena.openings import Openings, usual_openings
from kiddfly.arena.scripts import Scripts, actions_in, as_dataset, in_pieces, replay_kernel
from kiddfly.compiler.memory import copy_into
from kiddfly.core.definition import Definition
from kiddfly.core.episodes import first_episodes, starting_state
from kiddfly.core.game import Pool, State, StateBatch, gather_states
from kiddfly.core.loading import GameOrPool, as_pool, paying_for_wins
from kiddfly.core.records import in_brief, options_digest
from kiddfly.dataset import Dataset, blank_dataset, dataset_writer, require_room, row_bytes
from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, FloatRows, Integers, States, Tables, Unsigned
from kiddfly.engine.rules import TERMINAL, rules
from kiddfly.engine.streams import checked_seed, drawn_places, episode_streams
from kiddfly.errors import InputError
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.bot import RANDOM, Bot
from kiddfly.policies.names import name_of, resolve
from kiddfly.policies.referee import AT_RANDOM, WholeGames
from kiddfly.support.arrays import byte_rows, copy_records, take_records
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.parallel import MAX_THREADS, run_jobs
from kiddfly.support.sharing import file_label

MAX_GAMES = 10**12

_RANDOM_GAMES_PER_JOB, _GAMES_PER_JOB = 4096, 128
_MOST_BOT_GAMES_PER_JOB, _JOBS_PER_THREAD = 1024, 16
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


class _Part(NamedTuple):
    """What a job brings back, besides the rows that it has filled in."""

    finished: int
    wins_by_holding: dict[str, NDArray[Any]]
    scripts: Scripts | None


class _Rollouts:
    """The games of one call. Each job, on any thread, fills in its own rows of the arrays."""

    def __init__(
        self,
        starts: StateBatch,
        games: int,
        seed: int,
        policy: str | Policy,
        random_opening: int,
        final_states: bool,
        dataset: bool,
    ) -> None:
        self._starts, self._seed, self._opening = starts, seed, random_opening
        pool = self._pool = starts.pool
        self._policy, self._title = resolve(policy, pool), f"the policy {name_of(policy)}"
        self.is_random = self._policy == RANDOM
        self.in_kernel = self.is_random and not random_opening
        self._for_wins, returns = paying_for_wins(pool), np.zeros((games, pool[0].num_players))
        outcomes = returns if self._for_wins is pool else np.zeros_like(returns)
        decisions, endings, places = np.zeros((3, games), np.int64)
        self._out = _Columns(returns, decisions, endings, np.zeros(games, bool), places, outcomes)
        self._fingerprints = np.zeros(0 if self.in_kernel else games, np.uint64)
        self._finals = pool.blank_states(games) if final_states else None
        self._wants_scripts, self._seen = dataset, set[int]()

    def compile(self) -> None:
        """So that compiling is not counted as playing."""
        if self._wants_scripts:
            replay_kernel(self._pool)
        if self.in_kernel:
            self._pool.kernel(_play_games, threads=True)
            return
        episodes = first_episodes(self._pool, 0, np.arange(2))
        episodes.checked(episodes.everyone[:0], episodes.everyone[:0])
        self._policy.warm_up(Decisions(episodes.states(episodes.everyone[:0])))

    def games_per_job(self, threads: int) -> int:
        """A bot's choices do not depend on its batch, and large ones spread Python's cost."""
        size, each = _GAMES_PER_JOB, -(-len(self._out.places) // threads)
        if self.in_kernel:
            size = _RANDOM_GAMES_PER_JOB
        elif isinstance(self._policy, Bot):
            size = min(max(each // _JOBS_PER_THREAD, size), _MOST_BOT_GAMES_PER_JOB)
        return min(size, each)

    def play(self, job: tuple[slice, NDArray[Any] | None]) -> _Part:
        """A job is some rows, with any openings."""
        (rows, openings), pool = job, self._pool
        out = _Columns(*[column[rows] for column in self._out])
        if len(pool) > 1:
            out.places[:] = drawn_places(self._seed, np.arange(rows.start, rows.stop), 0, len(pool))
        if self.in_kernel:
            finals, scripts = self._in_kernel(rows, out)
        elif openings is None:
            finals, scripts = self._refereed(self._starts.take(out.places), rows, out)
        else:
            finals, scripts = self._refereed(StateBatch(pool, openings, out.places), rows, out)
        if self._for_wins is not pool:
            out.outcomes[:] = StateBatch(self._for_wins, finals, out.places).returns()
        if self._finals is not None:
            byte_rows(self._finals)[rows] = byte_rows(finals)
        return _Part(rows.stop, _wins_by_holding(pool, finals, out), scripts)

    def _in_kernel(self, rows: slice, out: _Columns) -> tuple[NDArray[Any], Scripts | None]:
        """Play these rows' games at random. Return their final states, and any scripts."""
        pool, starts, row = self._pool, self._starts.records, 0
        finals = pool.blank_states(len(out.places))
        play_games = pool.kernel(_play_games, threads=True)
        while row < len(finals):
            checkpoint()
            row = play_games(starts, pool.tables, self._seed, rows.start, row, finals, out)
        if not self._wants_scripts:
            return finals, None
        require_room(int(out.decisions.sum()) * row_bytes(pool), self._share(out))
        indices = np.arange(rows.start, rows.stop)
        with np.errstate(over="ignore"):  # streams wrap round on purpose
            chance, choices, _ = episode_streams(np.uint64(self._seed), indices, 0 * indices)
        beginning = take_records(starts, out.places), chance, choices
        return finals, _scripts(beginning, indices, out, indices[:0])

    def _refereed(
        self, starts: StateBatch, rows: slice, out: _Columns
    ) -> tuple[NDArray[Any], Scripts | None]:
        """The same, with the policy in every seat and a start for each row."""
        pool, indices = self._pool, np.arange(rows.start, rows.stop)
        episodes = first_episodes(pool, self._seed, indices, starts)
        chooser = AT_RANDOM if self.is_random else 0  # so that the games are the kernel's
        referee = WholeGames(episodes, [self._policy], [self._title], chooser, self._opening)
        referee.game_index = indices
        states, slots = episodes.games.states, episodes.games.slots
        beginning = copy_records(states), slots["chance"].copy(), slots["choices"].copy()
        if self._wants_scripts:
            actions = actions_in(referee.rounds(), pool, self._share(out))
        else:
            referee.play()
        self._fingerprints[rows] = referee.fingerprints()
        out.returns[:], out.truncated[:] = episodes.games.paid, episodes.report.truncated
        out.decisions[:] = referee.decisions.sum(axis=1)
        codes = {name: code for code, name in pool.rules.endings.items()}
        out.endings[:] = [codes[episodes.state(row).ending() or ""] for row in range(len(indices))]
        return states, _scripts(beginning, indices, out, actions) if self._wants_scripts else None

    def _share(self, out: _Columns) -> float:
        return len(out.places) / len(self._out.places)

    def without_repeats(self, games: Scripts) -> Scripts:
        """Give it each job's games in order. A random game is a sample of its own, and stays."""
        if self.is_random:
            return games
        fresh = []
        for row, fingerprint in enumerate(self._fingerprints[games.game_index].tolist()):
            fresh += [row] * (fingerprint not in self._seen)
            self._seen.add(fingerprint)
        return games.take(np.array(fresh, np.int64))

    def result(
        self, seconds: float, openings: str | None, holdings: Any, dataset: Dataset | None
    ) -> RolloutResult:
        pool, out, finals = self._pool, self._out, self._finals
        counts, endings = {}, np.zeros(len(out.endings), np.int16)
        for place, (code, name) in enumerate(pool.rules.endings.items()):
            counts[name], endings[out.endings == code] = int((out.endings == code).sum()), place
        return RolloutResult(
            out.returns,
            out.decisions,
            out.truncated,
            counts,
            seconds,
            seed=self._seed,
            openings=openings,
            endings=endings,
            pool_index=out.places if len(pool) > 1 else None,
            distinct_games=None if self.is_random else len(np.unique(self._fingerprints)),
            final_states=None if finals is None else StateBatch(pool, finals, out.places.copy()),
            dataset=dataset,
            _holdings=holdings,
            _fingerprints=None if self.is_random else self._fingerprints,
            _outcomes=None if self._for_wins is pool else out.outcomes,
        )


def _scripts(beginning: Any, indices: Integers, out: _Columns, actions: Integers) -> Scripts:
    """The `beginning` is the games' first states and their two streams."""
    firsts = out.decisions.cumsum() - out.decisions
    columns = indices, out.places, out.decisions, out.returns, out.truncated, firsts
    return Scripts._make([*beginning, *columns, actions])


@contextmanager
def _written_to(
    path: str | os.PathLike[str], pool: Pool, settings: dict[str, Any]
) -> Iterator[Callable[[Scripts], None]]:
    """Gives a function that adds games to that dataset."""

    def add(games: Scripts) -> None:
        for rows in in_pieces(pool, games):
            add_rows(rows)

    about = {**in_brief(pool), "options_digest": options_digest(pool), **settings}
    with dataset_writer(path, blank_dataset(pool, 0), about) as add_rows:
        yield add


def dataset_lengths(result: RolloutResult) -> NDArray[np.int64]:
    """The number of rows of each game that a dataset of these rollouts holds."""
    lengths, fingerprints = result.decisions, result._fingerprints  # noqa: SLF001
    if fingerprints is not None:
        lengths = lengths[np.unique(fingerprints, return_index=True)[1]]
    return lengths[lengths > 0]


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
    return gather_states(pool, starting_state(pool[0], position))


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
    dataset: bool | str | os.PathLike[str] = False,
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
            The games are the same, and a policy's repeats are left out. Given a path, it writes
            them to that .npz file instead, as they are played, which takes next to no memory.
        progress: A callback that is given the number of games finished. It runs on the calling
            thread.
        options: The game's options, as for `load_game`.
    """
    pool = as_pool(game, **options)
    games = whole_number("games", games, 1, MAX_GAMES)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    opening = 0 if random_opening is None else whole_number("random_opening", random_opening, 0)
    seed, starts = checked_seed(seed), _starts(pool, position)
    run = _Rollouts(starts, games, seed, policy, opening, final_states, bool(dataset))
    has_own_start = random_opening is not None or position is not None
    source = None if has_own_start or run.is_random else usual_openings(pool[0])
    openings = Openings(pool, seed, source)  # they are made in order, so not on the workers
    size = run.games_per_job(threads)
    parts = (slice(first, min(first + size, games)) for first in range(0, games, size))
    jobs = ((rows, openings.records(range(games)[rows])) for rows in parts)
    kept, tallies = list[Scripts](), defaultdict[str, Any](int)
    keeping: AbstractContextManager[Callable[[Scripts], None]] = nullcontext(kept.append)
    if dataset and isinstance(dataset, str | os.PathLike):
        about = {"policy": file_label(name_of(policy)), "seed": seed}
        about |= {"position": position and str(position), "random_opening": opening}
        keeping = _written_to(dataset, pool, about | {"openings": source})
    run.compile()
    began = time.perf_counter()
    with keeping as keep, closing(run_jobs(run.play, jobs, threads)) as reports:
        for finished, by_holding, scripts in reports:
            for name, tally in by_holding.items():
                tallies[name] += tally
            if scripts is not None:
                keep(run.without_repeats(scripts))
            if progress is not None:
                progress(finished)
    data = as_dataset(pool, kept) if kept else None
    # Rounded, since the order of the sums varies with the number of threads.
    holdings = {name: (int(held), round(float(wins), 6)) for name, (held, wins) in tallies.items()}
    return run.result(time.perf_counter() - began, source, holdings, data)
