"""`kiddfly train`, and the graph network's example."""

import csv
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import kiddfly
from examples import train_graph
from kidd_envs import deck_set
from kiddfly.arena import arena
from kiddfly.cli import main
from kiddfly.files.writing import sole_writer
from kiddfly.policies import Network, load_policy
from kiddfly.pool import Pool
from kiddfly.trainers.agent import Agent
from kiddfly.trainers.experience import Games, Practice, relabelled
from tests.extras.trainers import run_example
from tests.helpers import DATA, midgame, variant
from tests.test_docs import PAGES, commands
from tests.thicket import thicket

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
BATCHES = ["--set", "num_envs=32", "--set", "steps=8", "--set", "minibatch=128"]
SMALL = ["--width", 16, "--depth", 2, *BATCHES, "--games", 0, "--threads", 1]
LARGER = [*SMALL, "--width", 64, "--depth", 3, "--set=num_envs=256", "--set=steps=24"]
LARGER += ["--set=minibatch=512"]
ALGORITHMS = pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. It returns what was printed, or the error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["kiddfly", "train", *map(str, arguments)])
        with pytest.raises(SystemExit) as finished:
            main()
        printed = capsys.readouterr()
        assert finished.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def log_of(folder):
    with open(folder / "log.csv") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


# Learning


@ALGORITHMS
def test_every_game_trains_a_network_that_can_guide_a_search(game, algorithm, train):
    options = ["-o", f"players={game.num_players}", "--algorithm", algorithm, *SMALL]
    train(game.id, *options, "--decisions", 1024, "--snapshots", 2, "--out", "run")
    first, last = (Network.load(f"run/snapshots/000{number}.npz") for number in (1, 2))
    batch = midgame(game)
    assert (first.logits(batch.observation) != last.logits(batch.observation)).any()
    assert (first.values(batch.observation) != last.values(batch.observation)).any()
    actions = load_policy("guided:8:run/network.npz", game)(batch)
    assert batch.action_mask[np.arange(len(batch)), actions].all()


@pytest.mark.parametrize(("algorithm", "decisions"), [("ppo", 800_000), ("alphazero", 400_000)])
def test_it_learns(algorithm, decisions, train):
    train(CAPTAIN.id, "--algorithm", algorithm, "--decisions", decisions, *LARGER, "--out", "run")
    result = arena(CAPTAIN, ["random", "run/network.npz"], 200)
    assert result.pairing("run/network.npz", "random").share.low > 0.7


def test_a_best_response_exploits_a_policy_and_is_measured(train):
    gains = []
    for decisions in (1, 800_000):
        said = train(CAPTAIN.id, "--against", "random", "--decisions", decisions, *LARGER)
        gains.append(float(re.search(r"a seat gains (\S+) \[.*against random", said)[1]))
    assert abs(gains[0]) < 0.15
    assert gains[1] > 0.5


def test_with_no_discount_the_targets_are_every_seats_rewards_to_the_end():
    game = thicket(players=3, depth=5, dice=1)
    games = Games(Practice(Pool([game]), None, 0, [], 0, 1), 4, gamma=1, heuristic=1)
    rng, steps, values = np.random.default_rng(0), [], []
    for _ in range(5):
        values.append(rng.normal(size=(4, 3)))
        steps.append(games.play(games.waiting.action_mask.argmax(axis=1), values[-1]))
    assert steps[-1].ended.all()
    targets = np.concatenate(values) + games.advantages(steps, rng.normal(size=(4, 3)), 1)
    for time, step in enumerate(steps):
        to_come = sum(later.rewards for later in steps[time:])
        for row, player in enumerate(step.player):
            assert targets[4 * time + row] == pytest.approx(
                np.roll(to_come[row], -player), abs=1e-5
            )


def test_openings_vary_the_first_positions_that_the_learner_sees():
    def distinct(opening):
        games = Games(Practice(Pool([CAPTAIN]), None, opening, [], 0, 1), 200, 1, 0)
        return len(np.unique(games.waiting.observation, axis=0))

    assert distinct(0) == 1
    assert distinct(8) > 120


def test_a_symmetry_turns_a_position_and_its_actions_together(train):
    wheel = variant(CAPTAIN, deck="wheel")
    batch, symmetries = midgame(wheel), wheel.symmetries()
    seen, masks = relabelled(
        symmetries, np.random.default_rng(0), batch.observation, batch.action_mask
    )
    assert (seen != batch.observation).any(axis=1).mean() > 0.4
    for row in range(len(batch)):
        images = [(batch.observation[row, o], batch.action_mask[row, a]) for o, a in symmetries]
        assert any((o == seen[row]).all() and (a == masks[row]).all() for o, a in images)
    train(CAPTAIN.id, "-o", "deck=wheel", "--symmetries", "--decisions", 512, *SMALL)


def test_an_agent_is_the_network_that_it_starts_from_and_ends_as(game):
    start, batch = load_policy("baseline", game).replace(temperature=1), midgame(game)
    agent = Agent(start)
    log_probs, values = agent(batch.observation, agent.tensor(batch.action_mask).float())
    for network in (start, agent.network()):
        assert network.probabilities(batch) == pytest.approx(
            np.array(log_probs.exp().tolist()), abs=1e-4
        )
        assert network.values(batch.observation) == pytest.approx(
            np.array(values.tolist()), abs=1e-3
        )


def test_a_pool_trains_a_network_for_any_deck(train):
    train(CAPTAIN.id, "--pool", "0..5", "--decisions", 512, *SMALL, "--out", "run")
    unseen = variant(CAPTAIN, deck=deck_set("test")[0])
    assert len(load_policy("guided:4:run/network.npz", unseen)(midgame(unseen))) == 50


# The folder


@ALGORITHMS
def test_a_run_leaves_its_log_events_snapshots_and_settings(algorithm, train, tmp_path):
    arguments = [CAPTAIN.id, "--algorithm", algorithm, *SMALL, "--games", 2, "--snapshots", 3]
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
    arguments = [CAPTAIN.id, "--algorithm", "alphazero", *SMALL, "--snapshots", 2]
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
    old = load_policy("baseline", CAPTAIN).replace(value_head=None, command="earlier")
    old.save("old.npz")
    frozen = ["--set", "learning_rate=0", "--games", 0, "--decisions", 1]
    train(CAPTAIN.id, "--from", "old.npz", *BATCHES, *frozen, "--out", "run")
    new, seen = Network.load("run/network.npz"), midgame(CAPTAIN).observation
    assert (new.logits(seen) == old.logits(seen)).all()
    assert not new.values(seen).any()
    assert new.command.startswith("earlier && kiddfly train")


def test_a_run_starts_from_the_baseline_on_another_deck_and_keeps_its_temperature(train):
    arguments = [CAPTAIN.id, "--from", "baseline", "-o", "deck=wheel", *BATCHES, "--games", 0]
    train(*arguments, "--decisions", 1, "--temperature", 0, "--out", "run")
    train(*arguments, "--out", "run")
    network = Network.load("run/network.npz")
    assert (network.game, network.temperature) == (variant(CAPTAIN, deck="wheel"), 0)


def test_a_stop_during_a_snapshots_matches_loses_nothing(train, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    arguments = [CAPTAIN.id, *SMALL, "--decisions", 512, "--snapshots", 2, "--out", "run"]
    with monkeypatch.context() as patch:
        patch.setattr("kiddfly.trainers.run.ladder_shares", interrupt)
        train(*arguments, status=130)
    first = files_in(tmp_path / "run" / "snapshots")
    assert "Going on from 256" in train(*arguments)
    assert first.items() < files_in(tmp_path / "run" / "snapshots").items()


def test_an_opening_may_be_longer_than_the_game(train):
    arguments = ["-o", "max_turns=1", "--opening", 1000, *SMALL, "--decisions", 512]
    assert "512 decisions" in train(CAPTAIN.id, *arguments)


def test_the_sample_checkpoint_goes_on(train, tmp_path):
    (tmp_path / "run").mkdir()
    shutil.copy(DATA / "formats" / "training_run_1.pt", "run/checkpoint.pt")
    arguments = ["--width", 4, "--depth", 1, "--games", 0, "--decisions", 768, "--out", "run"]
    assert "Going on from 512" in train(CAPTAIN.id, *arguments)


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
        (["--algorithm", "dqn"], "must be one of ppo"),
        (["--minutes", "nan"], "--minutes must be a number"),
        (["--decisions", 0], "--decisions must be a whole number"),
        (["--set", "simulations=8"], "the algorithm's settings are num_envs"),
        (["--set", "steps"], "give a number, as in steps=32"),
        (["--set", "steps=1.5"], "steps must be a whole number"),
        (["--set", "gamma=inf"], "gamma must be a number from 0 to 1"),
        (["--set", "num_envs=1e6", "--set", "steps=1e4"], "at most 10,000,000 decisions"),
        (["--against", "greedy", "--algorithm", "alphazero"], "give --algorithm ppo"),
        (["--against", "nobody"], "unknown policy"),
        (["--from", "nowhere.npz"], "nowhere.npz: cannot be read"),
        (["--from", "baseline", "--width", 8], "leave out --width"),
        (["--ignore", "sails"], "must be one of tokens"),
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
        train(*words, "--decisions", 1, "--games", 0, "--out", number)


# The graph network


def test_the_graph_network_learns_what_holds_on_other_decks(tmp_path):
    said = run_example("train_graph.py", "--games=600", "--test-games=40", cwd=tmp_path)
    assert "On the test decks, against greedy" in said
    network, game = train_graph.GraphNetwork(24, 4), variant(CAPTAIN, deck=deck_set("test")[0])
    network.load_state_dict(torch.load(tmp_path / "runs" / "graph_network.pt"))
    policies = {"network": train_graph.GraphPolicy(network, [game]), "random": "random"}
    assert arena(game, policies, 100).pairing(*policies).share.low > 0.6
