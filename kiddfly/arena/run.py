"""Run an arena."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from kiddfly.arena.journal import Games, append_games, current_versions, open_journal
from kiddfly.arena.match import Match, Mishap, play_match
from kiddfly.arena.result import MIN_DEALS, ArenaResult
from kiddfly.arena.schedule import Fixture, Setup
from kiddfly.arena.statistics import require_scipy
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.files.reading import user_path
from kiddfly.game import Game, as_game
from kiddfly.policies import Network, Policy, load_policy
from kiddfly.policies.names import name_of
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import Stop, run_jobs

DEFAULT_GAMES, DEFAULT_BATCH_SIZE = 200, 32


class PolicyError(RuntimeError):
    """A policy raised or played illegally. `result` has the games that were finished."""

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
    """A round robin in which each pair plays at least `games` games, in whole deals.

    The first `random_opening` decisions of each deal are random. Games are added to the file `out`
    as they finish, and any already there are not played again. `records` is a folder for every
    game's record. `progress` is called with the number of games finished and the number in all.
    """
    require_scipy()
    game, entrants = as_game(game), _by_name(policies)
    for name, policy in entrants.items():
        # Weights are read once: a trainer may replace the file, and a Ray node may not have it.
        if isinstance(loaded := load_policy(policy, game), Network):
            entrants[name] = loaded
    opening = whole_number("random_opening", random_opening, 0)
    setup = Setup(game, tuple(entrants), checked_seed(seed), opening)
    deals = max(-(-whole_number("games", games, 1, 10**9) // setup.games_per_deal), MIN_DEALS)
    deals_per_match = max(whole_number("batch_size", batch_size, 1) // setup.games_per_deal, 1)
    whole_number("workers", workers, 1)
    is_resuming = out is not None and user_path(out).exists()
    if records is not None and not is_resuming and any(user_path(records).glob("game-*.json")):
        raise InputError(f"{records} already holds an arena's records; name another folder")
    stored = {} if out is None else open_journal(out, setup)
    finished: Games = {fixture: g for fixture, g in stored.items() if fixture.deal < deals}
    stop, listed, mishap = Stop(), list(entrants.values()), None

    def matches() -> Iterator[Match]:
        for first in range(0, deals, deals_per_match):
            for pair, seatings in setup.seatings.items():
                span = range(first, min(first + deals_per_match, deals))
                fixtures = [Fixture(deal, seating) for deal in span for seating in seatings]
                if fixtures := [fixture for fixture in fixtures if fixture not in stored]:
                    yield Match(setup, {n: listed[n] for n in pair}, fixtures, bool(records), stop)

    with closing(run_jobs(play_match, matches(), workers, ray, on_exit=stop.set)) as reports:
        for report in reports:
            for fixture, record in report.records.items():
                record.save(Path(records or "", f"game-{setup.game_index(fixture):06}.json"))
            if out is not None:
                append_games(out, report.played)
            finished.update({played.fixture: played for played in report.played})
            if progress is not None:
                progress(len(finished), deals * len(setup.seating_numbers))
            if (mishap := report.mishap) is not None:
                break
    result = ArenaResult(setup, current_versions(), tuple(sorted(finished.values())))
    if mishap is not None:
        raise PolicyError(mishap, result)
    return result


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
    if len(names) < 2:
        raise InputError(f"an arena needs two or more policies, not {len(names)}")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two policies are named {repeated[0]}; in Python, a dict can name them")
    return dict(entrants)
