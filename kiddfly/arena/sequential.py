"""The generalised sequential probability ratio test, over the shares of whole deals."""

import math
from collections import Counter

from kiddfly.arena.statistics import ELO_PER_LOGIT

ERROR_RATE = 0.05
LIMIT = math.log((1 - ERROR_RATE) / ERROR_RATE)
"""Wald's. The test stops when the log-likelihood ratio reaches it, or its negative."""

# So many deals are imagined at each extreme. Without any, a run of wins could have no lower mean.
_PRIOR_DEALS = 1e-3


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


class SequentialTest:
    """It weighs a lead of `high` Elo against one of `low`, whatever the spread of the deals."""

    def __init__(self, low: float, high: float) -> None:
        self._means = share_at(low), share_at(high)
        self._deals = Counter[float]()
        self.llr = 0.0

    def add(self, share: float, repeats: float = 1.0) -> None:
        """Take the next deal. Of all those so far, as many as `repeats` count as one."""
        self._deals[share] += 1
        counts = [(share, count / repeats) for share, count in self._deals.items()]
        counts += [(0.0, _PRIOR_DEALS), (1.0, _PRIOR_DEALS)]
        lower, higher = (_log_likelihood(counts, mean) for mean in self._means)
        self.llr = higher - lower

    @property
    def verdict(self) -> str:
        if abs(self.llr) < LIMIT:
            return "undecided"
        return "stronger" if self.llr > 0 else "not stronger"
