"""examples/train_ppo.py."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import kiddfly
from examples import train_ppo
from kiddfly.arena import arena
from kiddfly.policies import Network
from tests.extras.trainers import EXAMPLES, assert_was_trained, run_example
from tests.helpers import DATA, ROOT, midgame

SMALL = {"width": 32, "num_envs": 64, "minibatch": 512, "games": 2}
RELEASED = {"width": 4, "depth": 1, "num_envs": 16, "steps": 8, "minibatch": 64, "games": 2}
RELEASED |= {"decisions": 512, "evaluations": 2}
"""The settings of the run, stopped halfway, that wrote release_1/resume_*.pt."""


def flags(**settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def train(game, out, *others, **changes):
    settings = {**SMALL, "option": f"players={game.num_players}", "decisions": 4096, **changes}
    arguments = [game.id, *flags(**settings, evaluations=1, out=out), *others]
    train_ppo.train(train_ppo.parser.parse_args(arguments))
    return out / "network.npz"


def test_every_game_trains(game, tmp_path):
    before = train(game, tmp_path / "still", learning_rate=0)
    assert_was_trained(before, train(game, tmp_path / "moved"))


def test_muon_trains_too(tmp_path):
    game = kiddfly.load_game("loyal_captain_v0")
    before = train(game, tmp_path / "still", learning_rate=0)
    assert_was_trained(before, train(game, tmp_path, "--muon"))
    assert "nesterov" in torch.load(tmp_path / "resume.pt")[1][1]["param_groups"][0]


def test_it_learns(tmp_path):
    game = kiddfly.load_game("loyal_captain_v0")
    file = train(game, tmp_path, decisions=1_500_000, width=64, num_envs=256, minibatch=1024)
    assert arena(game, ["random", file], 200).pairing(str(file), "random").share.low > 0.7


def test_the_saved_network_plays_as_the_trained_one(game):
    torch.manual_seed(0)
    agent, batch = train_ppo.Agent(game, train_ppo.parser.parse_args([game.id])), midgame(game)
    torch.nn.init.normal_(agent.policy.weight, std=0.3)
    log_probs, _ = agent(batch.observation, batch.action_mask)
    odds = log_probs.exp().detach().cpu().numpy()
    network = Network(game, [*agent.trunk, agent.policy], agent.features)
    assert network.probabilities(batch) == pytest.approx(odds, abs=0.01)

    seen, masks = (np.repeat(rows[:1], 4000, 0) for rows in (batch.observation, batch.action_mask))
    counts = np.bincount(agent.act(seen, masks)[0], minlength=masks.shape[1])
    assert counts / 4000 == pytest.approx(odds[0], abs=0.03)


def test_a_killed_run_goes_on_from_its_checkpoint(tmp_path):
    arguments = ["loyal_captain_v0", *flags(**SMALL), "--decisions=61440", "--evaluations=10"]
    command = [sys.executable, EXAMPLES / "train_ppo.py", *arguments]
    settings = {"cwd": tmp_path, "env": {**os.environ, "OMP_NUM_THREADS": "1"}}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **settings) as process:
        process.stdout.readline(), process.stdout.readline()
        process.kill()
    folder = tmp_path / "runs" / "loyal_captain_v0_2p"
    killed, _ = torch.load(folder / "resume.pt")
    assert 0 < killed["updates"] < 30

    assert f"Resuming after update {killed['updates']}." in run_example(
        "train_ppo.py", *arguments, cwd=tmp_path
    )
    finished, (_, optimiser, *others) = torch.load(folder / "resume.pt")
    assert [point["decisions"] for point in finished["curve"]] == [6144 * n for n in range(1, 11)]
    assert finished["curve"][: len(killed["curve"])] == killed["curve"]
    assert [optimiser, *others][-1]["state"][0]["step"] == 30 * 4
    assert len(Network.load(folder / "network.npz").layers) == 4


def test_another_runs_folder_is_left_alone(tmp_path):
    game = kiddfly.load_game("loyal_captain_v0")
    kept = train(game, tmp_path).read_bytes()
    with pytest.raises(kiddfly.InputError, match="another width"):
        train(game, tmp_path, width=16)
    (tmp_path / "resume.pt").unlink()
    with pytest.raises(FileNotFoundError, match=r"resume\.pt"):
        train(game, tmp_path)
    assert (tmp_path / "network.npz").read_bytes() == kept


def test_a_run_does_not_go_on_with_an_edited_deck(tmp_path):
    game, deck = kiddfly.load_game("loyal_captain_v0"), tmp_path / "mine.toml"
    shutil.copy(ROOT / "kidd_envs/decks/galley.toml", deck)
    train(game, tmp_path, option=f"deck={deck}")
    shutil.copy(ROOT / "kidd_envs/decks/wheel.toml", deck)
    with pytest.raises(kiddfly.InputError, match="another file contents"):
        train(game, tmp_path, option=f"deck={deck}")


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_a_checkpoint_of_the_release_is_resumed(optimiser, tmp_path, capsys):
    file = shutil.copy(DATA / "release_1" / f"resume_{optimiser}.pt", tmp_path / "resume.pt")
    halfway, (weights, *_) = torch.load(file)
    train_ppo.train(
        train_ppo.parser.parse_args(["loyal_captain_v0", *flags(**RELEASED, out=tmp_path)])
    )
    assert "Resuming after update 2." in capsys.readouterr().out
    finished, (trained, *_) = torch.load(file)
    assert (finished["updates"], finished["curve"][:1]) == (4, halfway["curve"])
    assert 0 < (trained["policy.weight"] - weights["policy.weight"]).abs().max() < 0.01
