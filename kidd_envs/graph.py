"""The deck as index arrays, in the forms that graph networks take."""

import numpy as np
from numpy.typing import ArrayLike

from kidd_envs.deck import SPACES, STARTS, Deck
from kidd_envs.rules.bitboards import SLOTS, exits, space_behind

NO_EDGE = -1


def graph_of(deck: Deck) -> dict[str, ArrayLike]:
    """An edge is a path in one direction. A token stands in the slot of the edge it came by."""
    behind = {slot: space_behind(deck, slot) for slot in range(SLOTS)}
    edge_slot = [slot for slot in range(SLOTS) if behind[slot] is not None]
    slot_edge = np.full(SLOTS, NO_EDGE)
    slot_edge[edge_slot] = range(len(edge_slot))
    edges = [(space, slot % SPACES) for slot, space in behind.items() if space is not None]
    steps = [(slot, arrival) for slot in range(SLOTS) for arrival in exits(deck, slot)]
    return {
        "edge_index": np.transpose(edges).copy(),
        "edge_slot": edge_slot,
        "slot_edge": slot_edge,
        "slot_space": np.arange(SLOTS) % SPACES,
        "step_index": np.transpose(steps).copy(),
        "is_start": np.arange(SPACES) < STARTS,
    }
