"""A slot is a place where one game after another is played. It owns their randomness."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine import play
from kiddfly.engine.kernels import array_of
from kiddfly.engine.rules import Record, record_dtype
from kiddfly.engine.specialise import compiled
from kiddfly.engine.streams import episode_streams

SLOT = record_dtype(
    ("seed", np.uint64),
    ("game_index", np.int64),
    ("episodes", np.int64),  # begun so far
    ("chance", np.uint64),
    ("choices", np.uint64),
    ("opponents", np.uint64),
)
Slots = Annotated[Any, array_of(SLOT)]

# What a slot can be told to do in place of an action.
NEW_GAME, FROM_POSITION, CARRY_ON = -1, -2, -3


def reseed(slots: NDArray[Any], chosen: Any, seeds: Any) -> None:
    slots["seed"][chosen] = seeds
    slots["episodes"][chosen] = 0


def slots_to_data(slots: NDArray[Any]) -> dict[str, list[int]]:
    """For pickles, which must not depend on the record's layout."""
    return {name: slots[name].tolist() for name in SLOT.names or ()}


def slots_from_data(data: Mapping[str, list[int]]) -> NDArray[Any]:
    slots = np.zeros(len(data["seed"]), SLOT)
    for name, values in data.items():
        slots[name] = np.array(values, slots[name].dtype)
    return slots


@compiled
def begin_episode(state: Record, table: Record, slot: Record, command: int) -> None:
    streams = episode_streams(slot.seed, slot.game_index, slot.episodes)
    slot.chance, slot.choices, slot.opponents = streams
    slot.episodes += 1
    if command == NEW_GAME:
        play.new_game(state, table)
