"""Proximal policy optimisation (Schulman and others, 2017), with action masks.

One network plays every seat, or one seat against a fixed opponent.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from kiddfly.core.definition import Symmetry
from kiddfly.support.pickling import pickled_tuple
from kiddfly.training.agent import Agent, Optimiser, require_finite
from kiddfly.training.experience import Games, Practice, explained_variance, relabelled
from kiddfly.training.settings import setting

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
    """`Games` says what these two do."""
    gae_lambda: float = setting(0.85, 0, 1)


@pickled_tuple
class _Choices(NamedTuple):
    """A decision in each game, as the network saw it. With symmetries, that is relabelled."""

    observation: NDArray[np.int8]
    action_mask: NDArray[np.int8]
    action: NDArray[np.int64]
    log_prob: NDArray[np.float32]
    values: NDArray[np.float32]


@torch.no_grad()
def _act(
    agent: Agent, games: Games, symmetries: Sequence[Symmetry], rng: np.random.Generator
) -> tuple[_Choices, NDArray[np.int64]]:
    """A sampled action in each game, and what that is in the game's own labels.

    A symmetry is applied now and not when learning, as PPO's ratio must be of one position.
    """
    seen = games.waiting.observation, games.waiting.action_mask
    labels = np.broadcast_to(np.arange(seen[1].shape[1]), seen[1].shape)
    observation, mask, labels = relabelled(symmetries, rng, *seen, labels)
    log_probs, values = agent(observation, agent.tensor(mask).float())
    # This draws one random number a game, where torch.multinomial draws one an action.
    totals = log_probs.softmax(-1).cumsum(-1)
    require_finite(totals[:, -1], values)
    drawn = torch.searchsorted(totals, totals[:, -1:] * (1 - torch.rand_like(totals[:, :1])))
    action, log_prob = (each[:, 0].cpu().numpy() for each in (drawn, log_probs.gather(1, drawn)))
    choices = _Choices(observation, mask, action, log_prob, values.cpu().numpy())
    return choices, labels[np.arange(len(action)), action]


def updates(
    agent: Agent,
    optimiser: Optimiser,
    practice: Practice,
    settings: Settings,
    part_left: Callable[[], float],
) -> Iterator[tuple[int, dict[str, float]]]:
    """Train for ever. After each update, yield how many decisions it took, and its figures."""
    games = Games(practice, settings.num_envs, settings.gamma, settings.heuristic)
    rng = np.random.default_rng(practice.seed)
    while True:
        # Play.
        steps, choices = [], []
        for _ in range(settings.steps):
            choice, played = _act(agent, games, practice.symmetries, rng)
            choices.append(choice)
            steps.append(games.play(played, choice.values))
        columns = map(np.concatenate, zip(*choices, strict=True))
        observations, masks, actions, old_log_probs, old_values = columns

        # Judge each decision by what followed it.
        last, _ = _act(agent, games, practice.symmetries, rng)
        errors = games.advantages(steps, last.values, settings.gae_lambda)
        targets, advantages = old_values + errors, errors[:, 0]
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # Learn.
        exploring = _FINAL_EXPLORATION + (1 - _FINAL_EXPLORATION) * part_left()
        minibatches, figures = max(round(len(actions) / settings.minibatch), 1), []
        order = np.concatenate([rng.permutation(len(actions)) for _ in range(settings.epochs)])
        for rows in np.array_split(order, settings.epochs * minibatches):
            legal, action = agent.tensor(masks[rows]).float(), agent.tensor(actions[rows, None])
            log_probs, values = agent(observations[rows], legal)

            log_ratio = log_probs.gather(1, action)[:, 0] - agent.tensor(old_log_probs[rows])
            ratio, advantage = log_ratio.exp(), agent.tensor(advantages[rows])
            gain = torch.min(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
            policy_loss = -gain.mean()
            value_loss = ((values - agent.tensor(targets[rows])) / agent.unit).square().mean()
            entropy = -(log_probs.softmax(-1) * log_probs).sum(-1).mean()
            barrier = ((legal * log_probs).sum(-1) / legal.sum(-1)).mean()
            bonus = exploring * (settings.entropy * entropy + settings.barrier * barrier)

            loss = policy_loss + settings.value_weight * value_loss - bonus
            optimiser.descend(loss, settings.learning_rate * part_left())
            kl = (ratio - 1 - log_ratio).mean()  # from the policy that played to this one
            figures.append(torch.stack([policy_loss, value_loss, entropy, kl]).detach())

        means = torch.stack(figures).mean(0).tolist()
        report = dict(zip(("policy_loss", "value_loss", "entropy", "kl"), means, strict=True))
        yield len(actions), {**report, "explained_variance": explained_variance(targets, errors)}
