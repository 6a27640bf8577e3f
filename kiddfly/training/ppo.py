"""Proximal policy optimisation (Schulman and others, 2017), with action masks.

One network plays every seat, or one seat against a fixed opponent.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from kiddfly.training.agent import require_finite
from kiddfly.training.algorithm import Algorithm, entropy_of, figures, pool_index_of
from kiddfly.training.request import setting
from kiddfly.training.rollout import Rollout

_CLIP = 0.2
_FINAL_EXPLORATION = 0.2  # the part of `entropy` and `barrier` that is left at the end


@dataclass(frozen=True)
class Settings:
    num_envs: int = setting(1024, 1, 10**6)
    steps: int = setting(32, 1, 10**4)
    """Decisions in each game for an update."""
    minibatch: int = setting(4096, 1, 10**6)
    epochs: int = setting(1, 1, 100)
    """New games cost less than going over old ones again."""
    learning_rate: float = setting(2e-3, 0, 1)
    entropy: float = setting(0.1, 0, 100)
    barrier: float = setting(0.02, 0, 100)
    """Entropy stops pulling on an action once it is rare. A log barrier never does."""
    value_weight: float = setting(1.0, 0, 100)
    gamma: float = setting(0.99, 0, 1)
    heuristic: float = setting(1.0, 0, 1)
    """`Collector` says what these two do."""
    gae_lambda: float = setting(0.85, 0, 1)


class PPO(Algorithm):
    Settings = Settings

    @torch.no_grad()
    def act(self, observation: NDArray[np.int8], mask: NDArray[np.int8]) -> tuple[Any, ...]:
        """The symmetry is kept for learning, as PPO's ratio must be of one position."""
        agent, symmetry = self.agent, self.agent.random_symmetries(self.rng, len(mask))
        legal = agent.tensor(mask).float()
        log_probs, values = agent(observation, legal, self.batch.pool_index, symmetry)
        # This draws one random number a game, where torch.multinomial draws one an action.
        totals = log_probs.softmax(-1).cumsum(-1)
        require_finite(totals[:, -1], values)
        fractions = agent.tensor(1 - self.rng.random((len(mask), 1), np.float32))
        actions = torch.searchsorted(totals, totals[:, -1:] * fractions)
        return actions, log_probs.gather(1, actions)[:, 0], values, {"symmetry": symmetry}

    def learn(self, rollout: Rollout, part_left: float) -> dict[str, float]:
        agent, settings, advantages = self.agent, self.settings, rollout.advantage[:, 0]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        places, symmetry = pool_index_of(rollout), rollout.extras["symmetry"]
        exploring = _FINAL_EXPLORATION + (1 - _FINAL_EXPLORATION) * part_left
        minibatches, losses = max(round(len(rollout) / settings.minibatch), 1), []
        order = np.concatenate([self.rng.permutation(len(rollout)) for _ in range(settings.epochs)])
        for rows in np.array_split(order, settings.epochs * minibatches):
            legal = agent.tensor(rollout.action_mask[rows]).float()
            log_probs, values = agent(
                rollout.observation[rows], legal, places[rows], symmetry[rows]
            )

            log_prob = log_probs.gather(1, agent.tensor(rollout.action[rows, None]))[:, 0]
            log_ratio = log_prob - agent.tensor(rollout.log_prob[rows])
            ratio, advantage = log_ratio.exp(), agent.tensor(advantages[rows])
            gain = torch.min(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
            policy_loss, entropy = -gain.mean(), entropy_of(log_probs)
            value_loss = agent.value_loss(values, rollout.value_target[rows])
            barrier = ((legal * log_probs).sum(-1) / legal.sum(-1)).mean()
            bonus = exploring * (settings.entropy * entropy + settings.barrier * barrier)

            loss = policy_loss + settings.value_weight * value_loss - bonus
            self.optimiser.descend(loss, settings.learning_rate * part_left)
            kl = (ratio - 1 - log_ratio).mean()  # from the policy that played to this one
            losses.append(torch.stack([policy_loss, value_loss, entropy, kl]).detach())
        return figures(losses, rollout.value_target, rollout.advantage)
