"""Environments whose observations are ready to be a network's inputs."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo.utils import BaseWrapper

from kiddfly.envs.aec import AECEnv
from kiddfly.envs.gym import GymEnv
from kiddfly.errors import InputError
from kiddfly.game import Game
from kiddfly.policies.features import Features, checked_features
from kiddfly.support.pickling import Pickled


def _feature_box(game: Game, features: Features) -> spaces.Box:
    highs = game.internal.observation_highs()
    ends = features(np.stack([np.zeros_like(highs), highs]))
    return spaces.Box(ends.min(axis=0), ends.max(axis=0), dtype=np.float32)


class _GymFeatures(
    Pickled, gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    def __init__(self, env: Any, features: Features) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, features=features)
        super().__init__(env)
        self.features = features
        self.observation_space = _feature_box(env.unwrapped.game, features)

    def observation(self, observation: NDArray[np.int8]) -> NDArray[np.float32]:
        return self.features(observation)

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()


class _AECFeatures(Pickled, BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, features: Features) -> None:
        super().__init__(env)
        self.features = features
        self.observation_spaces = {}
        for agent in env.possible_agents:
            box, raw = _feature_box(env.unwrapped.game, features), env.observation_space(agent)
            space = spaces.Dict(observation=box, action_mask=raw["action_mask"])
            self.observation_spaces[agent] = space

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """Scores alone: Tianshou stores infos as arrays, and takes text in some for damage."""
        infos = self.env.infos.items()
        return {agent: {k: v for k, v in info.items() if k == "scores"} for agent, info in infos}

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        seen = self.env.observe(agent)
        return {**seen, "observation": self.features(seen["observation"])}


def _observation_space(env: Any) -> Any:
    is_gym = isinstance(env, gymnasium.Env)
    return env.observation_space if is_gym else env.observation_space(env.possible_agents[0])


def with_features(env: Any, features: Features | None = None) -> Any:
    """Wrap `env`, a Gymnasium or AEC environment, so that it observes `[inputs]` float32 features.

    By default `features` are `Features.of` its game. The masks stay as they are. An AEC
    environment's infos keep only the scores.
    """
    inner = getattr(env, "unwrapped", None)
    if not isinstance(inner, GymEnv | AECEnv):
        raise InputError(f"env must be one of kiddfly's Gymnasium or AEC environments, not {env!r}")
    if _observation_space(env) != _observation_space(inner):
        raise InputError(f"features are made from raw observations, but {env} has changed them")
    game = inner.game
    features = Features.of(game) if features is None else checked_features(features, game)
    return (_GymFeatures if isinstance(inner, GymEnv) else _AECFeatures)(env, features)
