"""The record of a position. Everything is counted from 0, where the rules count from 1.

A **space** is 3 * column + row. A **face** is what a fish shows in the river: 3 * species + colour.
A **card** is an index into the sorted fish; of identical cards, the first stands for all.
The **anglers** are the players, in seat order, and in solo play the Silent Angler after them.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from fly_envs import components as box
from kiddfly.authoring import CHANCE, TERMINAL, Record, compiled, record_dtype

NONE = -1

COLOURS = len(box.FISH_COLOURS)
GREEN, BLACK, YELLOW = range(COLOURS)
FACES = box.MAX_SPECIES * COLOURS
DRIFTS = 2
FISH_TO_FINISH = 7
# Six landed and one on the line, and then one more for each die of the last round.
MAX_LANDED = FISH_TO_FINISH + box.MAX_DICE
# Three more make a hit certain, or reach column 1 from column 6, so further ones change nothing.
MAX_EXTRA = 3

# The items that goals count: landed fish by species, landed fish by colour, and hatch tokens.
FIRST_COLOUR_ITEM = box.MAX_SPECIES
FIRST_HATCH_ITEM = FIRST_COLOUR_ITEM + COLOURS
ITEMS = FIRST_HATCH_ITEM + box.HATCH_COLOURS


class Phase(IntEnum):
    """What is to be decided next. Only the predicates in this file rely on the order."""

    # A player decides
    TURN = 0
    FLY = 1
    DRIFT = 2
    MOMENTUM = 3
    # Chance decides, in a cast
    STRIKE = 4
    FISH = 5
    ROCK = 6
    RESTOCK = 7
    # Chance decides, before a round
    HATCH = 8
    ROLL = 9
    DEAL = 10
    BOARD = 11
    # The game is over
    FINISHED = 12
    TRUNCATED = 13


class Die(IntEnum):
    UNTAKEN = 0
    TAKEN = 1
    COMMITTED = 2  # a hatch token was moved, so the die must be cast
    USED = 3


class Momentum(IntEnum):
    UNUSED = 0
    RESOLVING = 1  # the effect is under way, and the tile is still held
    USED = 2


ANGLER = record_dtype(
    ("rocks", np.int32),  # a bitmask of rock cards
    ("score", np.int32),
    ("items", np.int8, (ITEMS,)),
    ("landed", np.int8, (MAX_LANDED,)),  # cards, in order
    ("landed_count", np.int8),
    ("board", np.int8),
    ("fly", np.int8),
    ("finesse", np.int8),
    ("dice_total", np.int8),
    ("momentum", np.int8),
    ("line", np.int8),  # the hooked card
    ("laps_left", np.int8),
    ("handle", np.int8),
    ("drag", np.int8),
)

TURN = record_dtype(
    ("skills_used", np.int32),
    ("die", np.int8),  # its pips, until it is used
    ("stage", np.int8),
    ("momentum", np.int8),
    ("extra_strikes", np.int8),
    ("extra_drifts", np.int8),
    ("used_die", np.int8),  # its pips after that, in a variant that still lets it be changed
)

CAST = record_dtype(
    ("space", np.int8),
    ("drifts_left", np.int8),
    ("draws_left", np.int8),
    ("misses", np.int8),
)


def state_dtype(anglers: int) -> np.dtype[Any]:
    return record_dtype(
        ("legal", np.int64, (3,)),
        ("unturned", np.int64),  # a bitmask of the cards whose backs nobody has seen
        ("unseen_rocks", np.int32),
        ("rounds", np.int32),  # completed
        ("missed_casts", np.int32),  # the Silent Angler's
        ("anglers", ANGLER, (anglers,)),
        ("turn", TURN),
        ("cast", CAST),
        ("river", np.int8, (box.SPACES,)),  # faces
        ("deck", np.int8, (FACES,)),  # how many of each face
        ("piles", np.int8, (box.ROCK_PILES,)),
        ("tiles", np.int8, (box.HATCH_TILES, box.HATCH_COLOURS)),
        ("tile_sizes", np.int8, (box.HATCH_TILES,)),
        ("bag", np.int8, (box.HATCH_COLOURS,)),
        ("discards", np.int8, (box.HATCH_COLOURS,)),
        ("dice", np.int8, (box.DIE_FACES,)),  # how many show each face
        ("dice_left", np.int8),
        ("flipped", np.int8),  # a bitmask of the momentum tiles with side b up
        ("finisher", np.int8),  # the first to land a seventh fish
        ("player", np.int8),  # between rounds, the one who starts the next
        ("phase", np.int8),
        ("spent_rocks", np.int32),  # a bitmask of the one-use skills that have been used
    )


@compiled
def player_decides(state: Record) -> bool:
    return bool(state.phase < Phase.STRIKE)


@compiled
def is_in_turn(state: Record) -> bool:
    return bool(state.phase < Phase.HATCH)


@compiled
def is_over(state: Record) -> bool:
    return bool(state.phase >= Phase.FINISHED)


@compiled
def current_player(state: Record) -> int:
    if player_decides(state):
        return int(state.player)
    return TERMINAL if is_over(state) else CHANCE


@compiled
def is_truncated(state: Record) -> bool:
    return bool(state.phase == Phase.TRUNCATED)


@compiled
def ending(state: Record, table: Record) -> int:
    return int(state.phase)


@compiled
def is_casting(state: Record) -> bool:
    return bool(state.phase == Phase.DRIFT or Phase.STRIKE <= state.phase <= Phase.RESTOCK)


@compiled
def side_up(state: Record, tile: int) -> int:
    """Which side of a momentum tile shows: 0 for a, and 1 for b."""
    return int(state.flipped >> tile & 1)


@compiled
def total(counts: Record) -> int:
    """The sum of an int8 array, in a loop that compiles much faster than NumPy's."""
    result = 0
    for index in range(len(counts)):
        result += counts[index]
    return result
