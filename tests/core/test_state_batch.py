import pickle

import numpy as np
import pytest

import kiddfly
from tests.helpers import random_game, short


def some_states(game):
    *history, last = random_game(game, 0)
    chosen = [*history[::7], last]
    states = game.states(len(chosen))
    for index, state in enumerate(chosen):
        states[index] = state
    return states, chosen


def test_it_reads_as_its_states_do(game):
    states, singles = some_states(game)
    assert list(states) == singles == list(pickle.loads(pickle.dumps(states)))
    assert states.current_player().tolist() == [s.current_player() for s in singles]
    assert states.is_terminal().tolist() == [s.is_terminal() for s in singles]
    assert states.is_truncated().tolist() == [s.is_truncated() for s in singles]
    assert states.returns().tolist() == [s.returns() for s in singles]
    last = game.num_players - 1
    assert np.array_equal(
        states.observe([3, 1], last), [singles[i].observation(last) for i in (3, 1)]
    )
    for state, view, mask in zip(
        singles, states.observe(), states.legal_actions_mask(), strict=True
    ):
        assert np.array_equal(view, state.observation(max(state.current_player(), 0)))
        assert mask.nonzero()[0].tolist() == (
            [] if state.is_chance_node() else state.legal_actions()
        )
    assert states.observe([]).shape == (0, *game.observation_shape)


def test_apply_plays_actions_and_outcomes_in_chosen_states(game):
    states, singles = some_states(game)
    chosen = list(range(len(singles) - 1))[::-2]
    actions = [singles[index].legal_actions()[-1] for index in chosen]
    states.apply(actions, chosen)
    for index, action in zip(chosen, actions, strict=True):
        singles[index].apply_action(action)
    assert list(states) == singles


def test_a_refused_call_changes_nothing(game):
    states, singles = some_states(game)
    action, last = singles[0].legal_actions()[0], len(singles) - 1
    for call, complaint in [
        (lambda: states.apply([action, 0], [0, last]), f"index {last}.*the game is over"),
        (lambda: states.apply([action, 999], [0, 1]), "index 1.*out of range"),
        (lambda: states.apply([action, action], [0, 0]), "has 0 twice"),
        (lambda: states.apply([action], [last + 1]), f"from 0 to {last}"),
        (lambda: states.copy([0, 1], [2, 3, 4]), "2 states cannot fill 3"),
        (lambda: states.copy([0], [1], origin=short(game).states(1)), "differs"),
        (lambda: states.observe([0], [7]), "player must be"),
        (lambda: states.sample_chance([1, 2], [0]), "seed must have shape"),
        (lambda: states.reset([True]), "as a mask"),
    ]:
        with pytest.raises(kiddfly.InputError, match=complaint):
            call()
    assert list(states) == singles


def test_copy_reads_everything_before_it_writes(game):
    states, singles = some_states(game)
    states.copy([0, 1, 2], [1, 2, 0])
    assert list(states.take([1, 2, 0])) == singles[:3]
    other = game.states(3)
    other.copy([3], None, origin=states)
    other.reset([1])
    assert list(other) == [singles[3], game.new_initial_state(), singles[3]]


def test_sampled_chance_follows_the_odds_and_the_seed():
    game = kiddfly.load_game("freshwater_fly_v1")
    states, start = game.states(8000), game.new_initial_state()
    outcomes = states.sample_chance(1, once=True)
    assert states[5] == start.child(outcomes[5])
    for outcome, odds in start.chance_outcomes():
        assert abs((outcomes == outcome).sum() - 8000 * odds) < 4 * (8000 * odds) ** 0.5
    assert game.states(9).sample_chance(1, [8, 2], once=True).tolist() == outcomes[[8, 2]].tolist()

    states = game.states(3)
    states.sample_chance([7, 7, 8])
    assert states[0] == states[1] != states[2]
    assert states.current_player().tolist() == [0, 0, 0]
    assert states.sample_chance(0).tolist() == [-1, -1, -1]
