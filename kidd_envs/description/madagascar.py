"""Madagascar: where each tower can go, what it attacks, and what attacks or defends it."""

import numpy as np

from kidd_envs.deck import SPACES
from kidd_envs.description import common
from kidd_envs.description.common import has, whole_spaces
from kidd_envs.rules import madagascar
from kidd_envs.rules.bitboards import (
    ALL_SLOTS,
    slots_at,
    space_of,
    step_forward,
    walk_on,
)
from kidd_envs.rules.common import has_picked, placements
from kidd_envs.rules.madagascar import SEATS
from kiddfly.authoring import (
    Entities,
    Record,
    compiled,
    count_bits,
    fill_bytes,
    lowest_bit,
    record_dtype,
    spare_like,
    without_lowest_bit,
)

_TOWER = [
    "picked",
    "height",
    "taller_than[6]",
    "has_reserve",
    "enemy_has_reserve",
    "moves",
    "no_move",
    "safe_moves",  # to where no enemy could arrive
    "no_safe_move",
    "covered_moves",  # to where another of its own towers could arrive
    "captures",
    "safe_captures",
    "tallest_prey",
    "attacked",
    "attacked_twice",
    "attacked_by_mover",
    "defended",
    "threatens",  # enemies that it could attack after a safe move
    "threatens_safely",  # those that are not defended
    "later_moves",  # how many places two moves could take it to
    "threatened_later",  # an enemy could attack it after a move
    "threatened_by_placing",
    "shielded",  # it would be attacked if the deck were clear
]
_BY_SEAT = ["moves", "safe_moves", "no_safe_move", "prey", "free_prey", "reach", "is_out"]
KINDS = [
    Entities(
        "game", 1, 1, [*common.game_features(SEATS), *[f"{name}[{SEATS}]" for name in _BY_SEAT]]
    ),
    Entities("towers", SEATS, SPACES, [*common.TOKEN_FEATURES, *_TOWER]),
]

_REACH = record_dtype(
    ("of_tower", np.int64, (SPACES,)),
    *[(name, np.int64, (SEATS,)) for name in ("once", "twice", "later", "unblocked", "placing")],
)
_REACHES = np.zeros(1, _REACH)


@compiled
def _next_move(state: Record, table: Record, space: int, slots: int, empty: int) -> int:
    """Where the tower on `space` could arrive from any of these slots."""
    steps = madagascar.move_length(state.heights[space])
    return walk_on(table, step_forward(table, slots), steps - 1, empty | slots_at(space))


@compiled
def _find_reach(state: Record, table: Record, empty: int, reach: Record) -> None:
    fill_bytes(reach, 0)
    for seat in range(table.players):
        reach.placing[seat] = step_forward(table, placements(state, seat, empty))
        slots = state.tokens[seat]
        while slots:
            slot = lowest_bit(slots)
            space, ends = space_of(slot), madagascar.reach(state, table, slot)
            reach.of_tower[space] = ends
            reach.twice[seat] |= reach.once[seat] & ends
            reach.once[seat] |= ends
            reach.later[seat] |= _next_move(state, table, space, ends & empty, empty)
            reach.unblocked[seat] |= _next_move(state, table, space, 1 << slot, ALL_SLOTS)
            slots = without_lowest_bit(slots)


@compiled
def _of_others(by_seat: Record, seat: int) -> int:
    slots = 0
    for other in range(SEATS):
        slots |= 0 if other == seat else by_seat[other]
    return slots


@compiled
def _tallest(state: Record, slots: int) -> int:
    height = 0
    while slots:
        height = max(height, state.heights[space_of(lowest_bit(slots))])
        slots = without_lowest_bit(slots)
    return height


@compiled
def _describe_dangers(state: Record, reach: Record, seat: int, slot: int, tower: Record) -> None:
    tower.attacked = has(_of_others(reach.once, seat), slot)
    tower.attacked_twice = has(_of_others(reach.twice, seat), slot)
    tower.attacked_by_mover = seat != state.player and has(reach.once[state.player], slot) != 0
    is_own_end = has(reach.of_tower[space_of(slot)], slot)  # a tall tower may walk round to itself
    tower.defended = has(reach.twice[seat] if is_own_end else reach.once[seat], slot)
    tower.threatened_later = has(_of_others(reach.later, seat), slot)
    tower.threatened_by_placing = has(_of_others(reach.placing, seat), slot)
    tower.shielded = has(_of_others(reach.unblocked, seat), slot)


@compiled
def describe(state: Record, table: Record, observer: int, view: Record) -> None:
    survey, reach, game = spare_like(common.SURVEYS[0]), spare_like(_REACHES[0]), view.game[0, 0]
    common.survey_deck(state, table, survey)
    common.describe_game(state, table, survey, game)
    _find_reach(state, table, survey.empty, reach)
    for offset in range(table.players):
        seat = common.seat_at(table, observer, offset)
        common.survey_seat(state, table, seat, survey)
        common.describe_seat(state, survey, seat, offset, game)
        unsafe, slots, all_moves = _of_others(reach.once, seat), survey.own, 0
        while slots:
            slot = lowest_bit(slots)
            space = space_of(slot)
            tower, height = view.towers[offset, space], state.heights[space]
            common.describe_token(table, survey, slot, seat == state.player, tower)
            _describe_dangers(state, reach, seat, slot, tower)
            tower.picked, tower.height = has_picked(state, table) and space == state.picked, height
            for low in range(len(tower.taller_than)):
                tower.taller_than[low] = height > low + 1
            tower.has_reserve = state.reserve[seat] > 0
            tower.enemy_has_reserve = _of_others(state.reserve, seat) != 0

            moves = reach.of_tower[space] & madagascar.landings(state, seat, space)
            safe, prey = moves & ~unsafe, moves & survey.enemy
            tower.moves, tower.no_move = count_bits(moves), moves == 0
            tower.safe_moves, tower.no_safe_move = count_bits(safe), safe == 0
            tower.covered_moves = count_bits(moves & reach.twice[seat])
            tower.captures, tower.safe_captures = count_bits(prey), count_bits(prey & safe)
            tower.tallest_prey = _tallest(state, prey)
            later = _next_move(state, table, space, safe & ~prey, survey.empty)
            tower.threatens = count_bits(later & survey.enemy)
            tower.threatens_safely = count_bits(later & survey.enemy & ~unsafe)
            tower.later_moves = count_bits(later & survey.empty)
            all_moves |= moves
            slots = without_lowest_bit(slots)
        game.moves[offset] = count_bits(all_moves)
        game.safe_moves[offset] = count_bits(all_moves & ~unsafe)
        game.no_safe_move[offset] = all_moves & ~unsafe | placements(state, seat, survey.empty) == 0
        game.prey[offset] = count_bits(all_moves & survey.enemy)
        game.free_prey[offset] = count_bits(all_moves & survey.enemy & ~unsafe)
        game.reach[offset] = count_bits(reach.later[seat] & ~whole_spaces(survey.own))
        game.is_out[offset] = survey.own | state.reserve[seat] == 0
