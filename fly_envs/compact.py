"""Version 1's observation: version 0's, less all that can be looked up in the game's constants."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fly_envs import observation as full
from fly_envs.components import MAX_MOMENTUM
from kiddfly.authoring import Part, Record, compiled_once, fill_bytes, observation_dtype, write_bits

FLIPPED = Part("flipped", (MAX_MOMENTUM,), 1, "This marks the momentum tiles that have side b up.")
PARTS = [
    FLIPPED if part.name == "momentum" else part
    for part in full.CHANGING_PARTS
    if part.name != "board_goals"
]


@compiled_once
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    fill_bytes(view, 0)
    full.observe_play(state, table, observer, view)
    write_bits(view.flipped, state.flipped)


def expanded(observations: NDArray[np.int8], constants: Mapping[str, Any]) -> NDArray[np.int8]:
    """Version 0's observations of the same positions, from `[n, size]` of these."""
    seen = np.ascontiguousarray(observations).view(observation_dtype(PARTS))[:, 0]
    whole = np.zeros(len(seen), observation_dtype(full.PARTS))
    sides, is_flipped = constants["momentum_sides"], seen["flipped"][..., None, None]
    looked_up = {
        "momentum": np.where(is_flipped, sides[:, ::-1], sides),
        "board_goals": np.tensordot(seen["board"], constants["goals_by_board"], 1),
        **constants,
    }
    for part in full.PARTS:
        whole[part.name] = looked_up[part.name] if part.name in looked_up else seen[part.name]
    return whole.view(np.int8).reshape(len(seen), -1)
