"""Each episode of a pool plays one of its games, just as that game alone would."""

import copy
import pickle
from collections import Counter

import numpy as np
import pytest

import kiddfly
from kidd_envs import random_deck
from kiddfly.policies import Decisions, Features, Network, from_state_function, load_policy
from kiddfly.training import Collector
from tests.helpers import DATA

CAPTAIN = "loyal_captain_v0"
POOL = [kiddfly.load_game(CAPTAIN, deck=random_deck(n), max_turns=9 + n) for n in range(4)]


def played(batch, steps):
    step = batch.observe() if batch._episodes.has_begun else batch.reset()
    for _ in range(steps):
        step = batch.step(batch.random_actions())
    return step


def first_legal(batch):
    return batch.action_mask.argmax(axis=1)


@pytest.mark.parametrize("reuses", [False, True])
def test_every_step_is_that_of_the_game_that_was_drawn(reuses):
    batch = kiddfly.BatchEnv(POOL, 8, seed=3, copy=not reuses, record=True)
    step, drawn = batch.reset(), Counter()
    for _ in range(60):
        before, places = list(batch.states), batch.pool_index
        assert [state.game for state in before] == [POOL[place] for place in places]
        for row, state in enumerate(before):
            assert (step.observation[row] == state.observation(step.player[row])).all()
            assert (step.action_mask[row] == state.legal_actions_mask()).all()
        step = batch.step(actions := batch.random_actions())
        for row, after in enumerate(map(kiddfly.State.child, before, actions)):
            if after.is_terminal():
                drawn[places[row]] += 1
                assert (step.final_observation[row, 1] == after.observation(1)).all()
                assert batch.game_record(row, previous=True).final_state() == after
            else:
                assert batch.states[row] == batch.game_record(row).final_state() == after
    assert len(drawn) == len(POOL)


def test_the_draws_are_even_and_depend_on_the_seed_and_the_place_alone():
    large, small = (
        kiddfly.BatchEnv(POOL, 4000, seed=0, threads=2),
        kiddfly.BatchEnv(POOL, 50, seed=0),
    )
    reseeded = kiddfly.BatchEnv(POOL, 50, seed=1)
    for batch in (large, small, reseeded):
        played(batch, 30)
    assert (large.pool_index[:50] == small.pool_index).all()
    assert (reseeded.pool_index != small.pool_index).any()
    large.reset(seed=0)
    assert np.abs(np.bincount(large.pool_index) - 1000).max() < 4 * 750**0.5
    assert (kiddfly.rollouts(POOL, 4000).pool_index == large.pool_index).all()


def test_a_pool_of_one_game_over_again_plays_that_game():
    alone, twice = kiddfly.BatchEnv(POOL[0], 5, seed=0), kiddfly.BatchEnv(POOL[:1] * 2, 5, seed=0)
    assert (played(alone, 40).observation == played(twice, 40).observation).all()
    assert twice.states.game == POOL[0]
    assert not alone.pool_index.any()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_goes_on_with_the_same_games(clone):
    batch = kiddfly.BatchEnv(POOL, 6, seed=0, record=True)
    played(batch, 15)
    twin, states = clone(batch), clone(batch.states)
    assert list(states) == list(batch.states)
    assert twin.pool == states.pool == tuple(POOL)
    assert (played(twin, 25).observation == played(batch, 25).observation).all()
    assert twin.game_record(5, previous=True) == batch.game_record(5, previous=True)


def test_a_stored_pool_opens():
    batch = pickle.loads((DATA / "formats" / "pool_batch_2.pickle").read_bytes())
    again = kiddfly.BatchEnv(POOL[:2], 3, seed=0)
    assert (played(again, 20).observation == played(batch, 15).observation).all()


def test_a_saved_batch_fits_only_its_own_pool():
    batch = kiddfly.BatchEnv(POOL, 6, seed=0)
    played(batch, 5)
    saved, places = batch.save(), batch.pool_index
    played(batch, 30)
    batch.restore(saved)
    assert (batch.pool_index == places).all()
    with pytest.raises(kiddfly.InputError, match=r"pool of 4 games .*, not a pool of 3"):
        kiddfly.BatchEnv(POOL[:3], 6, seed=0).restore(saved)


def test_a_position_brings_its_game():
    batch = kiddfly.BatchEnv(POOL, 3, seed=0, record=True)
    starts = [POOL[place].new_initial_state().child(36) for place in (3, 0, 3)]
    batch.reset(states=starts)
    assert batch.pool_index.tolist() == [3, 0, 3]
    assert batch.game_record(2).game == POOL[3]
    batch.reset(states=POOL[1].states(1))
    assert batch.pool_index.tolist() == [1, 1, 1]
    with pytest.raises(kiddfly.InputError, match="text does not say which game"):
        batch.reset(states=starts[0].to_text())
    with pytest.raises(kiddfly.InputError, match=r"deck=galley.* is not in a pool of 4"):
        batch.reset(states=kiddfly.load_game(CAPTAIN).new_initial_state())
    assert batch.pool_index.tolist() == [1, 1, 1]


def test_states_of_several_games_keep_their_own():
    batch = kiddfly.BatchEnv(POOL, 12, seed=0)
    played(batch, 4)
    states, before = batch.states, list(batch.states)
    with pytest.raises(kiddfly.InputError, match="belong to 4 different games"):
        _ = states.game
    states.apply(actions := states.legal_actions_mask().argmax(axis=1))
    assert list(states) == list(map(kiddfly.State.child, before, actions))
    states.copy(range(6), range(6, 12))
    states.reset([6, 7])
    assert [states[6], states[7]] == [state.game.new_initial_state() for state in before[:2]]
    assert list(states.take([8, 9])) == list(states.take([2, 3]))


@pytest.mark.parametrize(
    ("games", "message"),
    [
        ([], "at least one game"),
        ([CAPTAIN, "madagascar_v0"], "game 1 .* their ids, madagascar_v0 and loyal_captain_v0"),
        (
            ["madagascar_v0", kiddfly.load_game("madagascar_v0", players=3)],
            "their numbers of players, 3 and 2",
        ),
        ([CAPTAIN, random_deck(0)], "game 1 of the pool must be a Game or its id, not Deck"),
        ([POOL], "one game is needed here, not a pool of 4"),
        (set(POOL), "a list, not a set"),
        (POOL * 30_000, "at most 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_pool_is_refused_by_name(games, message):
    for make in (kiddfly.BatchEnv, kiddfly.GymVectorEnv, kiddfly.rollouts, Features.of):
        with pytest.raises(kiddfly.InputError, match=message):
            make(games)


def test_options_apply_to_every_game():
    assert {
        game.options["max_turns"] for game in kiddfly.BatchEnv(POOL, seed=0, max_turns=5).pool
    } == {5}
    with pytest.raises(kiddfly.InputError, match="one game is needed here"):
        kiddfly.AECEnv(POOL)


@pytest.mark.parametrize("policy", ["random", "greedy", "baseline", first_legal])
def test_a_rollout_is_that_of_its_game_alone(policy):
    settings = {"final_states": True, "random_opening": 0}
    result = kiddfly.rollouts(POOL, 24, policy=policy, threads=2, **settings)
    for place, game in enumerate(POOL):
        alone = kiddfly.rollouts(game, 24, policy=load_policy(policy, POOL), **settings)
        rows = np.flatnonzero(result.pool_index == place)
        assert rows.size
        assert list(result.final_states.take(rows)) == list(alone.final_states.take(rows))
        assert (result.returns[rows] == alone.returns[rows]).all()
    assert alone.pool_index is None


def test_a_position_cannot_start_rollouts_of_a_pool():
    with pytest.raises(kiddfly.InputError, match="belongs to one game"):
        kiddfly.rollouts(POOL, 1, position=POOL[0].new_initial_state())


def test_a_policy_is_given_one_game_at_a_time_unless_it_plays_pools():
    seen = []

    def careful(batch):
        seen.append(len(set(batch.pool_index.tolist())))
        return first_legal(batch)

    apart = kiddfly.rollouts(POOL, 20, policy=careful)
    assert set(seen) == {1}
    careful.plays_pools = True
    assert (kiddfly.rollouts(POOL, 20, policy=careful).decisions == apart.decisions).all()
    assert max(seen) == len(POOL)


@pytest.mark.parametrize(
    "opponent", ["random", "baseline", from_state_function(lambda s: s.legal_actions()[-1])]
)
def test_the_gymnasium_vector_plays_as_single_environments_do(opponent):
    vector = kiddfly.GymVectorEnv(POOL, 3, opponent=opponent)
    single = kiddfly.GymEnv(POOL, opponent=opponent)
    (seen, info), (own, own_info) = vector.reset(seed=5), single.reset(seed=7)
    is_over, places = False, set()
    for turn in range(40):
        assert (seen[2] == own).all()
        assert info["pool_index"][2] == own_info["pool_index"] == vector.get_attr("pool_index")[2]
        assert vector.game_states[2].game == single.pool[single.pool_index]
        places.add(single.pool_index)
        vector = (
            pickle.loads(pickle.dumps(vector)) if turn == 9 and opponent == "random" else vector
        )
        actions = vector.action_masks().argmax(axis=1)
        seen, *_, info = vector.step(actions)
        if is_over:
            (own, own_info), is_over = single.reset(), False
        else:
            own, _, terminated, truncated, own_info = single.step(actions[2])
            is_over = terminated or truncated
    assert len(places) > 2


def test_the_collector_says_which_game_each_transition_is_from():
    def actor(observation, mask):
        return mask.argmax(axis=1), np.zeros(len(mask)), np.zeros(len(mask))

    collector = Collector(kiddfly.BatchEnv(POOL, 8, seed=0))
    deck = POOL[0].observation_parts["deck"]
    decks = np.array([game.new_initial_state().observation(0)[deck] for game in POOL])
    for _ in range(3):
        rollout = pickle.loads(pickle.dumps(collector.collect(actor, 12)))
        assert (rollout.observation[:, deck] == decks[rollout.pool_index]).all()
        collector = pickle.loads(pickle.dumps(collector))
    assert len(set(rollout.pool_index.tolist())) > 1


def test_features_keep_the_deck_if_it_varies_or_if_told_to():
    game = POOL[0]
    deck = set(range(*game.observation_shape)[game.observation_parts["deck"]])
    assert not deck & set(Features.of(game).entries)
    assert len(deck & set(Features.of(POOL).entries)) > 40
    kept = Features.of(game, keep=["deck"])
    assert deck <= set(kept.entries)
    assert 0 < np.abs(kept(POOL[1].new_initial_state().observation(0))).max() < 4
    with pytest.raises(kiddfly.InputError, match="both kept and ignored"):
        Features.of(game, ignore="deck", keep="deck")
    with pytest.raises(kiddfly.InputError, match="a kept part must be one of"):
        Features.of(game, keep="dek")


def test_a_network_made_for_a_pool_plays_any_deck(tmp_path):
    unseen = kiddfly.load_game(CAPTAIN, deck="wheel")
    layers = [(np.eye(54, *unseen.observation_shape), np.zeros(54))]
    Network(POOL, layers).save(tmp_path / "pooled.npz")
    Network(POOL[0], layers).save(tmp_path / "plain.npz")
    for path in (tmp_path / "pooled.npz", DATA / "formats" / "weights_2.npz"):
        network = load_policy(path, unseen)
        assert network.pooled
        assert network.probabilities(Decisions(unseen.new_initial_state())).sum() == pytest.approx(
            1
        )
    with pytest.raises(kiddfly.InputError, match="trained on the deck random 0"):
        load_policy(tmp_path / "plain.npz", unseen)
    batch = kiddfly.BatchEnv(POOL, 9, seed=0)
    batch.reset()
    with pytest.raises(kiddfly.InputError, match="trained on the deck random 0"):
        Network.load(tmp_path / "plain.npz")(Decisions(batch.states))


@pytest.mark.parametrize("place", [-1, 4, 10**6])
def test_a_damaged_place_never_reaches_compiled_code(place):
    batch = kiddfly.BatchEnv(POOL, 3, seed=0)
    before, saved = played(batch, 2), batch.save()
    stored, positions = saved.__getstate__(), batch.states.__getstate__()
    saved.slots["table"][1] = stored["slots"]["table"][1] = positions["places"][1] = place
    for load in (
        lambda: batch.restore(saved),
        lambda: object.__new__(type(saved)).__setstate__(stored),
        lambda: object.__new__(kiddfly.StateBatch).__setstate__(positions),
    ):
        with pytest.raises(kiddfly.InputError, match=f"game {place}, which is not in a pool of 4"):
            load()
    assert (batch.observe().observation == before.observation).all()


def test_a_pool_in_another_order_is_told_apart():
    played(batch := kiddfly.BatchEnv(POOL, 3, seed=0), 1)
    with pytest.raises(kiddfly.InputError, match=r"game 0 is .*max_turns=9\), not .*max_turns=12"):
        kiddfly.BatchEnv(POOL[::-1], 3, seed=0).restore(batch.save())


def test_rewards_that_were_changed_in_place_do_not_come_back():
    batch = kiddfly.BatchEnv(CAPTAIN, 4, seed=0, copy=False)
    played(batch, 1).rewards[:] -= 0.01
    assert not batch.step(batch.random_actions()).rewards.any()


def test_an_actor_can_tell_the_game_of_every_row_that_it_is_asked_about():
    collector, sizes = Collector(kiddfly.BatchEnv(POOL, 5, seed=0), bootstrap_truncated=True), set()
    decks = np.array([game.new_initial_state().observation(0) for game in POOL])
    deck = POOL[0].observation_parts["deck"]

    def actor(observation, mask):
        sizes.add(len(mask))
        assert np.array_equal(observation[:, deck], decks[collector.pool_index, deck])
        return mask.argmax(axis=1), np.zeros(len(mask)), np.zeros(len(mask))

    assert collector.collect(actor, 14).games_truncated
    assert len(sizes) > 1


def test_an_environments_features_keep_the_deck_of_a_pool():
    for env in (kiddfly.GymEnv(POOL, features=True), kiddfly.GymVectorEnv(POOL, 2, features=True)):
        assert np.array_equal(env.features.entries, Features.of(POOL).entries)


def test_features_keep_a_deck_that_is_seldom_drawn():
    seldom, often = Features.of([POOL[0]] * 20_000 + [POOL[1]]), Features.of(POOL[:2])
    deck = range(POOL[0].observation_shape[0])[POOL[0].observation_parts["deck"]]
    assert set(deck) & set(seldom.entries) == set(deck) & set(often.entries) != set()


def test_a_network_trained_under_several_limits_sees_each_as_it_is(tmp_path):
    weight = np.random.default_rng(0).normal(size=(54, POOL[0].observation_shape[0]))
    Network(POOL, [(weight, np.zeros(54))], temperature=0).save(tmp_path / "net.npz")
    network = load_policy(tmp_path / "net.npz", POOL)
    played(batch := kiddfly.BatchEnv(POOL, 64, seed=0), 5)
    asked = Decisions(batch.states, 0)
    best = np.where(asked.action_mask, network.logits(asked.observation), -np.inf).argmax(axis=1)
    assert (network(asked) == best).all()
    assert (network.replace(any_limit=False)(asked) != best).any()
