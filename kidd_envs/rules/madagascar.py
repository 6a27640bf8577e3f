"""Madagascar: towers move as far as they are high, and grow by capturing."""

from typing import Any

import numpy as np

from kidd_envs.deck import SPACES
from kidd_envs.rules import common
from kidd_envs.rules.bitboards import HATCH_SLOTS, slots_at, space_of, spaces_of, walk
from kidd_envs.rules.common import FIRST_PICK, Phase, Problem
from kiddfly.authoring import Record, compiled, lowest_bit, when, without_lowest_bit

SEATS = 3
MAX_HEIGHT = 18

# `tokens` holds the top token of each tower. Nobody is ever freed, so the rest is just a height.
STATE_DTYPE = common.state_dtype(
    SEATS,
    ("picks", np.int32),  # the spaces that may be picked
    ("heights", np.int8, (SPACES,)),
    ("picked", np.int8),
)
ENDINGS: dict[int, str] = {
    Phase.WON: "last player left",
    Phase.DRAWN: "draw",
    Phase.TRUNCATED: "turn limit",
}
PHASES = (Phase.TURN, Phase.MOVE, Phase.PLACE, *map(Phase, ENDINGS))


@compiled
def move_length(height: int) -> int:
    """The steps that a tower moves: its height. Less than 1 counts as 1."""
    return height


@compiled
def may_capture(height: int, enemy_height: int) -> bool:
    """Whether a tower may capture one that it reaches from behind. Ruling: always."""
    return True


POINTS = (move_length, may_capture)


@compiled
def open_to_capture(state: Record, seat: int, height: int) -> int:
    enemies: int = common.all_tokens(state) & ~state.tokens[seat]
    for space in range(SPACES):
        if state.heights[space] and not may_capture(height, state.heights[space]):
            enemies &= ~slots_at(space)
    return enemies


@compiled
def reach(state: Record, table: Record, slot: int) -> int:
    """Where the tower in `slot` could end its move, whoever stood there.

    Ruling: the space that the tower left counts as empty.
    """
    space = space_of(slot)
    empty = common.empty_slots(state) | slots_at(space)
    return walk(table, slot, int(move_length(state.heights[space])), empty)


@compiled
def landings(state: Record, seat: int, space: int) -> int:
    """Ruling: a player cannot land on their own tower."""
    empty = common.empty_slots(state) | slots_at(space)
    return empty | open_to_capture(state, seat, state.heights[space])


@compiled
def destinations(state: Record, table: Record, seat: int, slot: int) -> int:
    """Where the tower in `slot` can end its move."""
    return reach(state, table, slot) & landings(state, seat, space_of(slot))


@compiled
def movable_towers(state: Record, table: Record, seat: int) -> int:
    """Ruling: a tower belongs to its top token, and faces as that does."""
    movable, towers = 0, state.tokens[seat]
    while towers:
        slot = lowest_bit(towers)
        movable |= when(destinations(state, table, seat, slot) != 0, slot)
        towers = without_lowest_bit(towers)
    return spaces_of(movable)


@compiled
def picked_destinations(state: Record, table: Record) -> int:
    return destinations(state, table, state.player, lowest_bit(common.picked_token(state)))


@compiled
def offer_turn(state: Record, table: Record) -> bool:
    """Find what the player to move may do, and say whether there is anything."""
    in_opening = state.turns < table.opening_turns
    state.phase = Phase.PLACE if in_opening else Phase.TURN
    state.arrivals = common.placements(state, state.player, common.empty_slots(state))
    state.picks = 0 if in_opening else movable_towers(state, table, state.player)
    return bool(state.arrivals | state.picks)


@compiled
def is_last_left(state: Record, table: Record, seat: int) -> bool:
    """Ruling: a player with a token in reserve has not yet lost."""
    if common.all_tokens(state) != state.tokens[seat]:
        return False
    others_waiting = -state.reserve[seat]
    for other in range(SEATS):
        others_waiting += state.reserve[other]
    return bool(others_waiting == 0)


@compiled
def end_turn(state: Record, table: Record) -> None:
    """End the game, or hand the turn to the next player who can do something.

    Ruling: a player with nothing left stays in the episode, is passed over, and shares its result.
    Ruling: there is no repetition rule, but a game is truncated after `max_turns` turns. An ending
    on that same turn comes first.
    """
    state.turns += 1
    if is_last_left(state, table, state.player):
        common.end_game(state, Phase.WON, state.player)
        return
    for _ in range(table.players):
        state.player = 0 if state.player + 1 == table.players else state.player + 1
        if offer_turn(state, table):
            if state.turns == table.max_turns:
                state.picks = 0
                common.end_game(state, Phase.TRUNCATED, 0)
            return
    common.end_game(state, Phase.DRAWN, 0)


@compiled
def move_tower(state: Record, slot: int) -> None:
    """Ruling: a capture frees nobody, so the whole of the captured tower goes underneath."""
    height = state.heights[state.picked]
    state.heights[state.picked] = 0
    state.heights[space_of(slot)] += height
    for seat in range(SEATS):
        state.tokens[seat] &= ~(slots_at(state.picked) | 1 << slot)
    state.tokens[state.player] |= 1 << slot
    state.picked = 0


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    state.picks = 0
    if common.is_pick(action):
        state.phase = Phase.MOVE
        state.picked = action - FIRST_PICK
        state.arrivals = picked_destinations(state, table)
        return
    if state.phase == Phase.MOVE:
        move_tower(state, action)
    else:
        common.place(state, action)
        state.heights[space_of(action)] = 1
    end_turn(state, table)


@compiled
def scores(state: Record, table: Record, out: Any) -> None:
    """The tokens beneath each seat's top tokens."""
    for seat in range(table.players):
        held = 0
        for space in range(SPACES):
            if state.tokens[seat] & slots_at(space):
                held += state.heights[space] - 1
        out[seat] = held


@compiled
def refresh(state: Record, table: Record) -> None:
    state.arrivals = state.picks = 0
    if state.phase == Phase.MOVE:
        if common.picked_token(state):
            state.arrivals = picked_destinations(state, table)
    elif not common.is_over(state):
        phase = state.phase
        offer_turn(state, table)
        state.phase = phase


@compiled
def check(state: Record, table: Record) -> int:
    problem = common.check_common(state, table) or _check_towers(state, table)
    if problem:
        return problem
    if state.phase == Phase.PLACE and state.turns >= table.opening_turns:
        return Problem.WRONG_OPENING
    empty = common.empty_slots(state)
    for seat in range(table.players):
        has_won = state.phase == Phase.WON and seat == state.player
        if is_last_left(state, table, seat) != has_won:
            return Problem.WRONG_ENDING if has_won else Problem.ALREADY_OVER
        if state.phase == Phase.DRAWN and (
            movable_towers(state, table, seat) | common.placements(state, seat, empty)
        ):
            return Problem.WRONG_ENDING
    return common.check_choices(state)


@compiled
def _check_towers(state: Record, table: Record) -> int:
    tops, total = common.all_tokens(state), 0
    for space in range(SPACES):
        top, height = tops & slots_at(space), state.heights[space]
        if (height > 0) != (top != 0) or height < 0 or (top & HATCH_SLOTS and height > 1):
            return Problem.STRAY_PRISONER
        total += height
    for seat in range(table.players):
        total += state.reserve[seat]
    if total != table.players * table.tokens_each:
        return Problem.TOKENS_UNACCOUNTED
    return Problem.NONE
