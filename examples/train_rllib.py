"""Self-play PPO from RLlib, with several env runners. It needs the extra "rllib".

    python examples/train_rllib.py
    kiddfly arena loyal_captain_v0 random runs/rllib.npz

On a cluster, give its --address and more --env-runners. RLlib pins its own Gymnasium, so install
it in a virtual environment of its own.
"""

import os
from pathlib import Path
from typing import Annotated, Any

import ray
import torch
import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import kiddfly
from kiddfly.policies import Features, Network

STEPS_PER_ITERATION, WIDTH = 4096, 128


def perceptron(inputs: int, outputs: int) -> nn.Sequential:
    hidden = [nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(WIDTH, outputs))


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        (inputs,) = self.observation_space["observation"].shape
        self.actor, self.critic = perceptron(inputs, self.action_space.n), perceptron(inputs, 1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def main(
    game_id: Annotated[str, typer.Argument(metavar="GAME")] = "loyal_captain_v0",
    option: Annotated[list[str] | None, typer.Option("--option", "-o")] = None,
    iterations: int = 30,
    env_runners: int = 2,
    address: str | None = None,
    seed: int = 0,
    out: Path = Path("runs/rllib.npz"),
) -> None:
    game = kiddfly.load_game(game_id, **kiddfly.parse_options(game_id, option))
    features = Features.of(game)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(address or "local", **({} if address else {"num_cpus": env_runners}))
    register_env("kiddfly", lambda _: PettingZooEnv(kiddfly.AECEnv(game, features=features)))
    algorithm = (
        PPOConfig()
        .environment("kiddfly", disable_env_checking=True)  # the check ignores masks
        .env_runners(num_env_runners=env_runners, num_envs_per_env_runner=8)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(train_batch_size_per_learner=STEPS_PER_ITERATION, minibatch_size=512)
        .training(num_epochs=4, lr=1e-3, lambda_=0.9, entropy_coeff=0.01, use_kl_loss=False)
        .fault_tolerance(restart_failed_env_runners=False)  # or an error would pass unseen
        .debugging(seed=seed)
        .build_algo()
    )
    for iteration in range(iterations):
        sampled = algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"]
        print(f"iteration {iteration + 1}: {sampled:,.0f} decisions")
    Network(game, algorithm.get_module("shared").actor[::2], features, temperature=0).save(out)
    algorithm.stop()


if __name__ == "__main__":
    typer.run(main)
