"""Actors in processes. test_ray_training.py has those on a cluster."""

import os
import subprocess
import sys
import time

import psutil
import pytest
import torch

from kiddfly import InputError
from kiddfly.training import train
from kiddfly.training.ppo import PPO
from kiddfly.training.run import Run
from tests.extras.models import Small
from tests.extras.test_train import log_of

GAME = "loyal_captain_v0"
TINY = {"num_envs": 64, "steps": 4, "minibatch": 128, "games": 0, "snapshots": 1, "verbose": False}


def after_each_update(monkeypatch, look):
    """`look` gets each row of the log, and ends the run by returning true."""

    def update(run, source):
        usual(run, source)
        if look(run.log[-1]):
            run._budget = {"decisions": 1}

    usual = Run._update
    monkeypatch.setattr(Run, "_update", update)


def actors_of(parent):
    commands = {each: each.as_dict(["cmdline"])["cmdline"] or [] for each in parent.children()}
    return [each for each in commands if "popen_loky" in " ".join(commands[each])]


def test_two_actors_share_the_games_and_one_that_dies_is_replaced(tmp_path, monkeypatch):
    def look(row):
        if row["actors"] == 2 and not killed:
            actors = actors_of(psutil.Process())
            assert not any("libtorch" in each.path for each in actors[0].memory_maps())
            killed.append(actors[0]), actors[0].kill()
        counts.append(row["actors"] if killed else 0)
        return 1 in counts and counts[-1] == 2

    killed, counts = [], []
    after_each_update(monkeypatch, look)
    with pytest.warns(UserWarning, match="an actor was lost"):
        log = train(GAME, Small, workers=2, minutes=2, out=tmp_path, **TINY).log
    assert (1 in counts, counts[-1], actors_of(psutil.Process())) == (True, 2, [])
    assert [row["decisions"] for row in log] == [256 * row["update"] for row in log]
    assert (log[0]["staleness"], max(row["staleness"] for row in log) >= 1) == (0, True)
    assert log[-1]["cpu_seconds"] > sum(row["actor_cpu_seconds"] for row in log) > 0


def test_the_log_says_which_side_waited(tmp_path, monkeypatch):
    def waits(out, **settings):
        settings |= {"algorithm": "ppo", "width": 8, "workers": 1, "decisions": 1536}
        log = train(GAME, out=tmp_path / out, **TINY, **settings).log
        assert [row["staleness"] for row in log] == [0, 1, 1, 1, 1, 1]
        return [sum(row[f"{side}_waited"] for row in log[2:]) for side in ("learner", "actors")]

    learner, actors = waits(
        "a", against=lambda batch: time.sleep(0.02) or batch.action_mask.argmax(1)
    )
    assert learner > actors
    learn = PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda *given: time.sleep(0.2) or learn(*given))
    learner, actors = waits("b")
    assert learner < actors


def test_an_actors_error_ends_the_run_as_do_actors_that_keep_dying(tmp_path):
    settings = {"width": 8, "workers": 1, "out": tmp_path, "assume_unchanged": True, **TINY}
    settings["algorithm"] = "ppo"
    with pytest.raises(ZeroDivisionError):
        train(GAME, against=lambda batch: 1 / 0, **settings)
    with (
        pytest.raises(InputError, match="3 actors in a row were lost"),
        pytest.warns(UserWarning, match="lost"),
    ):
        train(GAME, against=lambda batch: os._exit(1), **settings)


def resumes_after_a_kill(command, folder, *flags, is_gone):
    """AlphaZero goes on with the replay window that it had."""
    words = [GAME, "--algorithm=alphazero", "--width=8", "--games=0", "--out", folder, *flags]
    words += ["--set=num_envs=64", "--set=steps=2", "--set=minibatch=64", "--set=window=999"]
    program = [
        sys.executable,
        "-m",
        "kiddfly",
        "train",
        *words,
        "--decisions=512000",
        "--snapshots=999",
    ]
    with psutil.Popen(list(map(str, program)), stdout=subprocess.PIPE) as learner:
        while b"0001.npz" not in learner.stdout.readline():
            assert learner.poll() is None
        left = learner.children()
        learner.kill()
    assert is_gone(left)
    before = torch.load(folder / "checkpoint.pt")["window"]
    said = command("train", *words, "--decisions", 128 * (len(before) + 2))
    assert ("Going on from" in said, "The learner waited" in said) == (True, True)
    after = torch.load(folder / "checkpoint.pt")["window"]
    assert len(after) == len(log_of(folder)) > len(before) > 0
    assert torch.equal(after[0]["observation"], before[0]["observation"])


def test_a_killed_learner_leaves_no_actor_and_resumes(command, tmp_path):
    def is_gone(children):
        alive = psutil.wait_procs(children, 20)[1]
        return children and all(each.status() == psutil.STATUS_ZOMBIE for each in alive)

    resumes_after_a_kill(command, tmp_path / "run", "--workers=1", is_gone=is_gone)
