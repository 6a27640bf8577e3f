"""What was stored for `freshwater_fly_v0` opens as version 1.

The two had the same rules, positions and actions. Version 0's observation had `momentum` in place
of `flipped`, and also held `board_goals` and the game's constants. Stored weights and features stay
as they are, and are given observations in that layout, so they do as they did on any components.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

OLD_ID, ID = "freshwater_fly_v0", "freshwater_fly_v1"
_CONSTANTS = "seated pays_score rock_spaces cards common_goals rock_goals rock_skills"


def current_id(game_id: Any) -> Any:
    return ID if game_id == OLD_ID else game_id


def former_ids(game_id: str) -> list[str]:
    return [OLD_ID] * (game_id == ID)


def _is_fly(definition: Any) -> bool:
    """A variant was made from version 0 by the same code that now makes it from version 1."""
    return definition is not None and (
        definition.rules.name == ID or _is_fly(definition.variant_of)
    )


def _old_parts(game: Any, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Version 0's, in order, each with a row for each of these observations."""
    parts, constants = {}, game.constants
    for name, seen in game.split_observation(rows).items():
        if name == "flipped":
            sides = constants["momentum_sides"]
            parts["momentum"] = np.where(seen[..., None, None], sides[:, ::-1], sides)
        else:
            parts[name] = seen
        if name == "board":
            parts["board_goals"] = np.tensordot(seen, constants["goals_by_board"], 1)
            for constant in _CONSTANTS.split():
                shape = (len(rows), *constants[constant].shape)
                parts[constant] = np.broadcast_to(constants[constant], shape)
    return parts


def _old_sizes(game: Any) -> dict[str, int]:
    parts = _old_parts(game, np.zeros((1, *game.observation_shape), np.int8))
    return {name: part.size for name, part in parts.items()}


def observation_size(game: Any) -> int | None:
    """That of version 0, if the game had one."""
    return sum(_old_sizes(game).values()) if _is_fly(game.definition) else None


def stored_size(stored_id: Any, game: Any, entries: NDArray[Any]) -> int:
    """The size of the observation that stored features index, where their file does not say it."""
    size: int = game.observation_shape[0]
    is_old = stored_id == OLD_ID or (entries.dtype.kind in "iu" and (entries >= size).any())
    return (is_old and observation_size(game)) or size


def widened(observation: NDArray[Any], pool: Any, places: Any = None) -> NDArray[Any]:
    """Observations of `[..., size]` as version 0 showed them, in the games at these places."""
    rows = observation.reshape(-1, observation.shape[-1])
    places = np.zeros(len(rows), int) if places is None else np.ravel(places)
    wide = np.empty((len(rows), observation_size(pool[0]) or 0), rows.dtype)
    for game, own in pool.groups(places):
        parts = _old_parts(game, rows[own]).values()
        wide[own] = np.hstack([part.reshape(len(own), math.prod(part.shape[1:])) for part in parts])
    return wide.reshape(*observation.shape[:-1], wide.shape[1])


def narrowed(observation: NDArray[Any], pool: Any, places: Any = None) -> NDArray[Any]:
    """The reverse of `widened`, for `[n, size]`. One that is not version 0's stays as it is."""
    if observation.shape[1] != observation_size(pool[0]):
        return observation
    sizes = _old_sizes(pool[0])
    old = dict(zip(sizes, np.split(observation, np.cumsum([*sizes.values()]), 1), strict=False))
    sides = np.stack([game.constants["momentum_sides"] for game in pool])
    unflipped = sides[0 if places is None else places]
    old["flipped"] = (old["momentum"].reshape(-1, *sides.shape[1:]) != unflipped).any(axis=(2, 3))
    return np.hstack([old[name] for name in pool[0].observation_parts]).astype(observation.dtype)
