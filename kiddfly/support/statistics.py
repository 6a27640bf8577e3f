"""Shares and means with 95% intervals. Only Student's interval needs SciPy."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.support.checks import missing_extra
from kiddfly.support.pickling import pickled_tuple

UPPER_QUANTILE = 0.975
_Z = NormalDist().inv_cdf(UPPER_QUANTILE)
_ROUNDING = 1e-9

Values = NDArray[np.float64]
Bounds = tuple[float, float]


@pickled_tuple
class Estimate(NamedTuple):
    """An Estimate is a `value` with its 95% confidence interval, from `low` to `high`."""

    value: float
    low: float
    high: float

    def __repr__(self) -> str:
        return "{:.4g} [{:.4g}, {:.4g}]".format(*self)


def as_data(value: Any) -> Any:
    """A copy for JSON, in which named tuples are dicts and an interval's infinite end is None."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: as_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_data, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def require_scipy() -> None:
    try:
        import scipy  # noqa: F401
    except ImportError:
        raise missing_extra("arena", "the arena") from None


def t_quantile(freedom: Any) -> Any:
    from scipy import special

    return special.stdtrit(freedom, UPPER_QUANTILE)


def of_share(share: float, count: float) -> Estimate:
    """Wilson's interval, which claims no certainty for a share of 0 or 1."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return _around(share, centre, margin, (0, 1))


def of_mean(
    values: NDArray[Any],
    repeats: float = 1.0,
    bounds: Bounds | None = None,
    quantile: Callable[[float], float] = lambda freedom: _Z,
) -> Estimate:
    """The normal interval, for large samples, or with `t_quantile` Student's.

    The last axis of `values` is the sample, of which as many as `repeats` count as one. Any other
    is the members of a group. Each such adds the variance between them, as in Welch's test.

    With `bounds`, one value at each is added to the sample, for the interval alone. That is Agresti
    and Coull's remedy: without it, a clean sweep would claim to be certain.
    """
    value, axes, added = float(values.mean()), set(range(values.ndim)), np.array(bounds or ())
    means = [values.mean(axis=tuple(axes - {axis})) for axis in sorted(axes)] if axes - {0} else []
    *by_member, sample = means or [values]
    count = len(sample) / repeats
    if (size := count + len(added)) < 2 - _ROUNDING:
        return Estimate(value, -math.inf, math.inf)
    centre = value + (added - value).sum() / size
    squares = count * (sample.var() + (value - centre) ** 2) + ((added - centre) ** 2).sum()
    variance, freedom = squares / (size - 1) / size, size - 1
    spreads = [(m.var(ddof=1) / len(m), len(m) - 1) for m in by_member if len(m) > 1]
    if between := sum(part for part, _ in spreads):
        parts, variance = [(variance, freedom), *spreads], variance + between
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    margin = quantile(freedom) * math.sqrt(variance)
    return _around(value, centre, margin, bounds or (-math.inf, math.inf))


def _around(value: float, centre: float, margin: float, bounds: Bounds) -> Estimate:
    """The interval keeps within the bounds, and always holds the value."""
    low, high = max(centre - margin, bounds[0]), min(centre + margin, bounds[1])
    return Estimate(value, float(min(low, value)), float(max(high, value)))


def mean_repeats(games: Iterable[Hashable]) -> float:
    """How many times a game occurs among them, on average over the games.

    Identical games are one observation with a greater weight, so a mean over n games is only as
    sure as one over n divided by this. That is Kish's effective sample size.
    """
    if isinstance(games, np.ndarray):
        counts = np.unique(games, return_counts=True)[1]
    else:
        counts = np.fromiter(Counter(games).values(), np.int64)
    return int(counts @ counts) / int(counts.sum())
