"""The speed of `kiddfly train`, as ratios in one run: `python -m benchmarks.trainer_speed`.

It needs the extra "sb3". The model is the built-in MLP's 3 layers of 256 units, in Loyal Captain.
The two sides of a ratio take turns, and each figure is the median of its rounds.
"""

import pickle
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from itertools import pairwise
from typing import Annotated, Any
from unittest import mock

import torch
import typer
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import kiddfly
from benchmarks.measure import load, machine, markdown, short
from examples.train_graph import GraphNetwork
from kiddfly.models import dense
from kiddfly.models.onnx_file import libraries
from kiddfly.policies import Decisions, Features, guided_search
from kiddfly.support.machine import cores_at_hand, keeping_freed_memory
from kiddfly.training import TrainingRun, train
from kiddfly.training.agent import Agent
from kiddfly.training.optimiser import Optimiser
from kiddfly.training.run import Run
from kiddfly.training.settings import AlphaZeroSettings, PPOSettings

GAME, WIDTH, DEPTH, SEARCHES = load("Loyal Captain"), 256, 3, 256
PPO = PPOSettings()
UPDATES = {
    "ppo": PPO.num_envs * PPO.steps,
    "alphazero": AlphaZeroSettings.num_envs * AlphaZeroSettings.steps,
}


def trunk(inputs: int) -> nn.Module:
    pairs = pairwise([inputs, *[WIDTH] * DEPTH])
    return nn.Sequential(*[each for pair in pairs for each in (nn.Linear(*pair), nn.ReLU())])


class UsersMLP(nn.Module):
    """As a user would write it, on the raw observation."""

    def __init__(self, game: kiddfly.Game) -> None:
        super().__init__()
        self.trunk = trunk(game.observation_shape[0])
        self.policy = nn.Linear(WIDTH, game.num_distinct_actions())
        self.value = nn.Linear(WIDTH, game.num_players)

    def forward(self, observation: torch.Tensor, constants: Any) -> tuple[Any, Any]:
        hidden = self.trunk(observation / 16)
        return self.policy(hidden), self.value(hidden)


class SharedTrunk(BaseFeaturesExtractor):
    """Stable-Baselines3 would otherwise give the policy and the value a trunk each."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, WIDTH)
        self.trunk = trunk(space.shape[0])

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return self.trunk(observation)


def trained(updates: int, model: Any = None, algorithm: str = "ppo", **more: Any) -> TrainingRun:
    more = {"decisions": updates * UPDATES[algorithm], "games": 0, "snapshots": 1, **more}
    with tempfile.TemporaryDirectory() as out:
        return train(GAME, model, algorithm=algorithm, threads=1, out=out, verbose=False, **more)


def rate_of(run: TrainingRun, clock: str = "cpu_seconds") -> float:
    """From the second update on, by when every actor has started."""
    first, last = run.log[1], run.log[-1]
    return (last["decisions"] - first["decisions"]) / (last[clock] - first[clock])


def ours(updates: int, clock: str = "cpu_seconds", **more: Any) -> float:
    return rate_of(trained(updates, **more), clock)


def maskable_ppo(is_matched: bool, is_tuned: bool = False) -> float:
    """It may have our batch sizes and epochs, and also our settings of torch and of malloc."""
    features = Features.of(GAME)
    make = partial(kiddfly.GymEnv, GAME, opponent="random", features=features)
    envs = make_vec_env(make, PPO.num_envs if is_matched else 8, seed=0)
    sizes = {"n_steps": PPO.steps, "batch_size": PPO.minibatch, "n_epochs": PPO.epochs}
    network = {"features_extractor_class": SharedTrunk, "net_arch": []}
    model = MaskablePPO(
        "MlpPolicy", envs, policy_kwargs=network, **sizes if is_matched else {"n_steps": 256}
    )
    with ExitStack() as held:
        if is_tuned:
            held.enter_context(keeping_freed_memory())
            held.callback(torch.set_float32_matmul_precision, "highest")
            torch.set_float32_matmul_precision("medium")
        model.learn(1)
        began = time.process_time()
        model.learn(1)
        return model.num_timesteps / (time.process_time() - began)


def in_turns(rounds: int, works: dict[str, Callable[[], float]]) -> dict[str, float]:
    samples = [{name: work() for name, work in works.items()} for _ in range(rounds)]
    return {name: statistics.median(sample[name] for sample in samples) for name in works}


@contextmanager
def timing(parts: dict[tuple[Any, str], str]) -> Iterator[Counter]:
    """The CPU time in each named method. All but the first count only inside the first."""
    spent, running = Counter(), []

    def timed(function: Any, label: str) -> Any:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            running.append(label)
            began = time.process_time()
            try:
                return function(*arguments, **keywords)
            finally:
                spent[label] += (time.process_time() - began) * (running[0] == "all")
                running.pop()

        return call

    with ExitStack() as held:
        for (owner, name), label in parts.items():
            held.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name), label)))
        yield spent


def shares_of_a_run(updates: int, model: Any) -> list[str]:
    parts = {(Run, "_update"): "all", (Optimiser, "descend"): "step", (Agent, "forward"): "forward"}
    parts |= {(torch.Tensor, "backward"): "backward", (dense.DenseModel, "_outputs"): "act"}
    with timing({**parts, (libraries()[1].InferenceSession, "run"): "act"}) as spent:
        trained(updates, model)
    passes = spent["act"] + spent["forward"] + spent["backward"]
    shares = passes, spent["step"] - spent["backward"], passes + spent["step"] - spent["backward"]
    return [f"{share / spent['all']:.0%}" for share in shares]


def share_of_a_search(network: Any, simulations: int, rounds: int) -> str:
    batch = kiddfly.BatchEnv(GAME, SEARCHES, seed=0)
    batch.reset()
    for _ in range(6):
        batch.step(batch.random_actions())
    search = partial(guided_search, Decisions(batch.states, 0), network, simulations)
    search()
    holder, shares = mock.Mock(search=search), []
    for _ in range(rounds):
        with timing(
            {(holder, "search"): "all", (libraries()[1].InferenceSession, "run"): "run"}
        ) as spent:
            holder.search()
        shares.append(spent["run"] / spent["all"])
    return f"{statistics.median(shares):.0%}"


def capacity(updates: int, **settings: Any) -> list[str]:
    """With one actor, so that each side has a core to itself."""
    run = trained(updates, workers=1, **settings)
    rows, seconds = run.log[2:], run.log[-1]["seconds"] - run.log[1]["seconds"]
    total = {
        name: sum(row[name] for row in rows)
        for name in ("learner_waited", "actor_cpu_seconds", "megabytes")
    }
    decisions, busy = (
        run.log[-1]["decisions"] - run.log[1]["decisions"],
        seconds - total["learner_waited"],
    )
    weights = len(pickle.dumps(run.network)) * (
        2 if run.file.suffix == ".npz" else 1
    )  # sent as float32
    return [
        short(decisions / total["actor_cpu_seconds"]),
        short(decisions / busy),
        f"{total['actor_cpu_seconds'] / busy:.1f}",
        f"{1e6 * total['megabytes'] / decisions:.0f}",
        f"{total['megabytes'] / busy:.0f}",
        f"{weights / 1e6 * len(rows) / busy:.1f}",
    ]


def main(
    updates: Annotated[int, typer.Option(min=3, help="The length of one run.")] = 8,
    rounds: Annotated[int, typer.Option(help="Samples of each figure.")] = 3,
) -> None:
    torch.set_num_threads(1)
    show = partial(print, end="\n\n", flush=True)
    show(machine("torch", "onnxruntime", "sb3_contrib"), f"{cores_at_hand()} cores", sep=", ")

    rates = in_turns(
        rounds,
        {
            "`kiddfly train`": partial(ours, updates),
            "With `--model`": partial(ours, updates, model=UsersMLP),
            "With `--precision bfloat16`": partial(ours, updates, precision="bfloat16"),
            "MaskablePPO, with its own minibatch and epochs": partial(maskable_ppo, False),
            "MaskablePPO, with our batch sizes and epochs": partial(maskable_ppo, True),
            "That, with our torch and malloc settings too": partial(maskable_ppo, True, True),
        },
    )
    own = rates["`kiddfly train`"]
    rows = [[name, short(rate), f"{own / rate:.2f}x"] for name, rate in rates.items()]
    show(markdown(["PPO", "Decisions a CPU-second", "The first, relative to it"], rows))

    rows = [
        [name, *shares_of_a_run(updates, model)]
        for name, model in [("Built in", None), ("`--model`", UsersMLP)]
    ]
    show(markdown(["Share of PPO's time", "Forward and backward", "Optimiser", "Both"], rows))

    networks = {"The MLP": trained(updates, UsersMLP).network}
    networks["The graph network"] = trained(
        1, GraphNetwork, num_envs=64, minibatch=256, decisions=8192
    ).network
    rows = [
        [name, *[share_of_a_search(each, n, rounds) for n in (16, 200)]]
        for name, each in networks.items()
    ]
    show(markdown([f"Share of {SEARCHES} searches in onnxruntime", "16 simulations", "200"], rows))

    rows = []
    for simulations, steps in [(16, 16), (64, 8), (200, 4)]:
        size = {"simulations": simulations, "steps": steps}
        size |= {"decisions": updates * steps * AlphaZeroSettings.num_envs}
        run = partial(ours, updates, "seconds", algorithm="alphazero", **size)
        alone, one, two = in_turns(
            rounds, {n: partial(run, workers=n) for n in (None, 1, 2)}
        ).values()
        rows.append(
            [
                str(simulations),
                *map(short, (alone, one, two)),
                f"{two / alone:.2f}x",
                f"{two / one:.2f}x",
            ]
        )
    show(
        markdown(
            [
                "AlphaZero's simulations",
                "In turn",
                "One actor",
                "Two actors",
                "Two to in turn",
                "Two to one",
            ],
            rows,
        )
    )

    setups = {
        "PPO": {},
        "AlphaZero": {"algorithm": "alphazero"},
        "AlphaZero, 200 simulations": {"algorithm": "alphazero", "simulations": 200},
    }
    rows = [[name, *capacity(updates, **settings)] for name, settings in setups.items()]
    headings = ["An actor's decisions a second", "The learner's", "Actors", "Bytes a decision"]
    show(markdown(["One learner", *headings, "MB/s in", "MB/s out to each node"], rows))


if __name__ == "__main__":
    typer.run(main)
