"""What the algorithms share on the learner's side. Each learns from arrays alone."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kiddfly.training.agent import Agent, require_finite
from kiddfly.training.optimiser import Optimiser
from kiddfly.training.request import Request
from kiddfly.training.rollout import Columns
from kiddfly.training.selfplay import Symmetries


class Learner(ABC):
    """It trains the `agent`. The `seed` decides all that it draws."""

    def __init__(self, agent: Agent, request: Request, seed: Sequence[int]) -> None:
        self.agent, self.settings = agent, request.settings
        self.has_stale_data = request.has_actors
        self._autocasts = request.arithmetic == "bfloat16"
        self._precision = "medium" if self._autocasts else request.arithmetic
        self.optimiser = Optimiser(agent, torch.bfloat16 if self._autocasts else torch.float32)
        self.rng = np.random.default_rng(seed)
        self.symmetries = Symmetries(agent.pool[0], request.symmetries)
        self.window = deque[Columns](maxlen=getattr(self.settings, "window", 0))
        """The latest updates' data, if the algorithm replays it. A checkpoint keeps it."""

    @abstractmethod
    def learn(self, columns: Columns, part_left: float) -> dict[str, float]:
        """Improve the agent, with this part of the budget left. It gives the log's `figures`."""

    @contextmanager
    def at_precision(self) -> Iterator[None]:
        usual = torch.get_float32_matmul_precision()
        torch.set_float32_matmul_precision(self._precision)
        try:
            yield
        finally:
            torch.set_float32_matmul_precision(usual)

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Dropout is on, and batch norm follows its batches, only in here."""
        self.agent.train()
        try:
            with self.at_precision():
                yield
        finally:
            self.agent.eval()

    def judge(self, batch: Columns) -> tuple[Tensor, Tensor]:
        """Each action's log probability, and the values as in `Network.values`.

        The model sees each row under any `symmetry`, and the answer is in the game's own labels.
        """
        agent, which = self.agent, batch.get("symmetry", np.zeros(1, np.int64))
        seen = self.symmetries.turned(batch["observation"], which)
        with torch.autocast(agent.device.type, torch.bfloat16, self._autocasts and agent.training):
            logits, values = agent(*agent.inputs(seen, batch["pool_index"]))
        if which.any():
            logits = logits.gather(1, agent.tensor(self.symmetries.actions_back[which]))
        # Too low to have any chance, yet finite, so that the entropy stays defined.
        logits = logits.masked_fill(agent.tensor(batch["action_mask"] == 0), torch.finfo().min)
        return logits.log_softmax(-1), values

    def value_loss(self, values: Tensor, targets: NDArray[np.float32]) -> Tensor:
        return ((values - self.agent.tensor(targets)) / self.agent.unit).square().mean()

    def imitate(self, batch: Columns, part_left: float) -> Tensor:
        """One step toward the `action_weights` and the `value_target`. It gives the losses."""
        settings, wanted = self.settings, self.agent.tensor(batch["action_weights"])
        log_probs, values = self.judge(
            {**batch, "symmetry": self.symmetries.draw(self.rng, len(wanted))}
        )
        policy_loss = -(wanted * log_probs).sum(-1).mean()
        value_loss = self.value_loss(values, batch["value_target"])
        loss = policy_loss + settings.value_weight * value_loss
        self.optimiser.descend(loss, settings.learning_rate * part_left)
        with torch.no_grad():
            kl = policy_loss + wanted.xlogy(wanted).sum(-1).mean()  # from what is imitated
            return torch.stack([policy_loss, value_loss, entropy_of(log_probs), kl])


def entropy_of(log_probs: Tensor) -> Tensor:
    return -(log_probs.softmax(-1) * log_probs).sum(-1).mean()


def figures(losses: list[Tensor], targets: NDArray[Any], errors: NDArray[Any]) -> dict[str, float]:
    """The means of the minibatches' `losses`, and how well the values foresaw their `targets`."""
    means = torch.stack(losses).mean(0)
    require_finite(means[:2])
    found = dict(zip(("policy_loss", "value_loss", "entropy", "kl"), means.tolist(), strict=True))
    return {**found, "explained_variance": explained_variance(targets, errors)}


def explained_variance(targets: NDArray[Any], errors: NDArray[Any]) -> float:
    return float(1 - errors.var() / targets.var() if targets.var() else np.nan)
