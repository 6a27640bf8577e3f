"""What every built-in policy can do, and how a user's function fits in."""

import copy
import threading

import numpy as np
import pytest

import kiddfly
from kiddfly.arena import arena
from kiddfly.authoring import TurnCounter
from kiddfly.core.game import gather_states
from kiddfly.exact import solve
from kiddfly.policies import BasePolicy, Decisions, Features, Network, guided_search, load_policy
from kiddfly.policies.interface import as_policy
from tests.helpers import CAPTAIN_MLP, midgame, random_game

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
SMALL = kiddfly.load_game("loyal_captain_v0", tokens=1)
NAMES = ["random", "greedy", "mcts:30", "alphabeta:3", "baseline", "guided:8", "perfect"]


def first_legal(batch):
    return batch.action_mask.argmax(axis=1)


def policy_and_game(name):
    return (
        (solve(SMALL).policy, SMALL) if name == "perfect" else (load_policy(name, CAPTAIN), CAPTAIN)
    )


@pytest.mark.parametrize("name", NAMES)
def test_an_analysis_explains_the_choice(name):
    policy, game = policy_and_game(name)
    batch = midgame(game)
    found = policy.analyse(batch)
    assert found.action.tolist() == policy(batch).tolist() == policy.choose(batch).tolist()
    assert found.action_weights.sum(axis=1) == pytest.approx(1)
    assert not found.action_weights[batch.action_mask == 0].any()
    assert found.action_weights[range(len(batch)), found.action].all()
    assert policy.has_values == (found.values is not None) == (name not in ("random", "greedy"))
    assert found.values is None or found.values.shape == (len(batch), 2)
    nothing = policy.analyse(Decisions(batch.states.take([])))
    assert nothing.action_weights.shape == (0, game.num_distinct_actions())


def test_values_are_counted_from_the_player_to_move():
    states = [state for seed in range(9) for state in list(random_game(SMALL, seed))[:-1]]
    solution, batch = solve(SMALL), Decisions(gather_states(SMALL, states), 0)
    wanted = [np.roll(solution.returns(s), -s.current_player()).tolist() for s in batch.states]
    assert solution.policy.analyse(batch).values.tolist() == wanted
    found = load_policy("alphabeta:6", SMALL).analyse(batch)
    assert set(batch.player[found.proved]) == {0, 1}
    assert found.values[found.proved].tolist() == np.array(wanted)[found.proved].tolist()


def test_the_values_of_a_fly_search_leave_out_what_has_been_paid():
    game = kiddfly.load_game("freshwater_fly_v1", players=3, reward="score", max_rounds=8)
    bot, checked = load_policy("mcts:40", game), 0
    for seed in range(10):
        *_, state, _ = random_game(game, seed)
        if state.current_player() >= 0:
            found = bot.analyse(Decisions(state, seed))
            if (end := state.child(found.action[0])).is_terminal() and any(state.returns()):
                assert found.values[0] == pytest.approx(
                    np.roll(end.rewards(), -state.current_player())
                )
                checked += 1
    assert checked


def test_each_has_a_digest_of_its_own_that_lasts():
    digests = [[policy_and_game(name)[0].digest() for name in NAMES] for _ in range(2)]
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == len(NAMES)


def test_a_plain_function_is_loaded_as_it_is_and_can_be_analysed():
    assert load_policy(first_legal, CAPTAIN) is first_legal
    found = as_policy(first_legal).analyse(batch := midgame(CAPTAIN))
    assert (found.action_weights.argmax(axis=1) == first_legal(batch)).all()
    assert found.values is None
    with pytest.raises(kiddfly.IllegalActionError):
        as_policy(lambda batch: [99] * len(batch)).analyse(batch)


def test_a_users_subclass_plays_and_is_known_by_its_code():
    class First(BasePolicy):
        def choose(self, decisions):
            return first_legal(decisions)

    played = [
        arena(CAPTAIN, {"a": each, "b": "random"}, 6).games for each in (First(), first_legal)
    ]
    assert [game.returns for game in played[0]] == [game.returns for game in played[1]]
    assert First().digest().startswith("code:")


@pytest.mark.parametrize("name", NAMES)
def test_a_built_in_policy_does_not_wait_for_a_users_code(name):
    (policy, game), done = policy_and_game(name), []
    rollouts = threading.Thread(
        target=lambda: done.append(kiddfly.rollouts(game, 2, policy=policy))
    )
    with as_policy(first_legal).lock():
        rollouts.start()
        rollouts.join(120)
        assert done


def test_a_network_plays_and_guides_with_the_same_numbers():
    network, batch = load_policy(CAPTAIN_MLP, CAPTAIN), midgame(CAPTAIN)

    def in_python(leaves):
        return network.logits(leaves.observation), network.values(leaves.observation)

    compiled, called = (guided_search(batch, each, 12) for each in (network, in_python))
    assert all(map(np.array_equal, compiled, called))


def test_outputs_that_float32_cannot_hold_are_refused():
    layers = [(np.full((2, 170), 1e30), np.zeros(2)), (np.full((54, 2), 1e30), np.zeros(54))]
    with pytest.raises(kiddfly.InputError, match="outputs are not finite"):
        Network(CAPTAIN, layers)(midgame(CAPTAIN))


def test_environments_say_what_they_are():
    kinds = [
        kiddfly.AECEnv(CAPTAIN),
        kiddfly.BatchEnv([CAPTAIN, SMALL], 2000),
        kiddfly.GymEnv(CAPTAIN, opponent=["greedy", first_legal]),
        kiddfly.GymVectorEnv(CAPTAIN, 3),
    ]
    assert list(map(repr, kinds)) == [
        f"<AECEnv of {CAPTAIN}>",
        "<BatchEnv of 2,000 x a pool of 2 games of loyal_captain_v0>",
        f"<GymEnv of {CAPTAIN} against greedy, first_legal>",
        f"<GymVectorEnv of 3 x {CAPTAIN} against random>",
    ]


def test_a_policy_that_changes_its_states_can_be_analysed():
    def plays_ahead(batch):
        batch.states.apply(actions := first_legal(batch))
        return actions

    found = as_policy(plays_ahead).analyse(midgame(CAPTAIN))
    assert found.action.tolist() == first_legal(midgame(CAPTAIN)).tolist()


def test_a_subclass_may_be_empty_and_may_want_one_game_at_a_time():
    class Picky(BasePolicy, list):
        plays_pools = False

        def choose(self, decisions):
            games.add(decisions.game)
            return first_legal(decisions)

    games = set()
    kiddfly.GymVectorEnv([CAPTAIN, SMALL], 16, opponent=Picky(), seat=1).reset(seed=0)
    assert games == {CAPTAIN, SMALL}


def test_overrides_that_play_would_bypass_are_refused():
    for name in ("logits", "probabilities"):
        with pytest.raises(kiddfly.InputError, match=f"without calling {name}; override `choose`"):
            type("Mine", (Network,), {name: print})
    mine = type("Mine", (Features,), {"__call__": print})(170, [0], [0], [1])
    with pytest.raises(kiddfly.InputError, match="cannot call yours"):
        Network(CAPTAIN, [(np.zeros((54, 1)), np.zeros(54))], mine)


def test_nothing_unchecked_reaches_the_compiled_model():
    network, batch = load_policy(CAPTAIN_MLP, CAPTAIN), midgame(CAPTAIN, 2)
    with pytest.raises(ValueError, match="read-only"):
        copy.deepcopy(network.features).entries[0] = 10**9
    batch.observation = np.zeros((999, 170), np.int8)
    with pytest.raises(kiddfly.InputError, match="2 decisions cannot have observations"):
        network(batch)


@pytest.mark.parametrize("part", ["turn_left", "reserve"])
def test_a_countdown_must_be_a_count(part):
    counter = TurnCounter("turns", "max_turns", countdown=part)
    game = kiddfly.Game(
        type("Wrong", (type(CAPTAIN.definition),), {"turn_counter": lambda _: counter}), {}
    )
    with pytest.raises(kiddfly.InputError, match=f"that has 4 entries.* not '{part}'"):
        Network(game, [(np.zeros((54, 170)), np.zeros(54))])(Decisions(game.states(1)))
