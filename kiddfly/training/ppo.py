"""Proximal policy optimisation (Schulman and others, 2017), with action masks.

One network plays every seat, or one seat against a fixed opponent.
"""

import numpy as np
import torch
from torch import Tensor

from kiddfly.training.learner import Learner, entropy_of, figures
from kiddfly.training.rollout import Columns, rows_of

_CLIP = 0.2
_MOST_WEIGHT = 4.0  # of a decision that has become likelier since it was played
_FINAL_EXPLORATION = 0.2  # the part of `entropy` and `barrier` that is left at the end


class PPO(Learner):
    def learn(self, columns: Columns, part_left: float) -> dict[str, float]:
        settings, errors = self.settings, columns["advantage"]
        own = errors[:, 0]  # the mover's
        columns = {**columns, "advantage": (own - own.mean()) / (own.std() + 1e-8)}
        if self.has_stale_data:
            columns |= self._recentred(columns)
        order = np.concatenate([self.rng.permutation(len(own)) for _ in range(settings.epochs)])
        count = settings.epochs * max(round(len(own) / settings.minibatch), 1)
        with self.learning():
            losses = [
                self._step(rows_of(columns, rows), part_left)
                for rows in np.array_split(order, count)
            ]
        return figures(losses, columns["value_target"], errors)

    def _recentred(self, columns: Columns) -> Columns:
        """Clip around the policy as it is now, and weigh for the older one that played.

        This is the decoupled objective of Hilton and others (2021). Around the older policy, many
        ratios would begin outside the clip.
        """
        rows, pieces = np.arange(len(columns["action"])), []
        with torch.no_grad(), self.at_precision():
            for own in np.array_split(rows, max(len(rows) // self.settings.minibatch, 1)):
                log_probs = self.judge(batch := rows_of(columns, own))[0].numpy(force=True)
                pieces.append(log_probs[np.arange(len(own)), batch["action"]])
        now = np.concatenate(pieces)
        weights = np.exp(np.minimum(now - columns["log_prob"], np.log(_MOST_WEIGHT, dtype="f4")))
        return {"log_prob": now, "advantage": columns["advantage"] * weights}

    def _step(self, batch: Columns, part_left: float) -> Tensor:
        tensor, settings = self.agent.tensor, self.settings
        log_probs, values = self.judge(batch)

        log_prob = log_probs.gather(1, tensor(batch["action"][:, None]))[:, 0]
        log_ratio = log_prob - tensor(batch["log_prob"])
        ratio, advantage = log_ratio.exp(), tensor(batch["advantage"])
        gain = torch.min(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
        policy_loss, entropy = -gain.mean(), entropy_of(log_probs)
        value_loss = self.value_loss(values, batch["value_target"])
        legal = tensor(batch["action_mask"]).float()
        barrier = ((legal * log_probs).sum(-1) / legal.sum(-1)).mean()
        exploring = _FINAL_EXPLORATION + (1 - _FINAL_EXPLORATION) * part_left
        bonus = exploring * (settings.entropy * entropy + settings.barrier * barrier)

        loss = policy_loss + settings.value_weight * value_loss - bonus
        self.optimiser.descend(loss, settings.learning_rate * part_left)
        kl = (ratio - 1 - log_ratio).mean()  # from the policy that played to this one
        return torch.stack([policy_loss, value_loss, entropy, kl]).detach()
