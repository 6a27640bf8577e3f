"""What PPO and AlphaZero share. Each acts for a Collector, and learns from its Rollouts alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kiddfly.envs.batch import BatchEnv
from kiddfly.policies import Network
from kiddfly.training.agent import Agent, Optimiser, hides_limit, require_finite
from kiddfly.training.collector import Collector
from kiddfly.training.request import Request
from kiddfly.training.rollout import Rollout


@dataclass
class Algorithm(ABC):
    """It trains the network `start`. The `seed` decides the games and all that it draws."""

    Settings: ClassVar[type[Any]]
    start: Network
    request: Request
    settings: Any
    seed: Sequence[int]

    def __post_init__(self) -> None:
        request, settings, self.rng = self.request, self.settings, np.random.default_rng(self.seed)
        self.agent = Agent(self.start, request.pool, request.symmetries)
        self.optimiser = Optimiser(self.agent)
        deal = int(self.rng.integers(2**63))
        self.batch = BatchEnv(request.pool, settings.num_envs, deal, copy=False)
        self.collector = Collector(
            self.batch,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            bootstrap_truncated=hides_limit(self.start),
            opponent=request.opponent,
            opening=request.opening_length,
            heuristic=settings.heuristic,
        )

    @abstractmethod
    def act(self, observation: NDArray[np.int8], mask: NDArray[np.int8]) -> tuple[Any, ...]:
        """The collector's actor, which values every seat."""

    @abstractmethod
    def learn(self, rollout: Rollout, part_left: float) -> dict[str, float]:
        """Improve the agent, with this part of the budget left. It gives the log's `figures`."""

    def update(self, part_left: float) -> tuple[int, dict[str, float]]:
        """Play and then learn. It gives the number of decisions made, and the figures."""
        steps, rounds = self.settings.steps, 1
        # A single step may complete no transition.
        while not (rollout := self.collector.collect(self.act, steps)):
            rounds += 1
        return rounds * steps * self.batch.num_envs, self.learn(rollout, part_left)


def pool_index_of(rollout: Rollout) -> NDArray[np.int64]:
    return np.zeros_like(rollout.action) if rollout.pool_index is None else rollout.pool_index


def entropy_of(log_probs: Tensor) -> Tensor:
    return -(log_probs.softmax(-1) * log_probs).sum(-1).mean()


def figures(losses: list[Tensor], targets: NDArray[Any], errors: NDArray[Any]) -> dict[str, float]:
    """The means of the minibatches' `losses`, and how well the values foresaw their `targets`."""
    means = torch.stack(losses).mean(0)
    require_finite(means[:2])
    found = dict(zip(("policy_loss", "value_loss", "entropy", "kl"), means.tolist(), strict=True))
    explained = 1 - errors.var() / targets.var() if targets.var() else np.nan
    return {**found, "explained_variance": float(explained)}
