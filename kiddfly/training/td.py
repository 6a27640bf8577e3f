"""TD(lambda) on the values of afterstates, as in TD-Gammon (Tesauro, 1995)."""

import itertools

import numpy as np
import torch

from kiddfly.training.agent import require_finite
from kiddfly.training.entity_agent import EntityAgent
from kiddfly.training.learner import Learner, explained_variance
from kiddfly.training.rollout import Columns


class TD(Learner):
    agent: EntityAgent

    def learn(self, columns: Columns, part_left: float) -> dict[str, float]:
        """A minibatch is a run of rows, which are of different games, so nothing is gathered."""
        targets, settings = columns["value_target"], self.settings
        if not len(targets):  # every action ended its game, or only began a move
            return {}
        count = max(round(len(targets) / settings.minibatch), 1)
        ends = list(itertools.pairwise(np.linspace(0, len(targets), count + 1).astype(int)))
        first_entities, losses = np.append(0, columns["counts"].cumsum()), []
        with self.learning():
            for number in self.rng.permutation(settings.epochs * count):
                first, stop = ends[number % count]
                own = slice(first_entities[first], first_entities[stop])
                samples = {name: columns[name][own] for name in ("entities", "groups")}
                values = self.agent.values({**samples, "counts": columns["counts"][first:stop]})
                losses.append(self.value_loss(values, targets[first:stop]))
                self.optimiser.descend(losses[-1], settings.learning_rate * part_left)
        require_finite(loss := torch.stack(losses).mean())
        own_values = np.s_[:, 0, 0]
        errors = targets[own_values] - columns["value"][own_values]
        explained = explained_variance(targets[own_values], errors)
        return {"value_loss": loss.item(), "explained_variance": explained}
