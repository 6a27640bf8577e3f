"""Run an arena: play those games of a round robin or a comparison that are not yet in its file."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kiddfly.arena import standard as standards
from kiddfly.arena.evidence import MIN_DEALS
from kiddfly.arena.journal import Journal, RecordFolder
from kiddfly.arena.match import Match, MatchReport, play_match, report_death
from kiddfly.arena.openings import Openings, Positions, checked_openings, usual_openings
from kiddfly.arena.played import GameTable, joined, table_of
from kiddfly.arena.results import ArenaResult, result_in
from kiddfly.arena.schedule import Party, Seating, Setup, checked_groups
from kiddfly.core.game import Pool
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.core.registry import rules_digest
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.policies import Policy, load_policy
from kiddfly.policies.names import Entries, by_name, name_of, portable, require_known, resolve
from kiddfly.storage.files import sole_writer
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


class League:
    """The policies of an arena or a comparison, loaded and checked, and their `games` so far."""

    def __init__(
        self,
        pool: Pool,
        entrants: Entrants,
        seed: int | None,
        random_opening: int | None = None,
        openings: Positions | None = None,
        protocol: str | None = None,
    ) -> None:
        game, loaded = pool[0], {name: resolve(given, pool) for name, given in entrants.items()}
        has_own_start = random_opening is not None or openings is not None
        usual = None if has_own_start else usual_openings(game)
        starts = usual if openings is None else checked_openings(pool, openings)
        self.setup = Setup(
            pool,
            tuple(entrants),
            checked_seed(seed),
            0 if random_opening is None else whole_number("random_opening", random_opening, 0),
            starts,
            has_own_start,
            protocol,
            seeds_by_game_index=game.num_players == 1 and not (starts or protocol),
            digests={name: policy.digest() for name, policy in loaded.items()},
            rules=rules_digest(type(game.definition)),
        )
        self.games: list[GameTable] = []
        self._entrants = {name: portable(entrants[name], loaded[name]) for name in entrants}
        for name, policy in self._entrants.items() if openings is None else []:
            advice = "start the deals from positions that it has, with openings (--openings)"
            if callable(policy):  # a solution that fits a pool has the same start in each
                require_known(policy, name, game.new_initial_state(), advice)

    def play(
        self,
        deals: int,
        options: RunOptions,
        hosts: Sequence[str] | None = None,
        groups: Any = None,
        progress: Callable[[int, int], None] | None = None,
        is_done: Callable[[], bool] = lambda: False,
    ) -> None:
        """Play those games of so many `deals` that the file lacks, or stop once it `is_done`.

        With `hosts`, only the games that compare one of those with another policy are played. Any
        `groups` may name policies that are only in the file, and replace the groups there.
        """
        with ExitStack() as stack:
            journal, folder = self._open_outputs(stack, options, hosts is None, groups)
            stored = journal.games if journal else table_of(self.setup, [])
            if not (is_wanted := stored.deal < deals).all():
                stored = stored.take(is_wanted)
            self.games.append(stored)
            if is_done():
                return
            parties = self.setup.parties(self._entrants, hosts)
            total = deals * len(parties) * self.setup.games_per_deal
            finished = stored.rows_by_party()
            done = sum(len(finished.get(party, ())) for party in parties)
            matches = self._matches(parties, deals, stored, options.batch_size, folder is not None)
            for played, records, error in stack.enter_context(closing(self._run(matches, options))):
                if folder is not None:
                    folder.add(records)
                self.games.append(games := table_of(self.setup, played))
                if journal is not None:
                    journal.append(games)
                done += len(played)
                if progress is not None:
                    progress(done, total)
                if is_done():
                    return
                if error is not None:
                    error.result = self.result()
                    raise error

    def result(self) -> ArenaResult:
        return result_in(self.setup, joined(self.setup, self.games))

    def _open_outputs(
        self, stack: ExitStack, options: RunOptions, plays_all: bool, groups: Any
    ) -> tuple[Journal | None, RecordFolder | None]:
        """Neither is written until both are known to be this arena's alone."""
        journal = folder = None
        if options.out is not None:
            stack.enter_context(sole_writer(options.out))
            journal = Journal(options.out, self.setup, plays_all, options.assume_unchanged)
            self.setup = stack.enter_context(closing(journal)).setup
            for name, policy in self._entrants.items():
                if (digest := self.setup.digests[name]) and is_of_code(digest):
                    stack.callback(note_use, load_policy(policy, self.setup.pool), digest)
        if groups is not None:
            self.setup = replace(self.setup, groups=checked_groups(groups, self.setup.policies))
        if options.records:
            folder = RecordFolder(options.records, self.setup)
            stack.enter_context(sole_writer(options.records))
            folder.require_own(None if journal is None or journal.is_new else journal.games)
        if journal is not None:
            journal.begin(self.setup)
        return journal, folder

    def _run(self, matches: Iterator[Match], on: RunOptions) -> Generator[MatchReport, None, None]:
        shared = self.setup
        if isinstance(shared.openings, tuple):  # a worker is sent only those that it needs
            shared = replace(shared, openings=())
        play, on_death = partial(play_match, shared), partial(report_death, shared)
        return run_jobs(play, matches, on.workers, on.ray, on_death, on.processes)

    def _matches(
        self,
        parties: list[Party],
        deals: int,
        stored: GameTable,
        batch_size: int,
        wants_records: bool,
    ) -> Iterator[Match]:
        setup, stride = self.setup, max(batch_size // self.setup.games_per_deal, 1)
        openings = Openings(setup.pool, setup.seed, setup.openings)
        had = _deals_by_seating(stored)
        for first in range(0, deals, stride):
            for party in parties:
                every = setup.fixtures(party, range(deals)[first : first + stride])
                if fixtures := [each for each in every if each.deal not in had[each.seating]]:
                    starts = openings.records([fixture.deal for fixture in fixtures])
                    policies = {number: self._entrants[setup.policies[number]] for number in party}
                    yield Match(policies, fixtures, starts, wants_records)


def _deals_by_seating(games: GameTable) -> Mapping[Seating, set[int]]:
    deals = defaultdict(set)
    seatings = zip(*games.seating.T.tolist(), strict=True)
    for seating, deal in zip(seatings, games.deal.tolist(), strict=True):
        deals[seating].add(deal)
    return deals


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
            between runs. `game` must have its default options, or be a pool of the game's whole
            set `test`, in order, whose protocol has a name of its own.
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
        hosts, protocol = standards.yardsticks(pool[0]), standards.protocol_for(pool)
        league = League(pool, standards.with_bots(hosts, named), standards.SEED, protocol=protocol)
        deals = standards.deals(pool[0])
    else:
        league = League(pool, named, seed, random_opening, openings)
        deals = max(-(-games // league.setup.games_per_deal), MIN_DEALS)
    if gauntlet is not None:
        hosts = (_name_among(named, gauntlet),)
    league.play(deals, options, hosts, groups, progress)
    if not any(games.decisions.any() for games in league.games):
        warnings.warn("every game ended before a policy was asked to move", stacklevel=2)
    return league.result()


def _name_among(named: Entrants, policy: str | Policy) -> str:
    if isinstance(policy, str) and policy in named:
        return policy
    names = (name for name, entered in named.items() if entered is policy)
    return one_of("gauntlet", next(names, name_of(policy)), named)
