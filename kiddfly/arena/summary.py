"""All that an arena's result shows, as plain data."""

import copy
import itertools
from typing import TYPE_CHECKING, Any

from kiddfly.arena.evidence import Evidence
from kiddfly.arena.schedule import Setup
from kiddfly.core.pool_data import in_brief, shared_options
from kiddfly.support.statistics import as_data

if TYPE_CHECKING:
    from kiddfly.arena.result import ArenaResult


def settings_of(setup: Setup) -> dict[str, Any]:
    options, openings = copy.deepcopy(shared_options(setup.pool)), setup.openings
    return {
        **in_brief(setup.pool),
        "files": {name: value for name, value in options.items() if isinstance(value, dict)},
        "digests": dict(setup.digests),
        "protocol": setup.protocol,
        "seed": setup.seed,
        "random_opening": setup.random_opening,
        "openings": list(openings) if isinstance(openings, tuple) else openings,
    }


def summary_of(result: "ArenaResult", setup: Setup, evidence: Evidence) -> dict[str, Any]:
    ratings, names = result.ratings(), setup.policies
    pairs = [(names[second], names[first]) for first, second in evidence.pairs()]
    varieties = [evidence.variety([p], evidence.common_deals([p])) for p in evidence.parties]
    return {
        **settings_of(setup),
        "versions": dict(result.versions),
        "games": len(result.games),
        "distinct_games": sum(variety.distinct_games for variety in varieties),
        "deals": len(evidence.common_deals(evidence.parties)),
        "anchor": result.anchor,
        "policies": {n: {"rating": as_data(ratings[n]), **_of_policy(result, n)} for n in ratings},
        "unrated": [name for name in names if name not in ratings],
        "pairings": [_of_pair(result, *pair) for pair in pairs],
        "groups": {name: list(members) for name, members in setup.groups},
        "group_pairings": [_of_pair(result, *pair) for pair in _pairs_of_groups(setup, pairs)],
    }


def _pairs_of_groups(setup: Setup, played: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each group with each other group or lone policy, if all their members have met."""
    groups, met = dict(setup.groups), set(map(frozenset, played))
    grouped = set(itertools.chain(*groups.values()))
    sides = {name: (name,) for name in setup.policies if name not in grouped} | groups
    return [
        (second, first)
        for first, second in itertools.combinations(sides, 2)
        if second in groups
        and met >= set(map(frozenset, itertools.product(sides[first], sides[second])))
    ]


def _of_policy(result: "ArenaResult", policy: str) -> dict[str, Any]:
    estimates = {"mean_return": result.mean_return(policy)}
    if result.game.num_players == 1:
        estimates |= {"win_rate": result.win_rate(policy), "score": result.mean_score(policy)}
    return {
        **{name: as_data(estimate) for name, estimate in estimates.items()},
        "by_seat": [tally._asdict() for tally in result.by_seat(policy)],
        "seconds_per_move": result.seconds_per_move(policy),
    }


def _of_pair(result: "ArenaResult", policy: str, against: str) -> dict[str, Any]:
    pairing = result.pairing(policy, against)
    estimates = {name: as_data(estimate) for name, estimate in pairing._asdict().items()}
    entry = {"policy": policy, "against": against, **estimates, **vars(pairing)}
    if result.game.num_players == 1:
        difference = result.difference(policy, against)._asdict()
        entry["difference"] = {name: as_data(estimate) for name, estimate in difference.items()}
    return entry
