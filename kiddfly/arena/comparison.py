"""Test whether one policy is stronger than another, with no more games than that takes."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kiddfly.arena.evidence import MIN_DEALS, Evidence, Variety
from kiddfly.arena.league import DEFAULT_BATCH_SIZE, MAX_GAMES, League, RunOptions
from kiddfly.arena.openings import Positions
from kiddfly.arena.played import Played, table_of
from kiddfly.arena.ratings import ELO_PER_LOGIT
from kiddfly.arena.results import ArenaResult, result_of
from kiddfly.arena.schedule import Fixture, Party
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.errors import InputError
from kiddfly.policies import Policy
from kiddfly.policies.names import name_of
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.statistics import UPPER_QUANTILE, Estimate, Values, require_scipy
from kiddfly.support.tables import Row, Tabular, interval_columns

DEFAULT_ELO, DEFAULT_MAX_GAMES = (0, 20), 20_000
_MAX_ELO = 1000
_DEALS_BEFORE_GIVING_UP = 100  # if they bring next to nothing new

ERROR_RATE = 0.05
LIMIT = math.log((1 - ERROR_RATE) / ERROR_RATE)
"""Wald's. The test stops when the log-likelihood ratio reaches it, or its negative."""

# So many deals are imagined at each extreme. Without any, a run of wins could have no lower mean.
_PRIOR_DEALS = 1e-3
# Parts of a fortune to stake on each deal. Small ones suit long tests, and large ones short tests.
_STAKES = np.geomspace(0.03, 0.97, 16)[:, None]


def share_at(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))


def elo_at(share: float) -> float:
    if not 0 < share < 1:
        return math.copysign(math.inf, share - 0.5)
    return ELO_PER_LOGIT * math.log(share / (1 - share))


def _log_likelihood(counts: list[tuple[float, float]], mean: float) -> float:
    """Of the likeliest distribution that has this mean, less that of the likeliest of all.

    `counts` has each share with its number of deals. That distribution gives a share its own
    frequency divided by `1 + slope * (share - mean)`.
    """
    from scipy import optimize

    gaps, inside = [(share - mean, count) for share, count in counts], 1 - 1e-12

    def excess(slope: float) -> float:
        return sum(count * gap / (1 + slope * gap) for gap, count in gaps)

    slope = optimize.brentq(excess, -inside / (1 - mean), inside / mean)
    return -sum(count * math.log1p(slope * gap) for gap, count in gaps)


def _lowest_mean(shares: Values, counts: Values) -> float:
    """The lower end of a confidence sequence (Waudby-Smith and Ramdas, 2024).

    Bets that each deal's share exceeds the true mean are fair. So by Ville's inequality, they ever
    multiply a fortune by 40 at most one time in 40, whenever the betting stops.
    """
    from scipy import optimize, special

    def excess(mean: float) -> float:
        fortunes = np.log1p(_STAKES * (shares / mean - 1)) @ counts
        return float(special.logsumexp(fortunes) + math.log((1 - UPPER_QUANTILE) / len(_STAKES)))

    return float(optimize.brentq(excess, 1e-9, 1)) if excess(1e-9) > 0 else 0.0


class SequentialTest:
    """A generalised sequential probability ratio test, over the shares of whole deals.

    It weighs a lead of `high` Elo against one of `low`, whatever the spread of the deals.
    """

    def __init__(self, low: float, high: float) -> None:
        self._means = share_at(low), share_at(high)
        self._deals = Counter[float]()
        self.llr, self._repeats = 0.0, 1.0

    def add(self, share: float, repeats: float = 1.0) -> None:
        """Take the next deal. Of all those so far, as many as `repeats` count as one."""
        self._deals[share] += 1
        self._repeats = repeats
        counts = [(share, count / repeats) for share, count in self._deals.items()]
        counts += [(0.0, _PRIOR_DEALS), (1.0, _PRIOR_DEALS)]
        lower, higher = (_log_likelihood(counts, mean) for mean in self._means)
        self.llr = higher - lower

    def share(self) -> Estimate:
        """The mean share so far, with a 95% interval that holds under any rule for stopping."""
        shares, counts = np.array(list(self._deals.items())).T
        value, counts = float(np.average(shares, weights=counts)), counts / self._repeats
        return Estimate(value, _lowest_mean(shares, counts), 1 - _lowest_mean(1 - shares, counts))

    @property
    def verdict(self) -> str:
        if abs(self.llr) < LIMIT:
            return "undecided"
        return "stronger" if self.llr > 0 else "not stronger"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Pickled):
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

    def rows(self) -> list[Row]:
        """Return one row, with every attribute but `result`, for `pandas.DataFrame`."""
        own = {name: value for name, value in vars(self).items() if name not in ("elo", "result")}
        return [own | interval_columns(elo=self.elo)]


class _Judge:
    """It takes whole deals strictly in order, so that how they were batched changes nothing."""

    def __init__(self, league: League, new: str, old: str, elo: Sequence[float]) -> None:
        self._league, self._names = league, (new, old)
        self.test, self.games = SequentialTest(*elo), list[Played]()
        self.variety, self._last_new = Variety(0, 0, 0, 1.0), 0
        self._times, self._squares, self._distinct = Counter[Hashable](), 0, set[Hashable]()
        self._waiting, self._tables_read = dict[Fixture, Played](), 0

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
        setup, tables = self._league.setup, self._league.games
        new, old = map(setup.policies.index, self._names)
        parties = setup.parties_of(new, old)
        for table in tables[self._tables_read :]:
            for rows in [rows for party, rows in table.rows_by_party().items() if party in parties]:
                self._waiting.update({game.fixture: game for game in table.take(rows).played()})
        self._tables_read, deals = len(tables), list(self._whole_deals(parties))
        if not deals:
            return
        evidence = Evidence(setup, table_of(setup, list(itertools.chain(*deals))))
        shares = evidence.shares(new, old, evidence.common_deals(parties))
        for games, share in zip(deals, shares.tolist(), strict=True):
            if self.is_done:
                return
            self._count(games)
            self.test.add(share, self.variety.repeats)

    def _whole_deals(self, parties: list[Party]) -> Iterator[list[Played]]:
        """Take the games of each next deal, until one of them has yet to finish."""
        setup = self._league.setup
        for deal in itertools.count(self.variety.deals):
            fixtures = [fixture for party in parties for fixture in setup.fixtures(party, [deal])]
            if not all(fixture in self._waiting for fixture in fixtures):
                return
            yield list(map(self._waiting.pop, fixtures))

    def _count(self, games: list[Played]) -> None:
        """Bring the variety up to date with one more deal, as `mean_repeats` would."""
        deals = self.variety.deals + 1
        for game in games:
            self._squares += 2 * self._times[game.seating, game.fingerprint] + 1
            self._times[game.seating, game.fingerprint] += 1
            self._distinct.add(game.fingerprint)
        if len(self._distinct) > self.variety.distinct_games:
            self._last_new = deals
        self.games += games
        count = len(self.games)
        self.variety = Variety(deals, count, len(self._distinct), self._squares / count)

    def conclusion(self) -> Comparison:
        variety, reason = self.variety, self.variety.complaint()
        verdict = "undecided" if reason else self.test.verdict
        if verdict == "undecided" and reason is None:
            stale = f"the games only repeat the same {variety.distinct_games:,}; give more openings"
            reason = stale if self.is_stale else f"the limit of {variety.games:,} games came first"
        lead = Estimate(*map(elo_at, self.test.share()))
        figures = variety.games, variety.distinct_games, self.test.llr, lead
        (new, old), result = self._names, result_of(self._league.setup, self.games)
        return Comparison(new, old, verdict, reason, *figures, result)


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
    `processes`, `ray` and `assume_unchanged` are as for `arena`. The guide is docs/arena.md.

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
    options = RunOptions(workers, processes, ray, batch_size, out, records, assume_unchanged)
    names = (name_of(old), name_of(new)) if name_of(old) != name_of(new) else ("old", "new")
    league = League(pool, {names[0]: old, names[1]: new}, seed, random_opening, openings)
    per_deal = league.setup.games_per_deal * len(league.setup.parties_of(0, 1))
    deals = whole_number("max_games", max_games, MIN_DEALS * per_deal, MAX_GAMES) // per_deal
    judge = _Judge(league, names[1], names[0], bounds)

    def is_done() -> bool:
        judge.catch_up()
        if progress is not None:
            progress(len(judge.games), judge.test.llr)
        return judge.is_done

    league.play(deals, options, hosts=names, is_done=is_done)
    return judge.conclusion()
