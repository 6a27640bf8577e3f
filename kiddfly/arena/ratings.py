"""Each policy's rating, from whichever pairs have played."""

from collections.abc import Sequence

import numpy as np

from kiddfly.arena import standard
from kiddfly.arena.evidence import MIN_DEALS, Evidence
from kiddfly.arena.schedule import Setup
from kiddfly.arena.statistics import elo_ratings, require_scipy
from kiddfly.errors import InputError
from kiddfly.support.statistics import Estimate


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
    columns = {deal: column for column, deal in enumerate(sorted(set().union(*deals.values())))}
    shares, repeats = {}, {}
    for pair, own in deals.items():
        key = places[pair[0]], places[pair[1]]
        shares[key] = np.full(len(columns), np.nan)
        shares[key][[columns[deal] for deal in own]] = evidence.shares(*pair, own)
        repeats[key] = evidence.variety(setup.parties_of(*pair), own).repeats
    return dict(zip(places, elo_ratings(shares, len(places), places[anchor], repeats), strict=True))


def _linked(pairs: Sequence[tuple[int, int]], anchor: int) -> set[int]:
    linked, count = {anchor}, 0
    while count < len(linked):
        count = len(linked)
        linked = linked.union(*[pair for pair in pairs if linked.intersection(pair)])
    return linked
