"""The components and options as a read-only record for the rules."""

from collections.abc import Iterable, Mapping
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
    spaces, piles_beside = [space_at(*place) for place in components.rock_spaces], [0] * box.SPACES
    for pile, (column, row) in enumerate(components.rock_spaces):
        for near in [(column - 1, row), (column + 1, row), (column, row - 1), (column, row + 1)]:
            if 1 <= near[0] <= box.COLUMNS and 1 <= near[1] <= box.ROWS:
                piles_beside[space_at(*near)] |= 1 << pile
    table.rock_spaces, table.piles_beside = spaces, piles_beside
    table.is_rock[spaces] = True


def _fill_cards(table: Record, components: Components) -> None:
    fish, first_card = components.fish, dict[Fish, int]()
    faces = [face_of(components, card) for card in fish]
    firsts = [first_card.setdefault(card, number) for number, card in enumerate(fish)]
    bits = 1 << np.arange(len(fish))  # as int64, since the 64th card takes the sign bit
    cards = [(face, card.strength, card.points) for face, card in zip(faces, fish, strict=True)]
    table.cards[: len(fish)] = cards
    table.first_alike = firsts + [NONE] * (box.MAX_FISH - len(fish))
    np.bitwise_or.at(table.cards_alike, firsts, bits)
    np.bitwise_or.at(table.cards_with_face, faces, bits)


def _fill_effects(table: Record, components: Components) -> None:
    tiles, rock_of = components.momentum, box.ROCK_NAMES.index
    table.all_momentum = (1 << len(tiles)) - 1
    table.momentum[: len(tiles)] = [list(map(tuple, sides)) for sides in tiles]
    skills = {name: card for name, card in components.rocks.items() if isinstance(card, Effect)}
    table.skills[list(map(rock_of, skills))] = list(map(tuple, skills.values()))
    table.all_rocks = _bitmask(map(rock_of, components.rocks))
    table.skill_rocks = _bitmask(map(rock_of, skills))
    table.one_use_rocks = _bitmask(map(rock_of, skills.keys() & components.one_use))


def _bitmask(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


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
    goals = {number: goal for number, (_, goal) in numbered_goals(components).items()}
    rows, needs = table.goals, np.zeros((GOALS, ITEMS), np.int8)
    for number, goal in goals.items():
        for item in goal.of:
            needs[number, items[item]] += 1
    rows["needs"], numbers = needs, np.array(list(goals), int)
    for name in ("kind", "points", "size"):
        rows[name][numbers] = [int(getattr(goal, name)) for goal in goals.values()]
    table.all_goals = _bitmask(goals)
    contested = [goal for goal in goals.values() if goal.kind == GoalKind.MOST]
    table.contested_items = _bitmask(items[item] for goal in contested for item in goal.of)
