"""Learning a dataset's actions, and the rewards that followed them."""

from collections.abc import Sequence

import numpy as np
import torch

from kiddfly.training.agent import Agent
from kiddfly.training.learner import Learner, figures
from kiddfly.training.request import Request
from kiddfly.training.rollout import Columns, Experience, rows_of

_MOST_HELD_OUT = 4096  # decisions that are judged at each update


class Imitation(Learner):
    """It is its own source of experience.

    Whole games are held out, since a game's positions are much alike. No seed changes which.
    """

    def __init__(self, agent: Agent, request: Request, seed: Sequence[int], data: Columns) -> None:
        super().__init__(agent, request, seed)
        self._all, games, fixed = data, np.unique(data["game_index"]), np.random.default_rng(0)
        held = fixed.permutation(games)[: max(round(self.settings.held_out * len(games)), 1)]
        is_held = np.isin(data["game_index"], held)
        self._held = rows_of(self._all, fixed.permutation(np.flatnonzero(is_held))[:_MOST_HELD_OUT])
        self._learnt = np.flatnonzero(~is_held)
        self._unseen = self._learnt[:0]

    def gather(self) -> Experience:
        count = min(self.settings.steps * self.settings.minibatch, len(self._learnt))
        if len(self._unseen) < count:
            self._unseen = np.append(self._unseen, self.rng.permutation(self._learnt))
        rows, self._unseen = np.split(self._unseen, [count])
        return Experience(rows_of(self._all, rows), count)

    def _minibatches(self, columns: Columns) -> list[Columns]:
        rows = np.arange(len(columns["action"]))
        count = max(round(len(rows) / self.settings.minibatch), 1)
        return [rows_of(columns, own) for own in np.array_split(rows, count)]

    def learn(self, columns: Columns, part_left: float) -> dict[str, float]:
        is_played = columns["action"][:, None] == np.arange(columns["action_mask"].shape[1])
        batches = self._minibatches({**columns, "action_weights": is_played.astype(np.float32)})
        with self.learning():
            losses = [self.imitate(batch, part_left) for batch in batches]

        with torch.no_grad():
            judged = map(self.judge, self._minibatches(self._held))
            log_probs, values = map(torch.cat, zip(*judged, strict=True))
        actions, targets = self.agent.tensor(self._held["action"]), self._held["value_target"]
        return {
            **figures(losses, targets, targets - values.numpy(force=True)),
            "held_out/policy_loss": torch.nn.functional.nll_loss(log_probs, actions).item(),
            "held_out/value_loss": self.value_loss(values, targets).item(),
            "held_out/accuracy": (log_probs.argmax(1) == actions).float().mean().item(),
        }
