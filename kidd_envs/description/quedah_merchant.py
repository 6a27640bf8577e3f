"""Quedah Merchant: what each roll would let a token do or suffer, and who may move last."""

import numpy as np

from kidd_envs.deck import SPACES
from kidd_envs.description import common
from kidd_envs.description.common import has, whole_spaces
from kidd_envs.rules import quedah_merchant
from kidd_envs.rules.bitboards import (
    ALL_SLOTS,
    slots_at,
    slots_of,
    space_of,
    step_backward,
    step_forward,
    walk_on,
)
from kidd_envs.rules.common import Phase
from kidd_envs.rules.quedah_merchant import DIE_FACES
from kiddfly.authoring import (
    Entities,
    Record,
    compiled,
    count_bits,
    lowest_bit,
    record_dtype,
    spare_like,
    without_lowest_bit,
)

_TOKEN = [
    "picked",
    "laden",
    "all_laden",  # nobody can capture again
    "enemy_free_hands",
    "unfrozen",  # of its own seat's tokens
    "enemy_unfrozen",
    f"moves[{DIE_FACES}]",
    "safe_rolls",  # those that could take it out of every enemy's reach
    "capturing_rolls",
    "rescuing_rolls",
    "covered_rolls",  # those that capture where no enemy could arrive
    f"attacked[{DIE_FACES}]",
    "attacked_later",  # by a walk of four to six steps
    "defended",
    "freezing_rolls",  # those that could take it to where it is frozen
    "blocking_rolls",  # those that could leave it stuck
    "can_freeze",  # some walk among the frozen ends there
    "room",  # the slots that it could reach in up to four steps
]
_BY_SEAT = [
    "prisoners",
    "free_hands",
    "no_free_hand",
    "placements",
    "movable_rolls",
    "capturing_rolls",
    "rescuing_rolls",
    "all_frozen",
    "all_stuck",
    "one_unfrozen",
    "endless",
]
_GAME = ["to_place", "to_rescue", f"roll[{DIE_FACES}]", "all_laden", "majority_wins", "unpaired"]
KINDS = [
    Entities("game", 1, 1, [*common.game_features(2), *[f"{n}[2]" for n in _BY_SEAT], *_GAME]),
    Entities("tokens", 2, SPACES, [*common.TOKEN_FEATURES, *_TOKEN]),
]

_DANGER = record_dtype(
    ("by_roll", np.int64, (2, DIE_FACES)),  # where each seat's tokens with no prisoner could arrive
    ("by_any_roll", np.int64, (2,)),
    ("later", np.int64, (2,)),
    ("dead_ends", np.int64),
    ("to_dead_end", np.int64),
)
_DANGERS = np.zeros(1, _DANGER)


@compiled
def _find_danger(state: Record, table: Record, survey: Record, danger: Record) -> None:
    for seat in range(2):
        frontier = step_forward(table, state.tokens[seat] & ~slots_of(state.laden))
        danger.by_any_roll[seat] = danger.later[seat] = 0
        for face in range(2 * DIE_FACES):
            if face < DIE_FACES:
                danger.by_roll[seat, face] = frontier
                danger.by_any_roll[seat] |= frontier
            else:
                danger.later[seat] |= frontier
            frontier = walk_on(table, frontier, 1, survey.empty)
    room = ALL_SLOTS & ~whole_spaces(survey.frozen)
    ways = further = danger.dead_ends = room & ~step_backward(table, room)
    while further:
        further = room & ~ways & step_backward(table, ways)
        ways |= further
    danger.to_dead_end = ways


@compiled
def _describe_rolls(
    state: Record,
    table: Record,
    survey: Record,
    danger: Record,
    seat: int,
    slot: int,
    token: Record,
) -> tuple[int, int, int]:
    """Returns bitmasks of the rolls with which it can move, capture and rescue."""
    empty, unsafe = survey.empty | slots_at(space_of(slot)), danger.by_any_roll[1 - seat]
    prey = 0 if token.laden else quedah_merchant.open_to_captors(state, table, seat, empty) & ~empty
    frontier, room, moving, capturing, rescuing = table.exits[slot], 0, 0, 0, 0
    for face in range(DIE_FACES):
        ends = frontier & (empty | prey)
        token.moves[face] = count_bits(ends)
        token.attacked[face] = has(danger.by_roll[1 - seat, face], slot)
        token.safe_rolls += ends & ~unsafe != 0
        token.covered_rolls += ends & prey & ~unsafe != 0
        token.freezing_rolls += ends & danger.dead_ends != 0
        token.blocking_rolls += ends & empty & ~survey.runs[1] != 0
        moving |= (ends != 0) << face
        capturing |= (ends & prey != 0) << face
        rescuing |= (ends & prey & slots_of(state.laden) != 0) << face
        room |= frontier
        frontier = step_forward(table, frontier & empty)
    token.capturing_rolls, token.rescuing_rolls = count_bits(capturing), count_bits(rescuing)
    token.room = count_bits((room | frontier) & empty)
    return moving, capturing, rescuing


@compiled
def _free_hands(state: Record, seat: int) -> int:
    return count_bits(state.tokens[seat] & ~slots_of(state.laden)) + int(state.reserve[seat])


@compiled
def describe(state: Record, table: Record, observer: int, view: Record) -> None:
    survey, danger, game = spare_like(common.SURVEYS[0]), spare_like(_DANGERS[0]), view.game[0, 0]
    common.survey_deck(state, table, survey)
    common.describe_game(state, table, survey, game)
    _find_danger(state, table, survey, danger)
    game.to_place, game.to_rescue = state.phase == Phase.PLACE, state.phase == Phase.RESCUE
    for face in range(DIE_FACES):
        game.roll[face] = state.roll == face + 1
    game.unpaired = table.tokens_each - count_bits(state.laden)
    game.all_laden, game.majority_wins = game.unpaired == 0, table.majority_wins
    has_picked = state.phase in (Phase.MOVE, Phase.RESCUE)
    next_to_move = 1 - state.player if game.to_place or game.to_rescue else int(state.player)
    for offset in range(2):
        seat = observer ^ offset
        common.survey_seat(state, table, seat, survey)
        common.describe_seat(state, survey, seat, offset, game)
        slots, moving, capturing, rescuing = survey.own, 0, 0, 0
        while slots:
            slot = lowest_bit(slots)
            space = space_of(slot)
            token = view.tokens[offset, space]
            common.describe_token(table, survey, slot, seat == next_to_move, token)
            token.picked = has_picked and space == state.picked
            token.laden, token.all_laden = quedah_merchant.is_laden(state, space), game.all_laden
            token.enemy_free_hands = _free_hands(state, 1 - seat)
            token.unfrozen = game.unfrozen[offset]
            token.enemy_unfrozen = count_bits(survey.enemy & ~survey.frozen)
            token.attacked_later = has(danger.later[1 - seat], slot)
            token.defended = has(danger.by_any_roll[seat], slot)
            token.can_freeze = has(danger.to_dead_end, slot)
            rolls = _describe_rolls(state, table, survey, danger, seat, slot, token)
            moving, capturing, rescuing = (
                moving | rolls[0],
                capturing | rolls[1],
                rescuing | rolls[2],
            )
            slots = without_lowest_bit(slots)
        game.prisoners[offset] = quedah_merchant.prisoners(state, seat)
        game.free_hands[offset] = _free_hands(state, seat)
        game.no_free_hand[offset] = game.free_hands[offset] == 0
        game.placements[offset] = count_bits(quedah_merchant.allowed_placements(state, table, seat))
        game.movable_rolls[offset] = count_bits(moving)
        game.capturing_rolls[offset] = count_bits(capturing)
        game.rescuing_rolls[offset] = count_bits(rescuing)
        game.all_frozen[offset] = game.unfrozen[offset] == 0
        game.one_unfrozen[offset] = game.unfrozen[offset] == 1
        game.all_stuck[offset] = survey.own & ~survey.stuck == 0
        game.endless[offset] = count_bits(survey.own & survey.endless)
