"""What a careful player at the table knows. Seats are counted from the observer, who is seat 0.

What is printed on the cards and tiles never changes, so it is given once, as `constants`.
"""

from typing import Any

import numpy as np

from fly_envs import components as box
from fly_envs.components import COLUMNS, HATCH_COLOURS, MAX_MOMENTUM, ROWS, SEATS, SPACES
from fly_envs.rules.reel import strength_on_line
from fly_envs.rules.state import (
    COLOURS,
    DRIFTS,
    FACES,
    ITEMS,
    MAX_EXTRA,
    MAX_LANDED,
    NONE,
    Die,
    Momentum,
    Phase,
    is_casting,
    is_over,
    side_up,
)
from fly_envs.rules.table import EFFECTS, FIRST_BOARD_GOAL, FIRST_ROCK_GOAL
from kiddfly.authoring import (
    COUNT_WIDTH,
    Part,
    Record,
    compiled,
    compiled_once,
    copy_into,
    fill_bytes,
    members,
    when,
    write_bits,
    write_count,
)

_ONE_USE = 8  # added to the cost of a skill that can be used only once
_TOKENS = box.TOKENS_PER_COLOUR
_FACE = box.MAX_SPECIES + COLOURS

PARTS = [
    # The turn
    Part("phase", (len(Phase),), 1, "the phase"),
    Part("to_move", (SEATS,), 1, "the seat to move, if any"),
    Part("rounds_left", (COUNT_WIDTH,), 127, "count of rounds left until `max_rounds`"),
    Part("dice", (box.DIE_FACES,), box.MAX_DICE, "untaken dice of each value"),
    Part("die", (box.DIE_FACES,), 1, "the taken die's value, until used"),
    Part("die_stage", (len(Die),), 1, "untaken, taken, committed to a cast, or used"),
    Part("momentum_stage", (len(Momentum),), 1, "this turn's tile: unused, resolving or used"),
    Part("skills_used", (box.MAX_ROCKS,), 1, "skills used this turn or permanently"),
    Part("extras", (2,), MAX_EXTRA, "the coming cast's extra strike cards and drifts"),
    Part("cast_space", (SPACES,), 1, "the fly's space during a cast"),
    Part("drifts_left", (1,), DRIFTS + MAX_EXTRA, "drifts left in the cast"),
    Part("draws_left", (1,), 2 + MAX_EXTRA, "strike cards still to draw here"),
    Part("misses", (1,), box.STRIKE_CARDS - 1, "misses drawn in the cast"),
    # The table
    Part("river", (SPACES, _FACE), 1, "each space's fish: 8 species flags, 3 colour flags"),
    Part("matches", (SPACES,), 1, "spaces that match the observer's fly"),
    Part("piles", (SPACES,), SEATS + 1, "rock cards left on each space"),
    Part("tiles", (box.HATCH_TILES, HATCH_COLOURS), _TOKENS, "each hatch tile's tokens"),
    Part("tile_sizes", (box.HATCH_TILES,), box.MAX_TILE_SIZE, "each hatch tile's size"),
    Part("bag", (HATCH_COLOURS,), _TOKENS, "hatch tokens in the bag, by colour"),
    Part("discards", (HATCH_COLOURS,), _TOKENS, "discarded tokens, by colour"),
    Part("deck", (FACES,), box.MAX_FISH, "undealt fish, by species and colour"),
    Part("unturned", (box.MAX_FISH,), 1, "rows of `cards` not yet turned over"),
    Part("unseen_rocks", (box.MAX_ROCKS,), 1, "undrawn rock cards"),
    Part("flipped", (MAX_MOMENTUM,), 1, "momentum tiles with side b up"),
    # The players
    Part("score", (SEATS, COUNT_WIDTH), 127, "count of points so far"),
    Part("landed", (SEATS,), MAX_LANDED, "fish landed"),
    Part("items", (SEATS, ITEMS), MAX_LANDED, "how many of each item are held"),
    Part("finisher", (SEATS,), 1, "who first landed a seventh fish"),
    Part("finesse", (SEATS,), box.MAX_FINESSE, "finesse held"),
    Part("dice_total", (SEATS,), box.MAX_DICE * box.DIE_FACES, "sum of the dice used this round"),
    Part("fly", (SEATS, HATCH_COLOURS), 1, "the fly's colour"),
    Part("line", (SEATS, _FACE), 1, "the hooked fish's species and colour"),
    Part("line_strength", (SEATS,), box.MAX_STRENGTH, "its strength, or 0 with drag on"),
    Part("line_points", (SEATS,), box.MAX_POINTS, "its points"),
    Part("laps_left", (SEATS,), COLOURS, "laps left to land it"),
    Part("handle", (SEATS, box.REEL_SPACES), 1, "the handle's space, if a fish is hooked"),
    Part("drag", (SEATS,), 1, "1 if drag is on"),
    Part("momentum_held", (SEATS, MAX_MOMENTUM), 1, "the momentum tile held"),
    Part("momentum_effect", (SEATS, EFFECTS), box.MAX_AMOUNT, "that tile's effect"),
    Part("rocks", (SEATS, box.MAX_ROCKS), 1, "rock cards held"),
    Part("board", (SEATS, box.BOARDS), 1, "the reel board held"),
]

# Pieces of the observation that are worked out once, to be copied in as blocks.
BLOCK_FIELDS = [
    ("face_flags", np.int8, (FACES + 1, _FACE)),  # by 1 + face, so that no fish is all zeros
    ("momentum_sides", np.int8, (MAX_MOMENTUM, 2, EFFECTS)),
]


def fill_blocks(table: Record) -> None:
    """Call this once the rest of the table is filled."""
    faces, flags = np.arange(FACES), table.face_flags[1:]
    flags[faces, faces // COLOURS] = flags[faces, box.MAX_SPECIES + faces % COLOURS] = 1
    kinds, amounts = table["momentum"]["kind"], table["momentum"]["amount"]
    is_kind = kinds[..., None] == 1 + np.arange(EFFECTS)  # a variant shows its own kinds apart
    table.momentum_sides = is_kind * np.maximum(amounts, 1)[..., None]


def constants(table: Record) -> dict[str, Any]:
    goals, cards, skills = _rows(table.goals), _rows(table.cards), _rows(table.skills)
    skills[members(table.one_use_rocks), -1] += _ONE_USE
    cards[:, 0] += table.first_alike != NONE
    rock_spaces = np.zeros(SPACES, np.int8)
    rock_spaces[table.rock_spaces] = np.arange(box.ROCK_PILES) + 1
    return {
        "seated": (np.arange(SEATS) < table.players).astype(np.int8),
        "pays_score": np.array([table.pays_score], np.int8),
        "rock_spaces": rock_spaces,
        "cards": cards,
        "common_goals": goals[:FIRST_BOARD_GOAL],
        "rock_goals": goals[FIRST_ROCK_GOAL:],
        "rock_skills": skills,
        "goals_by_board": np.stack(np.split(goals[FIRST_BOARD_GOAL:FIRST_ROCK_GOAL], box.BOARDS)),
        "momentum_sides": table.momentum_sides,
    }


def _rows(records: Record) -> Record:
    return np.frombuffer(bytearray(records.tobytes()), np.int8).reshape(len(records), -1)


@compiled_once
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    fill_bytes(view, 0)
    observe_turn(state, table, view)
    observe_river(state, table, state.anglers[observer].fly, view)
    copy_into(view.bag, state.bag)
    copy_into(view.discards, state.discards)
    for row in range(table.players):
        seat = observer + row
        seat = seat - table.players if seat >= table.players else seat
        angler = state.anglers[seat]
        observe_standing(state, seat, row, view)
        observe_tackle(state, table, angler, row, view)
        write_count(view.score[row], angler.score)
        view.dice_total[row] = angler.dice_total


@compiled
def observe_turn(state: Record, table: Record, view: Record) -> None:
    turn = state.turn
    view.phase[state.phase] = 1
    write_count(view.rounds_left, table.max_rounds - state.rounds)
    copy_into(view.dice, state.dice)
    pips = turn.die | turn.used_die
    write_bits(view.die, when(pips > 0, pips - 1))
    view.die_stage[turn.stage] = 1
    view.momentum_stage[turn.momentum] = 1
    write_bits(view.skills_used, turn.skills_used | state.spent_rocks)
    view.extras[0] = turn.extra_strikes
    view.extras[1] = turn.extra_drifts
    view.cast_space[state.cast.space] = is_casting(state)
    view.drifts_left[0] = state.cast.drifts_left
    view.draws_left[0] = state.cast.draws_left
    view.misses[0] = state.cast.misses


@compiled
def observe_river(state: Record, table: Record, fly: int, view: Record) -> None:
    """The river, the hatch and momentum tiles, and the cards that may yet turn up."""
    for column in range(COLUMNS):
        is_hatching = (fly != NONE) & (state.tiles[column, fly] > 0)
        for space in range(column * ROWS, (column + 1) * ROWS):
            face = np.uint8(1 + state.river[space])  # unsigned, so not tested for being negative
            copy_into(view.river[space], table.face_flags[face])
            view.matches[space] = is_hatching & (state.river[space] != NONE)
    for pile in range(box.ROCK_PILES):
        view.piles[table.rock_spaces[pile]] = state.piles[pile]
    copy_into(view.tiles, state.tiles)
    copy_into(view.tile_sizes, state.tile_sizes)
    copy_into(view.deck, state.deck)
    write_bits(view.unturned, state.unturned)
    write_bits(view.unseen_rocks, state.unseen_rocks)
    write_bits(view.flipped, state.flipped)


@compiled
def observe_standing(state: Record, seat: int, row: int, view: Record) -> None:
    view.to_move[row] = seat == state.player and not is_over(state)
    view.finisher[row] = seat == state.finisher
    view.landed[row] = state.anglers[seat].landed_count
    copy_into(view.items[row], state.anglers[seat].items)


@compiled
def observe_tackle(state: Record, table: Record, angler: Record, row: int, view: Record) -> None:
    view.finesse[row] = angler.finesse
    write_bits(view.rocks[row], angler.rocks)
    if angler.fly != NONE:
        view.fly[row, angler.fly] = 1
    if angler.momentum != NONE:
        up = side_up(state, angler.momentum)
        view.momentum_held[row, angler.momentum] = 1
        copy_into(view.momentum_effect[row], table.momentum_sides[angler.momentum, up])
    if angler.board != NONE:
        view.board[row, angler.board] = 1
    if angler.line != NONE:
        card = table.cards[angler.line]
        copy_into(view.line[row], table.face_flags[1 + card.face])
        view.line_strength[row] = strength_on_line(angler, table)
        view.line_points[row] = card.points
        view.laps_left[row] = angler.laps_left
        view.handle[row, angler.handle] = 1
        view.drag[row] = angler.drag
