"""Play the games of an arena or a comparison that are not yet in its file."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from kiddfly.arena.entrants import Entrant, checked_groups
from kiddfly.arena.journal import Journal
from kiddfly.arena.match import Match, Mishap, play_match, report_death
from kiddfly.arena.openings import BOOK, Openings, checked_openings
from kiddfly.arena.record_folder import RecordFolder
from kiddfly.arena.results_file import Games
from kiddfly.arena.schedule import Setup
from kiddfly.core.game import Pool, State
from kiddfly.core.registry import rules_digest
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.policies import load_policy
from kiddfly.policies.names import require_known
from kiddfly.storage.reading import user_path
from kiddfly.storage.writing import sole_writer, writing_to
from kiddfly.support.checks import require_flags, whole_number
from kiddfly.support.parallel import MAX_THREADS, run_jobs
from kiddfly.support.user_code import is_of_code, note_use

DEFAULT_BATCH_SIZE, MAX_GAMES = 32, 10**9

Positions = str | os.PathLike[str] | Iterable[State | str]


@dataclass(frozen=True, kw_only=True)
class Venue:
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


class Request(NamedTuple):
    """What is to be played."""

    setup: Setup
    entrants: Mapping[str, Entrant]
    hosts: tuple[str, ...] | None = None
    """If given, only the games that compare one of these with another policy are played."""
    groups: Any = None
    """They may name policies that are only in the file, and replace any groups there."""


def new_request(
    pool: Pool,
    entrants: Mapping[str, Entrant],
    seed: int | None,
    random_opening: int | None,
    openings: Positions | None,
) -> Request:
    game, *rest = pool
    if rest and openings is not None:
        raise InputError(
            "given openings are positions of one game, so a pool takes none; "
            "its deals start from varied openings, or use random_opening (--random-opening)"
        )
    has_own_start = random_opening is not None or openings is not None
    usual = None if has_own_start or game.max_chance_outcomes() else BOOK
    setup = Setup(
        game,
        tuple(entrants),
        checked_seed(seed),
        0 if random_opening is None else whole_number("random_opening", random_opening, 0),
        tuple((name, entrant.digest) for name, entrant in entrants.items()),
        usual if openings is None else checked_openings(game, openings),
        rest_of_pool=tuple(rest),
        rules=rules_digest(type(game.definition)),
        has_own_start=has_own_start,
    )
    for name, entrant in entrants.items() if openings is None else []:
        advice = "start the deals from positions that it has, with openings (--openings)"
        if callable(entrant.policy):  # a solution that fits a pool has the same start in each
            require_known(entrant.policy, name, game.new_initial_state(), advice)
    return Request(setup, entrants)


class League(ExitStack):
    """It holds its files until it is closed. `games` are all those of the deals that are wanted."""

    def __init__(self, request: Request, deals: int, venue: Venue) -> None:
        super().__init__()
        self.setup, self._deals, self._venue = request.setup, deals, venue
        self._journal: Journal | None = None
        self._folder: RecordFolder | None = None
        with ExitStack() as opened:
            self._open_outputs(opened, request)
            self.push(opened.pop_all())
        stored: Games = self._journal.games if self._journal else {}
        self.games: Games = {f: game for f, game in stored.items() if f.deal < deals}
        number = self.setup.policies.index
        self._policies = {
            number(name): entrant.policy for name, entrant in request.entrants.items()
        }
        hosts = set(map(number, request.hosts or request.entrants))
        self._parties = [
            party
            for party in self.setup.parties()
            if self._policies.keys() >= set(party) and (self.setup.is_solo or hosts & set(party))
        ]

    def _open_outputs(self, stack: ExitStack, request: Request) -> None:
        """Neither is written until both are known to be this arena's alone."""
        out, records, journal = self._venue.out, self._venue.records, None
        if out is not None:
            stack.enter_context(sole_writer(out))
            journal = Journal(out, self.setup, request.hosts is None, self._venue.assume_unchanged)
            self._journal, self.setup = stack.enter_context(closing(journal)), journal.setup
            for policy, digest in request.entrants.values():
                if is_of_code(digest):
                    stack.callback(note_use, load_policy(policy, self.setup.pool), digest)
        if request.groups is not None:
            groups = checked_groups(request.groups, self.setup.policies)
            self.setup = replace(self.setup, groups=groups)
        if records:
            with writing_to(records):
                user_path(records).mkdir(parents=True, exist_ok=True)
            stack.enter_context(sole_writer(records))
            self._folder = RecordFolder(records, self.setup)
            self._folder.require_own(None if journal is None or journal.is_new else journal.games)
        if journal is not None:
            journal.begin(self.setup)

    def play(self, goes_on: Callable[[int, int], bool]) -> Mishap | None:
        """After each batch, `goes_on` is told how many games are finished, and of how many."""
        venue, wanted = self._venue, set(self._parties)
        total = self._deals * len(wanted) * self.setup.games_per_deal
        done = sum(fixture.party in wanted for fixture in self.games)
        shared = self.setup
        if isinstance(shared.openings, tuple):  # a worker is sent only those that it needs
            shared = replace(shared, openings=())
        play, on_death = partial(play_match, shared), partial(report_death, shared)
        reports = run_jobs(
            play, self._matches(), venue.workers, venue.ray, on_death, venue.processes
        )
        with closing(reports):
            for report in reports:
                if self._folder is not None:
                    self._folder.add(report.records)
                if self._journal is not None:
                    self._journal.append(report.played)
                self.games.update({played.fixture: played for played in report.played})
                done += len(report.played)
                if not goes_on(done, total):
                    return None
                if report.mishap is not None:
                    return report.mishap
        return None

    def _matches(self) -> Iterator[Match]:
        setup = self.setup
        openings = Openings(setup.pool, setup.seed, setup.openings)
        stride = max(self._venue.batch_size // setup.games_per_deal, 1)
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
