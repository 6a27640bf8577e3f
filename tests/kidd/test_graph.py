"""The index arrays describe the deck that the rules play on."""

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from tests.helpers import random_game


@pytest.fixture(params=["galley", "wheel", random_deck(5)], ids=["galley", "wheel", "random"])
def game(request):
    return kiddfly.load_game("loyal_captain_v0", deck=request.param)


def test_the_edges_are_the_paths_both_ways(game):
    deck, graph = game.options["deck"], game.constants
    edges = [tuple(deck.spaces[end] for end in edge) for edge in graph["edge_index"].T]
    assert sorted(edges) == sorted([*deck.paths, *[path[::-1] for path in deck.paths]])
    assert np.array(deck.spaces)[graph["is_start"]].tolist() == list(deck.starts)


def test_an_edge_is_the_action_that_steps_along_it(game):
    names, graph, state = game.options["deck"].spaces, game.constants, game.new_initial_state()
    for slot, edge in enumerate(graph["slot_edge"]):
        text = state.action_to_string(slot)
        if edge < 0:
            assert text == f"+{names[graph['slot_space'][slot]]}"
        else:
            assert text == ">".join(names[end] for end in graph["edge_index"][:, edge])
            assert graph["edge_slot"][edge] == slot


def test_the_steps_give_the_legal_moves(game):
    graph = game.constants
    sources, targets = graph["step_index"]
    for state in list(random_game(game, 0))[:-1]:
        tokens = game.split_observation(state.observation(state.current_player()))["tokens"]
        is_free = ~np.isin(graph["slot_space"], graph["slot_space"][tokens.any(axis=0)])
        steps = [slot for slot in state.legal_actions() if graph["slot_edge"][slot] >= 0]
        assert set(steps) == set(targets[(tokens[0, sources] == 1) & is_free[targets]])


def test_the_arrays_have_fixed_shapes_and_cannot_be_changed(game):
    shapes = [array.shape for array in game.constants.values()]
    assert shapes == [(2, 48), (48,), (54,), (54,), (2, 96), (18,)]
    with pytest.raises(ValueError, match="read-only"):
        game.constants["edge_index"][0, 0] = 1
