"""Quedah Merchant: roll, move, place, and take all the enemies prisoner."""

from typing import Any

import numpy as np

from kidd_envs.rules import common
from kidd_envs.rules.bitboards import (
    HATCH_SLOTS,
    slots_at,
    slots_of,
    space_of,
    spaces_of,
    step_backward,
    step_forward,
    walk,
)
from kidd_envs.rules.common import FIRST_PICK, Phase, Problem
from kiddfly.authoring import Record, compiled, count_bits, lowest_bit, when, without_lowest_bit

DIE_FACES = 3

STATE_DTYPE = common.state_dtype(
    2,
    ("picks", np.int32),  # the spaces that may be picked
    ("laden", np.int32),  # the spaces whose token holds a prisoner
    ("picked", np.int8),
    ("roll", np.int8),
)
ENDINGS: dict[int, str] = {
    Phase.WON: "all enemies captured",
    Phase.MAJORITY: "majority of prisoners",
    Phase.DEADLOCK: "deadlock",
    Phase.TRUNCATED: "turn limit",
}
PHASES = (Phase.ROLL, Phase.PICK, Phase.MOVE, Phase.RESCUE, Phase.PLACE, *map(Phase, ENDINGS))


# What a variant may replace


@compiled
def may_place(own_fresh: int, enemy_fresh: int) -> bool:
    """Whether the player may place after the opening. Ruling: only with no own fresh token."""
    return own_fresh == 0


@compiled
def result_once_paired(own_prisoners: int, enemy_prisoners: int, majority: bool) -> int:
    """The mover's result once every token is paired: win (1), lose (-1) or play on (0).

    First asked after the last capture. Play goes on, unless `majority` (`all_laden="majority"`)
    lets more prisoners win, and the mover with equal numbers.
    """
    if not majority:
        return 0
    return 1 if own_prisoners >= enemy_prisoners else -1


@compiled
def last_mover_wins_deadlock(own_prisoners: int, enemy_prisoners: int) -> bool:
    """Whether the player who moved last wins when nobody can move: always."""
    return True


POINTS = (may_place, result_once_paired, last_mover_wins_deadlock)


# What is legal


@compiled
def is_laden(state: Record, space: int) -> bool:
    return bool(state.laden >> space & 1)


@compiled
def open_to_captors(state: Record, table: Record, seat: int, empty: int) -> int:
    """Where a token with no prisoner may end: on nobody, or on an enemy that it can capture.

    An enemy with a prisoner counts if the freed token could step on to another such slot. The set
    grows outward from the sure ends, so a chain that only runs in a ring never gets in.

    Ruling: a step in a rescue chain is legal only if some way to finish the chain exists.
    """
    laden_enemies = state.tokens[1 - seat] & slots_of(state.laden)
    ends: int = empty | state.tokens[1 - seat] & ~laden_enemies
    while True:
        rescues = laden_enemies & ~ends & step_backward(table, ends)
        if not rescues:
            return ends
        ends |= rescues


@compiled
def destinations(state: Record, table: Record, seat: int, slot: int, steps: int) -> int:
    """Where the token in `slot` can end a move of exactly that many steps.

    Ruling: the space that the token left counts as empty.
    Ruling: a token with a prisoner cannot capture.
    """
    space = space_of(slot)
    empty = common.empty_slots(state) | slots_at(space)
    reached = walk(table, slot, steps, empty)
    if is_laden(state, space) or not reached & state.tokens[1 - seat]:
        return reached & empty
    return reached & open_to_captors(state, table, seat, empty)


@compiled
def movable_tokens(state: Record, table: Record, seat: int, steps: int) -> int:
    """The spaces of the tokens that can move exactly that far."""
    # One walk backward from the empty slots settles most tokens at once.
    empty = common.empty_slots(state)
    clear_run = step_backward(table, empty)
    for _ in range(steps - 1):
        clear_run = step_backward(table, clear_run & empty)
    movable: int = state.tokens[seat] & clear_run
    doubtful = state.tokens[seat] & step_backward(table, empty | state.tokens[1 - seat]) & ~movable
    while doubtful:
        slot = lowest_bit(doubtful)
        if destinations(state, table, seat, slot, steps):
            movable |= 1 << slot
        doubtful = without_lowest_bit(doubtful)
    return spaces_of(movable)


@compiled
def freed_token_steps(state: Record, table: Record) -> int:
    """Ruling: the freed token may choose an empty space over a capture."""
    ends = open_to_captors(state, table, state.player, common.empty_slots(state))
    return step_forward(table, common.picked_token(state)) & ends


@compiled
def allowed_placements(state: Record, table: Record, seat: int) -> int:
    is_allowed = may_place(common.fresh_tokens(state, seat), common.fresh_tokens(state, 1 - seat))
    if not is_allowed and state.turns >= table.opening_turns:
        return 0
    return common.placements(state, seat, common.empty_slots(state))


@compiled
def is_deadlocked(state: Record, table: Record) -> bool:
    """Ruling: a player can move if any roll would allow it, and placing counts as moving."""
    # A longer move begins with a step to an empty space, so only a roll of 1 need be tried.
    if step_backward(table, common.empty_slots(state)) & common.all_tokens(state):
        return False
    for seat in range(2):
        if movable_tokens(state, table, seat, 1) | allowed_placements(state, table, seat):
            return False
    return True


@compiled
def prisoners(state: Record, seat: int) -> int:
    return count_bits(spaces_of(state.tokens[seat]) & state.laden)


@compiled
def result_of_pairing(state: Record, table: Record, mover: int) -> int:
    if count_bits(state.laden) != table.tokens_each:
        return 0
    own, enemy = prisoners(state, mover), prisoners(state, 1 - mover)
    return result_once_paired(own, enemy, table.majority_wins)


@compiled
def winner_of_deadlock(state: Record, mover: int) -> int:
    has_won = last_mover_wins_deadlock(prisoners(state, mover), prisoners(state, 1 - mover))
    return mover if has_won else 1 - mover


# A turn, from its end back to its beginning


@compiled
def end_turn(state: Record, table: Record) -> None:
    """End the game, or hand the turn over.

    Ruling: each opening placement is a turn.
    Ruling: a player who placed last has moved last, and so wins a deadlock.
    Ruling: there is no repetition rule, but a game is truncated after `max_turns` turns. An ending
    on that same turn comes first.
    """
    state.turns += 1
    if is_deadlocked(state, table):
        # A pass changes nothing, so the turn that brings a deadlock is never one.
        common.end_game(state, Phase.DEADLOCK, winner_of_deadlock(state, state.player))
    elif state.turns == table.max_turns:
        common.end_game(state, Phase.TRUNCATED, 0)
    else:
        state.player = 1 - state.player
        in_opening = state.turns < table.opening_turns
        state.phase = Phase.PLACE if in_opening else Phase.ROLL
        state.arrivals = HATCH_SLOTS & common.empty_slots(state) if in_opening else 0


@compiled
def offer_placement(state: Record, table: Record) -> None:
    """Make the player place if that is possible, and otherwise end the turn.

    Ruling: placing is compulsory.
    Ruling: a turn with neither move nor placement is a pass, and counts as a turn.
    """
    state.phase = Phase.PLACE
    state.arrivals = allowed_placements(state, table, state.player)
    if not state.arrivals:
        end_turn(state, table)


@compiled
def complete_move(state: Record, table: Record) -> None:
    mover, result = state.player, result_of_pairing(state, table, state.player)
    if prisoners(state, mover) == table.tokens_each:
        state.turns += 1
        common.end_game(state, Phase.WON, mover)
    elif result:
        state.turns += 1
        common.end_game(state, Phase.MAJORITY, mover if result > 0 else 1 - mover)
    else:
        offer_placement(state, table)


@compiled
def arrive(state: Record, table: Record, slot: int) -> None:
    """Finish the picked token's move, or a freed token's step."""
    mover, opponent, space = state.player, 1 - state.player, space_of(slot)
    carries = state.phase == Phase.MOVE and is_laden(state, state.picked)
    if state.phase == Phase.MOVE:
        state.tokens[mover] &= ~slots_at(state.picked)
        state.laden &= ~(1 << state.picked)
    captures = bool(state.tokens[opponent] & slots_at(space))
    rescues = is_laden(state, space)
    state.tokens[mover] |= 1 << slot
    state.tokens[opponent] &= ~(1 << slot)
    state.laden |= when(carries | captures, space)
    state.roll = 0
    if rescues:
        state.phase = Phase.RESCUE
        state.picked = space
        state.arrivals = freed_token_steps(state, table)
    else:
        state.picked = 0
        complete_move(state, table)


@compiled
def picked_destinations(state: Record, table: Record) -> int:
    slot = lowest_bit(common.picked_token(state))
    return destinations(state, table, state.player, slot, state.roll)


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    if state.phase == Phase.PICK:
        state.phase = Phase.MOVE
        state.picks = 0
        state.picked = action - FIRST_PICK
        state.arrivals = picked_destinations(state, table)
    elif state.phase == Phase.PLACE:
        common.place(state, action)
        end_turn(state, table)
    else:
        arrive(state, table, action)


@compiled
def count_faces(state: Record, table: Record) -> int:
    return DIE_FACES


@compiled
def face_of(state: Record, table: Record, ticket: int) -> int:
    return ticket


@compiled
def apply_roll(state: Record, table: Record, face: int) -> None:
    """Find the tokens that can move as far as the die says.

    Ruling: moving is compulsory if any move is legal.
    Ruling: the player places also when no move was legal.
    """
    state.picks = movable_tokens(state, table, state.player, face + 1)
    if state.picks:
        state.phase = Phase.PICK
        state.roll = face + 1
    else:
        offer_placement(state, table)


# Scores and checks


@compiled
def scores(state: Record, table: Record, out: Any) -> None:
    for seat in range(2):
        out[seat] = prisoners(state, seat)


@compiled
def refresh(state: Record, table: Record) -> None:
    state.arrivals = state.picks = 0
    if state.phase == Phase.PLACE:
        state.arrivals = allowed_placements(state, table, state.player)
    elif state.phase == Phase.PICK:
        state.picks = movable_tokens(state, table, state.player, state.roll)
    elif state.phase == Phase.MOVE and common.picked_token(state):
        state.arrivals = picked_destinations(state, table)
    elif state.phase == Phase.RESCUE:
        state.arrivals = freed_token_steps(state, table)


@compiled
def check(state: Record, table: Record) -> int:
    problem = common.check_common(state, table)
    if problem:
        return problem
    if (state.roll != 0) != (state.phase == Phase.PICK or state.phase == Phase.MOVE):
        return Problem.WRONG_ROLL
    if state.laden & ~spaces_of(common.all_tokens(state) & ~HATCH_SLOTS):
        return Problem.STRAY_PRISONER
    rescuing = state.phase == Phase.RESCUE
    if rescuing and not is_laden(state, state.picked):
        return Problem.WRONG_PICK
    for seat in range(2):
        at_large = count_bits(state.tokens[seat]) + int(rescuing and seat == state.player)
        if at_large + state.reserve[seat] + prisoners(state, 1 - seat) != table.tokens_each:
            return Problem.TOKENS_UNACCOUNTED
    return common.check_choices(state) or _check_ending(state, table)


@compiled
def _check_ending(state: Record, table: Record) -> int:
    own, other = prisoners(state, state.player), prisoners(state, 1 - state.player)
    # The position does not say who moved last, so either may have.
    as_mover = result_of_pairing(state, table, state.player)
    as_other = result_of_pairing(state, table, 1 - state.player)
    is_swept = max(own, other) == table.tokens_each
    decided = is_swept or (as_mover != 0 and as_other != 0)
    if state.phase == Phase.WON:
        shown = own == table.tokens_each
    elif state.phase == Phase.MAJORITY:
        shown = not is_swept and (as_mover > 0 or as_other < 0)
    elif state.phase == Phase.DEADLOCK:
        shown = not decided and is_deadlocked(state, table)
    else:
        between_turns = state.phase == Phase.ROLL or state.phase == Phase.TRUNCATED
        over = decided or (between_turns and is_deadlocked(state, table))
        return Problem.ALREADY_OVER if over else Problem.NONE
    return Problem.NONE if shown else Problem.WRONG_ENDING
