"""Run an arena: play those games of a round robin or a comparison that are not yet in its file."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kiddfly.arena import standard as protocol
from kiddfly.arena.evidence import MIN_DEALS
from kiddfly.arena.journal import Journal, RecordFolder
from kiddfly.arena.match import Match, play_match, report_death
from kiddfly.arena.openings import BOOK, Openings, Positions, checked_openings
from kiddfly.arena.results import ArenaResult, result_of
from kiddfly.arena.schedule import Setup, checked_groups
from kiddfly.core.game import Pool
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.core.registry import rules_digest
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.policies import Policy, load_policy
from kiddfly.policies.names import Entries, by_name, name_of, portable, require_known, resolve
from kiddfly.storage.reading import user_path
from kiddfly.storage.writing import sole_writer, writing_to
from kiddfly.support.checks import one_of, require_flags, whole_number
from kiddfly.support.parallel import MAX_THREADS, run_jobs
from kiddfly.support.statistics import require_scipy
from kiddfly.support.user_code import is_of_code, note_use

DEFAULT_GAMES, DEFAULT_BATCH_SIZE, MAX_GAMES = 200, 32, 10**9

Entrants = Mapping[str, str | Policy]


@dataclass(frozen=True)
class RunOptions:
    """Where games are played and kept. None of this changes a result."""

    workers: int
    processes: bool
    ray: str | bool
    batch_size: int
    out: str | os.PathLike[str] | None
    records: str | os.PathLike[str] | None
    assume_unchanged: bool

    def __post_init__(self) -> None:
        whole_number("workers", self.workers, 1, MAX_THREADS)
        whole_number("batch_size", self.batch_size, 1)
        require_flags(processes=self.processes, assume_unchanged=self.assume_unchanged)


def set_up(
    pool: Pool,
    entrants: Entrants,
    seed: int | None,
    random_opening: int | None = None,
    openings: Positions | None = None,
) -> tuple[Setup, Entrants]:
    """Check the settings and load the policies, which come back as they are sent to workers."""
    game, loaded = pool[0], {name: resolve(given, pool) for name, given in entrants.items()}
    if len(pool) > 1 and openings is not None:
        raise InputError(
            "given openings are positions of one game, so a pool takes none; "
            "its deals start from varied openings, or use random_opening (--random-opening)"
        )
    has_own_start = random_opening is not None or openings is not None
    usual = None if has_own_start or game.max_chance_outcomes() else BOOK
    setup = Setup(
        pool,
        tuple(entrants),
        checked_seed(seed),
        0 if random_opening is None else whole_number("random_opening", random_opening, 0),
        usual if openings is None else checked_openings(game, openings),
        has_own_start,
        seeds_by_game_index=game.num_players == 1 and openings is None and usual is None,
        digests={name: policy.digest() for name, policy in loaded.items()},
        rules=rules_digest(type(game.definition)),
    )
    sent = {name: portable(entrants[name], policy) for name, policy in loaded.items()}
    for name, policy in sent.items() if openings is None else []:
        advice = "start the deals from positions that it has, with openings (--openings)"
        if callable(policy):  # a solution that fits a pool has the same start in each
            require_known(policy, name, game.new_initial_state(), advice)
    return setup, sent


class League(ExitStack):
    """It holds its files until it is closed. `games` are all those of the first so many `deals`.

    With `hosts`, only the games that compare one of those with another policy are played. Any
    `groups` may name policies that are only in the file, and replace the groups there.
    """

    def __init__(
        self,
        setup: Setup,
        entrants: Entrants,
        deals: int,
        options: RunOptions,
        hosts: Sequence[str] | None,
        groups: Any = None,
    ) -> None:
        super().__init__()
        self.setup, self._deals, self._options = setup, deals, options
        self._journal: Journal | None = None
        self._folder: RecordFolder | None = None
        with ExitStack() as opened:
            self._open_outputs(opened, entrants, hosts is None, groups)
            self.push(opened.pop_all())
        stored = self._journal.games.values() if self._journal else ()
        self.games = {game.fixture: game for game in stored if game.deal < deals}
        number = self.setup.policies.index
        self._policies = {number(name): policy for name, policy in entrants.items()}
        wanted = set(map(number, entrants if hosts is None or setup.is_solo else hosts))
        self._parties = [
            party
            for party in self.setup.parties()
            if self._policies.keys() >= set(party) and wanted & set(party)
        ]

    def _open_outputs(
        self, stack: ExitStack, entrants: Entrants, plays_all: bool, groups: Any
    ) -> None:
        """Neither is written until both are known to be this arena's alone."""
        out, records, journal = self._options.out, self._options.records, None
        if out is not None:
            stack.enter_context(sole_writer(out))
            journal = Journal(out, self.setup, plays_all, self._options.assume_unchanged)
            self._journal, self.setup = stack.enter_context(closing(journal)), journal.setup
            for name, policy in entrants.items():
                if (digest := self.setup.digests[name]) and is_of_code(digest):
                    stack.callback(note_use, load_policy(policy, self.setup.pool), digest)
        if groups is not None:
            self.setup = replace(self.setup, groups=checked_groups(groups, self.setup.policies))
        if records:
            with writing_to(records):
                user_path(records).mkdir(parents=True, exist_ok=True)
            stack.enter_context(sole_writer(records))
            self._folder = RecordFolder(records, self.setup)
            self._folder.require_own(None if journal is None or journal.is_new else journal.games)
        if journal is not None:
            journal.begin(self.setup)

    def play(
        self,
        progress: Callable[[int, int], None] | None,
        is_done: Callable[[], bool] = lambda: False,
    ) -> None:
        """After each batch, `progress` is told how many games are finished, and of how many."""
        options, wanted, shared = self._options, set(self._parties), self.setup
        total = self._deals * len(wanted) * self.setup.games_per_deal
        done = sum(fixture.party in wanted for fixture in self.games)
        if isinstance(shared.openings, tuple):  # a worker is sent only those that it needs
            shared = replace(shared, openings=())
        play, on_death = partial(play_match, shared), partial(report_death, shared)
        reports = run_jobs(
            play, self._matches(), options.workers, options.ray, on_death, options.processes
        )
        with closing(reports):
            for played, records, error in reports:
                if self._folder is not None:
                    self._folder.add(records)
                if self._journal is not None:
                    self._journal.append(played)
                self.games.update({game.fixture: game for game in played})
                done += len(played)
                if progress is not None:
                    progress(done, total)
                if is_done():
                    return
                if error is not None:
                    error.result = result_of(self.setup, self.games.values())
                    raise error

    def _matches(self) -> Iterator[Match]:
        setup = self.setup
        openings = Openings(setup.pool, setup.seed, setup.openings)
        stride = max(self._options.batch_size // setup.games_per_deal, 1)
        for first in range(0, self._deals, stride):
            for party in self._parties:
                deals = range(first, min(first + stride, self._deals))
                fixtures = [
                    f for d in deals for f in setup.fixtures(party, d) if f not in self.games
                ]
                if fixtures:
                    starts = openings.records([fixture.deal for fixture in fixtures])
                    policies = {number: self._policies[number] for number in party}
                    yield Match(policies, fixtures, starts, bool(self._folder))


def arena(
    game: GameOrPool,
    policies: Entries,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    workers: int = 1,
    *,
    random_opening: int | None = None,
    openings: Positions | None = None,
    gauntlet: str | Policy | None = None,
    groups: Mapping[str, Iterable[str] | str] | None = None,
    standard: bool = False,
    out: str | os.PathLike[str] | None = None,
    records: str | os.PathLike[str] | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    processes: bool = False,
    ray: str | bool = False,
    progress: Callable[[int, int], None] | None = None,
    assume_unchanged: bool = False,
) -> ArenaResult:
    """Play a round robin between policies, and return the games with their statistics.

    A *deal* is one seed for the dice and draws, or in a game without chance one opening. Each pair
    of policies plays each deal in every seating, so that luck and the advantage of a seat tend to
    cancel out. In a one-player game each policy plays the same deals alone, and one policy is
    enough. The guide is docs/arena.md.

    Args:
        game: A Game, a game's id, or a pool, which is a list of games of which each deal draws one.
        policies: A list of policies or their names, or a dict that maps your own names to them.
            List a policy twice to have it play against itself.
        games: The minimum number of games for each pair, or for each policy in a one-player game.
            It is rounded up to whole deals.
        seed: The seed of the deals and the policies. The number of workers and the batch size do
            not affect the results of policies that take their randomness from it.
        workers: The number of threads or processes that play at once.
        random_opening: The number of random decisions at the start of each deal. If neither this
            nor `openings` is given, each deal of a game without chance starts from its own
            generated opening.
        openings: Positions from which the deals start in turn, as a list or as a file with one
            position's text on each line. It cannot be used with a pool.
        gauntlet: One of the policies. If it is given, only the pairs that include it are played.
        groups: A dict from a group's name to the names of its policies, such as several training
            seeds of one method. The result can then compare whole groups.
        standard: Whether to use the standard protocol, which rates the policies against a fixed set
            of built-in bots, with a fixed seed and number of games. Its ratings can be compared
            between runs.
        out: A results file, to which games are appended as they finish. If it exists, the run
            resumes: its games are not played again, and new policies can be added.
        records: A folder in which to save the record of every game.
        batch_size: The approximate number of games that are played as one batch.
        processes: Whether the workers are processes instead of threads, so that policies written in
            Python can run in parallel.
        ray: True to play on a local Ray instance, or the address of a Ray cluster.
        progress: A callback that is given the number of games finished and the total.
        assume_unchanged: Whether to resume `out` although a policy or the game's code has changed
            since, or its contents cannot be known. By default that is refused.

    Raises:
        PolicyError: A policy raised an exception or chose an illegal action.
    """
    require_scipy()
    pool, named = as_pool(game), by_name(policies)
    options = RunOptions(workers, processes, ray, batch_size, out, records, assume_unchanged)
    games, hosts = whole_number("games", games, 1, MAX_GAMES), None
    if standard:
        given = {"random_opening": random_opening, "openings": openings, "gauntlet": gauntlet}
        taken = ["games"] * (games != DEFAULT_GAMES) + ["seed"] * (seed != 0)
        if taken := taken + [key for key, value in given.items() if value is not None]:
            raise InputError(f"the standard protocol decides {taken[0]}, so leave that out")
        protocol.require_one_game(pool)
        setup, entrants = set_up(pool, protocol.with_yardsticks(pool[0], named), protocol.SEED)
        setup = replace(setup, protocol=protocol.protocol_of(pool[0]), seeds_by_game_index=False)
        protocol.require_standard(setup)
        deals, hosts = protocol.deals(pool[0]), protocol.yardsticks(pool[0])
    else:
        setup, entrants = set_up(pool, named, seed, random_opening, openings)
        deals = max(-(-games // setup.games_per_deal), MIN_DEALS)
    if gauntlet is not None:
        hosts = (_name_among(named, gauntlet),)
    with League(setup, entrants, deals, options, hosts, groups) as league:
        league.play(progress)
    if not any(sum(played.decisions) for played in league.games.values()):
        warnings.warn("every game ended before a policy was asked to move", stacklevel=2)
    return result_of(league.setup, league.games.values())


def _name_among(named: Entrants, policy: str | Policy) -> str:
    if isinstance(policy, str) and policy in named:
        return policy
    names = (name for name, entered in named.items() if entered is policy)
    return one_of("gauntlet", next(names, name_of(policy)), named)
