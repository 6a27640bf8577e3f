"""Changing the die that the player has taken."""

from fly_envs.rules.points import may_change_die
from fly_envs.rules.state import Die
from kiddfly.authoring import Record, compiled


@compiled
def changeable_die(state: Record) -> int:
    """Its pips, or 0 if there is no die that may be changed."""
    turn = state.turn
    return int(turn.die if turn.stage == Die.TAKEN and may_change_die(False) else turn.used_die)


@compiled
def change_die(state: Record, pips: int) -> None:
    turn = state.turn
    if turn.used_die:
        state.anglers[state.player].dice_total += pips - turn.used_die
        turn.used_die = pips
    else:
        turn.die = pips
