"""Loyal Captain: surround the enemy's groups, and be the last who can move."""

from typing import Any

from kidd_envs.rules import common
from kidd_envs.rules.bitboards import (
    HATCH_SLOTS,
    arrivals_from,
    slots_at,
    slots_of,
    spaces_filled_by,
    spaces_of,
    step_forward,
)
from kidd_envs.rules.common import Phase, Problem
from kiddfly.authoring import Record, compiled, count_bits

STATE_DTYPE = common.state_dtype(2)
PHASES = (Phase.TURN, Phase.WON, Phase.TRUNCATED)
ENDINGS: dict[int, str] = {Phase.WON: "no move left", Phase.TRUNCATED: "turn limit"}


@compiled
def may_place(own_fresh: int, enemy_fresh: int) -> bool:
    """Whether the player may place: always. Not asked on an empty deck."""
    return True


@compiled
def wins_when_stuck(own_tokens: int, enemy_tokens: int) -> bool:
    """Whether a player who cannot move wins, given the tokens on the deck: never."""
    return False


POINTS = (may_place, wins_when_stuck)


@compiled
def legal_actions(state: Record, table: Record) -> tuple[int]:
    return (state.arrivals,)


@compiled
def steps_and_placements(state: Record, table: Record, seat: int) -> int:
    empty = common.empty_slots(state)
    own, enemy = common.fresh_tokens(state, seat), common.fresh_tokens(state, 1 - seat)
    is_allowed = may_place(own, enemy) or not common.all_tokens(state)
    placements = common.placements(state, seat, empty) if is_allowed else 0
    return step_forward(table, state.tokens[seat]) & empty | placements


@compiled
def winner_if_stuck(state: Record, seat: int) -> int:
    own, enemy = count_bits(state.tokens[seat]), count_bits(state.tokens[1 - seat])
    return seat if wins_when_stuck(own, enemy) else 1 - seat


@compiled
def surrounded_groups(state: Record, table: Record, seat: int) -> int:
    """The spaces of all of a seat's surrounded groups.

    Ruling: which way a group's own members face does not matter.
    """
    own = spaces_of(state.tokens[seat])
    # An enemy closes a path unless its back is to it, which is to say if it could step along it.
    closed = step_forward(table, state.tokens[1 - seat]) | HATCH_SLOTS
    shut_in = own & spaces_filled_by(closed | arrivals_from(table, own))
    # A token with an open path frees its neighbours, and they theirs.
    while shut_in:
        freed = shut_in & spaces_of(arrivals_from(table, own & ~shut_in))
        if not freed:
            break
        shut_in ^= freed
    return shut_in


@compiled
def remove_surrounded_groups(state: Record, table: Record, seat: int) -> None:
    surrounded = surrounded_groups(state, table, seat)
    if surrounded:
        state.tokens[seat] &= ~slots_of(surrounded)


@compiled
def apply_action(state: Record, table: Record, slot: int) -> None:
    """Place or step, and remove the groups that are then surrounded.

    Ruling: the mover's surrounded groups leave too, after the opponent's. Only a placement can
    cause that, and it is legal.
    Ruling: there is no repetition rule, but a game is truncated after `max_turns` turns. An ending
    on that same turn comes first.
    """
    mover, opponent = state.player, 1 - state.player
    placing = common.is_placement(slot)
    origin = 0 if placing else slots_at(table.behind[slot])
    state.tokens[mover] = state.tokens[mover] & ~origin | 1 << slot
    state.reserve[mover] -= placing
    remove_surrounded_groups(state, table, opponent)
    if placing:  # a step leaves an empty space behind it, so it cannot shut its own group in
        remove_surrounded_groups(state, table, mover)

    state.turns += 1
    state.player = opponent
    state.arrivals = steps_and_placements(state, table, opponent)
    if not state.arrivals:
        common.end_game(state, Phase.WON, winner_if_stuck(state, opponent))
    elif state.turns == table.max_turns:
        common.end_game(state, Phase.TRUNCATED, 0)


@compiled
def scores(state: Record, table: Record, out: Any) -> None:
    """The enemy tokens that have left the game."""
    for seat in range(2):
        out[1 - seat] = table.tokens_each - state.reserve[seat] - count_bits(state.tokens[seat])


@compiled
def refresh(state: Record, table: Record) -> None:
    over = common.is_over(state)
    state.arrivals = 0 if over else steps_and_placements(state, table, state.player)


@compiled
def check(state: Record, table: Record) -> int:
    problem = common.check_common(state, table)
    if problem:
        return problem
    if surrounded_groups(state, table, 0) | surrounded_groups(state, table, 1):
        return Problem.SURROUNDED
    if state.phase == Phase.TURN and not state.arrivals:
        return Problem.NO_ACTION
    if state.phase != Phase.WON:
        return Problem.NONE
    for seat in range(2):
        is_stuck = not steps_and_placements(state, table, seat)
        if is_stuck and winner_if_stuck(state, seat) == state.player:
            return Problem.NONE
    return Problem.WRONG_ENDING
