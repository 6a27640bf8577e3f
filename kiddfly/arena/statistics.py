"""Means and ratings with 95% intervals.

The games of one deal share their dice, so the deal, and never the game, is the unit of sampling.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.support.checks import missing_extra

_UPPER_QUANTILE = 0.975
_ELO_PER_LOGIT = 400 / math.log(10)
# Each policy is credited with this many deals won outright, spread over its opponents, which
# keeps ratings finite.
_PRIOR_DEALS = 0.25
_NEWTON_STEPS, _LOGIT_TOLERANCE, _SLOPE_PER_DEAL = 100, 1e-4, 1e-4


class Estimate(NamedTuple):
    """An estimate is a `value` with its 95% interval, which runs from `low` to `high`."""

    value: float
    low: float
    high: float


def require_scipy() -> None:
    try:
        import scipy  # noqa: F401
    except ImportError:
        raise missing_extra("arena", "the arena") from None


def _t_quantile(deals: int) -> float:
    from scipy import stats

    return float(stats.t.ppf(_UPPER_QUANTILE, deals - 1))


def mean_estimate(by_deal: NDArray[np.float64], bounds: tuple[float, float] | None) -> Estimate:
    """Student's interval. With known bounds, one deal at each is added to the sample for it.

    That is Agresti and Coull's remedy: without it, a clean sweep would claim to be certain.
    """
    sample = by_deal if bounds is None else np.append(by_deal, bounds)
    margin = _t_quantile(len(sample)) * sample.std(ddof=1) / math.sqrt(len(sample))
    low, high = np.clip(sample.mean() + np.array([-margin, margin]), *bounds or (None, math.inf))
    value = by_deal.mean()
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def open_estimate(by_deal: NDArray[np.float64], bounds: tuple[float, float]) -> Estimate:
    """For a quantity whose bounds may be infinite, or lie far beyond all that is ever seen.

    Deals at those bounds would swamp the real ones, so they are added only to a sample that has no
    spread of its own.
    """
    if np.ptp(by_deal) == 0 and np.isfinite(bounds).all():
        return mean_estimate(by_deal, bounds)
    value, *limits = mean_estimate(by_deal, None)
    low, high = np.clip(limits, *bounds).tolist()
    return Estimate(value, min(low, value), max(high, value))


def elo_ratings(
    shares: Mapping[tuple[int, int], NDArray[np.float64]], count: int, anchor: int
) -> list[Estimate]:
    """Bradley-Terry ratings from each pair's share of the points, deal by deal.

    The intervals follow the profile of the likelihood, which after a sweep reaches much further up
    than down. Their width is scaled by the sandwich estimate of variance, which holds however the
    games of a deal depend on each other.
    """
    from scipy import optimize, special

    design = np.zeros((len(shares), count))
    for row, pair in enumerate(shares):
        design[row, list(pair)] = 1, -1
    design = np.delete(design, anchor, axis=1)
    points = np.array(list(shares.values()))
    deals = points.shape[1]
    credit = _PRIOR_DEALS / (count - 1)
    won, weight = points.sum(axis=1) + credit, deals + 2 * credit

    def loss(strengths: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        lead = design @ strengths
        value = weight * np.logaddexp(0, lead).sum() - won @ lead
        return float(value), design.T @ (weight * special.expit(lead) - won)

    def curvature(strengths: NDArray[np.float64]) -> NDArray[np.float64]:
        expected = special.expit(design @ strengths)
        matrix: NDArray[np.float64] = design.T * (weight * expected * (1 - expected)) @ design
        return matrix

    def best_near(guess: NDArray[np.float64], held: int | None = None) -> NDArray[np.float64]:
        """The strengths of least loss, with any `held` one as it is in the guess."""
        free = np.eye(count - 1)[np.arange(count - 1) != held]
        if not free.size:
            return guess
        found = optimize.minimize(
            lambda step: loss(guess + step @ free)[0],
            np.zeros(len(free)),
            jac=lambda step: free @ loss(guess + step @ free)[1],
            hess=lambda step: free @ curvature(guess + step @ free) @ free.T,
            method="trust-exact",
        )
        # Not `success`: that is also false when rounding hides the last, negligible improvement.
        if not np.abs(found.jac).max() <= _SLOPE_PER_DEAL * deals:
            raise ArithmeticError(f"the ratings did not converge: {found.message}")
        best: NDArray[np.float64] = guess + found.x @ free
        return best

    strengths = best_near(np.zeros(count - 1))
    expected = special.expit(design @ strengths)
    pulls = design.T @ (points - expected[:, None])
    prior = design.T * (credit * (expected**2 + (1 - expected) ** 2)) @ design
    inverse = np.linalg.inv(curvature(strengths))
    variances = np.diag(inverse @ (pulls @ pulls.T * deals / (deals - 1) + prior) @ inverse)
    allowances = _t_quantile(deals) ** 2 / 2 * variances / np.diag(inverse)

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
                return float(_ELO_PER_LOGIT * (best[policy] + step))
            start = best + step * lean
        raise ArithmeticError("the interval of a rating did not converge")

    values = enumerate((_ELO_PER_LOGIT * strengths).tolist())
    ratings = [Estimate(value, limit(policy, -1), limit(policy, 1)) for policy, value in values]
    ratings.insert(anchor, Estimate(0.0, 0.0, 0.0))
    return ratings
