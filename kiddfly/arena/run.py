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
from kiddfly.core.game import Pool
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.errors import InputError
from kiddfly.policies import Policy
from kiddfly.policies.names import Entries, by_name, name_of
from kiddfly.support.checks import one_of, whole_number

DEFAULT_GAMES = 200


class PolicyError(RuntimeError):
    """A policy raised an exception or chose an illegal action during `arena` or `compare`.

    It is a subclass of RuntimeError, and not of InputError. The arena builds it from its internal
    report of the `mishap`.

    Attributes:
        policy: The name of the policy that failed.
        record: The `GameRecord` of the game, up to the decision at which the policy failed.
        result: An `ArenaResult` with the games that were finished.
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
    venue = Venue(
        workers=workers,
        processes=processes,
        ray=ray,
        batch_size=batch_size,
        out=out,
        records=records,
        assume_unchanged=assume_unchanged,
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
    return Request(setup, entrants, hosts=protocol.yardsticks(game))


def _name_among(named: Mapping[str, str | Policy], policy: str | Policy) -> str:
    if isinstance(policy, str) and policy in named:
        return policy
    names = (name for name, entered in named.items() if entered is policy)
    return one_of("gauntlet", next(names, name_of(policy)), named)
