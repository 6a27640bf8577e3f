"""A figure with its 95% interval, and what repeated games do to one."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

UPPER_QUANTILE = 0.975


class Estimate(NamedTuple):
    """An estimate is a `value` with its 95% interval, which runs from `low` to `high`."""

    value: float
    low: float
    high: float


def as_data(estimate: Estimate) -> dict[str, float | None]:
    """JSON has no infinity, so an end that the games do not bound is None."""
    return {key: end if math.isfinite(end) else None for key, end in estimate._asdict().items()}


def mean_repeats(games: Iterable[Hashable]) -> float:
    """How many times a game's like is among them, itself included, on average.

    Identical games are one observation with a greater weight, so a mean over n games is only as
    sure as one over n divided by this. That is Kish's effective sample size.
    """
    counts = Counter(games).values()
    return sum(count * count for count in counts) / sum(counts)
