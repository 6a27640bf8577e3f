"""What the three games say alike: who stands around a token, and how far it has room to go."""

import numpy as np

from kidd_envs.rules import common
from kidd_envs.rules.bitboards import (
    ALL_SLOTS,
    HATCH_SLOTS,
    slots_at,
    slots_of,
    space_of,
    spaces_of,
    step_backward,
    step_forward,
)
from kiddfly.authoring import Record, compiled, count_bits, record_dtype

TOKEN_FEATURES = [
    "to_move",
    "fresh",
    "on_start",
    "ways[4]",  # its steps that go on through 1, 2, 3 and 5 empty spaces
    "contested",  # steps to a space that an enemy can step to
    "own_backs",  # tokens ahead that it would reach from behind
    "enemy_backs",
    "own_faces",  # the other tokens ahead
    "enemy_faces",
    "stuck_ahead",
    "own_behind",
    "enemy_behind",
    "start_behind",  # an empty one
    "followed",  # the token behind faces this one
    "blocks_own",  # tokens that could step here if it left
    "blocks_enemy",
    "frozen",  # it and all that block it can never step
    "endless",  # it could walk for ever among the frozen
]

_CLOSING_TURNS = 40


def game_features(seats: int) -> list[str]:
    by_seat = ["to_move", "reserve", "has_reserve", "tokens", "last_token", "steps", "unfrozen"]
    return [
        *[f"{name}[{seats}]" for name in by_seat],
        "open_starts",
        "opening",
        "closing",  # how many of the last turns before the limit have been played
    ]


SURVEY = record_dtype(
    *[(name, np.int64) for name in ("empty", "stuck", "frozen", "endless", "own", "enemy")],
    *[(name, np.int64) for name in ("own_steps", "enemy_steps")],
    ("runs", np.int64, (4,)),
)
"""Bitmasks of slots. Those that depend on a seat are for the last one given to `survey_seat`."""
SURVEYS = np.zeros(1, SURVEY)


@compiled
def has(slots: int, slot: int) -> int:
    return slots >> slot & 1


@compiled
def whole_spaces(slots: int) -> int:
    return slots_of(spaces_of(slots))


@compiled
def seat_at(table: Record, observer: int, offset: int) -> int:
    return int(observer + offset - table.players * (observer + offset >= table.players))


@compiled
def survey_deck(state: Record, table: Record, survey: Record) -> None:
    run = empty = survey.empty = common.empty_slots(state)
    for length in range(5):
        survey.runs[min(length, 3)] = run
        run = empty & step_backward(table, run)
    frozen = thawed = survey.stuck = common.all_tokens(state) & ~step_backward(table, empty)
    while thawed:
        thawed = frozen & step_backward(table, ALL_SLOTS & ~whole_spaces(frozen))
        frozen ^= thawed
    endless = ALL_SLOTS & ~whole_spaces(frozen)
    dead_ends = frozen  # with none frozen, there are none
    while dead_ends:
        dead_ends = endless & ~step_backward(table, endless)
        endless ^= dead_ends
    survey.frozen, survey.endless = frozen, endless


@compiled
def survey_seat(state: Record, table: Record, seat: int, survey: Record) -> None:
    survey.own = state.tokens[seat]
    survey.enemy = common.all_tokens(state) ^ survey.own
    survey.own_steps = step_forward(table, survey.own)
    survey.enemy_steps = step_forward(table, survey.enemy)


@compiled
def describe_token(table: Record, survey: Record, slot: int, to_move: bool, token: Record) -> None:
    exits, here, behind = table.exits[slot], slots_at(space_of(slot)), 1 << table.far_end[slot]
    own, enemy = whole_spaces(survey.own), whole_spaces(survey.enemy)
    token.present, token.to_move = 1, to_move
    token.fresh, token.on_start = has(HATCH_SLOTS, slot), here & HATCH_SLOTS != 0
    for length in range(len(token.ways)):
        token.ways[length] = count_bits(exits & survey.runs[length])
    token.contested = count_bits(exits & survey.empty & whole_spaces(survey.enemy_steps))
    token.own_backs = count_bits(exits & survey.own)
    token.enemy_backs = count_bits(exits & survey.enemy)
    token.own_faces = count_bits(exits & own & ~survey.own)
    token.enemy_faces = count_bits(exits & enemy & ~survey.enemy)
    token.stuck_ahead = count_bits(exits & whole_spaces(survey.stuck))
    token.own_behind, token.enemy_behind = behind & own != 0, behind & enemy != 0
    token.start_behind = behind & survey.empty & whole_spaces(HATCH_SLOTS) != 0
    token.followed = has(survey.own_steps | survey.enemy_steps, slot)
    token.blocks_own = count_bits(here & survey.own_steps)
    token.blocks_enemy = count_bits(here & survey.enemy_steps)
    token.frozen, token.endless = has(survey.frozen, slot), has(survey.endless, slot)


@compiled
def describe_seat(state: Record, survey: Record, seat: int, offset: int, game: Record) -> None:
    tokens, reserve = count_bits(survey.own), state.reserve[seat]
    game.to_move[offset] = seat == state.player
    game.reserve[offset], game.has_reserve[offset] = reserve, reserve > 0
    game.tokens[offset], game.last_token[offset] = tokens, tokens + reserve <= 1
    game.steps[offset] = count_bits(survey.own_steps & survey.empty)
    game.unfrozen[offset] = count_bits(survey.own & ~survey.frozen)


@compiled
def describe_game(state: Record, table: Record, survey: Record, game: Record) -> None:
    game.present, game.open_starts = 1, count_bits(HATCH_SLOTS & survey.empty)
    game.opening = max(table.opening_turns - state.turns, 0)
    game.closing = max(_CLOSING_TURNS - (table.max_turns - state.turns), 0) // 4
