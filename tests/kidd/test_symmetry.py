import itertools

import numpy as np
import pytest

import kiddfly
from kidd_envs import load_deck, random_deck
from tests.helpers import random_game


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"])
def test_the_image_of_a_game_is_a_game_with_the_permuted_observations(game_id):
    game = kiddfly.load_game(game_id, deck="wheel", max_turns=120)
    symmetries = game.symmetries()
    assert len({symmetry.action.tobytes() for symmetry in symmetries}) == len(symmetries) == 12
    history = list(random_game(game, 0))
    actions = [
        next(a for a in state.legal_actions() if state.child(a) == after)
        for state, after in itertools.pairwise(history)
    ]
    for symmetry in symmetries:
        image = game.new_initial_state()
        for state, action in zip(history, actions, strict=False):
            assert np.array_equal(image.observation(1), state.observation(1)[symmetry.observation])
            if not state.is_chance_node():
                mask = state.legal_actions_mask()[symmetry.action]
                assert np.array_equal(image.legal_actions_mask(), mask)
            image.apply_action(action if state.is_chance_node() else symmetry.map_action(action))
        assert image.returns() == history[-1].returns()


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "freshwater_fly_v1"])
def test_a_game_with_no_symmetry_has_the_identity(game_id):
    game = kiddfly.load_game(game_id)
    [identity] = game.symmetries()
    assert identity.action.tolist() == list(range(game.num_distinct_actions()))
    assert identity.observation.tolist() == list(range(*game.observation_shape))


def crosses(a, b, c, d):
    def side(p, q, r):
        return ((q - p).conjugate() * (r - p)).imag

    return side(a, b, c) * side(a, b, d) < -1e-6 and side(c, d, a) * side(c, d, b) < -1e-6


def test_random_decks_are_valid_varied_and_drawn_without_crossings():
    decks = [random_deck(seed) for seed in range(60)]
    assert len({deck.paths for deck in decks}) == 60
    for deck in decks:
        assert load_deck(deck.to_data()) == deck
        at = {name: complex(*xy) for name, xy in zip(deck.spaces, deck.positions, strict=True)}
        assert len(set(at.values())) == 18
        for first, second in itertools.combinations(deck.paths, 2):
            assert not crosses(*[at[name] for name in (*first, *second)])
    assert crosses(0, 1 + 1j, 1, 1j)
    assert random_deck(3) == decks[3]
    assert kiddfly.rollouts(kiddfly.load_game("madagascar_v0", deck=decks[0]), 9).decisions.all()
