"""Test whether one policy is stronger than another, with no more games than that takes."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from kiddfly.arena.entrants import loaded
from kiddfly.arena.evidence import MIN_DEALS, Evidence, Variety, identity_of
from kiddfly.arena.league import (
    DEFAULT_BATCH_SIZE,
    MAX_GAMES,
    League,
    Positions,
    Venue,
    new_request,
)
from kiddfly.arena.result import ArenaResult
from kiddfly.arena.results_file import current_versions
from kiddfly.arena.run import PolicyError
from kiddfly.arena.schedule import Played
from kiddfly.arena.sequential import SequentialTest, elo_at
from kiddfly.arena.statistics import require_scipy
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.errors import InputError
from kiddfly.policies import Policy
from kiddfly.policies.names import name_of
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.statistics import Estimate

DEFAULT_ELO, DEFAULT_MAX_GAMES = (0, 20), 20_000
_MAX_ELO = 1000
_DEALS_BEFORE_GIVING_UP = 100  # if they bring next to nothing new


@dataclass(frozen=True, eq=False)
class Comparison(Pickled):
    """A Comparison holds the verdict of `compare`, and the evidence for it.

    Attributes:
        new: The name of the policy that was tested.
        old: The name of the policy that it was tested against.
        verdict: "stronger", "not stronger" or "undecided".
        reason: Why the verdict is "undecided", or None if it is not.
        games: The number of games that the test used.
        distinct_games: The number of different games among them.
        llr: The final log-likelihood ratio. The test decides when it reaches 2.94 or -2.94.
        elo: The new policy's Elo lead in those games. Its 95% interval holds wherever the test
            stops, and so is wider than an arena's.
        result: The games, as an `ArenaResult`.
    """

    new: str
    old: str
    verdict: str
    reason: str | None
    games: int
    distinct_games: int
    llr: float
    elo: Estimate
    result: ArenaResult


class _Judge:
    """It takes whole deals strictly in order, so that how they were batched changes nothing."""

    def __init__(self, league: League, new: str, old: str, elo: Sequence[float]) -> None:
        self._setup, self._finished = league.setup, league.games
        self._pair = self._setup.policies.index(new), self._setup.policies.index(old)
        self.test, self.games = SequentialTest(*elo), list[Played]()
        self.variety, self._last_new = Variety(0, 0, 0, 1.0), 0
        self._times, self._squares, self._distinct = Counter[Hashable](), 0, set[Hashable]()

    @property
    def is_stale(self) -> bool:
        return self.variety.deals - self._last_new >= _DEALS_BEFORE_GIVING_UP

    @property
    def is_done(self) -> bool:
        if self.is_stale:
            return True
        if self.variety.complaint():
            return self.variety.deals >= _DEALS_BEFORE_GIVING_UP
        return self.variety.deals >= MIN_DEALS and self.test.verdict != "undecided"

    def catch_up(self) -> None:
        while not self.is_done:
            deal, parties = self.variety.deals, self._setup.parties_of(*self._pair)
            fixtures = [f for party in parties for f in self._setup.fixtures(party, deal)]
            if not all(fixture in self._finished for fixture in fixtures):
                return
            self._take(deal, [self._finished[fixture] for fixture in fixtures])

    def _take(self, deal: int, games: list[Played]) -> None:
        for game in games:
            identity = identity_of(game, self._setup)
            self._squares += 2 * self._times[game.seating, identity] + 1
            self._times[game.seating, identity] += 1
            self._distinct.add(identity)
        if len(self._distinct) > self.variety.distinct_games:
            self._last_new = deal + 1
        self.games += games
        count = len(self.games)
        self.variety = Variety(deal + 1, count, len(self._distinct), self._squares / count)
        [share] = Evidence(self._setup, games).shares(*self._pair, [deal]).tolist()
        self.test.add(share, self.variety.repeats)


def _checked_elo(elo: Any) -> tuple[float, float]:
    if not isinstance(elo, Sequence) or len(elo) != 2:
        raise InputError(f"elo must be two numbers, such as (0, 20), not {elo!r}")
    low, high = (real_number("each bound of elo", bound, -_MAX_ELO, _MAX_ELO) for bound in elo)
    if low >= high:
        raise InputError(f"the first bound of elo must be below the second, not {low:g}, {high:g}")
    return low, high


def compare(
    game: GameOrPool,
    new: str | Policy,
    old: str | Policy,
    *,
    elo: tuple[float, float] = DEFAULT_ELO,
    max_games: int = DEFAULT_MAX_GAMES,
    seed: int | None = 0,
    workers: int = 1,
    random_opening: int | None = None,
    openings: Positions | None = None,
    out: str | os.PathLike[str] | None = None,
    records: str | os.PathLike[str] | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    processes: bool = False,
    ray: str | bool = False,
    progress: Callable[[int, float], None] | None = None,
    assume_unchanged: bool = False,
) -> Comparison:
    """Play two policies until a sequential test can say whether the new one is stronger.

    The arguments `seed`, `workers`, `random_opening`, `openings`, `out`, `records`, `batch_size`,
    `processes`, `ray` and `assume_unchanged` are as for `arena`. The guide is docs/compare.md.

    Args:
        game: A Game, a game's id, or a pool, which is a list of games of which each deal draws one.
        new: The policy to test, or its name.
        old: The policy to test it against, or its name.
        elo: The test's two hypotheses about the new policy's Elo lead, as `(low, high)`. If the
            true lead is `low` or less, the verdict is "stronger" at most about 5% of the time. If
            it is `high` or more, the verdict is "not stronger" at most about 5% of the time.
        max_games: The test stops as "undecided" after this many games. It also gives up if the
            games keep repeating.
        progress: A callback that is given the number of games so far and the log-likelihood ratio.

    Raises:
        PolicyError: A policy raised an exception or chose an illegal action.
    """
    require_scipy()
    pool, bounds = as_pool(game), _checked_elo(elo)
    venue = Venue(
        workers=workers,
        processes=processes,
        ray=ray,
        batch_size=batch_size,
        out=out,
        records=records,
        assume_unchanged=assume_unchanged,
    )
    names = (name_of(old), name_of(new)) if name_of(old) != name_of(new) else ("old", "new")
    entrants = loaded(pool, dict(zip(names, (old, new), strict=True)))
    request = new_request(pool, entrants, seed, random_opening, openings)._replace(hosts=names)
    per_deal = request.setup.games_per_deal * len(request.setup.parties_of(0, 1))
    deals = whole_number("max_games", max_games, MIN_DEALS * per_deal, MAX_GAMES) // per_deal

    with League(request, deals, venue) as league:
        judge = _Judge(league, names[1], names[0], bounds)

        def goes_on(*_: int) -> bool:
            judge.catch_up()
            if progress is not None:
                progress(len(judge.games), judge.test.llr)
            return not judge.is_done

        mishap = league.play(goes_on) if goes_on() else None
    games = judge.games if mishap is None else league.games.values()
    result = ArenaResult(league.setup, current_versions(), tuple(sorted(games)))
    if mishap is not None:
        raise PolicyError(mishap, result)
    return _concluded(judge, result, names[1], names[0])


def _concluded(judge: _Judge, result: ArenaResult, new: str, old: str) -> Comparison:
    variety, reason = judge.variety, judge.variety.complaint()
    verdict = "undecided" if reason else judge.test.verdict
    if verdict == "undecided" and reason is None:
        stale = f"the games only repeat the same {variety.distinct_games:,}; give more openings"
        reason = stale if judge.is_stale else f"the limit of {variety.games:,} games came first"
    lead = Estimate(*map(elo_at, judge.test.share()))
    counts = variety.games, variety.distinct_games
    return Comparison(new, old, verdict, reason, *counts, judge.test.llr, lead, result)
