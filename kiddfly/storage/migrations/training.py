"""Old checkpoints of `kiddfly train`, and old pickles of collectors and of `with_features`."""

import json
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from pettingzoo.utils import BaseWrapper

from kiddfly.storage.migrations import fly_v0
from kiddfly.storage.migrations.pickles import (
    current,
    privatised,
    upgrades,
    was_a_tuple,
)
from kiddfly.support.pickling import KINDS, Contents, Pickled


def current_checkpoint(old: Contents, game: Any) -> Contents:
    """Format 1 had no unit of rewards, and neither 1 nor 2 the size of its observations.

    Up to 3 the model was always the MLP, and the clock's time has to stand for CPU time.
    """
    with suppress(
        AttributeError, LookupError, TypeError, ValueError
    ):  # the schema then names the fault
        if old["format"] < 4:
            old = {"unit": {}, "weights": {}, "sample": {}, "window": [], **old}
            old["recipe"] = {"model": None, **old["recipe"]}
            log = json.loads(old["log"])
            for last in log[-1:]:
                last["cpu_seconds"] = last["seconds"]
            old["log"] = json.dumps(log)
        if old["format"] < 3:
            title, network = old["recipe"]["game"], old["network"]
            old["recipe"]["game"] = title.replace(f"{fly_v0.OLD_ID}(", f"{fly_v0.ID}(")
            old_id = fly_v0.OLD_ID if old["recipe"]["game"] != title else None
            entries = network["features"][0].numpy()
            network["observation_size"] = fly_v0.stored_size(old_id, game, entries)
    return old


def _columns(*columns: Any) -> Contents:
    names = "observation action_mask player game_index action log_prob value pool_index"
    pairs = zip(names.split(), columns, strict=False)
    return {name: column for name, column in pairs if column is not None}


was_a_tuple("_Choices", _columns)
was_a_tuple("_Step", lambda columns, *outcome: KINDS["TimeStep"](columns, {}, *outcome))


class Seating(Pickled):
    """It held what a collector had drawn for each episode, if it had opponents."""


def _narrowed_step(step: Any, pool: Any) -> Any:
    columns, views, places = step.columns, step.last_views, step.columns.get("pool_index")
    columns["observation"] = fly_v0.narrowed(columns["observation"], pool, places)
    places = None if places is None else places[step.truncated]
    by_seat = [fly_v0.narrowed(seen, pool, places) for seen in views.swapaxes(0, 1)]
    return step._replace(last_views=np.stack(by_seat, axis=1))


@upgrades("Collector")
def _collector(old: Contents) -> Contents:
    names = "batch gamma gae_lambda bootstrap_truncated next_observation steps seating"
    old = privatised(old, *names.split())
    batch = old["_batch"]
    if seating := old.pop("_seating", None):
        drawn = privatised(dict(vars(seating)), "opponents", "draws")
        old |= {"_opponents": drawn["_opponents"], "_draws": drawn["_draws"], "_plays_alone": False}
    if (waiting := old["_next_observation"]) is not None:
        old["_next_observation"] = fly_v0.narrowed(waiting, batch.pool, batch.pool_index)
        old["_steps"] = [_narrowed_step(current(step), batch.pool) for step in old["_steps"]]
    return {**vars(KINDS["Collector"](batch)), **old}


@upgrades("Rollout")
def _rollout(old: Contents) -> Contents:
    return {"extras": {}, **old}


# The wrappers of `with_features` may have any others inside them, so they open as wrappers still.


@upgrades("_AECFeatures", "_GymFeatures", "_VectorFeatures")
def _wrapper(old: Contents) -> Contents:
    inner = old["env"].unwrapped
    game = inner.call("game")[0] if hasattr(inner, "call") else inner.game
    return {**old, "features": old["features"].for_game(game)}


class _AECFeatures(Pickled, BaseWrapper):  # type: ignore[misc]
    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    @property
    def infos(self) -> Contents:
        infos = self.env.infos.items()
        return {agent: {k: v for k, v in info.items() if k == "scores"} for agent, info in infos}

    def observe(self, agent: str) -> Contents:
        seen = self.env.observe(agent)
        return {**seen, "observation": self.features(seen["observation"])}


class _GymFeatures(
    Pickled, gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    def __init__(self, env: Any, features: Any) -> None:
        """`gymnasium.make` calls this, when it is given the spec of a stored one."""
        gymnasium.utils.RecordConstructorArgs.__init__(self, features=features)
        super().__init__(env)
        alike = KINDS["GymEnv"](env.unwrapped.game, features=features)
        self.features, self.observation_space = alike.features, alike.observation_space

    def observation(self, observation: Any) -> Any:
        inner: Any = self.unwrapped
        return self.features(self.features.checked(observation, inner.pool, inner.pool_index))

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()


class _VectorFeatures(Pickled, gymnasium.vector.VectorWrapper):
    features: Any
    unwrapped: Any

    def _inputs(self, seen: Any, places: Any) -> Any:
        pool = getattr(self.unwrapped, "pool", None)
        return self.features(self.features.checked(seen, pool, places if pool else None))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        seen, info = self.env.reset(seed=seed, options=options)
        return self._inputs(seen, getattr(self.unwrapped, "pool_index", None)), info

    def step(self, actions: Any) -> Any:
        seen, *outcome, info = self.env.step(actions)
        for index in np.flatnonzero(info.get("_final_obs", [])):
            place = info["final_info"].get("pool_index", np.zeros(self.num_envs, int))[index]
            info["final_obs"][index] = self._inputs(info["final_obs"][index], place)
        return self._inputs(seen, info.get("pool_index")), *outcome, info

    def action_masks(self) -> Any:
        return np.array(self.unwrapped.call("action_masks"))
