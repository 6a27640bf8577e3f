"""How good a solo position looks to the bots, weighed in points as in `fly_envs.heuristics`."""

import math
from typing import Any

from fly_envs.components import COLUMNS, ROWS, STRIKE_CARDS
from fly_envs.heuristics import holdings, turn_under_way
from fly_envs.rules import rounds
from fly_envs.rules.state import NONE, Phase, is_in_turn
from fly_envs.solo import day
from fly_envs.solo.day import PLAYER, SILENT
from kiddfly.authoring import Record, compiled

_TURN = 2.2  # a die yet to be taken
_SILENT_FISH = 6.5  # with its token, and its part in the common goals
_USUAL_ODDS = 0.5  # of a hit, with a die that is not yet rolled
_LEAD_SCALE = 40.0  # a lead of this much is worth a return of 0.7
_MISS = 1 - 1 / STRIKE_CARDS


@compiled
def _cast_worth(table: Record, odds: float) -> float:
    """To the Silent Angler, of a cast with these odds of a hit."""
    return float(odds * _SILENT_FISH + (1 - odds) * table.miss_points)


@compiled
def _odds_of_a_hit(state: Record, column: int, rows: int) -> float:
    miss = 1.0
    for row in range(rows):
        miss *= 1.0 if state.river[column * ROWS + row] == NONE else _MISS
    return 1 - miss


@compiled
def _silent_prospects(state: Record, table: Record) -> float:
    """What it is likely to score in the rest of this round."""
    casts = rounds.dice_to_roll(state, table) - day.TURNS
    if not (state.player == SILENT or is_in_turn(state)):
        return casts * _cast_worth(table, _USUAL_ODDS)
    worth = 0.0
    for column in range(COLUMNS):
        worth += state.dice[column] * _cast_worth(table, _odds_of_a_hit(state, column, ROWS))
    if state.player == PLAYER:
        return float(worth * casts / state.dice_left)  # any of the dice may be left to it
    column, row = divmod(state.cast.space, ROWS)
    if state.phase == Phase.STRIKE:
        return worth + _cast_worth(table, _odds_of_a_hit(state, column, row + 1))
    return worth + _SILENT_FISH if state.phase == Phase.FISH else worth


@compiled
def _player_prospects(state: Record, table: Record) -> float:
    worth = holdings(state, table, state.anglers[PLAYER])
    if state.player == SILENT:
        return worth
    if not is_in_turn(state):
        return worth + _TURN * day.TURNS
    return worth + _TURN * day.dice_to_take(state, table) + turn_under_way(state, table)


@compiled
def evaluate(state: Record, table: Record, out: Any) -> None:
    """The player's likely lead; if only winning pays, the likely return."""
    lead = state.anglers[PLAYER].score + _player_prospects(state, table)
    lead -= state.anglers[SILENT].score + _silent_prospects(state, table)
    # Unlike tanh, this never rounds to 1 or -1, so the bots still try when far ahead or behind.
    out[PLAYER] = lead if table.pays_score else lead / math.hypot(lead, _LEAD_SCALE)
