"""AlphaZero with Gumbel search (Danihelka and others, 2022), for any number of players.

The network learns the search's improved policy, and not the move that was played. Its values learn
a mix of the search's and of what followed, so that no game has to end before it is of use.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from kiddfly.policies import GuidedResult, Network
from kiddfly.policies.guided import search
from kiddfly.support.parallel import SplitCall
from kiddfly.training.agent import Agent, Optimiser
from kiddfly.training.experience import Games, Practice, explained_variance, relabelled
from kiddfly.training.settings import setting


@dataclass(frozen=True)
class Settings:
    simulations: int = setting(16, 2, 10**4)
    considered: int = setting(8, 2, 10**4)
    """The most actions that a search tries at its root."""
    value_scale: float = setting(0.1, 0, 1000)
    least_spread: float = setting(0.2, 1e-6, 1000)
    """As for `guided_search`, in typical returns."""
    num_envs: int = setting(512, 1, 10**6)
    steps: int = setting(16, 1, 10**4)
    """Decisions in each game for an update."""
    window: int = setting(8, 1, 10**4)
    """It learns from the decisions of so many of the latest updates."""
    reuse: float = setting(2.0, 0, 100)
    """How many times it learns from a decision, on average."""
    minibatch: int = setting(2048, 1, 10**6)
    learning_rate: float = setting(3e-3, 0, 1)
    value_weight: float = setting(1.0, 0, 100)
    gamma: float = setting(0.99, 0, 1)
    heuristic: float = setting(1.0, 0, 1)
    """`Games` says what these two do."""
    td_lambda: float = setting(0.8, 0, 1)
    """With 0 the values learn the search's alone, and with 1 only what followed."""


def _search(
    network: Network, games: Games, seeds: NDArray[Any], threads: SplitCall, **tuning: Any
) -> GuidedResult:
    def search_rows(rows: slice) -> GuidedResult:
        return search(games.decisions(rows, seeds), network, noise=1, skips_forced=True, **tuning)

    parts = threads.run(search_rows, len(seeds))
    return GuidedResult(*map(np.concatenate, zip(*parts, strict=True)))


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
    threads, window = SplitCall(practice.threads), deque[list[Any]](maxlen=settings.window)
    tuning = {
        name: getattr(settings, name) for name in ("simulations", "considered", "value_scale")
    }
    tuning["least_spread"] = settings.least_spread * agent.unit
    while True:
        # Play, with a search at every decision.
        network, steps, searches = agent.network(), [], []
        for _ in range(settings.steps):
            seeds = rng.integers(2**63, size=settings.num_envs)
            searches.append(found := _search(network, games, seeds, threads, **tuning))
            steps.append(games.play(found.action, found.values))
        found = GuidedResult(*map(np.concatenate, zip(*searches, strict=True)))

        # Correct each search's values by what followed, unless it proved them.
        last_values = network.values(games.waiting.observation)
        errors = games.advantages(steps, last_values, settings.td_lambda)
        new_targets = found.values + settings.td_lambda * errors * ~found.proved[:, None]
        window.append(
            [
                np.concatenate([step.observation for step in steps]),
                np.concatenate([step.action_mask for step in steps]),
                found.action_weights.astype(np.float32),
                new_targets.astype(np.float32),
            ]
        )
        misses = new_targets[: settings.num_envs] - network.values(steps[0].observation)
        explained = explained_variance(new_targets[: settings.num_envs], misses)

        # Learn.
        observations, masks, weights, targets = map(np.concatenate, zip(*window, strict=True))
        minibatches = max(round(settings.reuse * len(found.action) / settings.minibatch), 1)
        figures = []
        for rows in rng.integers(len(targets), size=(minibatches, settings.minibatch)):
            seen = observations[rows], masks[rows], weights[rows]
            observation, *by_action = relabelled(practice.symmetries, rng, *seen)
            legal, improved = (agent.tensor(column).float() for column in by_action)
            log_probs, values = agent(observation, legal)

            policy_loss = -(improved * log_probs).sum(-1).mean()
            value_loss = ((values - agent.tensor(targets[rows])) / agent.unit).square().mean()
            loss = policy_loss + settings.value_weight * value_loss
            optimiser.descend(loss, settings.learning_rate * part_left())

            with torch.no_grad():
                entropy = -(log_probs.softmax(-1) * log_probs).sum(-1).mean()
                kl = policy_loss + improved.xlogy(improved).sum(-1).mean()  # from the search's
                figures.append(torch.stack([policy_loss, value_loss, entropy, kl]))

        means = torch.stack(figures).mean(0).tolist()
        report = dict(zip(("policy_loss", "value_loss", "entropy", "kl"), means, strict=True))
        yield len(found.action), {**report, "explained_variance": explained}
