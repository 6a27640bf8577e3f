"""What must be true of every solo position, and the situations that the fuzzer counts.

Both add to those of the game for two to four.
"""

from enum import IntEnum
from typing import Any

from fly_envs import fuzzing
from fly_envs.components import ROWS
from fly_envs.fuzzing import Situation
from fly_envs.rules import checks
from fly_envs.rules.actions import Outcome
from fly_envs.rules.checks import Problem
from fly_envs.rules.scoring import standing
from fly_envs.rules.state import (
    FIRST_HATCH_ITEM,
    FISH_TO_FINISH,
    MAX_LANDED,
    NONE,
    Die,
    Phase,
    is_in_turn,
    is_over,
    total,
)
from fly_envs.solo import day
from fly_envs.solo.day import PLAYER, SILENT
from kiddfly.authoring import Record, compiled, lowest_bit, named, nonzero_bits, when


class SoloProblem(IntEnum):
    CATCH = max(Problem) + 1
    SILENT_CAST = CATCH + 1
    LATE_HATCH = CATCH + 2
    MISSES = CATCH + 3


PROBLEMS: dict[int, str] = {
    **checks.PROBLEMS,
    Problem.TOKENS: f"the hatch tokens of a colour come to more than {day.TOKENS_PER_COLOUR}",
    Problem.BOARDS: "the player gets a reel board once the fish are dealt",
    Problem.DICE: "the dice left and taken do not fit a round of three turns",
    SoloProblem.CATCH: "the Silent Angler has more tokens than fish, or has fish in setup",
    SoloProblem.SILENT_CAST: "the Silent Angler's cast does not fit this phase",
    SoloProblem.LATE_HATCH: "no token is drawn from the bag after setup",
    SoloProblem.MISSES: "the Silent Angler has missed more casts than fit in the rounds played",
}


@compiled
def check(state: Record, table: Record) -> int:
    problem = checks.check_pieces(state, table) or _check_catch(state)
    if problem:
        return problem
    if state.player == SILENT:
        problem = _check_silent_turn(state, table) or _check_silent_cast(state, table)
    else:
        problem = checks.check_play(state, table) or _check_players_round(state, table)
    return problem or _check_misses(state)


@compiled
def _check_catch(state: Record) -> int:
    rival = state.anglers[SILENT]
    if not checks.fits_finisher(state, SILENT):
        return Problem.FINISHER
    if rival.landed_count >= FISH_TO_FINISH and not (state.player == SILENT or is_over(state)):
        return Problem.FINISHER
    in_setup = state.phase in (Phase.DEAL, Phase.BOARD)
    if in_setup and rival.landed_count:
        return SoloProblem.CATCH
    tokens = total(rival.items[FIRST_HATCH_ITEM:]) + day.is_taking_token(state)
    return SoloProblem.CATCH if tokens > rival.landed_count else Problem.NONE


@compiled
def _check_misses(state: Record) -> int:
    casts = day.MAX_CASTS * state.rounds
    if state.player == SILENT:
        casts += day.MAX_CASTS - state.dice_left - (state.phase == Phase.STRIKE)
    return SoloProblem.MISSES if state.missed_casts > casts else Problem.NONE


@compiled
def _check_players_round(state: Record, table: Record) -> int:
    if state.phase == Phase.HATCH and state.rounds:
        return SoloProblem.LATE_HATCH
    needs_a_die = state.turn.stage == Die.UNTAKEN
    if is_in_turn(state) and day.dice_to_take(state, table) < needs_a_die:
        return Problem.DICE
    return Problem.NONE


@compiled
def _check_silent_turn(state: Record, table: Record) -> int:
    turn = state.turn
    if state.rounds >= table.max_rounds:
        return Problem.ROUNDS
    if day.dice_to_take(state, table) >= 0:
        return Problem.DICE
    may_yet_land = state.phase in (Phase.STRIKE, Phase.FISH)
    if state.anglers[SILENT].landed_count + state.dice_left + may_yet_land > MAX_LANDED:
        return Problem.FINISHER
    extras = turn.extra_strikes | turn.extra_drifts
    has_begun = turn.die | turn.used_die | turn.stage | turn.momentum | turn.skills_used | extras
    return Problem.TURN if has_begun or state.anglers[PLAYER].fly == NONE else Problem.NONE


@compiled
def _check_silent_cast(state: Record, table: Record) -> int:
    fly, phase = state.cast, state.phase
    if state.dice_left and lowest_bit(nonzero_bits(state.dice)) < fly.space // ROWS:
        return Problem.DICE
    if fly.drifts_left | fly.draws_left | fly.misses or table.is_rock[fly.space]:
        return SoloProblem.SILENT_CAST
    has_fish = state.river[fly.space] != NONE
    if phase in (Phase.STRIKE, Phase.FISH):
        return Problem.NONE if has_fish else SoloProblem.SILENT_CAST
    if has_fish or phase not in (Phase.HATCH, Phase.RESTOCK):
        return SoloProblem.SILENT_CAST
    supply = day.tokens_in_reach(state) if phase == Phase.HATCH else total(state.deck)
    return Problem.NONE if supply else Problem.NOTHING_TO_DRAW


class SoloSituation(IntEnum):
    SILENT_HIT_IN_ROW_1 = max(Situation) + 1
    SILENT_HIT_WITH_NO_TOKEN = SILENT_HIT_IN_ROW_1 + 1
    SILENT_CAST_AT_NO_FISH = SILENT_HIT_IN_ROW_1 + 2
    BOTH_LAND_SEVEN = SILENT_HIT_IN_ROW_1 + 3
    PLAYER_WINS = SILENT_HIT_IN_ROW_1 + 4


# No token is drawn after setup, so these mean nothing here.
_OF_THE_BAG = 1 << Situation.BAG_REFILLED | 1 << Situation.TILE_LEFT_SHORT
SITUATIONS = {
    **{bit: name for bit, name in fuzzing.SITUATIONS.items() if not _OF_THE_BAG >> bit & 1},
    **named(SoloSituation),
}


@compiled
def spot(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
    seen = fuzzing.spot(before, after, table, action, memo) & ~_OF_THE_BAG
    misses_drawn = 0
    if before.player == SILENT and before.phase == Phase.FISH:
        has_token = day.tokens_in_reach(before) > 0
        seen |= when(before.cast.space % ROWS == 0, SoloSituation.SILENT_HIT_IN_ROW_1)
        seen |= when(not has_token, SoloSituation.SILENT_HIT_WITH_NO_TOKEN)
    elif before.player == SILENT and action == Outcome.MISS:
        misses_drawn = 1
    without_a_card = after.missed_casts - before.missed_casts > misses_drawn
    seen |= when(without_a_card, SoloSituation.SILENT_CAST_AT_NO_FISH)
    if after.phase == Phase.FINISHED:
        player, rival = after.anglers[PLAYER], after.anglers[SILENT]
        fewer_fish = min(player.landed_count, rival.landed_count)
        seen |= when(fewer_fish >= FISH_TO_FINISH, SoloSituation.BOTH_LAND_SEVEN)
        seen |= when(standing(player) > standing(rival), SoloSituation.PLAYER_WINS)
    return seen
