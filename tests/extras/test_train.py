"""`kiddfly train` with the built-in MLP."""

import copy
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from functools import partial

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import kiddfly
from kidd_envs import deck_set
from kiddfly.arena import arena
from kiddfly.core.game import Pool
from kiddfly.policies import Features, Network, guided_search, load_policy
from kiddfly.storage.files import sole_writer
from kiddfly.support.sharing import shared_command
from kiddfly.support.user_code import UNKNOWN, contents_digest
from kiddfly.training import Collector
from kiddfly.training.mlp import DenseAgent, hides_limit
from kiddfly.training.optimiser import Optimiser
from kiddfly.training.ppo import PPO
from kiddfly.training.request import Request
from tests.arena.test_changed_inputs import IMPORTS, POLICY
from tests.core.test_guided import random_network as with_values
from tests.core.test_networks import random_network
from tests.helpers import CAPTAIN_MLP, DATA, midgame, variant
from tests.test_docs import PAGES, commands

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
BATCHES = ["--set", "num_envs=32", "--set", "steps=8", "--set", "minibatch=128"]
SMALL = ["--algorithm=ppo", "--width", 16, "--depth", 2, *BATCHES, "--games", 0, "--threads", 1]
LARGER = [*SMALL, "--width", 64, "--depth", 3, "--set=num_envs=256", "--set=steps=24"]
LARGER += ["--set=minibatch=512"]
ALGORITHMS = pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])


@pytest.fixture
def train(command):
    return partial(command, "train")


def log_of(folder):
    with open(folder / "log.csv") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def learner_of(start, game, **flags):
    agent = DenseAgent(start, Pool([game]), torch.device("cpu"))
    return PPO(agent, Request(agent.pool, algorithm="ppo", **flags), [0])


def judged(learner, seen, mask, **more):
    places = np.zeros(len(seen), int)
    return learner.judge({"observation": seen, "action_mask": mask, "pool_index": places, **more})


# Learning


@ALGORITHMS
def test_every_game_trains_a_network_that_can_guide_a_search(game, algorithm, train):
    options = ["-o", f"players={game.num_players}", *SMALL, "--algorithm", algorithm]
    train(game.id, *options, "--decisions", 1024, "--snapshots", 2, "--out", "run")
    first, last = (Network.load(f"run/snapshots/000{number}.npz") for number in (1, 2))
    batch = midgame(game)
    assert (first.logits(batch.observation) != last.logits(batch.observation)).any()
    assert (first.values(batch.observation) != last.values(batch.observation)).any()
    actions = load_policy("guided:8:run/network.npz", game)(batch)
    assert batch.action_mask[np.arange(len(batch)), actions].all()


@pytest.mark.parametrize(("algorithm", "decisions"), [("ppo", 800_000), ("alphazero", 400_000)])
def test_it_learns(algorithm, decisions, train):
    train(CAPTAIN.id, *LARGER, "--algorithm", algorithm, "--decisions", decisions, "--out", "run")
    result = arena(CAPTAIN, ["random", "run/network.npz"], 200)
    assert result.pairing("run/network.npz", "random").share.low > 0.7


def test_a_best_response_exploits_a_policy_and_is_measured(train):
    gains = []
    for decisions in (1, 800_000):
        said = train(CAPTAIN.id, "--against", "random", "--decisions", decisions, *LARGER)
        gains.append(float(re.search(r"a seat gains (\S+) \[.*against random", said)[1]))
    assert abs(gains[0]) < 0.15
    assert gains[1] > 0.5


def test_a_symmetry_turns_a_position_and_its_actions_together(train):
    wheel = variant(CAPTAIN, deck="wheel")
    batch, symmetries = midgame(wheel), wheel.symmetries()
    learner = learner_of(
        load_policy(CAPTAIN_MLP, CAPTAIN).replace(game=wheel), wheel, symmetries=True
    )
    drawn = learner.symmetries.draw(np.random.default_rng(0), len(batch))
    found, _ = judged(learner, batch.observation, batch.action_mask, symmetry=drawn)
    assert drawn.astype(bool).mean() > 0.4
    for row, (entries, actions) in enumerate(symmetries[number] for number in drawn):
        seen, mask = batch.observation[[row]][:, entries], batch.action_mask[[row]][:, actions]
        expected, _ = judged(learner, seen, mask)
        assert found[row, actions].exp().tolist() == pytest.approx(
            expected[0].exp().tolist(), abs=1e-4
        )
    train(CAPTAIN.id, "-o", "deck=wheel", "--symmetries", "--decisions", 512, *SMALL)


def test_stale_data_is_clipped_around_the_present_policy_and_weighed(monkeypatch):
    learner = learner_of(load_policy(CAPTAIN_MLP, CAPTAIN), CAPTAIN, workers=1, precision="highest")
    batch, steps = midgame(CAPTAIN, 3), []
    now, actions = judged(learner, batch.observation, batch.action_mask)[0].detach().max(1)
    columns = {
        "observation": batch.observation,
        "action_mask": batch.action_mask,
        "pool_index": batch.pool_index,
    }
    columns |= {
        "action": actions.numpy(),
        "log_prob": (now - torch.tensor([0.5, 2, 99]).log()).numpy(),
    }
    columns |= dict.fromkeys(["advantage", "value_target"], np.array([[1], [-1], [0]], "f4"))
    monkeypatch.setattr(learner, "_step", lambda rows, _: steps.append(rows) or torch.zeros(4))
    learner.learn(columns, 1)
    assert sorted(steps[0]["log_prob"]) == pytest.approx(sorted(now.tolist()), abs=1e-5)
    assert sorted(steps[0]["advantage"] / 1.5**0.5) == pytest.approx([-2, 0, 0.5], abs=1e-4)


def test_an_agent_is_the_network_that_it_starts_from_and_ends_as(game):
    start, batch = with_values(game), midgame(game)
    learner = learner_of(start, game, precision="highest")
    log_probs, values = judged(learner, batch.observation, batch.action_mask)
    for network in (start, learner.agent.network()):
        assert network.probabilities(batch) == pytest.approx(
            np.array(log_probs.exp().tolist()), abs=1e-4
        )
        assert network.values(batch.observation) == pytest.approx(
            np.array(values.tolist()), abs=1e-3
        )


@pytest.mark.parametrize(("ignored", "is_hidden"), [("turns_left", True), ("reserve", False)])
def test_a_network_is_known_not_to_see_the_limit(ignored, is_hidden):
    features = Features.of(CAPTAIN, ignored)
    network = Network(CAPTAIN, [(np.zeros((54, len(features))), np.zeros(54))], features)
    assert hides_limit(network) == is_hidden


def test_a_pool_trains_a_network_for_any_deck(train):
    train(CAPTAIN.id, "--pool", "0..5", "--decisions", 512, *SMALL, "--out", "run")
    unseen = variant(CAPTAIN, deck=deck_set("test")[0])
    assert len(load_policy("guided:4:run/network.npz", unseen)(midgame(unseen))) == 50


# The folder


@ALGORITHMS
def test_a_run_leaves_its_log_events_snapshots_and_settings(algorithm, train, tmp_path):
    arguments = [CAPTAIN.id, *SMALL, "--algorithm", algorithm, "--games", 2, "--snapshots", 3]
    said = train(*arguments, "--decisions", 1536, "--set", "learning-rate = 1e-3")
    folder = tmp_path / "runs" / f"loyal_captain_v0_2p_{algorithm}"
    log, events = log_of(folder), EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [row["snapshot"] for row in log] == ["", "1", "", "2", "", "3"]
    assert said.count("against mcts:100") == 3
    for name in (
        "policy_loss",
        "value_loss",
        "entropy",
        "kl",
        "decisions_per_second",
        "share/greedy",
    ):
        logged = {int(row["decisions"]): float(row[name]) for row in log if row[name]}
        assert {each.step: each.value for each in events.Scalars(name)} == pytest.approx(logged)
    assert "explained_variance" in log[0]
    settings = json.loads((folder / "settings.json").read_text())
    assert (settings["learning_rate"], settings["decisions"]) == (1e-3, 1536)
    assert Network.load(folder / "network.npz").command == settings["commands"][0]
    assert len(arena(CAPTAIN, sorted(folder.glob("snapshots/*")), 2).ratings()) == 3


def test_a_run_is_repeatable_and_only_a_larger_budget_extends_it(train, tmp_path):
    arguments = [CAPTAIN.id, *SMALL, "--algorithm", "alphazero", "--snapshots", 2]
    for out in "ab":
        train(*arguments, "--decisions", 1024, "--out", out)
    first, second = (Network.load(f"{out}/network.npz") for out in "ab")
    assert np.array_equal(first.layers[0][0], second.layers[0][0])
    before = log_of(tmp_path / "a")
    assert "has spent its budget" in train(*arguments, "--out", "a")
    assert "Going on from 1,024" in train(*arguments, "--decisions", 2048, "--out", "a")
    after = log_of(tmp_path / "a")
    assert (after[:4], after[-1]["decisions"], after[-1]["snapshot"]) == (before, "2048", "3")
    assert Network.load("a/network.npz").command.count("kiddfly train") == 2


def test_a_budget_may_be_minutes(train, tmp_path):
    train(CAPTAIN.id, *SMALL, "--minutes", 0.02, "--out", "run")
    *_, next_to_last, last = log_of(tmp_path / "run")
    assert float(next_to_last["seconds"]) < 1.2 <= float(last["seconds"])


def test_a_budget_may_be_cpu_time_which_waiting_does_not_spend(train, tmp_path, monkeypatch):
    learn = PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda *given: time.sleep(0.05) or learn(*given))
    train(CAPTAIN.id, *SMALL, "--cpu-minutes", 0.002, "--out", "run")
    *_, next_to_last, last = log_of(tmp_path / "run")
    assert float(next_to_last["cpu_seconds"]) < 0.12 <= float(last["cpu_seconds"])
    assert float(last["seconds"]) > 0.12 + 0.04 * int(last["update"])


def test_a_killed_run_goes_on_from_its_checkpoint(train, tmp_path):
    arguments = [CAPTAIN.id, *SMALL, "--decisions", 51_200, "--snapshots", 20, "--out", "run"]
    command = [sys.executable, "-m", "kiddfly", "train", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline(), process.stdout.readline()
        process.kill()
    killed = log_of(tmp_path / "run")
    assert 0 < len(killed) < 200
    assert "Going on from" in train(*arguments)
    finished = log_of(tmp_path / "run")
    assert finished[: len(killed)] == killed
    assert [int(row["update"]) for row in finished] == list(range(1, 201))
    assert len(list(tmp_path.glob("run/snapshots/*.npz"))) == 20


def test_a_run_starts_from_a_file_with_no_value_head(train):
    old = load_policy(CAPTAIN_MLP, CAPTAIN).replace(value_head=None, command="earlier")
    old.save("old.npz")
    frozen = ["--set", "learning_rate=0", "--games", 0, "--decisions", 1]
    train(CAPTAIN.id, "--from", "old.npz", *BATCHES, *frozen, "--out", "run")
    new, seen = Network.load("run/network.npz"), midgame(CAPTAIN).observation
    assert (new.logits(seen) == old.logits(seen)).all()
    assert not new.values(seen).any()
    assert new.command.startswith("earlier && kiddfly train")


def test_a_run_starts_from_a_file_on_another_deck_and_keeps_its_temperature(train):
    arguments = [CAPTAIN.id, "--from", CAPTAIN_MLP, "-o", "deck=wheel", *BATCHES, "--games", 0]
    train(*arguments, "--decisions", 1, "--temperature", 0, "--out", "run")
    train(*arguments, "--out", "run")
    network = Network.load("run/network.npz")
    assert (network.game, network.temperature) == (variant(CAPTAIN, deck="wheel"), 0)


def test_a_stop_during_a_snapshots_matches_loses_nothing(train, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    arguments = [CAPTAIN.id, *SMALL, "--decisions", 512, "--snapshots", 2, "--out", "run"]
    with monkeypatch.context() as patch:
        patch.setattr("kiddfly.training.run.evaluated", interrupt)
        train(*arguments, status=130)
    first = files_in(tmp_path / "run" / "snapshots")
    assert "Going on from 256" in train(*arguments)
    assert first.items() < files_in(tmp_path / "run" / "snapshots").items()


def test_an_opening_may_be_longer_than_the_game(train):
    arguments = ["-o", "max_turns=1", "--opening", 1000, *SMALL, "--decisions", 512]
    assert "512 decisions" in train(CAPTAIN.id, *arguments)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_sample_checkpoint_goes_on(version, train, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(DATA / "formats" / f"training_run_{version}.pt", "run/checkpoint.pt")
    arguments = [*BATCHES[: 2 + 2 * version], "--width", 4, "--depth", 1, "--games", 0]
    arguments += ["--decisions", 768, "--out", "run", "--algorithm=ppo"]
    assert "Going on from 512" in train(CAPTAIN.id, *arguments)


def test_a_setting_that_is_left_out_is_the_default_and_not_the_last_runs(train):
    train(CAPTAIN.id, *SMALL, "--decisions", 256, "--set", "gamma=0.5")
    assert "gamma is 0.5, not 0.99" in train(CAPTAIN.id, *SMALL, "--decisions", 512, status=2)


def test_a_changed_input_is_refused_by_name_unless_vouched_for(train, edit, tmp_path, monkeypatch):
    def set_up(temperature=1, power=1, rules="code:1"):
        random_network(temperature=temperature).save("start.npz")
        edit(mine=IMPORTS + POLICY.format(power))
        monkeypatch.setattr("kiddfly.training.plan.rules_digest", lambda game: rules)

    arguments = [CAPTAIN.id, *BATCHES, "--games", 0, "--decisions", 256, "--out", "run"]
    arguments += ["--against", "mine:policy", "--from"]
    set_up()
    train(*arguments, "start.npz")
    (tmp_path / "start.npz").rename("moved.npz")
    assert "has spent its budget" in train(*arguments, "moved.npz")
    assert "cannot be known" in train(*arguments, "start.npz", status=2)
    train(*arguments, "start.npz", "--assume-unchanged")
    for change, name in [
        ({"temperature": 0}, "--from start.npz"),
        ({"power": 2}, "--against mine:policy"),
        ({"rules": "code:2"}, "the game loyal_captain_v0"),
    ]:
        set_up(**change)
        assert f"resumed: {name} has changed." in train(*arguments, "start.npz", status=2)
    train(*arguments, "start.npz", "--assume-unchanged")
    train(*arguments, "start.npz")


def test_a_damaged_checkpoint_or_another_network_is_left_as_it_is(train, tmp_path):
    arguments = [CAPTAIN.id, *SMALL, "--decisions", 256, "--out", "run"]
    train(*arguments)
    good = (checkpoint := tmp_path / "run" / "checkpoint.pt").read_bytes()
    with zipfile.ZipFile(checkpoint) as archive:
        start = max(archive.infolist(), key=lambda member: member.file_size).header_offset + 999
    checkpoint.write_bytes(good[:start] + bytes(2048) + good[start + 2048 :])
    before = files_in(tmp_path)
    assert "cut short or damaged" in train(*arguments, status=2)
    assert files_in(tmp_path) == before
    checkpoint.write_bytes(good)
    tuned = [
        "--from",
        "run/network.npz",
        *BATCHES,
        "--games",
        0,
        "--decisions",
        1,
        "--out",
        "tuned",
    ]
    train(CAPTAIN.id, *tuned)
    shutil.copy("tuned/network.npz", "run")
    assert "is not this run's network" in train(*arguments, status=2)
    train(*arguments, "--force")


def test_a_log_that_another_program_holds_does_not_stop_training(train, tmp_path, monkeypatch):
    def as_on_windows(draft, target):
        if target.name == "log.csv":
            raise PermissionError(13, "Access is denied")
        os.rename(draft, target)

    arguments = [CAPTAIN.id, *SMALL, "--decisions", 1024, "--out", "run"]
    with monkeypatch.context() as patch:
        patch.setattr("os.replace", as_on_windows)
        assert "log.csv could not be written; close it" in train(*arguments, status=2)
    assert "has spent its budget" in train(*arguments)
    assert len(log_of(tmp_path / "run")) == 4


def test_a_run_that_goes_on_repeats_no_warm_up_and_no_random_numbers(train, monkeypatch):
    def spy(learner, columns, part_left):
        draws = copy.deepcopy(learner.rng).random(), torch.rand(1).item(), columns["action"].sum()
        starts.append((learner.optimiser._steps, draws))
        return learn(learner, columns, part_left)

    starts, learn = [], PPO.learn
    monkeypatch.setattr(PPO, "learn", spy)
    for decisions in (256, 512):
        train(CAPTAIN.id, *SMALL, "--decisions", decisions)
    (steps, draws), (later_steps, later_draws) = starts
    assert (steps, later_steps, set(draws) & set(later_draws)) == (0, 2, set())


@ALGORITHMS
def test_an_update_of_one_step_has_something_to_learn_from(algorithm, train, tmp_path):
    arguments = [*SMALL, "--algorithm", algorithm, "--set=steps=1", "--decisions", 128]
    train(CAPTAIN.id, *arguments, "--out", "run")
    assert [row["decisions"] for row in log_of(tmp_path / "run")] == ["64", "96", "128"]


@pytest.mark.parametrize(
    ("version", "change", "message"),
    [
        (3, {"commands": 3}, "at `$.commands`"),
        (3, {"format": 5}, "is newer than"),
        (2, {"network": {}}, "missing required field"),
    ],
)
def test_a_checkpoint_with_a_wrong_field_is_refused(version, change, message, train, tmp_path):
    (tmp_path / "run").mkdir()
    saved = torch.load(DATA / "formats" / f"training_run_{version}.pt")
    torch.save({**saved, **change}, "run/checkpoint.pt")
    assert message in train(CAPTAIN.id, "--out", "run", status=2)


def test_with_symmetries_the_ratio_is_of_one_position(train, tmp_path):
    arguments = ["-o", "deck=wheel", "--from", CAPTAIN_MLP, "--symmetries", "--games", 0, *BATCHES]
    arguments += ["--precision", "highest"]  # as some processors round the usual one to bfloat16
    train(CAPTAIN.id, *arguments, "--set", "learning_rate=0", "--decisions", 1, "--out", "run")
    assert float(log_of(tmp_path / "run")[0]["kl"]) == pytest.approx(0, abs=1e-6)


@ALGORITHMS
@pytest.mark.parametrize("factor", [1e6, float("nan")])
def test_a_run_that_diverges_says_so_and_keeps_its_network(algorithm, factor, train, monkeypatch):
    def descend(optimiser, loss, learning_rate):
        for weight in optimiser._agent.parameters() if learning_rate else ():
            weight.data *= factor

    monkeypatch.setattr(Optimiser, "descend", descend)
    arguments = [*SMALL, "--algorithm", algorithm, "--set=minibatch=256", "--decisions", 9999]
    assert "has diverged" in train(CAPTAIN.id, *arguments, "--out", "run", status=2)
    assert Network.load("run/network.npz").layers


def test_fine_tuning_keeps_the_values_and_their_unit_unless_told_otherwise(train):
    fly = kiddfly.load_game("freshwater_fly_v1")
    (start := with_values(variant(fly, reward="score"))).save("start.npz")
    arguments = [fly.id, "--from", "start.npz", *BATCHES, "--set", "learning_rate=0", "--games", 0]
    assert "reward=score" in train(*arguments, "--decisions", 1, "--out", "a")
    train(*arguments, "--decisions", 1, "--out", "b", "-o", "reward=win")
    assert "whose game is" in train(*arguments, "--out", "b", status=2)
    kept, anew = (Network.load(f"{run}/network.npz") for run in "ab")
    seen = midgame(fly).observation
    assert (kept.value_unit, anew.value_unit) == ({"reward": "score"}, {"reward": "win"})
    assert kept.values(seen) == pytest.approx(start.values(seen), abs=0.02)


def test_a_network_that_is_fine_tuned_on_a_pool_starts_the_same_and_can_see_the_deck(train):
    arguments = [CAPTAIN.id, "--from", CAPTAIN_MLP, "--pool", "0..5", *BATCHES, "--games", 0]
    train(*arguments, "--set", "learning_rate=0", "--decisions", 1, "--out", "a")
    train(*arguments, "--decisions", 1024, "--out", "b")
    start, trained = (Network.load(f"{run}/network.npz") for run in "ab")
    seen, deck = midgame(CAPTAIN).observation, CAPTAIN.observation_parts["deck"]
    assert start.logits(seen) == pytest.approx(load_policy(CAPTAIN_MLP, CAPTAIN).logits(seen))
    (elsewhere := seen.copy())[:, deck] = seen[:, deck][:, ::-1]
    assert (trained.logits(elsewhere) != trained.logits(seen)).any()


def test_the_solo_game_trains_for_points_and_logs_wins_and_score(train, tmp_path):
    said = train("freshwater_fly_solo_v0", *SMALL, "--games", 4, "--decisions", 1, "--out", "run")
    assert re.search(r"reward=score.*\n.* \d+% won, mean score \d", said)
    assert {"win_rate", "score"} < log_of(tmp_path / "run")[0].keys()


def test_a_network_names_no_folder(train, tmp_path):
    assert (
        shared_command("kiddfly train g --out '/a/b && c/d' --ray h:1") == "kiddfly train g --ray"
    )
    random_network(command="made in /home/secret/x.py").save(start := tmp_path / "secret" / "a.npz")
    train(CAPTAIN.id, "--from", start, *BATCHES, "--games", 0, "--decisions", 1, "--out", "secret")
    command = Network.load("secret/network.npz").command
    assert ("--from a.npz" in command, "secret" in command) == (True, False)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_torchs_outputs_are_taken_with_gradients_and_under_autocast(dtype):
    def model(leaves):
        with torch.autocast("cpu", dtype, dtype != torch.float32):
            outputs = layer(torch.tensor(leaves.observation).float() / 50)
        return outputs[:, :54].masked_fill(torch.tensor(leaves.action_mask == 0), -np.inf), outputs[
            :, 54:
        ]

    def detached(leaves):
        return [each.detach().float().numpy() for each in model(leaves)]

    def actor(observation, mask):
        values = layer(torch.tensor(observation).float())[:, 0].to(dtype)
        return torch.tensor(mask).argmax(1), values * 0, values

    layer, decisions = torch.nn.Linear(170, 56), midgame(CAPTAIN, 4)
    found = [guided_search(decisions, each, 8) for each in (model, detached)]
    assert all(map(np.array_equal, *found))
    assert len(Collector(kiddfly.BatchEnv(CAPTAIN, 2), gamma=1).collect(actor, 6))
    layers = layer.to(dtype), copy.deepcopy(layer), torch.nn.Linear(170, 56).to(dtype)
    digests = [contents_digest(partial(lambda model, batch: model(batch), each)) for each in layers]
    assert UNKNOWN != digests[0] == digests[1] != digests[2]


def test_another_runs_folder_is_left_as_it_is(train, tmp_path):
    arguments = [CAPTAIN.id, *SMALL, "--decisions", 256, "--out", "run"]
    train(*arguments)
    before = files_in(tmp_path)
    for change, message in [
        (["--seed", 1], "seed is 0, not 1"),
        (["--set", "entropy=0.5"], "entropy is"),
        (["-o", "deck=wheel"], "whose game is"),
        (["--algorithm", "alphazero"], "algorithm is ppo"),
    ]:
        assert message in train(*arguments, *change, status=2)
    with sole_writer("run"):
        assert "another run is writing there" in train(*arguments, status=2)
    assert files_in(tmp_path) == before
    (checkpoint := tmp_path / "run" / "checkpoint.pt").write_bytes(before[checkpoint][:999])
    assert "cut short or damaged" in train(*arguments, status=2)
    checkpoint.unlink()
    assert "has network.npz but no checkpoint.pt" in train(*arguments, status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--algorithm", "dqn"], "must be one of td, ppo"),
        (["--minutes", "nan"], "--minutes must be a number"),
        (["--decisions", 0], "--decisions must be a whole number"),
        (["--set", "simulations=8"], "the algorithm's settings are num_envs"),
        (["--set", "steps"], "give a number, as in steps=32"),
        (["--set", "steps=1.5"], "steps must be a whole number"),
        (["--set", "gamma=inf"], "gamma must be a number from 0 to 1"),
        (["--set", "num_envs=1e6", "--set", "steps=1e4"], "at most 10,000,000 decisions"),
        (["--against", "greedy", "--algorithm", "alphazero"], "give --algorithm td or ppo"),
        (["--against", "nobody"], "unknown policy"),
        (["--from", "nowhere.npz"], "nowhere.npz: cannot be read"),
        (["--from", "baseline", "--width", 8], "leave out --width"),
        (["--ignore", "sails"], "must be one of tokens"),
        (["--device", "tpu"], "--device tpu: Expected one of cpu"),
        (["--device", "cuda:99"], "--device cuda:99: "),
        (["--cpu-minutes", 0], "--cpu-minutes must be a number"),
        (["--workers", 0], "--workers must be a whole number"),
        (["--algorithm", "imitation"], "needs a --dataset"),
        (["--dataset", "a.npz", "--algorithm", "ppo"], "leave out --algorithm"),
        (["--dataset", "a.npz", "--workers", 2], "leave out --workers"),
        (["--dataset", "a.npz"], "a.npz: cannot be read"),
        (["--from", "a.onnx"], "give the --model"),
        (["--from", CAPTAIN_MLP, "--model", "a:B"], "is for the built-in MLP"),
        (["--from", "baseline", "--model", "a:B"], "which only td trains"),
        (["--from", "baseline", "--algorithm", "alphazero"], "which only td trains"),
        (["--from", CAPTAIN_MLP, "--algorithm", "td"], "is an MLP, so give --algorithm ppo"),
        (["--algorithm", "td", "--model", "a:B"], "takes no --model"),
        (["--algorithm", "td", "--ignore", "reserve"], "takes no --ignore"),
        (["--algorithm", "td", "--symmetries", "-o", "deck=wheel"], "takes no --symmetries"),
        (["--algorithm", "td", "--set", "entropy=0"], "the algorithm's settings are num_envs"),
        (["--model", "nowhere:Net"], "cannot import nowhere:Net"),
        (["--symmetries"], "has no symmetries"),
        (["--symmetries", "--pool", "0..2"], "has its own symmetries"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(arguments, message, train, tmp_path):
    assert message in train(CAPTAIN.id, *arguments, status=2)
    assert not list(tmp_path.iterdir())


def test_the_manuals_commands_run(train):
    shown = [words for page in PAGES for words in commands(page, training=True)]
    assert len(shown) > 3
    for number, (_, _, *words) in enumerate(shown):
        train(*words, "--decisions", 1, "--set=steps=2", "--games", 0, "--out", number)
