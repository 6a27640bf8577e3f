"""The generalised sequential probability ratio test, over the shares of whole deals."""

import math
from collections import Counter

import numpy as np

from kiddfly.arena.statistics import ELO_PER_LOGIT, Values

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


def _log_likelihood(shares: Values, counts: Values, mean: float) -> float:
    """Of the likeliest distribution that has this mean, less that of the likeliest of all.

    It gives each share its own frequency divided by `1 + slope * (share - mean)`.
    """
    from scipy import optimize

    gaps, inside = shares - mean, 1 - 1e-12
    steepest = -inside / (1 - mean), inside / mean
    slope = optimize.brentq(lambda slope: counts @ (gaps / (1 + slope * gaps)), *steepest)
    return float(-counts @ np.log1p(slope * gaps))


class SequentialTest:
    """It weighs a lead of `high` Elo against one of `low`, whatever the spread of the deals."""

    def __init__(self, low: float, high: float) -> None:
        self._means = share_at(low), share_at(high)
        self._deals = Counter[float]()
        self.llr = 0.0

    def add(self, share: float, repeats: float = 1.0) -> None:
        """Take the next deal. Of all those so far, as many as `repeats` count as one."""
        self._deals[share] += 1
        shares = np.array([0.0, 1.0, *self._deals])
        counts = np.array(
            [_PRIOR_DEALS, _PRIOR_DEALS, *(n / repeats for n in self._deals.values())]
        )
        lower, higher = (_log_likelihood(shares, counts, mean) for mean in self._means)
        self.llr = higher - lower

    @property
    def verdict(self) -> str:
        if abs(self.llr) < LIMIT:
            return "undecided"
        return "stronger" if self.llr > 0 else "not stronger"
