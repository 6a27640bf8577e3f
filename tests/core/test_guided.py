"""The guided search, against brute force on small trees and as a policy in the real games."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import kiddfly
from kiddfly import InputError
from kiddfly.arena import arena
from kiddfly.exact import grade
from kiddfly.policies import Decisions, Features, Network, guided_search, load_policy
from tests.exact.solved import endgame
from tests.helpers import DATA, midgame, short, variant
from tests.thicket import Thicket, thicket

CAPTAIN = kiddfly.load_game("loyal_captain_v0")


def no_opinion(leaves):
    return np.zeros(leaves.action_mask.shape), np.zeros((len(leaves), leaves.pool[0].num_players))


def random_network(game, hidden=(24, 17), **settings):
    rng, features = np.random.default_rng(0), Features.of(game)
    sizes = [len(features), *hidden]

    def layer(inputs, outputs, gain=1):
        return gain * rng.normal(size=(outputs, inputs)) / inputs**0.5, rng.normal(size=outputs) / 9

    layers = list(map(layer, sizes, [*hidden, game.num_distinct_actions()]))
    head = layer(sizes[-1], game.num_players, 0.2)
    return Network(game, layers, features, value_head=head, **settings)


def as_function(network):
    return lambda leaves: (network.logits(leaves.observation), network.values(leaves.observation))


def perfect_returns(state):
    """When each player makes the most of their own."""
    if state.is_terminal():
        return np.array(state.returns())
    if state.is_chance_node():
        return sum(odds * perfect_returns(state.child(o)) for o, odds in state.chance_outcomes())
    found = [perfect_returns(state.child(action)) for action in state.legal_actions()]
    return max(found, key=lambda returns: returns[state.current_player()])


def after_a_move(game):
    """So that something has been paid already."""
    states = game.states(1)
    states.apply(states[0].legal_actions()[:1])
    states.sample_chance(0)
    return states[0]


def to_come(state, returns):
    return np.roll(returns - state.returns(), -state.current_player())


def positions_of(solution, count):
    """Those that a grading asks about, half of them a move later so that some are lost."""
    asked = []
    grade(solution, lambda at: asked.append(at) or at.action_mask.argmax(axis=1), positions=count)
    states = asked[0].states
    states.apply(asked[0].action_mask.argmax(axis=1)[::2], np.arange(0, len(states), 2))
    return Decisions(states.take(~states.is_terminal()), 0)


def same(first, second):
    return all(np.array_equal(*pair) for pair in zip(first, second, strict=True))


# On trees that brute force can check


@pytest.mark.parametrize("players", [1, 2, 3, 4])
def test_it_proves_what_every_seat_has_to_come_in_a_small_tree(players):
    for root in range(5):
        state = after_a_move(thicket(players=players, depth=4, root=root))
        found = guided_search(Decisions(state, 0), no_opinion, 5000, value_scale=0)
        best = perfect_returns(state)
        assert found.proved.all()
        assert found.values[0] == pytest.approx(to_come(state, best))
        assert found.value[0] == found.values[0, 0]
        assert perfect_returns(state.child(found.action[0])) == pytest.approx(best)
        assert found.action_weights[0, found.action[0]] == 1


@pytest.mark.parametrize("players", [1, 3])
def test_chance_counts_at_its_true_odds(players):
    for root in range(8):
        state = after_a_move(thicket(players=players, depth=2, dice=1, root=root))
        found = guided_search(Decisions(state, root), no_opinion, 1500)
        # Independent draws would be out by about 0.04.
        assert found.values[0] == pytest.approx(to_come(state, perfect_returns(state)), abs=0.015)


def test_with_no_values_to_go_by_the_action_is_a_sample_of_the_prior():
    game = thicket(depth=9, root=2)
    legal, logits = game.new_initial_state().legal_actions(), np.arange(70) / 30

    def model(leaves):
        return np.tile(logits, (len(leaves), 1)), np.zeros((len(leaves), 2))

    found = guided_search(Decisions(game.states(4000), 0), model, 4, value_scale=0)
    prior = np.exp(logits[legal]) / np.exp(logits[legal]).sum()
    assert np.bincount(found.action, minlength=70)[legal] / 4000 == pytest.approx(prior, abs=0.025)
    # The policy to train on is neither the move that was played nor bent by the noise.
    assert found.action_weights[:, legal] == pytest.approx(np.tile(prior, (4000, 1)))
    quiet = guided_search(Decisions(game.states(20), 0), model, 4, value_scale=0, noise=0)
    assert set(quiet.action) == {legal[-1]}


def test_a_model_gets_batches_of_leaves_and_may_mask_its_logits():
    batches, game = [], thicket(depth=30)

    def masking(leaves):
        batches.append(leaves.game_index.tolist())
        return np.where(leaves.action_mask, 0.0, -np.inf), no_opinion(leaves)[1]

    decisions = Decisions(game.states(3), 0, game_index=[7, 8, 9])
    assert same(guided_search(decisions, masking, 10), guided_search(decisions, no_opinion, 10))
    assert batches == [[7, 8, 9]] * 11


def test_a_model_may_be_empty_in_pythons_sense():
    class WithCache(dict):
        __call__ = staticmethod(no_opinion)

    decisions = Decisions(thicket(depth=30).states(64), 0)
    assert same(guided_search(decisions, WithCache(), 5), guided_search(decisions, no_opinion, 5))


def test_a_network_for_an_earlier_form_of_a_game_is_refused():
    class Wider(Thicket):
        rules = replace(Thicket.rules, num_actions=75)

        def action_texts(self):
            return [f"go {action}" for action in range(75)]

    layers, head = [(np.zeros((75, 4)), np.zeros(75))], (np.zeros((2, 4)), np.zeros(2))
    network = Network(kiddfly.Game(Wider, {}), layers, value_head=head)
    with pytest.raises(InputError, match=r"sizes \(4, 75\), not thicket_v0's \(4, 70\)"):
        guided_search(Decisions(thicket().states(1)), network)


def test_a_batch_that_is_too_large_for_one_forest_is_searched_in_parts(monkeypatch):
    decisions = Decisions(thicket(depth=30, dice=1).states(7), 0)
    whole = guided_search(decisions, no_opinion, 9)
    monkeypatch.setattr("kiddfly.search.guided._MAX_NODES", 3 * 10 * 71)
    assert same(whole, guided_search(decisions, no_opinion, 9))
    with pytest.raises(InputError, match="with 70 actions, a search has at most 29 simulations"):
        guided_search(decisions, no_opinion, 30)


# In the real games


def test_more_simulations_grade_better_and_approach_perfect_play():
    blank = Network(
        CAPTAIN,
        [(np.zeros((54, 170)), np.zeros(54))],
        value_head=(np.zeros((2, 170)), np.zeros(2)),
    )

    def searching(simulations):
        return lambda batch: guided_search(batch, blank, simulations).action

    report = grade(CAPTAIN, {str(n): searching(n) for n in (4, 64, 4096)}, positions=200)
    few, some, many = (found.kept.value for found in report.grades.values())
    assert few + 0.05 < some < many - 0.05
    assert many > 0.97


def test_what_it_proves_is_what_the_solver_finds():
    solution = endgame()
    decisions = positions_of(solution, 200)
    found = guided_search(decisions, random_network(solution.game), 400)
    assert {-1, 1} <= set(found.value[found.proved])
    for row in np.flatnonzero(found.proved).tolist():
        state = decisions.states[row]
        assert found.value[row] == solution.returns(state)[state.current_player()]
        favoured = np.flatnonzero(found.action_weights[row]).tolist()
        assert found.action[row] in favoured
        assert {solution.action_values(state)[action] for action in favoured} == {found.value[row]}


def test_a_result_is_legal_and_depends_on_its_seed_and_not_on_its_batch(game):
    network, decisions = random_network(game), midgame(game, 24)
    found = guided_search(decisions, network, 40)
    assert decisions.action_mask[np.arange(24), found.action].all()
    assert (found.action_weights * decisions.action_mask).sum(axis=1) == pytest.approx(1)
    for rows in ([5], [23, 2, 11]):
        some = Decisions(decisions.states.take(rows), decisions.seed[rows])
        assert same(guided_search(some, network, 40), [column[rows] for column in found])
    assert not same(guided_search(Decisions(decisions.states, 1), network, 40), found)


@pytest.mark.parametrize(
    ("hidden", "activation"), [((), "relu"), ((40, 9), "relu"), ((7,), "tanh")]
)
def test_compiled_layers_agree_with_numpy(hidden, activation):
    network, decisions = random_network(CAPTAIN, hidden, activation=activation), midgame(CAPTAIN)
    inside, outside = (guided_search(decisions, m, 30) for m in (network, as_function(network)))
    assert (inside.action == outside.action).all()
    assert inside.action_weights == pytest.approx(outside.action_weights, abs=1e-4)
    assert inside.values == pytest.approx(outside.values, abs=1e-5)


def test_a_long_search_goes_on_where_it_paused():
    decisions, network = midgame(CAPTAIN, 12), random_network(CAPTAIN)
    last = Decisions(decisions.states.take([11]), decisions.seed[11:])
    whole, alone = (guided_search(batch, network, 3001) for batch in (decisions, last))
    assert same(alone, [column[11:] for column in whole])


def test_a_network_searches_alike_under_a_longer_limit():
    network = random_network(CAPTAIN)
    usual, longer = (midgame(game) for game in (CAPTAIN, variant(CAPTAIN, max_turns=9000)))
    assert same(guided_search(usual, network, 30), guided_search(longer, network, 30))


def test_a_fly_network_searches_in_its_own_rewards_and_in_either_version():
    scoring = kiddfly.load_game("freshwater_fly_v1", reward="score")
    network = random_network(scoring)
    own, other = (midgame(game) for game in (scoring, variant(scoring, reward="win")))
    assert same(guided_search(own, network, 20), guided_search(other, network, 20))
    compact = kiddfly.load_game("freshwater_fly_v1", reward="score")
    values = load_policy(network, compact).values(midgame(compact).observation)
    assert values == pytest.approx(network.values(own.observation), abs=1e-4)


def test_each_position_of_a_pool_is_searched_on_its_own_deck():
    pool = [CAPTAIN, variant(CAPTAIN, deck="wheel")]
    network, decisions = random_network(CAPTAIN).replace(game=pool), midgame(pool, 20)
    found = guided_search(decisions, network, 20)
    for place, game in enumerate(pool):
        rows = np.flatnonzero(decisions.pool_index == place)
        states = game.states(len(rows))
        for number, row in enumerate(rows.tolist()):
            states[number] = decisions.states[row]
        alone = guided_search(Decisions(states, decisions.seed[rows]), network, 20)
        assert same(alone, [column[rows] for column in found])
    with pytest.raises(InputError, match="was trained on the deck"):
        guided_search(decisions, random_network(CAPTAIN), 20)


# Values, and the file that holds them


def test_values_are_saved_and_pickled(tmp_path):
    network, seen = random_network(CAPTAIN), midgame(CAPTAIN).observation
    network.save(tmp_path / "a.npz")
    assert '"format": 3' in str(np.load(tmp_path / "a.npz")["about"])
    assert network.values(seen).shape == (50, 2)
    assert network.values(seen[3]) == pytest.approx(network.values(seen)[3])
    for copy in (Network.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(network))):
        assert (copy.values(seen) == network.values(seen)).all()
    assert network.replace(layers=network.layers).value_head is None
    assert (network.replace(value_head=None).logits(seen) == network.logits(seen)).all()


def test_the_sample_with_values_opens():
    network = Network.load(DATA / "formats" / "weights_with_values_2.npz")
    with np.load(DATA / "formats" / "weights_with_values_2.npz") as stored:
        assert stored["value_weight"].any()
        assert np.array_equal(network.value_head[0], stored["value_weight"])
    assert len(guided_search(midgame(CAPTAIN), network, 4).action) == 50


def test_a_network_with_no_value_says_so(tmp_path):
    network, decisions = random_network(CAPTAIN).replace(value_head=None), midgame(CAPTAIN)
    network.save(file := tmp_path / "plain.npz")
    assert '"format": 1' in str(np.load(file)["about"])
    for attempt in (
        lambda: network.values(decisions.observation),
        lambda: guided_search(decisions, network),
        lambda: load_policy(f"guided:9:{file}", CAPTAIN),
    ):
        with pytest.raises(InputError, match="has no value head"):
            attempt()


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ((np.zeros((3, 17)), np.zeros(3)), r"bias of the value head must have shape \(2,\)"),
        ((np.zeros((2, 16)), np.zeros(2)), r"weight of the value head must have shape \(2, 17\)"),
        ((np.full((2, 17), np.nan), np.zeros(2)), "must be finite"),
        (7, "value_head must be a"),
    ],
)
def test_a_bad_value_head_is_refused(head, message):
    with pytest.raises(InputError, match=message):
        random_network(CAPTAIN).replace(value_head=head)


# As a policy


def test_a_file_guides_a_policy_that_the_arena_tells_apart(tmp_path):
    network, file = random_network(CAPTAIN), tmp_path / "c:olon.npz"
    network.save(file)
    name, decisions, out = f"guided:30:{file}", midgame(CAPTAIN), tmp_path / "results.jsonl"
    policy = pickle.loads(pickle.dumps(load_policy(name, CAPTAIN)))
    assert (policy(decisions) == guided_search(decisions, network, 30, noise=0).action).all()
    arena(short(CAPTAIN), [name, "random"], 4, out=out)
    network.replace(value_head=(np.zeros((2, 17)), np.zeros(2))).save(file)
    with pytest.raises(InputError, match="changed"):
        arena(short(CAPTAIN), [name, "random"], 8, out=out)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("guided", "from 1 to 100000, as in guided:200"),
        ("guided:0", "from 1 to 100000"),
        ("guided:100001", "from 1 to 100000"),
        ("guided:9:", "names no file"),
        ("guided:9:nowhere.npz", "nowhere.npz: cannot be read"),
        ("guided:policy", "from 1 to 100000"),
    ],
)
def test_a_bad_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_policy(name, CAPTAIN)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"decisions": CAPTAIN.new_initial_state()}, "must be Decisions, not State"),
        ({"network": "baseline"}, "must be a Network or a function"),
        ({"network": load_policy("greedy", CAPTAIN)}, "must return two arrays"),
        ({"network": lambda at: (np.zeros((len(at), 5)), np.zeros((len(at), 2)))}, "logits must"),
        ({"network": lambda at: (at.action_mask, np.zeros(len(at)))}, "values must have shape"),
        ({"network": lambda at: (at.action_mask * np.nan, no_opinion(at)[1])}, "must be finite"),
        ({"simulations": 0}, "simulations must be a whole number from 1"),
        ({"considered": 1.5}, "considered must be a whole number"),
        ({"noise": -1}, "noise must be a number"),
        ({"least_spread": 0}, "least_spread must be a number"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        guided_search(**{"decisions": midgame(CAPTAIN, 3), "network": no_opinion, **arguments})
