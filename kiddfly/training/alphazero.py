"""AlphaZero with Gumbel search (Danihelka and others, 2022), for any number of players.

The network learns the search's improved policy, and not the move that was played. Its values learn
a mix of the search's and of what followed, so that no game has to end before it is of use.
"""

import numpy as np
import torch

from kiddfly.training.learner import Learner, figures
from kiddfly.training.rollout import Columns, joined, rows_of


class AlphaZero(Learner):
    def learn(self, columns: Columns, part_left: float) -> dict[str, float]:
        settings, fresh = self.settings, len(columns["observation"])
        # The log says how well the network, and not the search, foresaw a sample of the targets.
        sample = rows_of(columns, np.arange(min(settings.num_envs, fresh)))
        with torch.no_grad():
            misses = sample["value_target"] - self.judge(sample)[1].numpy(force=True)

        self.window.append(columns)
        replay = joined(self.window)
        count = max(round(settings.reuse * fresh / settings.minibatch), 1)
        drawn = self.rng.integers(len(replay["observation"]), size=(count, settings.minibatch))
        with self.learning():
            losses = [self.imitate(rows_of(replay, rows), part_left) for rows in drawn]
        return figures(losses, sample["value_target"], misses)
