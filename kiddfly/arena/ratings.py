"""Elo ratings with 95% intervals, from whichever pairs of policies have played."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from kiddfly.arena import standard
from kiddfly.arena.evidence import MIN_DEALS, Evidence
from kiddfly.arena.schedule import Setup
from kiddfly.errors import InputError
from kiddfly.support.statistics import Estimate, Values, require_scipy, t_quantile

ELO_PER_LOGIT = 400 / math.log(10)
# Each policy is credited with this many deals won outright, spread over its opponents, which
# keeps ratings finite.
_PRIOR_DEALS = 0.25
_NEWTON_STEPS, _LOGIT_TOLERANCE = 500, 1e-4
_LEAST_CURVATURE, _NEGLIGIBLE_LOSS = 1e-9, 1e-12

Pair = tuple[int, int]


def ratings_of(setup: Setup, evidence: Evidence, anchor: int) -> dict[int, Estimate]:
    """Those of the policies that games link to the anchor.

    Under the standard protocol, each entrant is rated as if it were the only one.
    """
    require_scipy()
    everyone = range(len(setup.policies))
    if setup.protocol is None:
        return _fitted(setup, evidence, everyone, anchor)
    bots = everyone[: len(standard.yardsticks(setup.game))]
    ratings = _fitted(setup, evidence, bots, anchor)
    for entrant in everyone[len(bots) :]:
        if entrant in (fitted := _fitted(setup, evidence, [*bots, entrant], anchor)):
            ratings[entrant] = fitted[entrant]
    return ratings


def _fitted(
    setup: Setup, evidence: Evidence, policies: Sequence[int], anchor: int
) -> dict[int, Estimate]:
    pairs = [pair for pair in evidence.pairs() if all(policy in policies for policy in pair)]
    places = {policy: place for place, policy in enumerate(sorted(_linked(pairs, anchor)))}
    if not (pairs := [pair for pair in pairs if pair[0] in places]):
        if (anchor,) in evidence.parties:
            return {anchor: Estimate(0.0, 0.0, 0.0)}
        name = setup.policies[anchor]
        raise InputError(
            f"a rating needs {MIN_DEALS} whole deals of {name}; resume the arena first"
        )
    deals = {pair: evidence.common_deals(setup.parties_of(*pair)) for pair in pairs}
    columns = np.unique(np.concatenate(list(deals.values())))
    shares, repeats = {}, {}
    for pair, own in deals.items():
        key = places[pair[0]], places[pair[1]]
        shares[key] = np.full(len(columns), np.nan)
        shares[key][np.searchsorted(columns, own)] = evidence.shares(*pair, own)
        repeats[key] = evidence.variety(setup.parties_of(*pair), own).repeats
    return dict(zip(places, elo_ratings(shares, len(places), places[anchor], repeats), strict=True))


def _linked(pairs: Sequence[Pair], anchor: int) -> set[int]:
    linked, count = {anchor}, 0
    while count < len(linked):
        count = len(linked)
        linked = linked.union(*[pair for pair in pairs if linked.intersection(pair)])
    return linked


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
    allowances = t_quantile(np.maximum(freedom, 1)) ** 2 / 2 * variances / np.diag(inverse)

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
