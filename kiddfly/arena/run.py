"""Run an arena."""

import os
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any

from kiddfly.arena.journal import Journal
from kiddfly.arena.match import Match, Mishap, play_match, report_death
from kiddfly.arena.record_folder import RecordFolder
from kiddfly.arena.result import MIN_DEALS, ArenaResult
from kiddfly.arena.results_file import Games, current_versions
from kiddfly.arena.schedule import Fixture, Setup
from kiddfly.arena.statistics import require_scipy
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.files.reading import user_path
from kiddfly.files.writing import sole_writer, writing_to
from kiddfly.game import Game, as_game
from kiddfly.policies import Network, Policy, load_policy
from kiddfly.policies.names import identity_of, name_of
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import run_jobs

DEFAULT_GAMES, DEFAULT_BATCH_SIZE = 200, 32


class PolicyError(RuntimeError):
    """A policy raised or played illegally. `arena` makes this from its report of the `mishap`.

    Attributes:
        policy: The policy's name.
        record: The game up to the decision at which it failed.
        result: The games that were finished.
    """

    def __init__(self, mishap: Mishap, result: ArenaResult) -> None:
        super().__init__(f"the policy {mishap.policy} {mishap.complaint}")
        self.policy = mishap.policy
        self.record = mishap.record
        self.result = result
        if mishap.traceback:
            self.add_note(mishap.traceback)
        self._mishap = mishap

    def __reduce__(self) -> tuple[Any, ...]:
        return PolicyError, (self._mishap, self.result)


def arena(
    game: Game | str,
    policies: Iterable[str | Policy] | Mapping[str, str | Policy],
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    workers: int = 1,
    *,
    random_opening: int = 0,
    out: str | os.PathLike[str] | None = None,
    records: str | os.PathLike[str] | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    ray: str | bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ArenaResult:
    """Play a round robin between policies, and return what it shows.

    In a one-player game each policy plays the same deals alone, and one policy is enough.

    Args:
        game: A Game or a game's id.
        policies: Two or more policies or their names, or a dict that gives them names.
        games: Each pair, or each policy alone, plays at least this many, in whole deals.
        seed: The results depend on this, and not on the workers or the batch size.
        workers: How many threads, or processes of a local Ray, play at once.
        random_opening: This many decisions at the start of each deal are random.
        out: A file to which games are added as they finish. Those in it are not played again.
        records: A folder for every game's record.
        batch_size: About how many games are played together.
        ray: True for a Ray on this machine, or a cluster's address.
        progress: It is called with the number of games finished and the number in all.
    """
    require_scipy()
    game, entrants = as_game(game), _by_name(policies)
    if len(entrants) < min(game.num_players, 2):
        fewest = "one" if game.num_players == 1 else "two"
        raise InputError(f"an arena needs {fewest} or more policies, not {len(entrants)}")
    loaded = {name: load_policy(policy, game) for name, policy in entrants.items()}
    # Weights are read once: a trainer may replace the file, and a Ray node may not have it.
    listed = [p if isinstance(p, Network) else entrants[name] for name, p in loaded.items()]
    digests = tuple((name, identity_of(policy)) for name, policy in loaded.items())
    opening = whole_number("random_opening", random_opening, 0)
    setup = Setup(game, tuple(entrants), checked_seed(seed), opening, digests)
    deals = max(-(-whole_number("games", games, 1, 10**9) // setup.games_per_deal), MIN_DEALS)
    deals_per_match = max(whole_number("batch_size", batch_size, 1) // setup.games_per_deal, 1)
    whole_number("workers", workers, 1)
    mishap = None

    def matches(stored: Container[Fixture]) -> Iterator[Match]:
        for first in range(0, deals, deals_per_match):
            for party, seatings in setup.seatings.items():
                span = range(first, min(first + deals_per_match, deals))
                fixtures = [Fixture(deal, seating) for deal in span for seating in seatings]
                if fixtures := [fixture for fixture in fixtures if fixture not in stored]:
                    yield Match(setup, {n: listed[n] for n in party}, fixtures, bool(records))

    with ExitStack() as stack:
        journal, folder = _open_outputs(stack, setup, out, records)
        stored = dict(journal.games) if journal else {}
        finished: Games = {fixture: g for fixture, g in stored.items() if fixture.deal < deals}
        reports = run_jobs(play_match, matches(stored), workers, ray, report_death)
        for report in stack.enter_context(closing(reports)):
            if folder is not None:
                folder.add(report.records)
            if journal is not None:
                journal.append(report.played)
            finished.update({played.fixture: played for played in report.played})
            if progress is not None:
                progress(len(finished), deals * len(setup.seating_numbers))
            if (mishap := report.mishap) is not None:
                break
    result = ArenaResult(setup, current_versions(), tuple(sorted(finished.values())))
    if mishap is not None:
        raise PolicyError(mishap, result)
    return result


def _open_outputs(
    stack: ExitStack,
    setup: Setup,
    out: str | os.PathLike[str] | None,
    records: str | os.PathLike[str] | None,
) -> tuple[Journal | None, RecordFolder | None]:
    """Neither is written until both are known to be this arena's alone."""
    journal = folder = None
    if out is not None:
        stack.enter_context(sole_writer(out))
        journal = stack.enter_context(closing(Journal(out, setup)))
    if records:
        with writing_to(records):
            user_path(records).mkdir(parents=True, exist_ok=True)
        stack.enter_context(sole_writer(records))
        folder = RecordFolder(records, setup)
        folder.require_own(None if journal is None or journal.is_new else journal.games)
    if journal is not None:
        journal.begin()
    return journal, folder


def _by_name(
    policies: Iterable[str | Policy] | Mapping[str, str | Policy],
) -> dict[str, str | Policy]:
    if isinstance(policies, Mapping):
        entrants = [(str(name), policy) for name, policy in policies.items()]
    elif isinstance(policies, Iterable) and not isinstance(policies, str):
        entrants = [(name_of(policy), policy) for policy in policies]
    else:
        raise InputError(f"policies must be a list or a dict, not {policies!r}")
    names = [name for name, _ in entrants]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two policies are named {repeated[0]}; in Python, a dict can name them")
    return dict(entrants)
