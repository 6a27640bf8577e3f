"""The hand: all that an added effect sees and may change. No change can break a position."""

import numpy as np

from fly_envs.components import DIE_FACES, HATCH_COLOURS, MAX_FINESSE, REEL_SPACES
from fly_envs.rules.effects import change_die, changeable_die
from fly_envs.rules.state import COLOURS, MAX_EXTRA, NONE, Die
from kiddfly.authoring import Record, compiled, fill_bytes, record_dtype

_NUMBERS = ["amount", "choice", "draw", "landed", "laps_left"]
_CHANGEABLE = ["die", "finesse", "fly", "drag", "extra_strikes", "extra_drifts", "reel"]
HAND = record_dtype(
    *[(name, np.int64) for name in _NUMBERS + _CHANGEABLE],
    ("has_fish", np.bool_),
    ("can_cast", np.bool_),
)
BLANK_HANDS = np.zeros(1, HAND)


@compiled
def within(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@compiled
def show_hand(state: Record, effect: Record, choice: int, hand: Record) -> None:
    """As it is once the effect has been paid for."""
    angler, turn = state.anglers[state.player], state.turn
    fill_bytes(hand, 0)
    hand.amount, hand.choice = effect.amount, choice
    hand.landed, hand.laps_left = angler.landed_count, angler.laps_left
    hand.die, hand.finesse = changeable_die(state), angler.finesse - effect.cost
    hand.fly, hand.drag = angler.fly, angler.drag
    hand.extra_strikes, hand.extra_drifts = turn.extra_strikes, turn.extra_drifts
    hand.has_fish = angler.line != NONE
    hand.can_cast = turn.stage == Die.TAKEN and angler.line == NONE


@compiled
def adopt_hand(state: Record, hand: Record) -> int:
    """Keep those changes that the position allows. Returns how far the reel turns."""
    angler, turn = state.anglers[state.player], state.turn
    angler.finesse = within(hand.finesse, 0, MAX_FINESSE)
    if changeable_die(state):
        change_die(state, within(hand.die, 1, DIE_FACES))
    if angler.line != NONE:
        angler.drag = hand.drag != 0
        return within(hand.reel, 0, COLOURS * REEL_SPACES)
    angler.fly = within(hand.fly, 0, HATCH_COLOURS - 1)
    if turn.stage == Die.TAKEN:
        turn.extra_strikes = within(hand.extra_strikes, 0, MAX_EXTRA)
        turn.extra_drifts = within(hand.extra_drifts, 0, MAX_EXTRA)
    return 0
