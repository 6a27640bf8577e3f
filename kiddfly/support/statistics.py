"""A figure with its 95% interval, for large samples, and what repeated games do to one."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.support.pickling import pickled_tuple

UPPER_QUANTILE = 0.975
_Z = NormalDist().inv_cdf(UPPER_QUANTILE)


@pickled_tuple
class Estimate(NamedTuple):
    """An Estimate is a `value` with its 95% confidence interval, from `low` to `high`."""

    value: float
    low: float
    high: float


def as_data(estimate: Estimate) -> dict[str, float | None]:
    """JSON has no infinity, so an end that the games do not bound is None."""
    return {key: end if math.isfinite(end) else None for key, end in estimate._asdict().items()}


def of_share(share: float, count: float) -> Estimate:
    """Wilson's interval, which claims no certainty for a share of 0 or 1."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(min(centre - margin, share), 0), min(max(centre + margin, share), 1))


def of_mean(values: NDArray[Any], repeats: float = 1.0) -> Estimate:
    """As many of the values as `repeats` count as one."""
    mean, freedom = float(values.mean()), len(values) / repeats - 1
    margin = _Z * float(values.std()) / math.sqrt(freedom) if freedom >= 1 else math.inf
    return Estimate(mean, mean - margin, mean + margin)


def of_bounded_mean(
    values: NDArray[Any], least: float, most: float, repeats: float = 1.0
) -> Estimate:
    """One value is imagined at each extreme, for the same reason as in Wilson's interval."""
    mean, sample = float(values.mean()), np.append(values, [least, most])
    weights = np.append(np.full(len(values), 1 / repeats), [1, 1])
    centre = float(np.average(sample, weights=weights))
    margin = _Z * math.sqrt(
        np.average((sample - centre) ** 2, weights=weights) / (weights.sum() - 1)
    )
    return Estimate(
        mean, max(min(centre - margin, mean), least), min(max(centre + margin, mean), most)
    )


def mean_repeats(games: Iterable[Hashable]) -> float:
    """How many times a game's like is among them, itself included, on average.

    Identical games are one observation with a greater weight, so a mean over n games is only as
    sure as one over n divided by this. That is Kish's effective sample size.
    """
    counts = Counter(games).values()
    return sum(count * count for count in counts) / sum(counts)
