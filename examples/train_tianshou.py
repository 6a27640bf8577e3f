"""Self-play DQN from Tianshou, through PettingZoo. It needs the extra "tianshou".

    python examples/train_tianshou.py
    kiddfly arena loyal_captain_v0 random runs/tianshou.npz

Tianshou bootstraps from whoever is to move a fixed number of steps later. That is the same seat
only if turns alternate strictly, as they do in Loyal Captain alone.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import kiddfly
from kiddfly.policies import Features, Network

STEPS_PER_EPOCH = 4096


def main(
    epochs: int = 30, num_envs: int = 32, seed: int = 0, out: Path = Path("runs/tianshou.npz")
) -> None:
    game = kiddfly.load_game("loyal_captain_v0")
    features = Features.of(game)

    def make_env() -> PettingZooEnv:
        return PettingZooEnv(kiddfly.AECEnv(game, features=features))

    np.random.seed(seed)
    torch.manual_seed(seed)
    env, envs = make_env(), DummyVectorEnv([make_env] * num_envs)
    envs.seed(seed)

    # A duelling network learns which action is better apart from how good the position is.
    model = Net(
        state_shape=len(features),
        action_shape=env.action_space.n,
        hidden_sizes=[128],
        dueling_param=({}, {}),
    )
    for parameter in model.Q.parameters():
        parameter.data *= 0.01  # or its first guesses would drown what little an action changes
    policy = DiscreteQLearningPolicy(model=model, action_space=env.action_space, eps_training=0.5)
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=5e-4),
        gamma=0.99,
        n_step_return_horizon=4 * game.num_players,
        target_update_freq=50,
    )
    both_seats = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)
    buffer = VectorReplayBuffer(50_000, num_envs)
    both_seats.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(both_seats, envs, buffer, exploration_noise=True),
            max_epochs=epochs,
            epoch_num_steps=STEPS_PER_EPOCH,
            collection_step_num_env_steps=2048,
            update_step_num_gradient_steps_per_sample=1 / 128,
            batch_size=512,
            show_progress=False,
        )
    )
    Network(game, [model.model.model[0], model.Q.model[0]], features, temperature=0).save(out)


if __name__ == "__main__":
    typer.run(main)
