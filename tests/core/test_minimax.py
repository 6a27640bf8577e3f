"""`minimax:N`, which is alpha-beta on an entity network's values."""

import pickle

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly import InputError
from kiddfly.policies import Decisions, load_policy
from tests.entities import decisions_in, random_entity_network, whole_games
from tests.helpers import CAPTAIN_MLP, midgame

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


@pytest.fixture
def file(tmp_path):
    random_entity_network(CAPTAIN).save(tmp_path / "c:olon.npz")
    return tmp_path / "c:olon.npz"


def wins_within(state, plies, seat):
    if state.is_terminal() or not plies:
        return state.returns()[seat] > 0
    results = (wins_within(state.child(a), plies - 1, seat) for a in state.legal_actions())
    return any(results) if state.current_player() == seat else all(results)


def test_it_finds_a_forced_win_whatever_its_network_thinks(file):
    network = load_policy(file, CAPTAIN)
    network.replace(heads=[({}, 1, 1)]).save(file)
    policy, found = load_policy(f"minimax:2000:{file}", CAPTAIN), 0
    for state in decisions_in(whole_games(kiddfly.load_game(CAPTAIN.id, tokens=3), 12)).states:
        if wins_within(state, 3, seat := state.current_player()):
            analysis = policy.analyse(Decisions(state, seed=0))
            assert wins_within(state.child(analysis.action[0]), 2, seat)
            assert (analysis.values[0].tolist(), analysis.proved[0]) == ([1, -1], True)
            found += not wins_within(state, 1, seat)
    assert found >= 3


def test_a_choice_does_not_depend_on_the_batch_and_a_pickle_needs_no_file(file):
    policy, batch = load_policy(f"minimax:200:{file}", CAPTAIN), midgame(CAPTAIN, 12)
    stored = pickle.dumps(policy)
    file.unlink()
    copy = pickle.loads(stored)
    alone = [copy(Decisions(batch.states[i], batch.seed[[i]]))[0] for i in range(len(batch))]
    assert np.array_equal(policy(batch), alone)
    assert copy.digest() == policy.digest() != load_policy("minimax:200", CAPTAIN).digest()


@pytest.mark.parametrize(
    ("name", "game", "message"),
    [
        ("minimax:9", kiddfly.load_game("quedah_merchant_v0"), "without chance.*try guided:200"),
        ("minimax:9", kiddfly.load_game("madagascar_v0", players=3), "only games of two players"),
        (f"minimax:9:{CAPTAIN_MLP}", CAPTAIN, "needs an entity network"),
        ("minimax:0", CAPTAIN, "as in minimax:1000"),
        ("minimax:9:", CAPTAIN, "names no file; give minimax:9:FILE"),
    ],
    ids=["dice", "three players", "an MLP", "no positions", "no file"],
)
def test_what_it_cannot_search_is_refused(name, game, message):
    with pytest.raises(InputError, match=message):
        load_policy(name, game)


def test_in_a_pool_no_deck_is_given_the_values_of_another(file):
    pool = [kiddfly.load_game(CAPTAIN.id, deck=random_deck(seed)) for seed in range(4)]
    (batch := kiddfly.BatchEnv(pool, 4)).reset(states=[game.new_initial_state() for game in pool])
    policy, seeds = load_policy(f"minimax:200:{file}", pool), np.arange(4)
    alone = [policy.analyse(Decisions(batch.states.take([i]), seeds[[i]])).values for i in seeds]
    assert len({values[0, 0] for values in alone}) > 1
    assert np.array_equal(policy.analyse(Decisions(batch.states, seeds)).values, np.vstack(alone))
