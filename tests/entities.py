"""Entity networks with made-up weights, and positions to ask them about."""

from itertools import pairwise

import numpy as np

from kiddfly.core.game import gather_states
from kiddfly.policies import Decisions, EntityNetwork
from tests.helpers import random_game


def random_entity_network(game, hidden=(24,), **settings):
    """Unlike a trained one, it heeds every feature."""
    rng, kinds = np.random.default_rng(0), game.rules.description
    encoders = {kind.name: rng.normal(size=(64, len(kind.columns))) / 16 for kind in kinds}
    sizes = [64 * sum(kind.groups for kind in kinds), *hidden, game.num_players]
    layers = [
        (rng.normal(size=(outputs, inputs)) / inputs**0.5 / 2, rng.normal(size=outputs) / 9)
        for inputs, outputs in pairwise(sizes)
    ]
    return EntityNetwork(game, encoders, layers, [({}, 1, 3)], **{"temperature": 1, **settings})


def nim_network(game, by_heap):
    """It gives whoever leaves each heap nearly that value, which is -1, 0 or 1."""
    layer = np.outer([1e4, -1e4], np.pad(by_heap, (0, 54))), np.zeros(2)
    return EntityNetwork(game, {"heap": np.eye(64, 12, 2)}, [layer], [({}, 1, 1)])


def whole_games(game, count=1):
    """Every position of some random games, with the chance nodes and the ends."""
    states = [state for seed in range(count) for state in random_game(game, seed)]
    return gather_states(game, states)


def decisions_in(states):
    return Decisions(states.take(states.current_player() >= 0), seed=0)


def features(state, kind, group=0, seat=0):
    """Each present entity of a group, as a dict."""
    [columns] = [each.columns for each in state.game.rules.description if each.name == kind]
    rows = gather_states(state.game, state).describe(player=seat)[kind][0, group]
    return [dict(zip(columns, row, strict=True)) for row in rows.tolist() if row[0]]


def column(states, kind, name, player=None):
    """One feature, as an `[n, groups, members]` array."""
    [columns] = [each.columns for each in states.pool.rules.description if each.name == kind]
    return states.describe(player=player)[kind][..., columns.index(name)].astype(int)
