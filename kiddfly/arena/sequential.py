"""The generalised sequential probability ratio test, over the shares of whole deals."""

import math
from collections import Counter

import numpy as np

from kiddfly.arena.statistics import ELO_PER_LOGIT, Values
from kiddfly.support.statistics import UPPER_QUANTILE, Estimate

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
    """It weighs a lead of `high` Elo against one of `low`, whatever the spread of the deals."""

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
