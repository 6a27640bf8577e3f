"""Other libraries' trainers: the examples, the manual's code, and their own ways to make an env."""

import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from torchrl.envs import GymEnv

from kiddfly.policies import load_policy
from tests.core.test_wrappers import CAPTAIN
from tests.extras.trainers import train_briefly
from tests.helpers import ROOT, midgame
from tests.test_docs import blocks


@pytest.mark.parametrize(
    "arguments",
    [[], ["madagascar_v0", "-o", "players=3", "--subprocesses"], ["freshwater_fly_solo_v0"]],
)
def test_maskable_ppo(tmp_path, arguments):
    train_briefly("train_sb3.py", "--updates", "--num-envs", 2, *arguments, cwd=tmp_path)


def test_tianshou(tmp_path):
    train_briefly("train_tianshou.py", "--epochs", cwd=tmp_path)


def test_sb3_normalises_features_without_losing_any():
    envs = VecNormalize(make_vec_env(CAPTAIN, 4, seed=0, env_kwargs={"features": True}))
    envs.reset()
    for _ in range(20):
        seen, *_ = envs.step(np.argmax(envs.env_method("action_masks"), axis=1))
    expected = (envs.get_original_obs() - envs.obs_rms.mean) / np.sqrt(envs.obs_rms.var + 1e-8)
    assert seen == pytest.approx(expected.clip(-10, 10), abs=1e-4)


def test_sb3_makes_a_game_with_no_drawing_from_its_id(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "pig")
    envs = make_vec_env("pig_game:pig_game/Pig-v0", 2)
    assert (envs.render_mode, len(envs.reset())) == (None, 2)


def test_torchrl_makes_a_game_from_its_id():
    seen = GymEnv(CAPTAIN).reset()["observation"]
    assert seen.shape == gymnasium.make(CAPTAIN).observation_space.shape


def run_manuals_program(library):
    [code] = [code for code in blocks(ROOT / "docs" / "own_trainer.md", "py") if library in code]
    exec(code, scope := {})
    return scope


def test_the_manuals_tianshou_environment_gets_through_the_end_of_a_game_of_fly():
    env = run_manuals_program("tianshou")["env"]
    policy = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
    collector = Collector(policy, DummyVectorEnv([lambda: env]), VectorReplayBuffer(10_000, 1))
    assert collector.collect(n_episode=2, reset_before_collect=True).n_collected_episodes == 2


def test_the_manuals_torchrl_collection_plays_only_legal_actions():
    scope = run_manuals_program("torchrl")
    frames = scope["frames"]
    assert frames["action_mask"].gather(-1, frames["action"][..., None]).all()
    assert frames["next", "done"].any()


def test_a_policy_of_stable_baselines_plays_as_an_onnx_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code] = blocks(ROOT / "docs" / "networks.md", "py")
    exec(code.replace("2048)", "0)"), scope := {})
    batch = midgame(scope["game"])
    inputs, masks = scope["features"](batch.observation), batch.action_mask
    wanted, _ = scope["model"].predict(inputs, action_masks=masks, deterministic=True)
    assert load_policy("sb3.onnx", scope["game"])(batch).tolist() == wanted.tolist()
    assert len(load_policy("guided:4:sb3.onnx", scope["game"])(batch)) == len(batch)
