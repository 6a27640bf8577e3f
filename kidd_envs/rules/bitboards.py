"""The deck as bitmasks.

A **slot** is a space together with a back: slot = 18 * back + space, where back counts the space's
neighbours in order and a start's back 2 is its hatch. A slot says both how a token stands and how
one arrives, so a step enters a token from behind exactly when it arrives in that token's slot.
A bitmask of slots is three planes of 18 bits, one for each back; one of spaces is a single plane.
"""

import numpy as np

from kidd_envs.deck import SPACES, STARTS, Deck
from kiddfly.authoring import Record, compiled, gather_bits

BACKS = 3
SLOTS = BACKS * SPACES
HATCH = 2

ALL_SPACES = (1 << SPACES) - 1
ALL_SLOTS = (1 << SLOTS) - 1
HATCH_SLOTS = ((1 << STARTS) - 1) << HATCH * SPACES
_ONE_IN_EACH_PLANE = 1 | 1 << SPACES | 1 << 2 * SPACES

_NOWHERE = 63  # a bit that no bitmask of slots has
_SPACE_OF = np.array([*range(SPACES)] * BACKS + [SPACES] * (64 - SLOTS))
_SIBLINGS = np.array(  # the other two slots of each slot's space
    [
        [other for other in range(slot % SPACES, SLOTS, SPACES) if other != slot]
        for slot in range(SLOTS)
    ]
)

# A slot also names one end of a path: the end at its space, of the path at its back.
DECK_FIELDS = [
    ("far_end", np.int8, (64,)),  # the other end of each slot's path
    ("behind", np.int8, (SLOTS,)),
    ("exits", np.int64, (SLOTS,)),  # `step_forward` of each slot alone
]


def space_behind(deck: Deck, slot: int) -> int | None:
    """The space at the back of a token in this slot; None for the hatch."""
    back, space = divmod(slot, SPACES)
    neighbours = deck.neighbours[space]
    return neighbours[back] if back < len(neighbours) else None


def far_ends(deck: Deck) -> list[int]:
    """For each slot, the one at the other end of the path at its back; _NOWHERE for a hatch."""
    ends, joined = [_NOWHERE] * SLOTS, deck.neighbours
    for space, others in enumerate(joined):
        for back, other in enumerate(others):
            ends[back * SPACES + space] = joined[other].index(space) * SPACES + other
    return ends


def exits(deck: Deck) -> list[list[int]]:
    """For each slot, those in which a token can arrive by one step from it."""
    ends = np.array(far_ends(deck))[_SIBLINGS].tolist()
    return [[end for end in pair if end != _NOWHERE] for pair in ends]


def fill_deck_fields(table: Record, deck: Deck) -> None:
    """Ruling: a fresh token cannot be reached from behind, so no step arrives through a hatch."""
    ends = np.array(far_ends(deck) + [_NOWHERE] * (64 - SLOTS))
    table.far_end, table.behind = ends, _SPACE_OF[ends[:SLOTS]]
    table.exits = (1 << ends & ALL_SLOTS)[_SIBLINGS].sum(axis=1)


@compiled
def _other_backs(slots: int) -> int:
    """The other two slots of each slot's space: the planes move up and down by one and by two."""
    up, down = slots << SPACES | slots << 2 * SPACES, slots >> SPACES | slots >> 2 * SPACES
    return up & ALL_SLOTS | down


@compiled
def step_forward(table: Record, slots: int) -> int:
    """Every slot in which a token standing in one of these could arrive by one step."""
    return gather_bits(_other_backs(slots), table.far_end)


@compiled
def step_backward(table: Record, arrivals: int) -> int:
    """Every slot from which one step can arrive in one of these."""
    return _other_backs(gather_bits(arrivals, table.far_end))


@compiled
def arrivals_from(table: Record, spaces: int) -> int:
    """The far end of every path that leaves these spaces, whichever way a token there faces."""
    return gather_bits(slots_of(spaces), table.far_end)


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
    return walk_on(table, table.exits[slot], steps - 1, empty)


@compiled
def walk_on(table: Record, frontier: int, steps: int, empty: int) -> int:
    """Where that many more steps lead from those slots of the `frontier` that are `empty`."""
    while steps > 0 and frontier:
        frontier = step_forward(table, frontier & empty)
        steps -= 1
    return frontier
