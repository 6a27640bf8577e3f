"""The kernels that loop over the chosen slots of a batch."""

from typing import Any

import numpy as np

from kiddfly.compiler.memory import prefetch
from kiddfly.compiler.specialise import compiled
from kiddfly.engine import play, stepper
from kiddfly.engine.kernels import Integers, Workspace
from kiddfly.engine.stepper import Report, Slots, Style, table_of

_AHEAD = 2  # a slot's memory is asked for this many slots early


@compiled
def _slot_in(chosen: Any, row: int) -> Any:
    """Unsigned, so that no array is tested for a negative index. That saves 7% of a step."""
    return np.uint32(chosen[row])


def step(
    games: Slots, report: Report, style: Style, bot: Workspace, chosen: Integers, commands: Integers
) -> bool:
    """Returns whether anyone was paid."""
    was_paid = False
    for row in range(len(chosen)):
        ahead = _slot_in(chosen, min(row + _AHEAD, len(chosen) - 1))
        prefetch(games.states[ahead])
        prefetch(report.views[ahead])
        was_paid |= stepper.step(games, report, style, bot, _slot_in(chosen, row), commands[row])
    return was_paid


def first_illegal(games: Slots, chosen: Integers, actions: Integers) -> int:
    """The first row whose action is not legal, or -1."""
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        table = table_of(games, games.slots[index])
        if not play.is_legal(games.states[index], table, actions[row]):
            return row
    return -1


def sample_actions(games: Slots, chosen: Integers, actions: Integers) -> None:
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        state, slot = games.states[index], games.slots[index]
        table = table_of(games, slot)
        actions[row], slot.choices = play.random_action(state, table, slot.choices)
