"""The deck as bitmasks.

A **slot** is a space together with a back: slot = 18 * back + space, where back counts the space's
neighbours in order and a start's back 2 is its hatch. A slot says both how a token stands and how
one arrives, so a step enters a token from behind exactly when it arrives in that token's slot.
A bitmask of slots is three planes of 18 bits, one for each back; one of spaces is a single plane.
"""

import numpy as np

from kidd_envs.deck import SPACES, STARTS, Deck
from kiddfly.authoring import Record, compiled

BACKS = 3
SLOTS = BACKS * SPACES
HATCH = 2

ALL_SPACES = (1 << SPACES) - 1
ALL_SLOTS = (1 << SLOTS) - 1
HATCH_SLOTS = ((1 << STARTS) - 1) << HATCH * SPACES
_ONE_IN_EACH_PLANE = 1 | 1 << SPACES | 1 << 2 * SPACES

# A map from slots to bitmasks extends to sets by union, so a set is looked up 9 bits at a time.
_CHUNK_BITS = 9
_CHUNK_VALUES = 1 << _CHUNK_BITS

DECK_FIELDS = [
    ("exits", np.int64, (SLOTS,)),
    ("exits_by_chunk", np.int64, (SLOTS // _CHUNK_BITS, _CHUNK_VALUES)),
    ("entries_by_chunk", np.int64, (SLOTS // _CHUNK_BITS, _CHUNK_VALUES)),
    ("outward_by_chunk", np.int64, (SPACES // _CHUNK_BITS, _CHUNK_VALUES)),
    ("behind", np.int8, (SLOTS,)),
]


def space_behind(deck: Deck, slot: int) -> int | None:
    """The space at the back of a token in this slot; None for the hatch."""
    back, space = divmod(slot, SPACES)
    neighbours = deck.neighbours[space]
    return neighbours[back] if back < len(neighbours) else None


def fill_deck_fields(table: Record, deck: Deck) -> None:
    """Work out every step on the deck, as the tables that the functions below read.

    Ruling: a fresh token cannot be reached from behind, so no step arrives through a hatch.
    """
    behind = [space_behind(deck, slot) for slot in range(SLOTS)]
    steps = [
        (slot, arrival)
        for slot in range(SLOTS)
        for arrival in range(SLOTS)
        if behind[arrival] == slot % SPACES and behind[slot] != arrival % SPACES
    ]
    exits, entries, outward = [0] * SLOTS, [0] * SLOTS, [0] * SPACES
    for slot, arrival in steps:
        exits[slot] |= 1 << arrival
        entries[arrival] |= 1 << slot
        outward[slot % SPACES] |= 1 << arrival
    table.exits = exits
    table.exits_by_chunk = _unions_by_chunk(exits)
    table.entries_by_chunk = _unions_by_chunk(entries)
    table.outward_by_chunk = _unions_by_chunk(outward)
    table.behind = [SPACES if space is None else space for space in behind]


def _unions_by_chunk(bitmasks: list[int]) -> Record:
    is_member = np.arange(_CHUNK_VALUES)[:, None] >> np.arange(_CHUNK_BITS) & 1
    return np.bitwise_or.reduce(np.reshape(bitmasks, (-1, 1, _CHUNK_BITS)) * is_member, axis=2)


@compiled
def _union(unions_by_chunk: Record, bitmask: int) -> int:
    union = 0
    for chunk in range(len(unions_by_chunk)):
        union |= unions_by_chunk[chunk, bitmask >> chunk * _CHUNK_BITS & _CHUNK_VALUES - 1]
    return union


@compiled
def step_forward(table: Record, slots: int) -> int:
    """Every slot in which a token standing in one of these could arrive by one step."""
    return _union(table.exits_by_chunk, slots)


@compiled
def step_backward(table: Record, arrivals: int) -> int:
    """Every slot from which one step can arrive in one of these."""
    return _union(table.entries_by_chunk, arrivals)


@compiled
def arrivals_from(table: Record, spaces: int) -> int:
    """The far end of every path that leaves these spaces, whichever way a token there faces."""
    return _union(table.outward_by_chunk, spaces)


@compiled
def space_of(slot: int) -> int:
    return slot % SPACES


@compiled
def spaces_of(slots: int) -> int:
    """The spaces with any of their slots in the bitmask: fold the planes together."""
    return (slots | slots >> SPACES | slots >> 2 * SPACES) & ALL_SPACES


@compiled
def spaces_filled_by(slots: int) -> int:
    """The spaces with all three of their slots in the bitmask."""
    return slots & slots >> SPACES & slots >> 2 * SPACES


@compiled
def slots_of(spaces: int) -> int:
    """All slots of these spaces: the planes do not overlap, so a product copies into each."""
    return spaces * _ONE_IN_EACH_PLANE


@compiled
def slots_at(space: int) -> int:
    return _ONE_IN_EACH_PLANE << space


@compiled
def walk(table: Record, slot: int, steps: int, empty: int) -> int:
    """Where a token can arrive in exactly `steps` steps, all but the last into `empty` slots.

    Only the frontier is kept: routes that meet in a slot go on alike, so none is ever listed.

    Ruling: a move may visit a space more than once.
    """
    frontier: int = table.exits[slot]
    while steps > 1 and frontier:
        frontier = step_forward(table, frontier & empty)
        steps -= 1
    return frontier
