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
from tests.release.freeze import TRAINING

SMALL = {"width": 32, "num_envs": 64, "minibatch": 512, "games": 2}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


def train(game, out, **changes):
    settings = {**SMALL, "option": [f"players={game.num_players}"], "decisions": 4096, **changes}
    train_ppo.train(train_ppo.Settings(game.id, evaluations=1, out=str(out), **settings))
    return out / "network.npz"


def test_every_game_trains(game, tmp_path):
    before = train(game, tmp_path / "still", learning_rate=0)
    assert_was_trained(before, train(game, tmp_path / "moved"))
    assert (tmp_path / "moved" / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_it_learns(tmp_path):
    game = kiddfly.load_game("loyal_captain_v0")
    file = train(game, tmp_path, decisions=1_500_000, width=64, num_envs=256, minibatch=1024)
    assert arena(game, ["random", file], 200).pairing(str(file), "random").share.low > 0.7


def test_the_saved_network_plays_as_the_trained_one(game):
    torch.manual_seed(0)
    agent, batch = train_ppo.Agent(game, train_ppo.Settings(game.id)), midgame(game)
    agent.has_bfloat16 = False
    torch.nn.init.normal_(agent.policy.weight, std=0.3)
    log_probs, _ = agent(batch.observation, agent.tensor(batch.action_mask).float())
    odds = log_probs.exp().detach().cpu().numpy()
    assert agent.network(1).probabilities(batch) == pytest.approx(odds, abs=0.01)

    seen, masks = (np.repeat(rows[:1], 4000, 0) for rows in (batch.observation, batch.action_mask))
    counts = np.bincount(agent.act(seen, masks)[0], minlength=masks.shape[1])
    assert counts / 4000 == pytest.approx(odds[0], abs=0.03)


def test_a_killed_run_goes_on_from_its_checkpoint(tmp_path):
    arguments = ["loyal_captain_v0", *FLAGS, "--decisions=61440", "--evaluations=10"]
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
    assert Network.load(folder / "network.npz").command.endswith(" ".join(arguments))


def test_another_runs_folder_is_left_alone(tmp_path):
    game = kiddfly.load_game("loyal_captain_v0")
    kept = train(game, tmp_path).read_bytes()
    with pytest.raises(kiddfly.InputError, match="differs in width"):
        train(game, tmp_path, width=16)
    (tmp_path / "resume.pt").write_bytes(b"cut")
    with pytest.raises(kiddfly.InputError, match=r"resume\.pt is damaged"):
        train(game, tmp_path)
    (tmp_path / "resume.pt").unlink()
    with pytest.raises(kiddfly.InputError, match="has another run's network"):
        train(game, tmp_path)
    assert (tmp_path / "network.npz").read_bytes() == kept


def test_two_runs_cannot_share_a_folder(tmp_path, monkeypatch):
    game, evaluate = kiddfly.load_game("loyal_captain_v0"), train_ppo.evaluate

    def start_another(*arguments):
        monkeypatch.setattr(train_ppo, "evaluate", evaluate)
        with pytest.raises(kiddfly.InputError, match="another run is training"):
            train(game, tmp_path)
        return evaluate(*arguments)

    monkeypatch.setattr(train_ppo, "evaluate", start_another)
    assert train(game, tmp_path).exists()
    assert train_ppo.evaluate is evaluate


def test_a_run_does_not_go_on_with_an_edited_deck(tmp_path):
    game, deck = kiddfly.load_game("loyal_captain_v0"), tmp_path / "mine.toml"
    shutil.copy(ROOT / "kidd_envs/decks/galley.toml", deck)
    train(game, tmp_path, option=[f"deck={deck}"])
    shutil.copy(ROOT / "kidd_envs/decks/wheel.toml", deck)
    with pytest.raises(kiddfly.InputError, match="differs in file contents"):
        train(game, tmp_path, option=[f"deck={deck}"])


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_a_checkpoint_of_the_release_is_resumed(optimiser, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: optimiser == "muon")
    file = shutil.copy(DATA / "release_1" / f"resume_{optimiser}.pt", tmp_path / "resume.pt")
    halfway, (weights, *_) = torch.load(file)
    train_ppo.train(train_ppo.Settings(**TRAINING, out=str(tmp_path)))
    assert "Resuming after update 2." in capsys.readouterr().out
    finished, (trained, *_) = torch.load(file)
    assert (finished["updates"], finished["curve"][:1]) == (4, halfway["curve"])
    assert 0 < (trained["policy.weight"] - weights["policy.weight"]).abs().max() < 0.01
