"""The components and options as a read-only record for the rules."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fly_envs import components as box
from fly_envs.components import Components, Effect, EffectKind, Fish, Goal, GoalKind
from fly_envs.rules.state import COLOURS, FACES, FIRST_COLOUR_ITEM, FIRST_HATCH_ITEM, ITEMS, NONE
from kiddfly.authoring import Record, record_dtype

# All goals are numbered in one sequence, so that a player's goals are one bitmask.
FIRST_BOARD_GOAL = box.MAX_GOALS
FIRST_ROCK_GOAL = FIRST_BOARD_GOAL + box.BOARDS * box.MAX_GOALS
GOALS = FIRST_ROCK_GOAL + box.MAX_ROCKS
EFFECTS = len(EffectKind)

CARD = record_dtype(("face", np.int8), ("strength", np.int8), ("points", np.int8))
EFFECT = record_dtype(("kind", np.int8), ("amount", np.int8), ("cost", np.int8))
GOAL = record_dtype(
    ("kind", np.int8), ("points", np.int8), ("size", np.int8), ("needs", np.int8, (ITEMS,))
)

FIELDS = [
    ("players", np.int64),
    ("anglers", np.int64),
    ("max_rounds", np.int64),
    ("miss_points", np.int64),
    ("tokens_per_colour", np.int64),
    ("dice_per_round", np.int8, (1 + box.MAX_TILE_SIZE,)),  # by the size of the waiting tile
    ("pays_score", np.bool_),
    ("tile_sizes", np.int8, (box.HATCH_TILES,)),
    ("rock_spaces", np.int8, (box.ROCK_PILES,)),
    ("is_rock", np.int8, (box.SPACES,)),
    ("piles_beside", np.int8, (box.SPACES,)),  # a bitmask of piles
    ("cards", CARD, (box.MAX_FISH,)),
    ("first_alike", np.int8, (box.MAX_FISH,)),
    ("cards_alike", np.int64, (box.MAX_FISH,)),
    ("cards_with_face", np.int64, (FACES,)),
    ("all_momentum", np.int64),
    ("momentum", EFFECT, (box.MAX_MOMENTUM, 2)),
    ("all_rocks", np.int64),
    ("skill_rocks", np.int64),
    ("one_use_rocks", np.int64),
    ("skills", EFFECT, (box.MAX_ROCKS,)),
    ("goals", GOAL, (GOALS,)),
    ("all_goals", np.int64),
    ("contested_items", np.int64),  # those that some `most` goal counts
]


def space_at(column: int, row: int) -> int:
    """From the rules' numbering."""
    return (column - 1) * box.ROWS + row - 1


def face_of(components: Components, fish: Fish) -> int:
    return components.species.index(fish.species) * COLOURS + box.FISH_COLOURS.index(fish.colour)


def numbered_goals(components: Components) -> dict[int, tuple[str, Goal]]:
    """Each goal by its number, with where it is printed."""
    goals = {number: ("common", goal) for number, goal in enumerate(components.common_goals)}
    for board, printed in enumerate(components.reel_boards):
        for number, goal in enumerate(printed, FIRST_BOARD_GOAL + board * box.MAX_GOALS):
            goals[number] = (f"board {board + 1}", goal)
    for name, card in components.rocks.items():
        if isinstance(card, Goal):
            goals[FIRST_ROCK_GOAL + box.ROCK_NAMES.index(name)] = (f"rock {name}", card)
    return goals


def fill_table(table: Record, options: Mapping[str, Any]) -> None:
    """For solo play, `solo.day.seat_player` then changes what differs."""
    components, players = options["components"], options["players"]
    table.players = table.anglers = players
    table.tokens_per_colour = box.TOKENS_PER_COLOUR
    table.dice_per_round = box.MAX_DICE if players == box.SEATS else 7
    table.tile_sizes = components.hatch_tiles[players if players > 1 else box.SEATS]
    table.max_rounds = options["max_rounds"]
    table.pays_score = options["reward"] == "score"
    _fill_river(table, components)
    _fill_cards(table, components)
    _fill_effects(table, components)
    _fill_goals(table, components)


def _fill_river(table: Record, components: Components) -> None:
    for pile, (column, row) in enumerate(components.rock_spaces):
        table.rock_spaces[pile] = space_at(column, row)
        table.is_rock[space_at(column, row)] = True
        for near in [(column - 1, row), (column + 1, row), (column, row - 1), (column, row + 1)]:
            if 1 <= near[0] <= box.COLUMNS and 1 <= near[1] <= box.ROWS:
                table.piles_beside[space_at(*near)] |= 1 << pile


def _fill_cards(table: Record, components: Components) -> None:
    table.first_alike = NONE
    for card, fish in enumerate(components.fish):
        face, first = face_of(components, fish), components.fish.index(fish)
        bit = np.int64(1) << card  # as an int64, since the 64th card takes the sign bit
        table.cards[card] = (face, fish.strength, fish.points)
        table.first_alike[card] = first
        table.cards_alike[first] |= bit
        table.cards_with_face[face] |= bit


def _fill_effects(table: Record, components: Components) -> None:
    table.all_momentum = (1 << len(components.momentum)) - 1
    for tile, sides in enumerate(components.momentum):
        table.momentum[tile] = [tuple(side) for side in sides]
    for name, card in components.rocks.items():
        rock = box.ROCK_NAMES.index(name)
        table.all_rocks |= 1 << rock
        if isinstance(card, Effect):
            table.skill_rocks |= 1 << rock
            table.one_use_rocks |= (name in components.one_use) << rock
            table.skills[rock] = tuple(card)


def _fill_goals(table: Record, components: Components) -> None:
    items = {
        f"{kind}:{name}": item
        for kind, names, first in [
            ("species", components.species, 0),
            ("fish", box.FISH_COLOURS, FIRST_COLOUR_ITEM),
            ("hatch", components.hatch_colours, FIRST_HATCH_ITEM),
        ]
        for item, name in enumerate(names, first)
    }
    for number, (_, goal) in numbered_goals(components).items():
        needs = np.bincount([items[item] for item in goal.of], minlength=ITEMS) if goal.of else 0
        table.goals[number] = (goal.kind, goal.points, goal.size, needs)
        table.all_goals |= 1 << number
        if goal.kind == GoalKind.MOST:
            table.contested_items |= sum({1 << items[item] for item in goal.of})
