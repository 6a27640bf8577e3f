"""How near an angler is to each goal, and so what one more of each item is worth."""

import numpy as np

from fly_envs.components import HATCH_COLOURS, GoalKind
from fly_envs.rules import scoring
from fly_envs.rules.state import FIRST_HATCH_ITEM, ITEMS, NONE
from kiddfly.authoring import (
    Record,
    compiled,
    fill_bytes,
    lowest_bit,
    nonzero_bits,
    record_dtype,
    without_lowest_bit,
)

POINT = 12

HOPES = record_dtype(
    ("sure", np.int32, (ITEMS,)),  # what one more of the item would pay at once
    ("likely", np.int32, (ITEMS,)),  # that, and a part of any goal that it brings nearer
    ("promise", np.int32),  # a part of each goal that is nearly met
    ("at_risk", np.int32),  # a part of each `most` goal that is only just held
    ("for_finishing", np.int32),
)
# Twelfths of a goal's points, by how many items are still missing.
_SHARE_OF_AN_ITEM = np.array([0, 12, 5, 3, 1])
_PROMISE = np.array([0, 5, 2, 1, 0])


@compiled
def _hope_for(hopes: Record, goal: Record, items: int, missing: int) -> None:
    """Each of the `items`, which is a bitmask, is one of those that the goal is `missing`."""
    missing = min(missing, len(_PROMISE) - 1)
    hopes.promise += goal.points * _PROMISE[missing]
    while items:
        hopes.likely[lowest_bit(items)] += goal.points * _SHARE_OF_AN_ITEM[missing]
        hopes.sure[lowest_bit(items)] += goal.points * POINT * (missing == 1)
        items = without_lowest_bit(items)


@compiled
def _hope_for_each(hopes: Record, goal: Record) -> None:
    items = nonzero_bits(goal.needs)
    while items:
        item = lowest_bit(items)
        hopes.sure[item] += goal.points * POINT * goal.needs[item]
        hopes.likely[item] += goal.points * POINT * goal.needs[item]
        items = without_lowest_bit(items)


@compiled
def _hope_for_set(hopes: Record, angler: Record, goal: Record) -> None:
    sets, items = scoring.complete_sets(angler, goal) + 1, nonzero_bits(goal.needs)
    lacking = missing = 0
    while items:
        item = lowest_bit(items)
        short = max(sets * goal.needs[item] - angler.items[item], 0)
        lacking, missing = lacking | (short > 0) << item, missing + short
        items = without_lowest_bit(items)
    _hope_for(hopes, goal, lacking, missing)


@compiled
def _hope_for_hatch(hopes: Record, angler: Record, goal: Record) -> None:
    sets, lacking = scoring.different_hatch_sets(angler, goal.size) + 1, 0
    for item in range(FIRST_HATCH_ITEM, FIRST_HATCH_ITEM + HATCH_COLOURS):
        lacking |= (angler.items[item] < sets) << item
    _hope_for(hopes, goal, lacking, sets * goal.size - scoring.usable_tokens(angler, sets))


@compiled
def _hope_for_most(hopes: Record, goal: Record, own: int, rival: int) -> None:
    items = nonzero_bits(goal.needs)
    if not scoring.meets_most(own, rival):
        _hope_for(hopes, goal, items, max(rival - own, 1))
        return
    risk = goal.points * _PROMISE[min(max(own - rival, 0) + 1, len(_PROMISE) - 1)]
    hopes.at_risk += risk
    while items:
        hopes.likely[lowest_bit(items)] += risk
        items = without_lowest_bit(items)


@compiled
def find_hopes(state: Record, table: Record, seat: int, hopes: Record) -> None:
    """A kind of goal that a variant adds counts only once it has paid."""
    angler = state.anglers[seat]
    goals = scoring.goals_held(angler, table)
    fill_bytes(hopes, 0)
    while goals:
        goal = table.goals[lowest_bit(goals)]
        if goal.kind == GoalKind.EACH:
            _hope_for_each(hopes, goal)
        elif goal.kind == GoalKind.SET:
            _hope_for_set(hopes, angler, goal)
        elif goal.kind == GoalKind.MOST:
            rival = scoring.best_rivals_count(state, table, seat, goal)
            _hope_for_most(hopes, goal, scoring.items_counted(angler, goal), rival)
        elif goal.kind == GoalKind.DIFFERENT_HATCH:
            _hope_for_hatch(hopes, angler, goal)
        elif goal.kind == GoalKind.FIRST_TO_FINISH and state.finisher == NONE:
            hopes.for_finishing += goal.points * POINT
        goals = without_lowest_bit(goals)
