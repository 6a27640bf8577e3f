"""The entity network: its arithmetic, its file, and its search."""

import json
import pickle

import numba
import numpy as np
import pytest

import kiddfly
from kiddfly import DataFileError, InputError
from kiddfly.compiler import vectors
from kiddfly.core.game import gather_states
from kiddfly.policies import Decisions, EntityNetwork, Network, guided_search, load_policy
from kiddfly.support.arrays import aligned_records
from tests.entities import decisions_in, random_entity_network, whole_games
from tests.helpers import CAPTAIN_MLP, DATA, midgame, variant

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
SAMPLE = DATA / "formats" / "entity_network_1.npz"


def plain_values(network, states, seat):
    """For `seat` and then the other, by the formula in docs/baselines.md."""
    sums = [
        np.maximum(entities @ network.encoders[name].T.astype(float), 0).sum(axis=2)
        for name, entities in states.describe(player=seat).items()
    ]
    hidden = np.concatenate(sums, axis=1).reshape(len(states), -1)
    for weight, bias in network.layers:
        hidden = np.maximum(outputs := hidden @ weight.T + bias, 0)
    values = outputs / np.sqrt(1 + (outputs / network.heads[0].bound) ** 2)
    values -= values.mean(axis=1, keepdims=True)
    values[states.is_terminal()] = np.roll(states.returns(), -seat, 1)[states.is_terminal()]
    return values


@pytest.mark.parametrize("hidden", [(), (64,), (130, 7)])
def test_it_plays_for_the_result_that_numpy_values_most(hidden):
    network = random_entity_network(CAPTAIN, hidden, temperature=0)
    found = network.analyse(decisions := decisions_in(whole_games(CAPTAIN)))
    for row, state in enumerate(decisions.states):
        results = gather_states(CAPTAIN, list(map(state.child, actions := state.legal_actions())))
        values = plain_values(network, results, state.current_player())
        assert found.values[row] == pytest.approx(values[values[:, 0].argmax()], abs=1e-4)
        assert values[actions.index(found.action[row]), 0] > values[:, 0].max() - 1e-4


def test_a_judgement_does_not_depend_on_the_batch(game):
    network, batch = random_entity_network(game), midgame(game, 12)
    together = network.analyse(batch)
    for row in (0, 5, 11):
        alone = network.analyse(Decisions(batch.states[row], batch.seed[[row]]))
        assert all(np.array_equal(a[0], b[row]) for a, b in zip(alone, together, strict=True))


def test_a_pick_is_worth_the_best_move_that_follows():
    game = kiddfly.load_game("madagascar_v0")
    state = game.state_from_text(f"{game.id} p0=4>5*2,B>1 p1=6>7,+D reserve=4,5")
    actions = [state.string_to_action(text) for text in ("@1", "@5")]
    network, picks = random_entity_network(game), list(map(state.child, actions))
    later = network.analyse(Decisions(gather_states(game, picks))).values[:, 0]
    [logits] = network.as_model.predict(Decisions(state))[:, actions]
    sharpness = network.as_model.rewards_in(Decisions(state).pool)["sharpness"]
    assert np.diff(logits) == pytest.approx(sharpness * np.diff(later), abs=1e-4)
    assert later[0] != later[1]


@numba.njit
def vector_forms(rows, integers, weights):
    vectors.widen(rows[0], integers)
    vectors.add_product(rows[1], rows[0], weights)
    vectors.add_product(rows[2], rows[1], weights)
    vectors.add_positive(rows[3], rows[2])


@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_the_vector_forms_give_just_what_their_bodies_do(density):
    rng, floats = np.random.default_rng(0), aligned_records(68 * 64, np.dtype("f4")).reshape(68, 64)
    floats[:] = rng.normal(size=floats.shape)
    integers = (rng.integers(-128, 128, 64) * (rng.random(64) < density)).astype(np.int8)
    vector_forms.py_func(expected := floats[:4].copy(), integers, floats[4:])
    vector_forms(floats[:4], integers, floats[4:])
    assert np.array_equal(floats[:4], expected)


# The search


@pytest.mark.parametrize("name", ["baseline", "guided:16"])
def test_fly_is_played_for_its_own_reward(name):
    values = {}
    for reward in ("win", "score"):
        game = kiddfly.load_game("freshwater_fly_v1", reward=reward, max_rounds=6)
        states = decisions_in(whole_games(game)).states
        decisions = Decisions(states.take(np.arange(len(states))[::-9]), seed=0)
        values[reward] = load_policy(name, game).analyse(decisions).values
    assert 0.05 < np.abs(values["win"]).max() <= 1 < np.abs(values["score"]).max()


def test_a_stored_mlp_chooses_and_searches_as_it_did():
    """The figures are those of the code that shipped it as the baseline."""
    plain = [12, 44, 15, 7, 13, 26, 13, 32, 13, 41, 30, 45], [-0.323, 0.0722, 0.0754, -0.1016]
    guided = [6, 44, 31, 15, 13, 26, 45, 32, 13, 41, 30, 45], [-0.1641, 0.6699, 0.3404, 0.0538]
    for name, (actions, values) in {CAPTAIN_MLP: plain, f"guided:50:{CAPTAIN_MLP}": guided}.items():
        found = load_policy(name, CAPTAIN).analyse(midgame(CAPTAIN, 12))
        assert found.action.tolist() == actions
        assert found.values[:4, 0] == pytest.approx(values, abs=1e-3)


# The file


def assert_judge_alike(one, other):
    batch = midgame(CAPTAIN, 8)
    assert all(map(np.array_equal, one.analyse(batch), other.analyse(batch)))
    assert one.digest() == other.digest()


def test_it_comes_back_whole_from_a_file_or_a_pickle(tmp_path):
    network = random_entity_network(variant(CAPTAIN, deck="wheel"), command="train 日本")
    network = network.replace(heads=[({}, 0.5, np.inf)], temperature=0.3)
    network.save(file := tmp_path / "weights")
    for copy in (load_policy(file, CAPTAIN), pickle.loads(pickle.dumps(network))):
        assert (copy.game, copy.command, copy.heads) == (network.game, "train 日本", network.heads)
        assert_judge_alike(copy, network)
    others = network.replace(temperature=1), network.replace(heads=[({}, 0.5, 1)])
    assert len({each.digest() for each in (network, *others)}) == 3


def test_the_samples_open():
    """Their value is 1/8 for each of the chooser's tokens, before that is bounded by 1."""
    pickled = pickle.loads((DATA / "formats" / "entity_network_4.pickle").read_bytes())
    for network in (EntityNetwork.load(SAMPLE), pickled):
        assert (network.game, network.temperature, network.command) == (CAPTAIN, 0.5, "a sample")
        [values] = network.analyse(Decisions(CAPTAIN.new_initial_state())).values
        assert values == pytest.approx([65**-0.5, -(65**-0.5)])
    assert_judge_alike(EntityNetwork.load(SAMPLE), pickled)


def rewritten(tmp_path, about=(), source=SAMPLE, **changes):
    arrays = dict(np.load(source))
    arrays["about"] = json.dumps({**json.loads(str(arrays["about"])), **dict(about)})
    arrays = {name: value for name, value in {**arrays, **changes}.items() if value is not None}
    np.savez(tmp_path / "changed.npz", **arrays)
    return tmp_path / "changed.npz"


def test_features_are_matched_by_name_so_a_game_may_add_and_reorder_them(tmp_path):
    network = random_entity_network(CAPTAIN)
    encoders = {name: weight.copy() for name, weight in network.encoders.items()}
    encoders["tokens"][:, 1] = 0
    (network := network.replace(encoders=encoders)).save(file := tmp_path / "whole.npz")
    columns = {kind.name: kind.columns for kind in CAPTAIN.rules.description}
    kept = [*range(len(columns["tokens"]) - 1, 1, -1), 0]
    columns["tokens"] = [columns["tokens"][number] for number in kept]
    older = rewritten(
        tmp_path, {"columns": columns}, file, encoder_tokens=encoders["tokens"][:, kept]
    )
    assert_judge_alike(EntityNetwork.load(older), network)


HEAD = {"unit": {}, "typical": 1, "bound": 1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"about": {"format": 2}}, "format 2 is newer"),
        ({"about": {"game": "chess_v0"}}, "unknown game 'chess_v0'"),
        ({"about": {"game": "madagascar_v0"}}, "which madagascar_v0 does not describe"),
        ({"about": {"columns": {"game": ["sails"], "tokens": []}}}, "it reads game.sails, which"),
        ({"about": {"columns": {"game": ["present"] * 2, "tokens": []}}}, "game.present twice"),
        (
            {"about": {"columns": {}}, "encoder_game": None, "encoder_tokens": None},
            "missing 'game'",
        ),
        ({"about": {"heads": []}}, "an output for each head and player"),
        ({"about": {"heads": [HEAD | {"bound": 0}]}}, "a head's bound must be"),
        ({"about": {"heads": [HEAD | {"typical": -1}]}}, "a head's typical return must be"),
        ({"about": {"heads": [HEAD | {"unit": {"reward": "fish"}}]}}, "no values for the rewards"),
        ({"about": {"temperature": -1}}, "temperature must be a number"),
        ({"bias_0": None}, "missing 'bias_0'"),
        ({"encoder_game": np.zeros((65, 32))}, r"the encoder of game must have shape \(64, "),
        ({"encoder_game": np.zeros((64, 2))}, "the encoder of game must have shape"),
        ({"weight_0": np.zeros((2, 128))}, r"weight 0 must have shape \(2, 192\)"),
        ({"bias_0": [0, np.nan]}, "bias 0 must be finite"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(DataFileError, match=f"changed.npz: .*{message}"):
        load_policy(rewritten(tmp_path, **changes), CAPTAIN)


def test_a_damaged_file_is_refused_or_unharmed(tmp_path):
    whole, file, rng = SAMPLE.read_bytes(), tmp_path / "damaged.npz", np.random.default_rng(0)
    digest, refused = EntityNetwork.load(SAMPLE).digest(), 0
    for place in (places := range(0, len(whole), 11)):
        flipped = whole[:place] + bytes([whole[place] ^ rng.integers(1, 256)]) + whole[place + 1 :]
        file.write_bytes(whole[:place] if place % 10 == 0 else flipped)
        try:
            assert load_policy(file, CAPTAIN).digest() == digest
        except DataFileError:
            refused += 1
    assert refused > len(places) / 2


def test_each_kind_of_network_says_how_to_read_the_others_file():
    with pytest.raises(DataFileError, match="holds an EntityNetwork; read it with load_policy"):
        Network.load(SAMPLE)
    with pytest.raises(DataFileError, match="holds a Network; read it with load_policy"):
        EntityNetwork.load(CAPTAIN_MLP)


def test_it_refuses_another_game_and_cannot_be_changed_past_its_checks():
    network = random_entity_network(kiddfly.load_game("madagascar_v0"))
    for other in (CAPTAIN, variant(network.game, players=3)):
        for attempt in (load_policy, lambda own, game: guided_search(midgame(game, 2), own)):
            with pytest.raises(InputError, match="is for madagascar_v0 with 2 players"):
                attempt(network, other)
    with pytest.raises(ValueError, match="read-only"):
        network.encoders["game"][0, 0] = np.nan


def test_weights_that_could_overflow_are_refused():
    network = random_entity_network(CAPTAIN)
    with pytest.raises(InputError, match="too large for sums in float32"):
        network.replace(layers=[(1e20 * weight, bias) for weight, bias in network.layers])
    with pytest.raises(InputError, match="has no pooled"):
        network.replace(pooled=True)


def test_a_search_outlives_an_mlp_whose_logits_all_overflow():
    size, actions = CAPTAIN.observation_shape[0], CAPTAIN.num_distinct_actions()
    layers = [(np.full((1, size), 1e25), [0]), (np.full((actions, 1), -1e25), np.zeros(actions))]
    network = Network(CAPTAIN, layers, value_head=(np.zeros((2, 1)), np.zeros(2)))
    decisions = midgame(CAPTAIN, 4)
    assert decisions.action_mask[range(4), guided_search(decisions, network, 8).action].all()


def test_a_search_refuses_a_pool_of_mixed_rewards():
    pool = [kiddfly.load_game("freshwater_fly_v1", reward=each) for each in ("win", "score")]
    with pytest.raises(InputError, match="the same kind of reward"):
        guided_search(midgame(pool, 4), load_policy("baseline", pool))
