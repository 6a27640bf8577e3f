"""Run an arena."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from kiddfly.arena import standard as protocol
from kiddfly.arena.entrants import loaded
from kiddfly.arena.evidence import MIN_DEALS
from kiddfly.arena.league import (
    DEFAULT_BATCH_SIZE,
    MAX_GAMES,
    League,
    Positions,
    Request,
    Venue,
    new_request,
)
from kiddfly.arena.match import Mishap
from kiddfly.arena.result import ArenaResult
from kiddfly.arena.results_file import current_versions
from kiddfly.arena.statistics import require_scipy
from kiddfly.errors import InputError
from kiddfly.game import Games, as_pool
from kiddfly.policies import Policy
from kiddfly.policies.names import Entries, by_name, name_of
from kiddfly.pool import Pool
from kiddfly.support.checks import one_of, whole_number

DEFAULT_GAMES = 200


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
    game: Games,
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
) -> ArenaResult:
    """Play a round robin between policies, and return what it shows.

    In a one-player game each policy plays the same deals alone, and one policy is enough.

    Args:
        game: A Game or a game's id, or a pool: a list of games, of which each deal draws one.
        policies: Two or more policies or their names, or a dict that gives them names. One that is
            listed twice meets itself.
        games: Each pair, or each policy alone, plays at least this many, in whole deals.
        seed: The results depend on this, and not on the workers or the batch size.
        workers: How many threads or processes play at once.
        random_opening: This many decisions at the start of each deal are random. With neither this
            nor `openings`, each deal of a game with no chance starts from an opening of its own.
        openings: The positions from which deals start in turn, or a file with one on each line.
            A pool takes none.
        gauntlet: One of the policies. Only its own pairs are played.
        groups: Names for sets of policies, such as the training seeds of one method.
        standard: Whether to rate the policies against the yardsticks by the standard protocol.
        out: A file to which games are added as they finish. Those in it are not played again, and
            new policies may join those in it.
        records: A folder for every game's record.
        batch_size: About how many games are played together.
        processes: Whether the workers are processes, in which Python policies run in parallel.
        ray: True for a Ray on this machine, or a cluster's address.
        progress: It is called with the number of games finished and the number in all.
    """
    require_scipy()
    pool, named = as_pool(game), by_name(policies)
    venue = Venue(
        workers=workers,
        processes=processes,
        ray=ray,
        batch_size=batch_size,
        out=out,
        records=records,
    )
    games = whole_number("games", games, 1, MAX_GAMES)
    if standard:
        given = {"random_opening": random_opening, "openings": openings, "gauntlet": gauntlet}
        fixed = {"games": games != DEFAULT_GAMES, "seed": seed != 0}
        if taken := [key for key in fixed if fixed[key]] + [
            k for k in given if given[k] is not None
        ]:
            raise InputError(f"the standard protocol decides {taken[0]}, so leave that out")
        request, deals = _standard_request(pool, named), protocol.deals(pool[0])
    else:
        if len(named) < min(pool[0].num_players, 2):
            fewest = "one" if pool[0].num_players == 1 else "two"
            raise InputError(f"an arena needs {fewest} or more policies, not {len(named)}")
        request = new_request(pool, loaded(pool, named), seed, random_opening, openings)
        deals = max(-(-games // request.setup.games_per_deal), MIN_DEALS)
    if gauntlet is not None:
        request = request._replace(hosts=(_name_among(named, gauntlet),))

    def goes_on(done: int, total: int) -> bool:
        if progress is not None:
            progress(done, total)
        return True

    with League(request._replace(groups=groups), deals, venue) as league:
        mishap = league.play(goes_on)
    result = ArenaResult(league.setup, current_versions(), tuple(sorted(league.games.values())))
    if mishap is not None:
        raise PolicyError(mishap, result)
    if not any(sum(played.decisions) for played in result.games):
        warnings.warn("every game ended before a policy was asked to move", stacklevel=2)
    return result


def _standard_request(pool: Pool, named: Mapping[str, str | Policy]) -> Request:
    protocol.require_one_game(pool)
    [game] = pool
    entrants = loaded(pool, protocol.with_yardsticks(game, named))
    setup = new_request(pool, entrants, protocol.SEED, None, None).setup
    protocol.require_standard(setup := replace(setup, protocol=protocol.protocol_of(game)))
    return Request(setup, entrants, has_own_start=True, hosts=protocol.yardsticks(game))


def _name_among(named: Mapping[str, str | Policy], policy: str | Policy) -> str:
    if isinstance(policy, str) and policy in named:
        return policy
    names = (name for name, entered in named.items() if entered is policy)
    return one_of("gauntlet", next(names, name_of(policy)), named)
