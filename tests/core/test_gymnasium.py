import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import kiddfly
from kiddfly import GymEnv, GymVectorEnv, policies
from tests.helpers import short


def gym_id(game):
    package = "fly_envs" if "fly" in game.id else "kidd_envs"
    return f"{package}:{package}/{game.id[:-3].title().replace('_', '')}-{game.id[-2:]}"


def play_out(env, rng):
    steps = []
    while not env.game_state.is_terminal():
        observation, *rest, _ = env.step(rng.choice(np.flatnonzero(env.action_masks())))
        steps.append((observation.tobytes(), *rest))
    return steps


def random_in_python(batch):
    return policies.load_policy("random", batch.game)(batch)


def test_gymnasiums_own_checks(game):
    env = gymnasium.make(gym_id(game), players=game.num_players, on_illegal="forfeit")
    assert env is env.unwrapped
    assert env.game == game
    check_env(env)


def test_the_learner_sees_its_seat_and_gets_its_returns(game):
    env, seats = GymEnv(game), set()
    for seed in range(12):
        observation, info = env.reset(seed=seed)
        seat = info["seat"]
        seats.add(seat)
        assert env.game_state.current_player() == seat
        assert np.array_equal(observation, env.game_state.observation(seat))
        assert np.array_equal(info["action_mask"], env.game_state.legal_actions_mask())
        if seed < 3:
            steps, final = play_out(env, random.Random(seed)), env.game_state
            assert sum(step[1] for step in steps) == pytest.approx(final.returns()[seat])
            assert steps[-1][0] == final.observation(seat).astype(np.float32).tobytes()
            assert steps[-1][2:] == (not final.is_truncated(), final.is_truncated())
    assert seats == set(range(game.num_players))
    assert GymEnv(game, seat=max(seats)).reset()[1]["seat"] == max(seats)


def test_rewards_from_before_the_first_move_come_with_the_first_step():
    env = GymEnv("freshwater_fly_v1", players=4, reward="score", seat=3)
    early = 0
    for seed in range(12):
        env.reset(seed=seed)
        early += env.game_state.returns()[3] != 0
        _, reward, *_ = env.step(env.action_masks().argmax())
        assert reward == pytest.approx(env.game_state.returns()[3])
    assert early


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_environment_agrees_with_sync(game, mode):
    limit = {"max_rounds": 2} if "fly" in game.id else {"max_turns": 50}
    settings = {"players": game.num_players, "on_illegal": "forfeit", **limit}
    native = gymnasium.make_vec(gym_id(game), 5, autoreset_mode=mode, **settings)
    sync = gymnasium.make_vec(gym_id(game), 5, "sync", {"autoreset_mode": mode}, **settings)
    assert isinstance(native, GymVectorEnv)
    assert native.metadata["autoreset_mode"] == mode
    assert native.observation_space == sync.observation_space
    assert data_equivalence(native.reset(seed=7), sync.reset(seed=7), exact=True)
    rng, endings = random.Random(0), np.zeros(2)
    for _ in range(120):
        masks = native.action_masks()
        assert np.array_equal(masks, sync.call("action_masks"))
        actions = np.array(
            [rng.choice(np.flatnonzero(m)) if rng.random() > 0.02 else -1 for m in masks]
        )
        step = native.step(actions)
        assert data_equivalence(step, sync.step(actions), exact=True)
        endings += step[2].sum(), step[3].sum()
        if mode == AutoresetMode.DISABLED and (over := step[2] | step[3]).any():
            with pytest.raises(RuntimeError, match="is over"):
                native.step(actions)
            restarted = [env.reset(options={"reset_mask": over}) for env in (native, sync)]
            assert data_equivalence(*restarted, exact=True)
    assert endings.all()


def test_a_python_opponent_gets_whole_batches_and_plays_as_the_compiled_one():
    sizes = []

    def opponent(batch):
        sizes.append(len(batch))
        assert np.array_equal(batch.observation, batch.states.observe())
        assert np.array_equal(batch.player, batch.states.current_player())
        return random_in_python(batch)

    envs = [
        GymVectorEnv("quedah_merchant_v0", 16, opponent=o, seat=1) for o in (opponent, "random")
    ]
    assert data_equivalence(*[env.reset(seed=0) for env in envs])
    assert sizes == [16]
    for _ in range(300):
        actions = envs[0].action_masks().argmax(axis=1)
        assert data_equivalence(*[env.step(actions) for env in envs])


def test_an_opponent_that_fails_is_named_and_nothing_changes():
    def cheat(batch):
        return [0] * len(batch) if cheating else random_in_python(batch)

    cheating = False
    env, twin = (GymEnv("loyal_captain_v0", opponent=o, seat=0) for o in (cheat, "random"))
    env.reset(seed=0)
    twin.reset(seed=0)
    cheating = True
    with pytest.raises(kiddfly.IllegalActionError, match="the opponent cheat"):
        env.step(36)
    cheating = False
    assert play_out(env, random.Random(0)) == play_out(twin, random.Random(0))


def test_an_illegal_action_raises_or_forfeits(game):
    env, lenient = GymEnv(game), GymEnv(game, on_illegal="forfeit")
    env.reset(seed=0)
    before = env.game_state
    for action in (env.action_masks().argmin(), -1, 2**70, 1.0, None):
        with pytest.raises(kiddfly.IllegalActionError, match="the legal actions"):
            env.step(action)
        assert env.game_state == before
        lenient.reset(seed=0)
        assert lenient.step(action)[1:4] == (-1, True, False)
        assert lenient.game_state.ending() == "forfeit"
    vector = GymVectorEnv(game, 3)
    vector.reset(seed=0)
    before, actions = vector.game_states, vector.action_masks().argmax(axis=1)
    actions[2] = -1
    with pytest.raises(kiddfly.IllegalActionError, match="at index 2"):
        vector.step(actions)
    assert vector.game_states == before


@pytest.mark.parametrize("duplicate", [copy.copy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_alike(game, duplicate):
    env = GymEnv(short(game))
    env.reset(seed=1)
    env.step(env.action_masks().argmax())
    twin = duplicate(env)
    assert play_out(twin, random.Random(0)) == play_out(env, random.Random(0))
    assert data_equivalence(duplicate(twin).reset(), env.reset())


def test_it_starts_from_a_position():
    env, text = GymEnv("loyal_captain_v0", seat=0), "loyal_captain_v0 p0=B>1,5>4 p1=+A reserve=0,0"
    env.reset(options={"state": text})
    _, reward, terminated, _, info = env.step(env.game_state.string_to_action("4>9"))
    assert (reward, terminated, info["scores"].tolist()) == (1, True, [7, 5])


def test_misuse_is_explained():
    env = GymEnv("loyal_captain_v0", max_turns=1, seat=0)
    with pytest.raises(RuntimeError, match=r"reset\(\) first"):
        env.step(36)
    env.reset()
    env.step(36)
    with pytest.raises(RuntimeError, match="the episode is over"):
        env.step(37)
    with pytest.raises(kiddfly.InputError, match="before the learner's first move"):
        GymEnv("loyal_captain_v0", max_turns=1, seat=1).reset()
    for settings, complaint in [
        ({"seat": 2}, "from 0 to 1"),
        ({"opponent": "clever"}, "a policy is random"),
        ({"autoreset_mode": "never"}, "NextStep"),
        ({"turns": 3}, "no option 'turns'"),
    ]:
        with pytest.raises(kiddfly.InputError, match=complaint):
            GymVectorEnv("loyal_captain_v0", 2, **settings)


def test_a_reset_that_fails_leaves_the_episode_as_it_was():
    env = GymEnv("loyal_captain_v0", seat=1)
    env.reset(seed=0)
    before = env.game_state
    with pytest.raises(kiddfly.InputError, match="before the learner's first move"):
        env.reset(options={"state": "loyal_captain_v0 reserve=1,0"})
    assert env.game_state == before


def test_a_reset_mask_of_integers_is_refused():
    envs = GymVectorEnv("loyal_captain_v0", 2)
    envs.reset()
    with pytest.raises(kiddfly.InputError, match="booleans"):
        envs.reset(options={"reset_mask": np.array([0, 1])})
