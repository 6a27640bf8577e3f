"""Environments whose observations are ready to be a network's inputs."""

import itertools
from contextlib import suppress
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray
from pettingzoo.utils import BaseWrapper

from kiddfly.core.game import Game
from kiddfly.envs.aec import AECEnv
from kiddfly.envs.gym import GymEnv
from kiddfly.envs.spaces import masked_observation_space, observation_box
from kiddfly.errors import InputError
from kiddfly.models.features import FEATURE_ARRAYS, Features, checked_features
from kiddfly.support.pickling import Pickled


class _GymFeatures(
    Pickled, gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    def __init__(self, env: Any, features: Features | dict[str, Any]) -> None:
        """The spec has the features as plain data, so that it can go to JSON and come back."""
        self.features = Features(**features) if isinstance(features, dict) else features
        names = ("observation_size", *FEATURE_ARRAYS)
        plain = {name: np.asarray(getattr(self.features, name)).tolist() for name in names}
        gymnasium.utils.RecordConstructorArgs.__init__(self, features=plain)
        super().__init__(env)
        self.observation_space = observation_box(env.unwrapped.game, self.features)

    def observation(self, observation: NDArray[np.int8]) -> NDArray[np.float32]:
        return self.features(observation)

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()


class _VectorFeatures(Pickled, VectorWrapper):
    """Gymnasium's own observation wrapper refuses a vector that resets in the same step."""

    def __init__(self, env: Any, features: Features) -> None:
        super().__init__(env)
        self.features = features
        self.single_observation_space = observation_box(_attribute(env, "game"), features)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self.features(observations), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for index in np.flatnonzero(info.get("_final_obs", [])):
            info["final_obs"][index] = self.features(info["final_obs"][index])
        return self.features(observations), rewards, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        return np.array(self.unwrapped.call("action_masks"))  # type: ignore[attr-defined]


class _AECFeatures(Pickled, BaseWrapper):  # type: ignore[misc]
    def __init__(self, env: Any, features: Features) -> None:
        super().__init__(env)
        self.features = features
        self.observation_spaces = {}
        for agent in env.possible_agents:
            box, raw = observation_box(env.unwrapped.game, features), env.observation_space(agent)
            space = spaces.Dict(observation=box, action_mask=raw["action_mask"])
            self.observation_spaces[agent] = space

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """Without the game's own last entries: Tianshou takes text in an info for damage."""
        inner, infos = self.env.unwrapped, self.env.infos
        if any(info.keys() > {"scores"} for info in infos.values()):
            last = inner.game.definition.final_info(inner.game_state.internal.records[0])
            for info, key in itertools.product(infos.values(), last):
                info.pop(key, None)
        return cast(dict[str, dict[str, Any]], infos)

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self.env.unwrapped.infos = infos

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        seen = self.env.observe(agent)
        return {**seen, "observation": self.features(seen["observation"])}


def _attribute(env: Any, name: str) -> Any:
    """None if it has none, or is not one of kiddfly's environments, nor a vector of them."""
    inner: Any = getattr(env, "unwrapped", None)
    if isinstance(inner, VectorEnv) and hasattr(inner, "call"):
        with suppress(AttributeError):
            return inner.call(name)[0]
    return getattr(inner, name, None) if isinstance(inner, GymEnv | AECEnv) else None


def with_features(env: Any, features: Features | None = None) -> Any:
    """Wrap an environment so that its observations are standardised float32 features.

    The action masks are unchanged. In an AEC environment, the last infos lose what the game adds
    to "scores", such as Freshwater Fly's "score_breakdown".

    Args:
        env: One of kiddfly's Gymnasium, vector or AEC environments, with raw observations.
        features: The `Features` to apply. By default they are `Features.of` the environment's game
            or pool.
    """
    if not isinstance(game := _attribute(env, "game"), Game):
        raise InputError(f"env must be one of kiddfly's Gymnasium or AEC environments, not {env!r}")
    wrapper: Any
    raw = [observation_box(game, dtype=dtype) for dtype in ("float32", "int8")]
    if isinstance(env, VectorEnv):
        wrapper, is_raw = _VectorFeatures, env.single_observation_space in raw
    elif isinstance(env, gymnasium.Env):
        wrapper, is_raw = _GymFeatures, env.observation_space in raw
    else:
        space = env.observation_space(env.possible_agents[0])
        wrapper, is_raw = _AECFeatures, space == masked_observation_space(game)
    if not is_raw:
        raise InputError(f"features are made from raw observations, but {env} has changed them")
    if features is None:
        pool = _attribute(env, "pool")  # a subclass may use this name for something else
        features = Features.of(pool if isinstance(pool, tuple) and pool[:1] == (game,) else game)
    return wrapper(env, checked_features(features, game))
