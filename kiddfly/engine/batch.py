"""The kernels that loop over the chosen slots of a batch."""

from typing import Any

import numpy as np

from kiddfly.compiler.memory import fill_bytes, prefetch
from kiddfly.compiler.specialise import compiled, compiled_apart
from kiddfly.engine import play, stepper
from kiddfly.engine.kernels import Integers, Workspace
from kiddfly.engine.stepper import Legal, Report, SlotArray, Slots, Style
from kiddfly.engine.streams import episode_draw

_FIT_IN_CACHE, _AHEAD = 8192, 2  # in a larger batch, memory is asked for so many slots early


@compiled
def _slot_in(chosen: Any, row: int) -> Any:
    """Unsigned, so that no array is tested for a negative index. That saves 7% of a step."""
    return np.uint32(chosen[row])


@compiled_apart
def _clear(report: Report, chosen: Any) -> None:
    """Wipe out the rewards and endings of an earlier step, and whatever a user wrote there."""
    if len(chosen) == len(report.rewards):
        fill_bytes(report.rewards, 0)
        fill_bytes(report.terminated, 0)
        fill_bytes(report.truncated, 0)
        fill_bytes(report.final_places, 0)
        return
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        report.terminated[index] = report.truncated[index] = False
        fill_bytes(report.rewards[index], 0)
        if len(report.final_places):
            report.final_places[index] = 0


def step(
    games: Slots, style: Style, bot: Workspace, report: Report, chosen: Integers, commands: Integers
) -> bool:
    """Returns whether anyone was paid."""
    _clear(report, chosen)
    was_paid = False
    for row in range(len(chosen)):
        if len(chosen) > _FIT_IN_CACHE:
            ahead = _slot_in(chosen, min(row + _AHEAD, len(chosen) - 1))
            prefetch(games.states[ahead])
            prefetch(report.views[ahead])
        was_paid |= stepper.step(games, report, style, bot, _slot_in(chosen, row), commands[row])
    return was_paid


def first_illegal(legal: Legal, chosen: Integers, actions: Integers) -> int:
    """The first row whose action is not legal, or -1."""
    for row in range(len(chosen)):
        if not play.has_action(legal[_slot_in(chosen, row)].words, actions[row]):
            return row
    return -1


def sample_actions(legal: Legal, slots: SlotArray, chosen: Integers, actions: Integers) -> None:
    for row in range(len(chosen)):
        index = _slot_in(chosen, row)
        slot = slots[index]
        actions[row], slot.choices = play.draw_action(legal[index].words, slot.choices)


def draw_for_episodes(
    slots: SlotArray, chosen: Integers, ahead: int, purpose: int, count: int, drawn: Integers
) -> None:
    for row in range(len(chosen)):
        slot = slots[chosen[row]]
        episode = slot.episodes - 1 + ahead
        drawn[row] = episode_draw(slot.seed, slot.game_index, episode, purpose, count)
