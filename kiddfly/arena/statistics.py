"""Means and ratings with 95% intervals.

The games of one deal share their dice, so the deal, and never the game, is the unit of sampling.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.support.checks import missing_extra
from kiddfly.support.statistics import UPPER_QUANTILE
from kiddfly.support.statistics import Estimate as Estimate

ELO_PER_LOGIT = 400 / math.log(10)
# Each policy is credited with this many deals won outright, spread over its opponents, which
# keeps ratings finite.
_PRIOR_DEALS = 0.25
_NEWTON_STEPS, _LOGIT_TOLERANCE = 500, 1e-4
_LEAST_CURVATURE, _NEGLIGIBLE_LOSS = 1e-9, 1e-12
_ROUNDING = 1e-9


Values = NDArray[np.float64]
Bounds = tuple[float, float]
Pair = tuple[int, int]


def require_scipy() -> None:
    try:
        import scipy  # noqa: F401
    except ImportError:
        raise missing_extra("arena", "the arena") from None


def _t_quantile(freedom: Any) -> Any:
    from scipy import stats

    return stats.t.ppf(UPPER_QUANTILE, freedom)


def _luck_of_deals(by_deal: Values, bounds: Bounds | None, repeats: float) -> tuple[float, ...]:
    """The centre of the interval, the variance of the mean, and its degrees of freedom."""
    sample, weights = by_deal, np.full(len(by_deal), 1 / repeats)
    if bounds is not None:
        sample, weights = np.append(sample, bounds), np.append(weights, [1, 1])
    centre, size = np.average(sample, weights=weights), weights.sum()
    if size < 2 - _ROUNDING:
        return centre, math.inf, 1
    return centre, weights @ (sample - centre) ** 2 / (size - 1) / size, size - 1


def mean_estimate(values: Values, bounds: Bounds | None, repeats: float = 1.0) -> Estimate:
    """Student's interval. With known bounds, one deal at each is added to the sample for it.

    That is Agresti and Coull's remedy: without it, a clean sweep would claim to be certain.

    The last axis of `values` is the deals, of which as many as `repeats` count as one. Any other is
    the members of a group. Each such adds the variance between them, as in Welch's test.
    """
    axes = set(range(values.ndim))
    *by_member, by_deal = (values.mean(axis=tuple(axes - {axis})) for axis in sorted(axes))
    centre, variance, freedom = _luck_of_deals(by_deal, bounds, repeats)
    spreads = [(m.var(ddof=1) / len(m), len(m) - 1) for m in by_member if len(m) > 1]
    if variance < math.inf and (between := sum(part for part, _ in spreads)):
        parts, variance = [(variance, freedom), *spreads], variance + between
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    margin = _t_quantile(freedom) * math.sqrt(variance)
    low, high = np.clip([centre - margin, centre + margin], *bounds or (None, math.inf))
    value = values.mean()
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def open_estimate(values: Values, bounds: Bounds, repeats: float = 1.0) -> Estimate:
    """For a quantity whose bounds may be infinite, or lie far beyond all that is ever seen.

    Deals at those bounds would swamp the real ones, so they are added only to a sample that has no
    spread of its own.
    """
    if np.ptp(values) == 0 and np.isfinite(bounds).all():
        return mean_estimate(values, bounds, repeats)
    value, *limits = mean_estimate(values, None, repeats)
    low, high = np.clip(limits, *bounds).tolist()
    return Estimate(value, min(low, value), max(high, value))


def _is_tiny(step: Values) -> bool:
    return bool(np.abs(step).max() < _LOGIT_TOLERANCE**2)


def elo_ratings(
    shares: Mapping[Pair, Values],
    count: int,
    anchor: int,
    repeats: Mapping[Pair, float] | None = None,
) -> list[Estimate]:
    """Bradley-Terry ratings from each pair's share of the points, deal by deal.

    The intervals follow the profile of the likelihood, which after a sweep reaches much further up
    than down. Their width is scaled by the sandwich estimate of variance, which holds however the
    games of a deal depend on each other. A deal that a pair has not played is NaN, and as many of
    its deals as its `repeats` count as one.
    """
    from scipy import special

    signs = np.zeros((len(shares), count))
    for row, pair in enumerate(shares):
        signs[row, list(pair)] = 1, -1
    design = np.delete(signs, anchor, axis=1)
    points = np.array(list(shares.values()))
    worth = 1 / np.array([repeats[pair] if repeats else 1.0 for pair in shares])
    deals = worth * np.isfinite(points).sum(axis=1)
    credit = _PRIOR_DEALS / (count - 1)
    won, weight = worth * np.nansum(points, axis=1) + credit, deals + 2 * credit

    def loss(strengths: Values) -> tuple[float, Values]:
        lead = design @ strengths
        value = weight @ np.logaddexp(0, lead) - won @ lead
        return float(value), design.T @ (weight * special.expit(lead) - won)

    def curvature(strengths: Values) -> Values:
        expected = special.expit(design @ strengths)
        matrix: Values = design.T * (weight * expected * (1 - expected)) @ design
        return matrix

    def best_near(guess: Values, held: int | None = None) -> Values:
        """The strengths of least loss, with any `held` one as it is in the guess."""
        free = np.eye(count - 1)[np.arange(count - 1) != held]
        for _ in range(_NEWTON_STEPS):
            value, slopes = loss(guess)
            bend = free @ curvature(guess) @ free.T + _LEAST_CURVATURE * np.eye(len(free))
            step = np.linalg.solve(bend, -free @ slopes) @ free
            # Far from the best the loss is nearly straight, and Newton's step overshoots.
            while loss(guess + step)[0] > value + slopes @ step / 4 and not _is_tiny(step):
                step /= 2
            best: Values = guess + step
            if _is_tiny(step) or -slopes @ step < _NEGLIGIBLE_LOSS:
                return best
            guess = best
        raise ArithmeticError("the ratings did not converge")

    strengths = best_near(np.zeros(count - 1))
    expected = special.expit(design @ strengths)
    scale = np.sqrt(worth * deals / np.maximum(deals - 1, 1))
    pulls = design.T * scale @ np.nan_to_num(points - expected[:, None])
    prior = design.T * (credit * (expected**2 + (1 - expected) ** 2)) @ design
    inverse = np.linalg.inv(curvature(strengths))
    variances = np.diag(inverse @ (pulls @ pulls.T + prior) @ inverse)
    # A rating rests on no more deals than the policy, or the anchor, has played with anyone.
    most_deals = (np.abs(signs).T * deals).max(axis=1)
    freedom = np.minimum(np.delete(most_deals, anchor), most_deals[anchor]) - 1
    allowances = _t_quantile(np.maximum(freedom, 1)) ** 2 / 2 * variances / np.diag(inverse)

    def limit(policy: int, sign: int) -> float:
        """The furthest that this strength can go before the loss exceeds its allowance."""
        most, spread = loss(strengths)[0] + allowances[policy], inverse[policy, policy]
        lean = inverse[policy] / spread  # how far the others follow it, near the best
        start = strengths + sign * lean * math.sqrt(2 * allowances[policy] * spread)
        # Newton's method on the profile of the loss. That is convex, so it cannot go astray.
        for _ in range(_NEWTON_STEPS):
            best = best_near(start, held=policy)
            value, slopes = loss(best)
            if abs(step := (most - value) / slopes[policy]) < _LOGIT_TOLERANCE:
                return float(ELO_PER_LOGIT * (best[policy] + step))
            start = best + step * lean
        raise ArithmeticError("the interval of a rating did not converge")

    values = enumerate((ELO_PER_LOGIT * strengths).tolist())
    ratings = [Estimate(value, limit(policy, -1), limit(policy, 1)) for policy, value in values]
    ratings.insert(anchor, Estimate(0.0, 0.0, 0.0))
    return ratings
