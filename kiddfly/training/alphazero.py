"""AlphaZero with Gumbel search (Danihelka and others, 2022), for any number of players.

The network learns the search's improved policy, and not the move that was played. Its values learn
a mix of the search's and of what followed, so that no game has to end before it is of use.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from kiddfly.policies import Decisions, GuidedResult
from kiddfly.policies.guided import search
from kiddfly.support.parallel import SplitCall
from kiddfly.training.algorithm import Algorithm, entropy_of, figures, pool_index_of
from kiddfly.training.request import setting
from kiddfly.training.rollout import Rollout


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
    """`Collector` says what these two do."""
    td_lambda: float = setting(0.8, 0, 1)
    """With 0 the values learn the search's alone, and with 1 only what followed."""

    @property
    def gae_lambda(self) -> float:
        return self.td_lambda


class AlphaZero(Algorithm):
    Settings = Settings

    def __post_init__(self) -> None:
        super().__post_init__()
        self._network, self._threads = self.agent.network(), SplitCall(self.request.threads)
        self._window = deque[tuple[NDArray[Any], ...]](maxlen=self.settings.window)

    def act(self, observation: NDArray[np.int8], mask: NDArray[np.int8]) -> tuple[Any, ...]:
        """A search in every game. Learning needs no log probabilities, so they are 0."""
        settings, states, games = self.settings, self.batch.states, np.arange(len(mask))
        seeds = self.rng.integers(2**63, size=len(games))
        tuning = settings.considered, settings.value_scale, settings.least_spread * self.agent.unit

        def search_rows(rows: slice) -> GuidedResult:
            own = Decisions(states.take(games[rows]), seeds[rows])
            return search(own, self._network, settings.simulations, 1, *tuning, skips_forced=True)

        parts = self._threads.run(search_rows, len(games))
        found = GuidedResult(*map(np.concatenate, zip(*parts, strict=True)))
        extras = {"weights": found.action_weights.astype(np.float32), "proved": found.proved}
        return found.action, np.zeros(len(games)), found.values, extras

    def learn(self, rollout: Rollout, part_left: float) -> dict[str, float]:
        agent, settings = self.agent, self.settings
        # Correct each search's values by what followed, unless it proved them.
        corrections = settings.td_lambda * rollout.advantage * ~rollout.extras["proved"][:, None]
        seen = rollout.observation, rollout.action_mask, pool_index_of(rollout)
        self._window.append((*seen, rollout.extras["weights"], rollout.value + corrections))
        # The log says how well the network, and not the search, foresaw a sample of them.
        observation, mask, place, _, sample = (new[: settings.num_envs] for new in self._window[-1])
        misses = sample - agent(observation, agent.tensor(mask), place)[1].numpy(force=True)

        columns = map(np.concatenate, zip(*self._window, strict=True))
        observations, masks, places, weights, targets = columns
        minibatches, losses = max(round(settings.reuse * len(rollout) / settings.minibatch), 1), []
        for rows in self.rng.integers(len(targets), size=(minibatches, settings.minibatch)):
            legal, improved = agent.tensor(masks[rows]).float(), agent.tensor(weights[rows])
            symmetry = agent.random_symmetries(self.rng, len(rows))
            log_probs, values = agent(observations[rows], legal, places[rows], symmetry)

            policy_loss = -(improved * log_probs).sum(-1).mean()
            value_loss = agent.value_loss(values, targets[rows])
            loss = policy_loss + settings.value_weight * value_loss
            self.optimiser.descend(loss, settings.learning_rate * part_left)
            with torch.no_grad():
                kl = policy_loss + improved.xlogy(improved).sum(-1).mean()  # from the search's
                losses.append(torch.stack([policy_loss, value_loss, entropy_of(log_probs), kl]))
        self._network = agent.network()
        return figures(losses, sample, misses)
