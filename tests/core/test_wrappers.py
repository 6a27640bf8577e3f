"""What a wrapper or a trainer can do to Gymnasium's and PettingZoo's games, it can do to ours."""

import copy
import pickle
import random
import re

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.utils import wrappers as aec_wrappers
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import kiddfly
from kidd_envs import loyal_captain_v0, quedah_merchant_v0
from kidd_envs.games import KiddGame
from kiddfly.core.definition import Definition
from kiddfly.policies import Features
from tests.core.test_gymnasium import gym_id
from tests.helpers import step_randomly

CAPTAIN = "kidd_envs:kidd_envs/LoyalCaptain-v0"
MERCHANT = "kidd_envs:kidd_envs/QuedahMerchant-v0"

# Each wrapper that suits a flat Box and a Discrete space, with its arguments.
GYM_WRAPPERS = {
    "Autoreset": (),
    "ClipReward": (0, 0.5),
    "DelayObservation": (2,),
    "DtypeObservation": (np.float64,),
    "FlattenObservation": (),
    "FrameStackObservation": (3,),
    "MaxAndSkipObservation": (),
    "NormalizeObservation": (),
    "NormalizeReward": (),
    "OrderEnforcing": (),
    "PassiveEnvChecker": (),
    "RecordEpisodeStatistics": (),
    "RescaleObservation": (np.float32(-1), np.float32(1)),
    "StickyAction": (0.3,),
    "TimeAwareObservation": (),
}


@pytest.mark.parametrize("name", GYM_WRAPPERS)
def test_gymnasiums_wrappers(name):
    settings = {"features": True, "on_illegal": "forfeit", "max_episode_steps": 5}
    env = getattr(wrappers, name)(gymnasium.make(CAPTAIN, **settings), *GYM_WRAPPERS[name])
    env.reset(seed=0)
    episodes = 0
    for _ in range(20):
        observation, _, *over, _ = env.step(env.unwrapped.action_masks().argmax())
        assert observation in env.observation_space
        if any(over):
            episodes += 1
            env.reset()
    assert episodes >= 4
    if hasattr(wrappers.vector, name):
        envs = gymnasium.make_vec(CAPTAIN, 2, **settings)
        envs = getattr(wrappers.vector, name)(envs, *GYM_WRAPPERS[name])
        envs.reset(seed=0)
        for _ in range(20):
            assert envs.step(envs.unwrapped.action_masks().argmax(1))[0] in envs.observation_space


def test_features_keep_through_rescaling_all_that_the_raw_observation_shows(game):
    raw, scaled = (
        gymnasium.make(gym_id(game), players=game.num_players, features=features)
        for features in (False, True)
    )
    expected = Features.of(game)(raw.reset(seed=0)[0])
    assert np.array_equal(scaled.reset(seed=0)[0], expected)
    box, rescaled = scaled.observation_space, wrappers.RescaleObservation(scaled, 0, 1)
    seen = rescaled.reset(seed=0)[0]
    assert seen.dtype == np.float32
    assert box.low + seen * (box.high - box.low) == pytest.approx(expected, abs=1e-3)


def run_vector(envs, steps=12):
    shown = [envs.reset(seed=3)]
    for _ in range(steps):
        shown.append(envs.step(np.argmax(envs.unwrapped.call("action_masks"), axis=1)))
    return shown


def vector(mode, native=True, **settings):
    if native:
        return gymnasium.make_vec(MERCHANT, 3, autoreset_mode=mode, **settings)
    return gymnasium.make_vec(MERCHANT, 3, "sync", {"autoreset_mode": mode}, **settings)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_step_limit_and_features_are_those_of_gymnasiums_own_vector(mode):
    ours = run_vector(vector(mode, max_episode_steps=3, features=True))
    assert [step[3].all() for step in ours[1:4]] == [False, False, True]
    theirs = run_vector(vector(mode, native=False, max_episode_steps=3, features=True))
    assert data_equivalence(theirs, ours, exact=True)


def test_a_vector_pickles_with_its_steps_so_far():
    envs = vector(AutoresetMode.NEXT_STEP, max_episode_steps=3, features=True)
    run_vector(envs, steps=2)
    twin, actions = pickle.loads(pickle.dumps(envs)), envs.action_masks().argmax(axis=1)
    assert data_equivalence(step := twin.step(actions), envs.step(actions), exact=True)
    assert step[3].all()


def test_an_aec_environment_takes_features_too():
    scaled, raw = loyal_captain_v0.env(features=True), loyal_captain_v0.env()
    for env in (scaled, raw):
        env.reset(seed=0)
        step_randomly(env, random.Random(0), 9)
    assert scaled.last()[0] in scaled.observation_space("player_0")
    expected = Features.of(raw.game)(raw.last()[0]["observation"])
    assert np.array_equal(scaled.last()[0]["observation"], expected)


def test_a_vector_has_call_get_attr_and_set_attr():
    ours, theirs = (
        vector(AutoresetMode.NEXT_STEP, native, record=True) for native in (True, False)
    )
    for envs in (ours, theirs):
        run_vector(envs, steps=2)
        envs.set_attr("level", [1, 2, 3])
    for name in ("level", "game", "game_state", "action_space", "np_random_seed", "game_record"):
        assert ours.get_attr(name) == theirs.get_attr(name), name
    assert np.array_equal(ours.call("action_masks"), theirs.call("action_masks"))
    with pytest.raises(AttributeError, match="nothing"):
        ours.get_attr("nothing")
    with pytest.raises(kiddfly.InputError, match="all the games share it"):
        ours.set_attr("game", None)
    with pytest.raises(kiddfly.InputError, match="2 values were given for 3"):
        ours.set_attr("level", [1, 2])


def play_on(env, steps=15):
    return [env.step(env.action_masks().argmax(axis=-1))[0].tobytes() for _ in range(steps)]


MAKERS = [lambda: gymnasium.make(MERCHANT), lambda: gymnasium.make_vec(MERCHANT, 2)]


@pytest.mark.parametrize("make", MAKERS, ids=["one", "vector"])
@pytest.mark.parametrize("is_midgame", [False, True])
def test_an_assigned_generator_decides_the_dice(make, is_midgame):
    def episode(seed):
        env = make()
        if is_midgame:
            env.reset(seed=0)
        env.np_random = np.random.default_rng(seed)
        if not is_midgame:
            env.reset()
        return play_on(env)

    assert episode(1) == episode(1) != episode(2)


def test_a_record_follows_dice_that_were_changed_in_midgame():
    env = gymnasium.make(MERCHANT, record=True)
    env.reset(seed=0)
    play_on(env, 5)
    env.np_random = np.random.default_rng(1)
    play_on(env)
    assert pickle.loads(pickle.dumps(env)).game_record().final_state() == env.game_state


@pytest.mark.parametrize("make", MAKERS, ids=["one", "vector"])
def test_np_random_seed_replays_an_unseeded_episode(make):
    env, again = make(), make()
    env.reset()
    again.reset(seed=env.np_random_seed)
    assert play_on(env) == play_on(again)


@pytest.mark.parametrize("maker", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("keyword", "value"), [("from_pixels", False), ("frameskip", 1), ("render_mode", "rgb_array")]
)
def test_a_keyword_that_a_trainer_tries_fails_as_it_expects(maker, keyword, value, monkeypatch):
    monkeypatch.setattr(KiddGame, "draw_canvas", Definition.draw_canvas)
    words = re.escape(f"unexpected keyword argument '{keyword}'")
    with pytest.raises(TypeError, match=words) as caught:
        maker(CAPTAIN, **{keyword: value})
    assert isinstance(caught.value, kiddfly.InputError)


@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
@pytest.mark.parametrize(
    "chosen", [slice(None), slice(1), slice(-1, None)], ids=["all", "0", "last"]
)
def test_agents_that_a_wrapper_truncates_retire_with_nothing(game, on_illegal, chosen):
    env, rng = kiddfly.AECEnv(game, on_illegal=on_illegal), random.Random(0)
    env.reset(seed=0)
    step_randomly(env, rng, 3)
    env.truncations.update(dict.fromkeys(env.agents[chosen], True))
    retired = [step for step in step_randomly(env, rng, 100) if step[3] or step[4]]
    assert sorted(step[0] for step in retired) == env.possible_agents
    assert {step[2:] for step in retired} == {(0, False, True)}
    assert not env.agents
    env.reset()
    assert len(step_randomly(env, rng, 5)) == 5


def test_pettingzoos_usual_wrappers_change_nothing_in_legal_play():
    plain, wrapped = quedah_merchant_v0.env(), quedah_merchant_v0.raw_env()
    wrapped = aec_wrappers.AssertOutOfBoundsWrapper(
        aec_wrappers.TerminateIllegalWrapper(wrapped, -1)
    )
    wrapped = aec_wrappers.OrderEnforcingWrapper(wrapped)
    for env in (plain, wrapped):
        env.reset(seed=0)
    assert step_randomly(plain, random.Random(0)) == step_randomly(wrapped, random.Random(0))


def test_the_turn_based_parallel_wrapper_plays_a_whole_game(game):
    env = turn_based_aec_to_parallel(kiddfly.AECEnv(game))
    observations, _ = env.reset(seed=0)
    rng, returns = random.Random(0), np.zeros(game.num_players)
    while env.agents:
        [mover] = [agent for agent in env.agents if observations[agent]["action_mask"].any()]
        action = rng.choice(np.flatnonzero(observations[mover]["action_mask"]))
        observations, rewards, _, _, infos = env.step({mover: action})
        returns += [rewards[agent] for agent in env.possible_agents]
        for agent in env.agents:
            is_active = infos[agent]["active_agent"] == agent
            assert observations[agent]["action_mask"].any() == is_active
    assert env.unwrapped.game_state.is_terminal()
    assert returns == pytest.approx(env.unwrapped.game_state.returns())


@pytest.mark.parametrize("form", [lambda a: np.array([a]), np.array, lambda a: np.array([a], "u1")])
def test_a_legal_action_in_an_array_of_one_is_played(form):
    aec = loyal_captain_v0.env(on_illegal="forfeit")
    gym = gymnasium.make(CAPTAIN, on_illegal="forfeit", seat=0)
    envs = gymnasium.make_vec(CAPTAIN, 2, on_illegal="forfeit", seat=0)
    for env in (aec, gym, envs):
        env.reset(seed=0)
    aec.step(form(36))
    gym.step(form(36))
    envs.step(np.array([[36], [36]]))
    for state in (aec.game_state, gym.game_state, *envs.game_states):
        assert "p0=+A " in str(state)
        assert not state.is_terminal()


class Counting(loyal_captain_v0.raw_env):
    def __init__(self, label, **options):
        super().__init__(**options)
        self.label, self._steps = label, 0

    def step(self, action):
        self._steps += 1
        super().step(action)


def test_raw_env_can_be_subclassed():
    env = Counting("mine", max_turns=9)
    env.reset(seed=0)
    step_randomly(env, random.Random(0), 3)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert (type(twin), twin.label, twin.game_state) == (Counting, "mine", env.game_state)
        assert len(step_randomly(twin, random.Random(0))) + 3 == twin._steps == 11
    assert Counting.metadata["name"] == env.metadata["name"] == "loyal_captain_v0"
