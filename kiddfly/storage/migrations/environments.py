"""Old pickles of games, positions, environments and policies."""

from dataclasses import replace
from typing import Any

import numpy as np

from kiddfly.storage.migrations import fly_v0
from kiddfly.storage.migrations.pickles import made, privatised, stands_for, upgrades
from kiddfly.support.pickling import KINDS, Contents


@stands_for("_restore_game")
def _game(game_id: str, options: Contents, module: str) -> Any:
    return made("Game", 1, id=game_id, options=options, module=module)


@stands_for("_restore_state")
def _state(game: Any, text: str, earlier: list[float] | None) -> Any:
    return made("State", 1, game=game, text=text, earlier=earlier)


@stands_for("_restore_states")
def _states(game: Any, texts: list[str]) -> Any:
    return made("StateBatch", 1, game=game, texts=texts)


@upgrades("Game")
def _game_id(old: Contents) -> Contents:
    return {**old, "id": fly_v0.current_id(old["id"])}


@upgrades("Decisions")
def _decisions(old: Contents) -> Contents:
    return privatised(old, "states")


@upgrades("Features")
def _features(old: Contents) -> Contents:
    setup = old.pop("setup", "").replace(fly_v0.OLD_ID, fly_v0.ID)
    return {"_setup": setup, "_game": None, **old}


@upgrades("Network")
def _network(old: Contents) -> Contents:
    """Version 1 also held caches."""
    return {name: value for name, value in old.items() if not name.startswith("_")}


@upgrades("AECEnv")
def _aec(old: Contents) -> Contents:
    old = privatised(old, "episode", "names", "seats", "viewer", "rewards_are_stale")
    if old["state_space"].shape != old["game"].observation_shape:  # Fly's version 0
        fresh = KINDS["AECEnv"](old["game"], features=old.get("features") or False)
        renewed = "features", "observation_spaces", "state_space"
        old |= {name: vars(fresh)[name] for name in renewed}
        old["metadata"] = {
            **old["metadata"],
            "name": fly_v0.current_id(old["metadata"].get("name")),
        }
    return {"features": None, **old}


@upgrades("GymBase", versions=[3])
def _dtype(old: Contents) -> Contents:
    return privatised(old, "dtype")


@upgrades("GymBase", versions=[2, 3])
def _private_names(old: Contents) -> Contents:
    """A subclass may have attributes of its own with the others' names."""
    of_vectors = ["elapsed", "attributes"] * ("single_action_space" in old)
    return privatised(old, "versus", "viewer", "generators", *of_vectors)


@upgrades("GymBase")
def _gymnasium(old: Contents) -> Contents:
    old = {"features": None, "_generators": {}, "_dtype": np.dtype(np.int8), **old}
    game, features = old["game"], old["features"]
    count = old["num_envs"] if "single_action_space" in old else None
    if count:
        old = {"max_episode_steps": None, "_elapsed": 0, "_attributes": {}, **old}
    if features is not None:
        old["features"] = features.for_game(game)
    elif old["observation_space"].shape[-1:] != game.observation_shape:  # Fly's version 0
        fresh = KINDS["GymVectorEnv"](game, count or 1, dtype=old["_dtype"])
        single = fresh.single_observation_space
        old["observation_space"] = fresh.observation_space if count else single
        old |= {"single_observation_space": single} if count else {}
    if (spec := old.get("spec")) is not None and spec.kwargs.get("game") == fly_v0.OLD_ID:
        old["spec"] = replace(spec, id=spec.id[:-1] + "1", kwargs=spec.kwargs | {"game": fly_v0.ID})
    return old


@upgrades("Viewer")
def _viewer(old: Contents) -> Contents:
    return privatised(old, "steps")


@upgrades("BatchEnv", versions=[1])
def _batch_from_arguments(old: Contents) -> Contents:
    saved = old.pop("saved")
    batch = KINDS["BatchEnv"](**old)
    if saved is not None:
        batch.restore(saved)
    return dict(vars(batch))


@upgrades("BatchEnv", versions=[2, 3])
def _batch(old: Contents) -> Contents:
    own = {"_copies": old.pop("copy"), "_is_unseeded": old.pop("is_unseeded", False)}
    return privatised(old, "episodes") | own


@upgrades("SavedBatch", versions=[1])
def _saved(old: Contents) -> Contents:
    states, kept = old["_states"], {key: old[f"_{key}"] for key in ("slots", "paid", "logbook")}
    return {"pool": [states.game], "positions": states, **kept}


@upgrades("Episodes", versions=[2, 3])
def _episodes(old: Contents) -> Contents:
    old["settings"].pop("bypasses_cache", None)
    return old


@upgrades("Episode", versions=[1])
def _episode(old: Contents) -> Contents:
    kept = {key: old[key] for key in ("slots", "logbook", "rewards")}
    positions = filter(None, [old["state"]])
    saved = made("SavedBatch", pool=[old["game"]], positions=positions, paid=[old["paid"]], **kept)
    return {"settings": {"game": old["game"], "record": old["logbook"] is not None}, "saved": saved}


@upgrades("Versus", versions=[1])
def _versus(old: Contents) -> Contents:
    names = ("game", "count", "opponent", "seat", "on_illegal", "record")
    game = (settings := dict(zip(names, old["settings"], strict=True)))["game"]
    slots = {**old["slots"], "seat": old["seats"], "forfeited": old["forfeited"]}
    paid = [[learners] * game.num_players for learners in old["paid"]]
    kept = {"positions": old["states"] or [], "logbook": old["logbook"]}
    saved = made("SavedBatch", pool=[game], slots=slots, paid=paid, **kept)
    return {"settings": settings, "saved": saved}
