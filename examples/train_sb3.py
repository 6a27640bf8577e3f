"""MaskablePPO from sb3-contrib against a fixed opponent. It needs the extra "sb3".

python examples/train_sb3.py --subprocesses
kiddfly arena loyal_captain_v0 random runs/sb3.npz
"""

from pathlib import Path
from typing import Annotated

import typer
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import kiddfly
from kiddfly.policies import Features, Network

STEPS_PER_UPDATE = 2048


def main(
    game_id: Annotated[str, typer.Argument(metavar="GAME")] = "loyal_captain_v0",
    option: Annotated[list[str] | None, typer.Option("--option", "-o")] = None,
    opponent: str = "random",
    updates: int = 50,
    num_envs: int = 8,
    subprocesses: bool = False,
    seed: int = 0,
    out: Path = Path("runs/sb3.npz"),
) -> None:
    game = kiddfly.load_game(game_id, **kiddfly.parse_options(game_id, option))
    features = Features.of(game)
    envs = make_vec_env(
        lambda: kiddfly.GymEnv(game, opponent=opponent, features=features),
        num_envs,
        seed,
        vec_env_cls=SubprocVecEnv if subprocesses else DummyVecEnv,
    )
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        learning_rate=1e-3,
        n_steps=STEPS_PER_UPDATE // num_envs,
        batch_size=256,
        n_epochs=4,
        seed=seed,
        verbose=1,
    )
    model.learn(updates * STEPS_PER_UPDATE, log_interval=10)
    envs.close()

    layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    Network(game, layers, features, activation="tanh", temperature=0).save(out)


if __name__ == "__main__":
    typer.run(main)
