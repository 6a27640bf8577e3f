"""`kiddfly train` with the entity model, and with a user's model that reads the description."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import kiddfly
from kiddfly import InputError
from kiddfly.core.game import Pool, gather_states
from kiddfly.models.entity import head_for
from kiddfly.policies import Decisions, EntityNetwork, Network, guided_search, load_policy
from kiddfly.training import train
from kiddfly.training.afterstates import AfterstatePlay
from kiddfly.training.entity_agent import EntityAgent
from kiddfly.training.request import Request
from kiddfly.training.selfplay import Setup
from kiddfly.training.settings import TDSettings
from tests.entities import nim_network
from tests.extras.models import Describing, Small
from tests.helpers import CAPTAIN_MLP, DATA, midgame, variant
from tests.nim import DESCRIBED, nim_from, write_nim

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
WHEEL = variant(CAPTAIN, deck="wheel")
TINY = {"games": 0, "threads": 1, "snapshots": 1, "verbose": False, "out": "run"}
TINY |= {"num_envs": 32, "steps": 8, "minibatch": 128, "decisions": 512}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def nim_file(tmp_path_factory):
    baselines = 'class Nim(kit.Definition):\n    baselines = "."\n'
    folder = tmp_path_factory.mktemp("nim")
    return write_nim(folder, *DESCRIBED, "class Nim(kit.Definition):\n", baselines)


@pytest.fixture
def nim(nim_file, own_registry):
    kiddfly.register_game(runpy.run_path(str(nim_file))["Nim"])
    return kiddfly.load_game("nim_v0")


def tiny(game=CAPTAIN, model=None, **changes):
    return train(game, model, **{**TINY, **changes})


def experience(network, game, opponent=None, **settings):
    settings = TDSettings(**{"num_envs": 64, "steps": 12, **settings})
    setup = Setup("td", [game], settings, opponent, 0, False, False)
    return AfterstatePlay(setup, [0], 1).play(network.as_model).columns


def targets_by_heap(nim, values, **settings):
    columns, found = experience(nim_network(nim, values), nim, **settings), {}
    assert (columns["value_target"].sum(axis=2) == 0).all()
    for row, target in zip(columns["entities"], columns["value_target"][:, 0, 0], strict=True):
        found.setdefault(int(row[2:].argmax()), set()).add(round(float(target), 3))
    return found


# Targets, in Nim, where whoever leaves a multiple of 4 wins


def test_true_values_are_their_own_targets_however_badly_the_games_are_played(nim):
    values = [1 if heap % 4 == 0 else -1 for heap in range(10)]
    found = targets_by_heap(nim, values, gamma=1, epsilon=1)
    assert found == {heap: {values[heap]} for heap in range(1, 9)}


def test_a_win_is_passed_back_by_gamma_and_lambda(nim):
    found = targets_by_heap(nim, np.zeros(10), gamma=0.9, td_lambda=0.5, epsilon=0)
    assert found[1] == found[2] == found[3] == {-0.9}
    assert found[4] == {0.405, 0}  # 0 at the end of an update, where nothing has followed yet
    assert targets_by_heap(nim, np.zeros(10), td_lambda=0, epsilon=0)[4] == {0}


def test_a_best_responses_targets_count_the_opponents_moves(nim):
    def takes_one(batch):
        return np.zeros(len(batch), int)

    opponent = Request(Pool([nim]), against=takes_one).opponent
    found = targets_by_heap(nim, np.zeros(10), opponent=opponent, gamma=1, td_lambda=0, epsilon=0)
    assert [found[heap] for heap in range(1, 6)] == [{-1}, {1}, {1}, {1}, {0}]


def test_with_three_seats_each_target_is_that_seats_own_gain():
    """With no discount and no exploring, it is the final return less what was banked already."""
    game = kiddfly.load_game("freshwater_fly_v1", players=3, reward="score", max_rounds=3)
    settings = TDSettings(num_envs=1, steps=200, gamma=1, td_lambda=1, epsilon=0, exploration=0)
    actor = AfterstatePlay(Setup("td", [game], settings, None, 0, False, False), [0], 1)
    network, play, first_game = load_policy("baseline", game), actor._games.play, []

    def watch(slots, actions):
        [before] = actor._games.states(slots)
        play(slots, actions)
        if not (first_game and first_game[-1][2].is_terminal()):
            first_game.append((before, before.child(actions[0]), actor._games.states(slots)[0]))

    actor._games.play = watch
    targets = actor.play(network.as_model).columns["value_target"][::-1]
    final, head = np.array(first_game[-1][2].returns()), head_for(network.heads, game)
    wanted = [
        np.roll(final - result.returns(), -before.current_player())
        for before, result, _ in first_game
        if not result.is_terminal()
    ]
    assert first_game[-1][2].is_terminal()
    assert np.ptp(wanted) > 1
    assert targets[: len(wanted), head] == pytest.approx(np.array(wanted), abs=1e-3)


# Learning


def test_a_third_partys_game_learns_perfect_play_and_ships_it_as_its_baseline(nim):
    tiny(nim, decisions=20_000, minibatch=32).network.replace(temperature=0).save("nim_v0_2p.npz")
    states = [nim.new_initial_state()]
    while len(states) < 9:
        states.append(states[-1].child(0))
    heaps, decisions = np.arange(9, 0, -1), Decisions(gather_states(nim, states), seed=0)
    for name in ("baseline", "guided:8"):
        found = load_policy(name, nim).analyse(decisions)
        assert (found.action + 1 == heaps % 4)[heaps % 4 > 0].all()
        assert (found.values[:, 0] * np.where(heaps % 4, 1, -1) > 0.5).all()


def test_a_game_without_a_description_trains_with_ppo(tmp_path, own_registry):
    kiddfly.register_game(type(nim_from(write_nim(tmp_path)).definition))
    assert isinstance(tiny("nim_v0").network, Network)
    with pytest.raises(InputError, match="td needs a description, which nim_v0 lacks"):
        tiny("nim_v0", algorithm="td", out="other")


def test_an_entity_that_is_not_marked_present_is_a_mistake(tmp_path):
    game = nim_from(write_nim(tmp_path, *DESCRIBED, "to_move = 1, seat", "to_move = 0, seat"))
    with pytest.raises(InputError, match="did not set `present` to 1"):
        tiny(game)


def test_every_game_trains_and_torch_gives_what_the_compiled_model_gave(game):
    run = tiny(game, width=70, decisions=1024, learning_rate=0.02)
    assert [len(bias) for _, bias in run.network.layers[:-1]] == [70, 70]
    columns = experience(run.network, game, num_envs=16, steps=40)
    again = EntityAgent.like(run.network, Pool([game]), torch.device("cpu"))
    assert np.ptp(columns["value"]) > 0.01
    assert again.values(columns).detach().numpy() == pytest.approx(columns["value"], abs=1e-3)
    own = run.model(columns).detach().numpy()
    assert own == pytest.approx(again.model(columns).detach().numpy(), abs=1e-3)


def test_a_run_is_repeatable_and_only_a_larger_budget_extends_it(command):
    first = tiny(depth=3)
    assert first.network.digest() == tiny(depth=3, out="same").network.digest()
    assert first.network.digest() != tiny(depth=3, out="other", seed=1).network.digest()
    first.file.unlink()  # so that it is written again, from the checkpoint
    assert tiny(depth=3).network.digest() == first.network.digest()
    longer = tiny(depth=3, decisions=1024, games=2)
    assert [row["decisions"] for row in longer.log] == [256, 512, 768, 1024]
    assert longer.log[1]["value_loss"] == first.log[1]["value_loss"]
    assert longer.network.digest() != first.network.digest()
    assert "| `value_loss` | `td` | 1 |" in command(
        "plot", "run", "--metric=value_loss", "--markdown"
    )
    assert "share/greedy" in command("plot", "run", "--out", "a.svg")
    with pytest.raises(InputError, match="algorithm is td, not ppo"):
        tiny(depth=3, algorithm="ppo")


def test_the_sample_checkpoint_goes_on():
    Path("run").mkdir()
    Path("run/checkpoint.pt").write_bytes((DATA / "formats" / "training_run_td_4.pt").read_bytes())
    run = tiny(width=1, depth=1, decisions=768, assume_unchanged=True)
    assert [row["decisions"] for row in run.log] == [256, 512, 768]


def test_a_checkpoint_for_another_description_is_refused():
    tiny()
    saved = torch.load("run/checkpoint.pt")
    saved["weights"]["model.encoders.0.weight"] = torch.zeros(64, 3)
    torch.save(saved, "run/checkpoint.pt")
    with pytest.raises(InputError, match="has the weights of another model"):
        tiny()


def test_fine_tuning_starts_as_the_baseline_on_another_deck(command):
    words = [CAPTAIN.id, "--from", "baseline", "-o", "deck=wheel", "--games", 0, "--decisions", 1]
    command("train", *words, "--set=num_envs=32", "--set=learning_rate=0")
    tuned = EntityNetwork.load("runs/loyal_captain_v0_2p_td/network.npz")
    baseline, batch = load_policy("baseline", WHEEL), midgame(WHEEL)
    assert (tuned.game, tuned.command.startswith(baseline.command)) == (WHEEL, True)
    assert tuned.analyse(batch).values == pytest.approx(baseline.analyse(batch).values, abs=1e-4)


def test_fly_learns_both_rewards_and_keeps_both_from_its_start():
    fly = kiddfly.load_game("freshwater_fly_v1")
    tuned = tiny(fly, start="baseline", learning_rate=0).network
    for batch in (midgame(fly), midgame(variant(fly, reward="score"))):
        wanted = load_policy("baseline", batch.game).analyse(batch).values
        assert tuned.analyse(batch).values == pytest.approx(wanted, abs=2e-3)


def test_a_best_response_exploits_a_policy_and_is_measured():
    run = tiny(against="random", decisions=20_000, num_envs=128, out=None)
    assert run.gain.low > 0.5
    assert isinstance(run.network, EntityNetwork)


def test_actors_play_its_games():
    run = tiny([CAPTAIN, WHEEL], workers=1, decisions=1024)
    assert [(row["decisions"], row["staleness"]) for row in run.log][::3] == [(256, 0), (1024, 1)]


def test_a_run_that_diverges_says_so_and_keeps_its_network(monkeypatch):
    def descend(optimiser, *_):
        optimiser._agent.model.layers[0].bias.data.fill_(np.nan)

    monkeypatch.setattr("kiddfly.training.optimiser.Optimiser.descend", descend)
    with pytest.raises(InputError, match="has diverged"):
        tiny()
    assert EntityNetwork.load("run/network.npz").layers


# The default algorithm. test_train.py has the refusals.


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        ({}, "td"),
        ({"against": "greedy", "width": 8, "workers": 1, "changes": ["steps=4"]}, "td"),
        ({"start": "baseline"}, "td"),
        ({"start": str(DATA / "formats" / "entity_network_1.npz")}, "td"),
        ({"start": str(CAPTAIN_MLP)}, "ppo"),
        ({"model": Small}, "ppo"),
        ({"ignore": "reserve"}, "ppo"),
        ({"symmetries": True}, "ppo"),
        ({"changes": ["gae-lambda = 0.5"]}, "ppo"),
        ({"dataset": "games.npz"}, "imitation"),
        ({"algorithm": "alphazero"}, "alphazero"),
    ],
)
def test_the_default_is_td_for_whatever_it_can_do(flags, method):
    assert Request(Pool([WHEEL]), **flags).method == method


def test_an_earlier_ppo_run_goes_on_if_its_folder_or_its_algorithm_is_given():
    first = tiny(algorithm="ppo", width=4, out=None)
    assert first.folder == Path("runs/loyal_captain_v0_2p_ppo")
    assert len(tiny(width=4, out=first.folder, decisions=768).log) == 3
    assert len(tiny(algorithm="ppo", width=4, out=None, decisions=1024).log) == 4
    other = tiny(width=4, out=None)
    assert json.loads((other.folder / "settings.json").read_text())["algorithm"] == "td"
    assert Request(Pool([WHEEL]), start=str(CAPTAIN_MLP)).method == "ppo"


def test_a_run_that_began_from_an_mlp_baseline_goes_on_under_its_own_command(monkeypatch):
    with monkeypatch.context() as release:
        release.setattr("kiddfly.training.request.baseline_file", lambda _: CAPTAIN_MLP)
        assert isinstance(tiny(start="baseline").network, Network)
    assert len(tiny(start="baseline", decisions=768).log) == 3


# A user's model


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_a_model_that_reads_the_description_trains_and_its_file_is_the_model(algorithm):
    def in_torch(leaves):
        described = {name: torch.tensor(x).float() for name, x in leaves.states.describe().items()}
        return run.model(torch.tensor(leaves.observation).float(), {}, described)

    run = tiny(pool := [CAPTAIN, WHEEL], Describing, algorithm=algorithm, device="cpu", snapshots=2)
    first, network = (load_policy(f"run/snapshots/000{number}.onnx", pool) for number in (1, 2))
    batch = midgame(pool, 12)
    assert (first.analyse(batch).values != network.analyse(batch).values).all()
    wanted = torch.hstack(in_torch(batch)).detach().numpy()
    assert network.as_model.predict(batch) == pytest.approx(wanted, abs=1e-4)
    found = load_policy(f"guided:8:{run.file}", pool).analyse(batch)
    wanted = guided_search(batch, in_torch, 8, noise=0)
    assert found.values == pytest.approx(wanted.values, abs=1e-3)
    longer = tiny(pool, Describing, algorithm=algorithm, device="cpu", decisions=768)
    assert len(longer.log) == 3


def test_a_model_that_reads_the_description_is_refused_where_there_is_none(tmp_path):
    with pytest.raises(InputError, match="which --dataset and --symmetries lack"):
        tiny(WHEEL, Describing, symmetries=True)
    with pytest.raises(InputError, match="reads the description, and nim_v0 has none"):
        tiny(nim_from(write_nim(tmp_path)), Describing)
