import copy
import pickle
import random

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly.arena import arena
from kiddfly.policies import Decisions
from tests.core.test_other_returns import KEEP, Debts
from tests.helpers import random_game, short
from tests.release import stored, uses
from tests.release.manual import missing_names
from tests.release.stored import RELEASE_1, RELEASE_2

pyspiel = pytest.importorskip("pyspiel")
observation = pytest.importorskip("open_spiel.python.observation")
bridge = pytest.importorskip("kiddfly.open_spiel")


def test_open_spiels_own_simulation_test(game):
    theirs = pyspiel.load_game(f"kiddfly_{game.id}", {"players": game.num_players})
    assert theirs.num_players() == game.num_players
    assert (theirs.min_utility(), theirs.max_utility()) == (-1, 1)
    assert theirs.utility_sum() == (0 if game.num_players > 1 else None)
    pyspiel.random_sim_test(theirs, num_sims=2, serialize=False, verbose=False)


@pytest.mark.parametrize("name", ["v1(players=4,max_rounds=6,", "solo_v0(miss_points=9,"])
def test_with_dense_rewards(name):
    theirs = pyspiel.load_game(f"kiddfly_freshwater_fly_{name}reward=score)")
    pyspiel.random_sim_test(theirs, num_sims=2, serialize=False, verbose=False)


@pytest.mark.parametrize("players", [1, 2])
def test_a_third_partys_game_that_is_not_zero_sum(players):
    game = kiddfly.Game(Debts, {"players": players})
    theirs = bridge.to_open_spiel(game.new_initial_state()).get_game()
    assert theirs.get_type().utility == pyspiel.GameType.Utility.GENERAL_SUM
    assert (theirs.min_utility(), theirs.max_utility()) == (-10, -2)
    pyspiel.random_sim_test(theirs, num_sims=5, serialize=False, verbose=False)
    assert bridge.MCTSPolicy(200)(Decisions(game.states(5), 0)) == [KEEP] * 5


def test_states_serialise(game):
    limit = {name: value for name, value in short(game).options.items() if isinstance(value, int)}
    theirs = pyspiel.load_game(f"kiddfly_{game.id}", limit)
    pyspiel.random_sim_test(theirs, num_sims=1, serialize=True, verbose=False)
    assert pickle.loads(pickle.dumps(theirs)).inner == short(game)


def test_a_position_carries_over(game):
    state = [state for state in random_game(game, 0) if state.current_player() >= 0][10]
    theirs = bridge.to_open_spiel(state)
    assert theirs.legal_actions() == state.legal_actions()
    last = game.num_players - 1
    assert np.array_equal(theirs.observation_tensor(last), state.observation(last))
    theirs.clone().apply_action(state.legal_actions()[0])
    assert str(theirs) == state.to_text()


def test_a_position_that_is_carried_over_pays_nothing_again():
    positions = random_game(kiddfly.load_game("freshwater_fly_v1", reward="score"), seed=0)
    start = next(state for state in positions if state.is_chance_node() and any(state.returns()))
    state = bridge.to_open_spiel(start)
    assert (state.rewards(), state.returns()) == ([0, 0], start.returns())
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    assert state.rewards() == np.subtract(state.returns(), start.returns()).tolist()


def test_open_spiels_search_enters_the_arena_and_beats_random():
    result = arena("loyal_captain_v0", ["random", bridge.MCTSPolicy(20)], games=10)
    assert result.pairing("open_spiel_mcts:20", "random").share.value > 0.7


def test_a_deck_is_never_swapped_for_the_default():
    def reloaded(deck):
        state = kiddfly.load_game("loyal_captain_v0", deck=deck).new_initial_state()
        return pyspiel.load_game(str(bridge.to_open_spiel(state).get_game()))

    assert reloaded("wheel").inner.options["deck"].name == "wheel"
    with pytest.raises(kiddfly.DataFileError, match="not shipped"):
        reloaded(random_deck(0))


def test_the_releases_names_and_pickles_still_work():
    assert missing_names(lambda name: "open_spiel" in name) == []
    game, state, policy = pickle.loads((RELEASE_1 / "open_spiel.pickle").read_bytes())
    assert (game.num_players(), policy.name) == (3, "open_spiel_mcts:9")
    state.apply_action(37)
    assert "p0=+A p1=+B" in str(state)


@pytest.mark.parametrize("name", [stored.case(RELEASE_2, name) for name in ("quedah", "fly_v0")])
def test_a_state_that_the_release_pickled_goes_on(name):
    found = uses.open_spiel_state(pickle.loads(stored.archived("open_spiel")[name]))
    stored.assert_as_released(stored.expected(RELEASE_2, "open_spiel")[name], found)


def test_the_longest_game_follows_from_the_turn_limit():
    theirs = pyspiel.load_game("kiddfly_loyal_captain_v0(max_turns=50)")
    assert theirs.max_game_length() == theirs.max_history_length() == 50
    theirs = pyspiel.load_game("kiddfly_quedah_merchant_v0(max_turns=50)")
    assert (theirs.max_game_length(), theirs.max_history_length()) == (500, 550)
    theirs = pyspiel.load_game("kiddfly_freshwater_fly_v1(players=4,max_rounds=1000000)")
    assert 0 < theirs.max_game_length() < theirs.max_history_length() < 2**31


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_state_on_a_users_own_deck_is_copied_with_its_history(duplicate):
    game = kiddfly.load_game("quedah_merchant_v0", deck=random_deck(1))
    state = bridge.to_open_spiel(game.new_initial_state())
    for _ in range(9):
        state.apply_action(state.legal_actions()[0])
    twin = duplicate(state)
    assert (twin.history(), twin.inner) == (state.history(), state.inner)
    assert twin.get_game().inner == game
    twin.apply_action(twin.legal_actions()[0])
    assert (len(twin.history()), len(state.history())) == (10, 9)
    assert twin.inner != state.inner


def test_a_refused_action_leaves_the_rewards_as_they_were():
    rng = random.Random(0)
    state = pyspiel.load_game("kiddfly_freshwater_fly_v1(reward=score)").new_initial_state()
    while state.is_chance_node() or not any(state.rewards()):
        state.apply_action(rng.choice(state.legal_actions()))
    before = state.rewards(), state.history()
    with pytest.raises(kiddfly.IllegalActionError):
        state.apply_action(state.legal_actions_mask().index(0))
    assert (state.rewards(), state.history()) == before


def test_an_observer_of_secrets_alone_sees_nothing():
    theirs = pyspiel.load_game("kiddfly_loyal_captain_v0")
    state = theirs.new_initial_state().child(36)
    for public, seen in [(False, ""), (True, str(state))]:
        kind = pyspiel.IIGObservationType(public_info=public, perfect_recall=False)
        observer = observation.make_observation(theirs, kind)
        assert observer.string_from(state, 0) == seen
        assert (observer.tensor is not None) == public


def test_tokens_is_a_parameter_that_may_be_left_out():
    theirs = pyspiel.load_game("kiddfly_loyal_captain_v0(tokens=2)")
    pyspiel.random_sim_test(theirs, num_sims=2, serialize=True, verbose=False)
    assert "reserve=2,2" in str(pyspiel.load_game(str(theirs)).new_initial_state())
    usual = pyspiel.load_game("kiddfly_madagascar_v0(players=3)")
    assert "reserve=6,6,6" in str(usual.new_initial_state())
    assert "tokens" not in str(usual)
