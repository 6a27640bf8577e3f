"""The state, the actions and the rules that the three games share."""

from enum import IntEnum
from typing import Any

import numpy as np

from kidd_envs.deck import SPACES
from kidd_envs.rules import bitboards
from kidd_envs.rules.bitboards import ALL_SLOTS, HATCH_SLOTS, SLOTS, slots_at, slots_of, spaces_of
from kiddfly import CHANCE, TERMINAL
from kiddfly.authoring import Record, action_bits, compiled, count_bits, record_dtype

# Actions below FIRST_PICK are arrivals, numbered by slot; arriving through a hatch is placing.
FIRST_PICK = SLOTS
ACTIONS_WITH_PICKS = SLOTS + SPACES


class Phase(IntEnum):
    TURN = 0  # place or move, as the player likes
    PLACE = 1
    PICK = 2
    MOVE = 3  # the picked token arrives
    RESCUE = 4  # the freed token steps
    ROLL = 5
    # The rest are endings. `player` is the winner in the first three, and otherwise 0.
    WON = 6
    MAJORITY = 7
    DEADLOCK = 8
    DRAWN = 9
    TRUNCATED = 10


class Problem(IntEnum):
    NONE = 0
    CROWDED = 1
    TOO_MANY_TOKENS = 2
    TOKENS_UNACCOUNTED = 3
    NO_ACTION = 4
    PAST_LIMIT = 5
    WRONG_PLAYER = 6
    WRONG_ENDING = 7
    ALREADY_OVER = 8
    WRONG_OPENING = 9
    WRONG_PICK = 10
    WRONG_ROLL = 11
    SURROUNDED = 12
    STRAY_PRISONER = 13


PROBLEMS: dict[int, str] = {
    Problem.CROWDED: "two tokens share a space",
    Problem.TOO_MANY_TOKENS: "there are more tokens on the deck and in reserve than the game has",
    Problem.TOKENS_UNACCOUNTED: "tokens on the deck, in reserve and held prisoner do not add up",
    Problem.NO_ACTION: "the player to move has no legal action",
    Problem.PAST_LIMIT: "the turn count does not fit max_turns",
    Problem.WRONG_PLAYER: "that player cannot be the one to move",
    Problem.WRONG_ENDING: "the tokens do not show that ending",
    Problem.ALREADY_OVER: "the game would already be over",
    Problem.WRONG_OPENING: "the turn count, phase and tokens disagree about the opening",
    Problem.WRONG_PICK: "`picked` must be the mover's token, in the move and rescue phases only",
    Problem.WRONG_ROLL: "`roll` must be given in the pick and move phases only",
    Problem.SURROUNDED: "a surrounded group is still on the deck",
    Problem.STRAY_PRISONER: "a prisoner is on an empty space or under a fresh token",
}


def state_dtype(seats: int, *extra: tuple[Any, ...]) -> np.dtype[Any]:
    return record_dtype(
        ("tokens", np.int64, (seats,)),  # each seat's slots
        ("arrivals", np.int64),  # the legal ones, kept because finding them also ends the turn
        ("turns", np.int32),
        *extra,
        ("reserve", np.int8, (seats,)),
        ("player", np.int8),
        ("phase", np.int8),
    )


TABLE_DTYPE = record_dtype(
    *bitboards.DECK_FIELDS,
    ("max_turns", np.int64),
    ("players", np.int64),
    ("tokens_each", np.int64),
    ("opening_turns", np.int64),
    ("majority_wins", np.bool_),
)


@compiled
def reset(state: Record, table: Record) -> None:
    for seat in range(table.players):
        state.reserve[seat] = table.tokens_each
    state.phase = Phase.PLACE if table.opening_turns else Phase.TURN
    state.arrivals = HATCH_SLOTS


@compiled
def all_tokens(state: Record) -> int:
    tokens = 0
    for seat in range(len(state.tokens)):
        tokens |= state.tokens[seat]
    return tokens


@compiled
def empty_slots(state: Record) -> int:
    return ALL_SLOTS & ~slots_of(spaces_of(all_tokens(state)))


@compiled
def fresh_tokens(state: Record, seat: int) -> int:
    return count_bits(state.tokens[seat] & HATCH_SLOTS)


@compiled
def placements(state: Record, seat: int, empty: int) -> int:
    return HATCH_SLOTS & empty if state.reserve[seat] > 0 else 0


@compiled
def is_pick(action: int) -> bool:
    return action >= FIRST_PICK


@compiled
def is_placement(slot: int) -> bool:
    return HATCH_SLOTS >> slot & 1 != 0


@compiled
def place(state: Record, slot: int) -> None:
    state.reserve[state.player] -= 1
    state.tokens[state.player] |= 1 << slot


@compiled
def picked_token(state: Record) -> int:
    """The bitmask of the token that is moving, or of the capturer whose freed comrade is."""
    return int(state.tokens[state.player] & slots_at(state.picked))


@compiled
def has_picked(state: Record, table: Record) -> bool:
    return bool(state.phase == Phase.MOVE)


@compiled
def end_game(state: Record, ending: int, winner: int) -> None:
    state.phase = ending
    state.player = winner
    state.arrivals = 0


@compiled
def is_over(state: Record) -> bool:
    return bool(state.phase >= Phase.WON)


@compiled
def is_truncated(state: Record) -> bool:
    return bool(state.phase == Phase.TRUNCATED)


@compiled
def ending(state: Record, table: Record) -> int:
    return int(state.phase)


@compiled
def current_player(state: Record) -> int:
    if is_over(state):
        return TERMINAL
    return CHANCE if state.phase == Phase.ROLL else int(state.player)


@compiled
def arrivals_and_picks(state: Record, table: Record) -> tuple[int, int]:
    """The legal actions as two bitmasks: picks follow the arrivals, and run on into the second."""
    first = state.arrivals | action_bits(FIRST_PICK, state.picks, 0)
    return first, action_bits(FIRST_PICK, state.picks, 1)


@compiled
def returns(state: Record, table: Record, out: Any) -> None:
    if state.phase in (Phase.WON, Phase.MAJORITY, Phase.DEADLOCK):
        for seat in range(table.players):
            out[seat] = 1.0 if seat == state.player else -1.0 / (table.players - 1)


@compiled
def put_mover_first(state: Record, table: Record) -> bool:
    """Two players may change places, except in the opening, where the count says who is to move."""
    if state.player == 0 or state.turns < table.opening_turns:
        return False
    state.tokens[0], state.tokens[1] = state.tokens[1], state.tokens[0]
    state.reserve[0], state.reserve[1] = state.reserve[1], state.reserve[0]
    state.player = 0
    return True


@compiled
def check_common(state: Record, table: Record) -> int:
    count = 0
    for seat in range(len(state.tokens)):
        on_deck = count_bits(state.tokens[seat])
        count += on_deck
        allowed = table.tokens_each if seat < table.players else 0
        if state.reserve[seat] < 0 or on_deck + state.reserve[seat] > allowed:
            return Problem.TOO_MANY_TOKENS
    if count != count_bits(spaces_of(all_tokens(state))):
        return Problem.CROWDED
    has_no_winner = state.phase in (Phase.DRAWN, Phase.TRUNCATED)
    if not 0 <= state.player < (1 if has_no_winner else table.players):
        return Problem.WRONG_PLAYER
    turns_left = table.max_turns - state.turns
    if turns_left < (0 if is_over(state) else 1) or (is_truncated(state) and turns_left > 0):
        return Problem.PAST_LIMIT
    if state.turns < table.opening_turns:
        return _check_opening(state, table)
    return Problem.NONE


@compiled
def _check_opening(state: Record, table: Record) -> int:
    is_due = state.phase == Phase.PLACE and state.player == state.turns % table.players
    if not (is_due or is_truncated(state)):
        return Problem.WRONG_OPENING
    for seat in range(table.players):
        placed = (state.turns + table.players - 1 - seat) // table.players
        if fresh_tokens(state, seat) != placed or state.reserve[seat] != table.tokens_each - placed:
            return Problem.WRONG_OPENING
    return Problem.NONE


@compiled
def check_choices(state: Record) -> int:
    """For the games in which a token is picked before it moves."""
    if state.phase == Phase.MOVE or state.phase == Phase.RESCUE:
        if not picked_token(state):
            return Problem.WRONG_PICK
    elif state.picked != 0:
        return Problem.WRONG_PICK
    if current_player(state) >= 0 and not state.arrivals | state.picks:
        return Problem.NO_ACTION
    return Problem.NONE
