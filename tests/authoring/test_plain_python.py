"""Under NUMBA_DISABLE_JIT the rules run as Python, with the same results."""

import json

import pytest

from tests.helpers import ROOT, run_command, run_python
from tests.nim import write_nim

pytestmark = pytest.mark.slow

PLAY = """
import hashlib, json, sys
import kiddfly
from kiddfly.fuzz import fuzz

game = kiddfly.load_game(sys.argv[1], **json.loads(sys.argv[2]))
batch, digest = kiddfly.BatchEnv(game, 2, seed=5), hashlib.sha256()
batch.reset()
for _ in range(120):
    step = batch.step(batch.random_actions())
    for array in (step.observation, step.action_mask, step.rewards):
        digest.update(array.tobytes())
print(digest.hexdigest(), batch.states[0].to_text(), batch.states[0].render())
decisions = kiddfly.policies.Decisions(batch.states, seed=1)
for name in ("greedy", "mcts:4"):
    print(list(map(int, kiddfly.policies.load_policy(name, game)(decisions))))
report = fuzz(game, 2, checked=True)
print(report.decisions, report.coverage, report.failure)
"""
POLICIES = """
import numpy as np
import kiddfly
from kiddfly.policies import Decisions, Features, Network

game, rng = kiddfly.load_game("loyal_captain_v0"), np.random.default_rng(0)
features = Features(*game.observation_shape, np.arange(30, 100), rng.random(70), rng.random(70))
layers = [(rng.normal(size=shape), rng.normal(size=shape[0])) for shape in [(9, 70), (54, 9)]]
network = Network(game, layers, features, temperature=5)
env = kiddfly.GymEnv(game, opponent=[network, "alphabeta:2"], features=features)
for seed in range(4):
    env.reset(seed=seed)
    print(env.opponent_name, env.step(env.action_masks().argmax())[0].tolist())
    print(network(Decisions(env.game_state, seed)))
"""


@pytest.mark.parametrize(
    ("game_id", "options"),
    [
        ("loyal_captain_v0", {"max_turns": 40}),
        ("quedah_merchant_v0", {"max_turns": 30}),
        ("madagascar_v0", {"max_turns": 30, "players": 3}),
        ("freshwater_fly_v1", {"max_rounds": 1, "reward": "score"}),
        ("freshwater_fly_solo_v0", {"max_rounds": 2}),
    ],
)
def test_the_results_are_those_of_the_compiled_game(game_id, options):
    assert_same_in_python(PLAY, game_id, json.dumps(options))


def test_networks_features_and_alpha_beta_give_the_same_too():
    assert_same_in_python(POLICIES)


def assert_same_in_python(*script):
    compiled, plain = (
        run_python("-c", *script, cwd=ROOT, NUMBA_DISABLE_JIT=setting) for setting in "01"
    )
    assert (plain.returncode, plain.stderr) == (0, "")
    assert plain.stdout == compiled.stdout


def test_a_debugger_stops_in_a_rule_of_a_saved_failure(tmp_path):
    past_the_end = ("state.moves += 1", "state.moves += 1\n    state.taken[state.moves] += 0")
    write_nim(tmp_path, *past_the_end, name="mine")
    assert run_command("fuzz", "mine:nim_v0", "--out", "bad.json", cwd=tmp_path).returncode == 1
    write_nim(
        tmp_path,
        *past_the_end,
        "    state.taken[state.m",
        "    breakpoint()\n    state.taken[state.m",
        name="mine",
    )
    (tmp_path / "spy.py").write_text(
        "import sys\ndef look():\n    print('moves', sys._getframe(1).f_locals['state'].moves)"
    )
    settings = {"NUMBA_DISABLE_JIT": "1", "PYTHONBREAKPOINT": "spy.look"}
    replayed = run_command("fuzz", "mine:nim_v0", "--replay", "bad.json", cwd=tmp_path, **settings)
    assert replayed.returncode == 1
    assert "moves 1\nmoves 2\nFAILED at step 2, found by bounds check" in replayed.stdout
