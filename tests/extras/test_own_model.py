"""A user's own torch module: training it, its ONNX file, imitation, and the guide."""

import glob
import json
import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import kiddfly
from examples.train_graph import GraphNetwork
from kidd_envs import deck_set
from kiddfly import InputError
from kiddfly.arena import arena
from kiddfly.core.episodes import typical_return
from kiddfly.core.game import Pool
from kiddfly.core.records import in_brief
from kiddfly.policies import OnnxNetwork, load_policy
from kiddfly.storage.migrations import fly_v0
from kiddfly.training import train
from kiddfly.training.agent import Agent
from kiddfly.training.lessons import Lessons
from kiddfly.training.logs import by_method, read_runs
from kiddfly.training.optimiser import Optimiser
from tests.extras.models import Small, Unusual
from tests.helpers import DATA, ROOT, midgame, variant, write_dataset
from tests.test_docs import blocks

CAPTAIN = kiddfly.load_game("loyal_captain_v0")
WHEEL = variant(CAPTAIN, deck="wheel")
QUIET = {"games": 0, "threads": 1, "snapshots": 1, "verbose": False, "out": "run"}
TINY = {**QUIET, "num_envs": 32, "steps": 8, "minibatch": 128, "decisions": 512}
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tiny(game=CAPTAIN, model=Small, **changes):
    return train(game, model, **{**TINY, **changes})


def assert_is_the_model(run, batch, unit=1):
    places, games = batch.pool_index, batch.pool
    constants = {
        name: torch.tensor(np.stack([each.constants[name] for each in games])[places])
        for name in games[0].constants
    }
    outputs = run.model.cpu()(torch.tensor(batch.observation).float(), constants)
    logits, values = (each.detach().numpy() for each in outputs)
    found = load_policy(run.file, list(games)).as_model.predict(batch)
    assert found == pytest.approx(np.hstack([logits, unit * values]), abs=1e-3, rel=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_an_unusual_model_trains_on_a_pool_and_its_file_is_the_model(algorithm, device):
    run = tiny([CAPTAIN, WHEEL], Unusual, algorithm=algorithm, device=device, snapshots=2)
    assert_is_the_model(run, batch := midgame([CAPTAIN, WHEEL]))
    first, last = (OnnxNetwork.load(f"run/snapshots/000{n}.onnx").analyse(batch) for n in (1, 2))
    assert (first.values != last.values).all()
    assert run.network.command.startswith("kiddfly.training.train(a pool of 2 games")
    for private in (ROOT, Path.cwd(), Path(torch.__file__).parent):
        assert str(private).encode() not in run.file.read_bytes()


def test_values_are_learnt_in_typical_returns_and_saved_in_the_games_own():
    run = tiny("freshwater_fly_solo_v0")
    assert run.network.value_unit == {"reward": "score"}
    unit = typical_return(run.network.game)
    assert abs(unit - 1) > 0.5
    assert_is_the_model(run, midgame(run.network.game), unit)


def test_a_game_without_constants_trains(monkeypatch):
    monkeypatch.setattr(type(CAPTAIN.definition), "constants", lambda _: {})
    game = variant(CAPTAIN, max_turns=77)
    assert not game.constants
    assert_is_the_model(tiny(game), midgame(game))


@pytest.mark.parametrize("device", DEVICES)
def test_it_plays_in_eval_mode_and_learns_in_train_mode(device):
    run = tiny(device=device, against="random", learning_rate=0)
    steps = 2 * 2  # updates times minibatches, and none for play, the checks or the export
    assert (run.model.body[1].num_batches_tracked.item(), run.model.training) == (steps, False)
    assert run.log[0]["kl"] > 1e-4  # with the same weights, so only the mode differs
    assert run.gain.low < run.gain.high


def test_a_resumed_run_keeps_its_weights_and_window_and_knows_its_model(monkeypatch):
    settings = {"game": WHEEL, "algorithm": "alphazero", "symmetries": True}
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    first = tiny(**settings)
    assert (torch.get_num_threads(), torch.equal(torch.get_rng_state(), state)) == (threads, True)
    before = torch.load("run/checkpoint.pt")["window"]
    monkeypatch.setattr(Optimiser, "descend", lambda *_: None)
    later = tiny(**settings, decisions=768)
    assert torch.equal(later.model.policy.weight, first.model.policy.weight)
    window = torch.load("run/checkpoint.pt")["window"]
    assert len(window) == 3
    assert torch.equal(window[0]["action_weights"], before[0]["action_weights"])
    with pytest.raises(InputError, match=r"--model \S+Unusual has changed"):
        tiny(**settings, model=Unusual)
    with pytest.raises(InputError, match="the weights of another model"):
        tiny(**settings, model=partial(Small, width=8), assume_unchanged=True)
    with pytest.raises(InputError, match=r"whose model is \S+Small, not None"):
        tiny(**settings, model=None)


def test_it_is_fine_tuned_from_its_file_alone():
    tiny(model=partial(Small, width=24), out="first")
    shutil.copy("first/network.onnx", start := "shared.onnx")
    model = Small(CAPTAIN, 24)
    own = model.policy.weight.clone()
    tuned = tiny(WHEEL, model, start=start, learning_rate=0)
    wanted = torch.load("first/checkpoint.pt")["weights"]["model.policy.weight"]
    assert torch.equal(tuned.model.policy.weight, wanted)
    assert torch.equal(model.policy.weight, own)
    assert (tuned.network.game, tuned.network.command.count("train(")) == (WHEEL, 2)
    with pytest.raises(InputError, match=r"shape \[24, 170\], and the model's \[16, 170\]"):
        tiny(start=start, out="other")
    model.body[2] = nn.Tanh()
    with pytest.raises(InputError, match="does not give this file's outputs"):
        tiny(model=model, start=start, out="other")


def test_the_sample_checkpoint_goes_on():
    Path("run").mkdir()
    shutil.copy(DATA / "formats" / "training_run_with_model_4.pt", "run/checkpoint.pt")
    settings = {"algorithm": "alphazero", "num_envs": 2, "steps": 4, "minibatch": 4, "width": 2}
    run = tiny(**settings, decisions=24, assume_unchanged=True)  # Python's bytecode may change
    assert [row["decisions"] for row in run.log] == [8, 16, 24]


def test_a_model_that_fixes_its_batch_and_is_made_already_trains():
    model = changed(lambda p, v: (p.view(len(p), -1), v))(CAPTAIN)
    model.parts = CAPTAIN.observation_parts  # which `copy` refuses
    assert_is_the_model(first := tiny(model=model), midgame(CAPTAIN))
    nn.init.normal_(model.policy.weight)
    with pytest.raises(InputError, match="starting state has changed"):
        tiny(model=model)
    second = tiny(model=model, seed=1, out="other")
    assert [*map(len, by_method(read_runs([first.folder, second.folder]), {}).values())] == [2]


def test_a_run_never_goes_on_as_another_function():
    class Projected(Small):
        def __init__(self, game):
            super().__init__(game)
            self.register_buffer("offset", torch.randn(54), persistent=False)
            self.scale = (
                np.random.default_rng().uniform(1, 9, 54).astype("f4")
                if is_random
                else np.ones(54, "f4")
            )

        def forward(self, observation, constants):
            logits, values = super().forward(observation, constants)
            return logits + self.offset * torch.tensor(self.scale.tolist()), values

    is_random = False
    assert tiny(model=Projected).network.digest() == tiny(model=Projected).network.digest()
    is_random = True
    before = tiny(model=Projected, out="other").file.read_bytes()
    with pytest.raises(InputError, match="gives other outputs than it did"):
        tiny(model=Projected, out="other")
    assert Path("other/network.onnx").read_bytes() == before


def test_an_export_that_goes_wrong_later_is_not_saved_and_loses_nothing(monkeypatch):
    def spoil(optimiser, *_):
        optimiser._agent.model.body[2] = nn.Tanh()

    monkeypatch.setattr(Optimiser, "descend", spoil)
    with pytest.raises(InputError, match="does not give the outputs that torch gives"):
        tiny()
    assert len(json.loads(torch.load("run/checkpoint.pt")["log"])) == 2
    assert not Path("run/snapshots").exists()


def test_a_run_that_diverges_keeps_its_last_file(monkeypatch):
    monkeypatch.setattr(
        Optimiser, "descend", lambda own, *_: own._agent.model.value.bias.data.fill_(np.nan)
    )
    with pytest.raises(InputError, match="has diverged"):
        tiny()
    assert OnnxNetwork.load("run/network.onnx").has_values


def changed(change):
    class Changed(Small):
        def forward(self, observation, constants):
            return change(*super().forward(observation, constants))

    return Changed


def zeroed(kind):
    def make(game):
        for weight in [*(model := kind(game)).policy.parameters(), *model.value.parameters()]:
            nn.init.zeros_(weight)
        return model

    return make


class Cooling(Small):
    heat = 1.0

    def forward(self, observation, constants):
        self.heat *= 0.5 if self.training else 1
        return [each * self.heat for each in super().forward(observation, constants)]


class Unlisted(Small):
    def __init__(self, game):
        super().__init__(game)
        self.layers = [nn.Linear(170, 170)]

    def forward(self, observation, constants):
        return super().forward(self.layers[0](observation), constants)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (changed(lambda p, v: p), "must return two tensors"),
        (
            changed(lambda p, v: (p[:, 1:], v)),
            r"logits must have the shape \[n, actions\], here \[61, 54\], not \[61, 53\]",
        ),
        (changed(lambda p, v: (p, v[:, 0])), r"values must have the shape \[n, players\]"),
        (changed(lambda p, v: (p.squeeze(), v)), r"here \[1, 54\], not \[54\]"),
        (changed(lambda p, v: (p.log(), v)), "its logits hold NaN"),
        (changed(lambda p, v: (p - torch.inf, v)), "only the logit of an illegal action"),
        (
            changed(lambda p, v: (p + (v * 0).sum(1, True).sqrt(), v)),
            r"the gradient of \S+ holds NaN",
        ),
        (zeroed(changed(lambda p, v: (nn.functional.dropout(p), v))), "random in eval mode"),
        (changed(lambda p, v: (p.softmax(0), v)), "depend on the other rows"),
        (changed(lambda p, v: (p.detach(), v)), "depend on no parameter"),
        (changed(lambda p, v: (p @ v, v)), r"RuntimeError: mat1 .*test_own_model.py, line \d+"),
        (
            changed(lambda p, v: (p if v.sum() > -1e9 else -p, v)),
            r"cannot be exported.*test_own_model.py, line",
        ),
        (Cooling, "outside its state_dict"),
        (Unlisted, "not among its parameters"),
        (lambda game: 3, "must be a torch.nn.Module, not int"),
        (nn.Linear, "cannot be made: TypeError"),
    ],
)
def test_a_mistake_in_a_model_is_told_in_a_line(model, message, capfd):
    with pytest.raises(InputError, match=message) as caught:
        tiny(model=model)
    assert "\n" not in str(caught.value)
    assert (capfd.readouterr(), list(Path().iterdir())) == (("", ""), [])


def test_a_wrong_keyword_is_named():
    with pytest.raises(InputError, match="must be a file's name"):  # arrays do not name their game
        train(CAPTAIN, dataset=kiddfly.rollouts(CAPTAIN, 2, dataset=True).dataset)
    with pytest.raises(TypeError, match="no keyword 'minuets'"):
        train(CAPTAIN, minuets=1)
    with pytest.raises(InputError, match="the algorithm's settings are num_envs"):
        train(CAPTAIN, simulations=4)


@pytest.mark.parametrize(("model", "is_hidden"), [(zeroed(Small), False), (GraphNetwork, True)])
def test_a_model_is_known_not_to_see_the_limit(model, is_hidden):
    agent = Agent(model(CAPTAIN), Pool([CAPTAIN]), torch.device(DEVICES[-1]))
    assert agent.hides_limit() == is_hidden


# Imitation


def written(pool, games, **settings):
    data = kiddfly.rollouts(pool, games, dataset=True, **settings).dataset
    write_dataset("games.npz", data, in_brief(Pool(pool)))
    return "games.npz"


def test_the_graph_network_imitates_what_holds_on_other_decks():
    pool = [variant(CAPTAIN, deck=deck, max_turns=60) for deck in deck_set("train")[:100]]
    data = written(pool, 600, policy="alphabeta:4")
    run = train(pool, GraphNetwork, dataset=data, decisions=40_000, minibatch=128, **QUIET)
    first, last = (run.log[row]["held_out/policy_loss"] for row in (0, -1))
    assert last < first
    policies = {"network": run.network, "random": "random"}
    unseen = variant(CAPTAIN, deck=deck_set("test")[0])
    assert arena(unseen, policies, 100).pairing(*policies).share.low > 0.6


def test_what_is_held_out_is_never_learnt():
    """Random moves cannot be foreseen, only learnt by heart."""
    data = written([CAPTAIN], 20)
    last = train(CAPTAIN, dataset=data, decisions=60_000, width=64, held_out=0.3, **QUIET).log[-1]
    assert 2 * last["policy_loss"] < last["held_out/policy_loss"]
    assert 2 * last["value_loss"] < last["held_out/value_loss"]


def test_a_dataset_must_be_of_the_games_that_are_trained_on(command):
    shutil.copy(DATA / "formats" / "deck_1.toml", "mine.toml")
    for name, words in {"pool": ["--pool", "0..3"], "mine": ["-o", "deck=mine.toml"]}.items():
        command("rollout", CAPTAIN.id, *words, "--games", 9, "--dataset", f"{name}.npz")
    imitate = partial(command, "train", CAPTAIN.id, "--width", 4, "--games", 0, "--dataset")
    assert "number of games is 4, not 1" in imitate("pool.npz", status=2)
    assert "decks or components differ" in imitate("pool.npz", "--pool", "1..4", status=2)
    assert "max_turns is 400, not 9" in imitate(
        "pool.npz", "--pool", "0..3", "-o", "max_turns=9", status=2
    )
    assert "not galley" in imitate("mine.npz", status=2)
    assert "held-out loss" in imitate("pool.npz", "--pool", "0..3")
    command(
        "rollout", CAPTAIN.id, "--pool", "0..3", "--games", 8, "--dataset", "pool.npz", "--force"
    )
    assert "--dataset pool.npz has changed" in imitate("pool.npz", "--pool", "0..3", status=2)


def test_a_dataset_decides_the_rewards(command):
    command(
        "rollout", "freshwater_fly_v1", "-o", "reward=score", "--games", 2, "--dataset", "a.npz"
    )
    run = train("freshwater_fly_v1", dataset="a.npz", width=4, **QUIET)
    assert run.network.value_unit == {"reward": "score"}
    assert 3 <= run.log[-1]["decisions"] / len(kiddfly.load_dataset("a.npz").action) < 4


def test_a_dataset_of_flys_version_0_is_read_as_version_1():
    pool = Pool([kiddfly.load_game("freshwater_fly_v1", max_rounds=2)])
    data = kiddfly.rollouts(pool, 2, dataset=True).dataset
    old = data._replace(observation=fly_v0.widened(data.observation, pool))
    write_dataset("old.npz", old, {**in_brief(pool), "game": "freshwater_fly_v0"})
    assert np.array_equal(Lessons("old.npz").columns(pool)["observation"], data.observation)


def test_a_dataset_loads_with_workers_as_the_manual_shows(command):
    command("rollout", CAPTAIN.id, "--games", 40, "--dataset", "games.npz")
    [code] = [code for code in blocks(ROOT / "docs" / "training.md", "py") if "DataLoader" in code]
    exec(code, scope := {})
    loaded = torch.cat([batch["action"] for batch in scope["loader"]])
    assert sorted(loaded.tolist()) == sorted(np.load("games.npz")["action"].tolist())


# The guide


def test_the_readmes_model_trains_and_plays(command):
    _, *lines = blocks(ROOT / "README.md", "sh")[1].replace("\\\n", "").splitlines()
    train, arena = (line.split()[1:] for line in lines)
    command(*train, "--decisions=1", "--games=0", "--depth=1", "--set=steps=2")
    assert "network.onnx" in command(*arena, "--games=4")


def test_the_guide_runs(command):
    guide = ROOT / "docs" / "own_model.md"
    model, *_, script = blocks(guide, "py")
    assert (ROOT / "examples" / "train_graph.py").read_text("utf-8").endswith(model)
    Path("graph.py").write_text(model)
    shell = "".join(['kiddfly() { printf "%s\\t" "$@"; echo; }\n', *blocks(guide, "sh")])
    lines = subprocess.check_output(["bash", "-c", shell], text=True).splitlines()
    smaller = {"train": ["--decisions=1", "--games=2", "--depth=1", "--set=steps=2"], "plot": []}
    said = []
    for name, *words in (line.strip().split("\t") for line in lines):
        words = [each for word in words for each in sorted(glob.glob(word)) or [word]]
        said.append(command(name, *words, *smaller.get(name, ["--games=4"])))
    assert len(re.findall(r"share/greedy +(ppo|alphazero) +2 ", said[4])) == 2
    assert re.search(r"\| `alphazero` \| `ppo` \|", said[5])
    exec(
        script.replace("cpu_minutes=", "depth=1, games=0, steps=2, decisions=1, cpu_minutes="),
        scope := {},
    )
    assert scope["run"].file.exists()
