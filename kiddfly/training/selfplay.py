"""An actor's work: playing games with a model, to give the learner arrays. It needs no torch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.episodes import typical_return
from kiddfly.core.game import Game, Pool
from kiddfly.engine.kernels import SingleRows, shared_kernel
from kiddfly.envs.batch import BatchEnv
from kiddfly.models.interface import Model, ObservationModel
from kiddfly.policies.guided import GuidedResult, search
from kiddfly.support.parallel import SplitCall
from kiddfly.training.afterstates import AfterstatePlay
from kiddfly.training.collector import Collector
from kiddfly.training.rollout import Columns, Experience, Rollout


class Symmetries:
    """A game's, by their numbers. If they are not used, there is only the identity."""

    def __init__(self, game: Game, are_used: bool) -> None:
        entries, actions = zip(*game.symmetries()[: None if are_used else 1], strict=True)
        self._entries, self.actions_back = np.array(entries), np.argsort(actions)

    def draw(self, rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        return rng.integers(len(self._entries), size=count)

    def turned(self, observation: NDArray[Any], which: NDArray[np.int64]) -> NDArray[Any]:
        if not which.any():
            return observation
        return np.take_along_axis(observation, self._entries[which], axis=1)


class Player(Protocol):
    settings: Any

    def play(self, model: Any) -> Experience:
        """An update's worth of decisions, in games that go on from the last call."""


class Setup(NamedTuple):
    """All that an actor is told once."""

    method: str
    games: Sequence[Game]
    settings: Any
    opponent: Any
    opening: int
    symmetries: bool
    hides_limit: bool

    def self_play(self, seed: Sequence[int], num_envs: int, threads: int = 1) -> "Player":
        kinds: dict[str, Callable[..., Player]] = {
            "td": AfterstatePlay,
            "ppo": _Sampled,
            "alphazero": _Searched,
        }
        own = self._replace(
            games=Pool(self.games), settings=replace(self.settings, num_envs=num_envs)
        )
        return kinds[self.method](own, seed, threads)

    def warm_up(self, model: Model) -> None:
        """Compile what play needs, so that this is not timed as training."""
        self._replace(settings=replace(self.settings, steps=2)).self_play([0], 2).play(model)


class SelfPlay(ABC):
    """The `seed` decides the games and all that it draws."""

    def __init__(self, setup: Setup, seed: Sequence[int], threads: int) -> None:
        self.pool, self.settings = Pool(setup.games), setup.settings
        self.rng, self.threads = np.random.default_rng(seed), SplitCall(threads)
        self.symmetries = Symmetries(self.pool[0], setup.symmetries)
        deal = int(self.rng.integers(2**63))
        self.batch = BatchEnv(self.pool, self.settings.num_envs, deal, copy=False)
        self._collector = Collector(
            self.batch,
            gamma=self.settings.gamma,
            gae_lambda=self.settings.gae_lambda,
            bootstrap_truncated=setup.hides_limit,
            opponent=setup.opponent,
            opening=setup.opening,
            heuristic=self.settings.heuristic,
        )

    @abstractmethod
    def act(self, model: ObservationModel, observation: Any, mask: Any) -> tuple[Any, ...]:
        """The collector's actor, which values every seat."""

    @abstractmethod
    def targets(self, rollout: Rollout) -> Columns:
        """What the learner needs besides the positions."""

    def further_inputs(self, model: ObservationModel, observation: Any) -> Columns:
        """The extra that takes the observation's place, if the model reads a longer one."""
        if not model.reads_description:
            return {}
        return {"observation": model.extended(observation, self.batch.states)}

    def play(self, model: ObservationModel) -> Experience:
        steps, rounds = self.settings.steps, 1
        # A single step may complete no transition.
        while not (rollout := self._collector.collect(partial(self.act, model), steps)):
            rounds += 1
        places = np.zeros_like(rollout.action) if rollout.pool_index is None else rollout.pool_index
        observation = rollout.extras.get("observation", rollout.observation)
        seen = {"observation": observation, "action_mask": rollout.action_mask}
        columns: Columns = {**seen, "pool_index": places, **self.targets(rollout)}
        return Experience(columns, rounds * steps * self.batch.num_envs)


class _Sampled(SelfPlay):
    """PPO's. The symmetry is kept for learning, as its ratio must be of one position."""

    def act(self, model: ObservationModel, observation: Any, mask: Any) -> tuple[Any, ...]:
        (count, actions), places = mask.shape, self.batch.pool_index
        extras = self.further_inputs(model, observation)
        observation = extras.get("observation", observation)
        seen = self.symmetries.turned(observation, which := self.symmetries.draw(self.rng, count))
        parts = self.threads.run(
            lambda rows: model.read(seen[rows], self.pool, places[rows]), count
        )
        logits, values = np.split(np.concatenate(parts), [actions], axis=1)
        if which.any():
            logits = np.take_along_axis(logits, self.symmetries.actions_back[which], axis=1)
        chosen, log_probs = np.empty(count, np.int64), np.empty(count)
        arrays = np.ascontiguousarray(logits), mask, self.rng.random(count)
        shared_kernel(_sample)(*arrays, chosen, log_probs)
        return chosen, log_probs, values, {"symmetry": which, **extras}

    def targets(self, rollout: Rollout) -> Columns:
        names = "action", "log_prob", "advantage", "value_target"
        return {**{name: getattr(rollout, name) for name in names}, **rollout.extras}


def _sample(
    logits: SingleRows,
    masks: Annotated[Any, np.int8, 2],
    fractions: Annotated[Any, np.float64, 1],
    chosen: Annotated[Any, np.int64, 1],
    log_probs: Annotated[Any, np.float64, 1],
) -> None:
    """Compiled, as few actions are legal, and NumPy would work through all."""
    for row in range(len(logits)):
        highest, total = -np.inf, 0.0
        for action in range(logits.shape[1]):
            highest = max(highest, logits[row, action] if masks[row, action] else -np.inf)
        for action in range(logits.shape[1]):
            if masks[row, action]:
                total += math.exp(logits[row, action] - highest)
        left = fractions[row] * total
        for action in range(logits.shape[1]):
            if masks[row, action] and left >= 0:
                odds = math.exp(logits[row, action] - highest)
                if odds > 0:  # rounding may leave some over, and the last such then stands
                    chosen[row], log_probs[row], left = action, math.log(odds / total), left - odds


class _Searched(SelfPlay):
    """AlphaZero's. Learning needs no log probabilities, so they are 0."""

    def act(self, model: ObservationModel, observation: Any, mask: Any) -> tuple[Any, ...]:
        settings, states, games = self.settings, self.batch.states, np.arange(len(mask))
        seeds, unit = self.rng.integers(2**63, size=len(games)), typical_return(self.pool[0])
        tuning = settings.considered, settings.value_scale, settings.least_spread * unit

        def search_rows(rows: slice) -> GuidedResult:
            own = Decisions(states.take(games[rows]), seeds[rows])
            return search(own, model, settings.simulations, 1, *tuning, skips_forced=True)

        parts = self.threads.run(search_rows, len(games))
        found = GuidedResult(*map(np.concatenate, zip(*parts, strict=True)))
        extras = {"weights": found.action_weights.astype(np.float32), "proved": found.proved}
        extras |= self.further_inputs(model, observation)
        return found.action, np.zeros(len(games)), found.values, extras

    def targets(self, rollout: Rollout) -> Columns:
        # Correct each search's values by what followed, unless it proved them.
        is_open = ~rollout.extras["proved"][:, None]
        values = rollout.value + self.settings.td_lambda * rollout.advantage * is_open
        return {"action_weights": rollout.extras["weights"], "value_target": values}
