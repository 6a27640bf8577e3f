"""What a fish in the river is likely to be worth to an angler, and what a cast may bring."""

from typing import NamedTuple

import numpy as np

from fly_envs.components import (
    COLUMNS,
    HATCH_TILES,
    REEL_SPACES,
    ROWS,
    SPACES,
    STRIKE_CARDS,
    Components,
)
from fly_envs.description.goals import POINT
from fly_envs.rules import cast
from fly_envs.rules.state import COLOURS, DRIFTS, FACES, FIRST_COLOUR_ITEM, NONE
from fly_envs.rules.table import face_of
from kiddfly.authoring import Record, compiled, nonzero_bits, record_dtype

# A fish's back is unseen, so these are the means over the box's cards with each face.
FIELDS = [
    ("face_points", np.int16, (FACES,)),
    ("face_strength", np.int16, (FACES,)),
    ("face_work", np.int16, (FACES,)),
    ("mean_points", np.int16),
    ("mean_strength", np.int16),
]
RIVER = record_dtype(("worth", np.int32, (SPACES,)), ("best", np.int32, (COLUMNS,)))
"""What hooking each fish is worth, and the best in each column."""

# Rough worths, which only rank the fish. The model is told the parts as well.
_HOOKED, _ROCK, _STEP = 3 * POINT, 2 * POINT, POINT // 2
ALL_COLUMNS = (1 << COLUMNS) - 1


def fill_faces(table: Record, components: Components) -> None:
    faces = np.array([face_of(components, fish) for fish in components.fish])
    counts = np.maximum(np.bincount(faces, minlength=FACES), 1)
    for name in ("points", "strength"):
        printed = POINT * np.array([getattr(fish, name) for fish in components.fish])
        table[f"face_{name}"] = np.bincount(faces, printed, FACES) // counts
        table[f"mean_{name}"] = printed.sum() // len(printed)
    steps = REEL_SPACES * (np.arange(FACES) % COLOURS + 1)
    table.face_work = steps * _STEP + steps * table.face_strength // POINT


@compiled
def for_landing(by_item: Record, face: int) -> int:
    species, colour = divmod(face, COLOURS)
    return int(by_item[species] + by_item[FIRST_COLOUR_ITEM + colour])


@compiled
def _is_beside_rock(state: Record, table: Record, space: int) -> bool:
    return bool(table.piles_beside[space] & nonzero_bits(state.piles))


@compiled
def appraise_river(state: Record, table: Record, hopes: Record, river: Record) -> None:
    for column in range(COLUMNS):
        best = 0
        for space in range(column * ROWS, (column + 1) * ROWS):
            face = max(state.river[space], 0)
            fish = table.face_points[face] + for_landing(hopes.likely, face) - table.face_work[face]
            worth = max(fish + _HOOKED, 0) + POINT + _ROCK * _is_beside_rock(state, table, space)
            river.worth[space] = worth = worth * (state.river[space] != NONE)
            best = max(best, worth)
        river.best[column] = best


@compiled
def tiles_with(state: Record, colour: int) -> int:
    """The bitmask of the positions whose tile has the colour, which may be NONE."""
    positions = 0
    for position in range(HATCH_TILES):
        positions |= (state.tiles[position, max(colour, 0)] > 0) << position
    return positions * (colour != NONE)


class Cast(NamedTuple):
    """A cast, from where the fly is or will land."""

    column: int
    rows: int
    draws: int
    drifts: int
    extra_draws: int
    cards: int


@compiled
def new_cast(column: int, extra_drifts: int, extra_draws: int) -> Cast:
    drifts = DRIFTS + extra_drifts
    return Cast(column, cast.ALL_ROWS, cast.DRAWS_ON_LANDING, drifts, extra_draws, STRIKE_CARDS)


@compiled
def cast_at(space: int, draws: int, drifts: int, extra_draws: int, misses: int) -> Cast:
    column, row = divmod(space, ROWS)
    return Cast(column, 1 << row, draws, drifts, extra_draws, STRIKE_CARDS - misses)


@compiled
def _best_space(river: Record, column: int, rows: int) -> int:
    best, most = column * ROWS, -1
    for space in range(column * ROWS, (column + 1) * ROWS):
        worth = river.worth[space] if rows >> space - column * ROWS & 1 else -1
        best, most = space if worth > most else best, max(most, worth)
    return best


@compiled
def prospects(
    state: Record, table: Record, river: Record, matching: int, fly: Cast
) -> tuple[float, float, float, float, float, float]:
    """The odds of a hit, and the expected worth, laps, strength, points and rock card.

    The fly goes to the best fish in reach in each of the `matching` columns.
    """
    _, rows, draws, _, extra, cards = fly
    odds = worth = laps = strength = points = rock = 0
    for column in range(fly.column, max(fly.column - fly.drifts, 0) - 1, -1):
        space = _best_space(river, column, rows)
        is_match = matching >> column & (river.worth[space] > 0)
        drawn, face = min(draws + extra, cards) * is_match, max(state.river[space], 0)
        odds, worth = odds + drawn, worth + drawn * river.worth[space]
        laps += drawn * (face % COLOURS + 1)
        strength += drawn * table.face_strength[face]
        points += drawn * table.face_points[face]
        rock += drawn * _is_beside_rock(state, table, space)
        cards, extra = cards - drawn, extra * (1 - is_match)
        rows, draws = cast.with_adjacent_rows(rows), cast.DRAWS_AFTER_DRIFT
    share = 1 / fly.cards
    return odds * share, worth * share, laps * share, strength * share, points * share, rock * share


@compiled
def plain_cast(river: Record, matching: int, column: int) -> tuple[int, int]:
    """The strike cards that a new cast could draw, and their worth. It ignores the rows."""
    cards, worth = 0, 0
    for drift in range(1 + DRIFTS):
        reached = max(column - drift, 0)
        is_match = matching >> reached & (river.best[reached] > 0) & (drift <= column)
        draws = cast.DRAWS_AFTER_DRIFT if drift else cast.DRAWS_ON_LANDING
        drawn = min(draws * is_match, STRIKE_CARDS - cards)
        cards, worth = cards + drawn, worth + drawn * river.best[reached]
    return cards, worth // STRIKE_CARDS
