"""The situations whose coverage the fuzzer reports, spotted from before and after a step."""

from enum import IntEnum
from typing import Any

from fly_envs.components import EffectKind
from fly_envs.rules import cast, effects, reel, scoring
from fly_envs.rules.actions import Action, Outcome
from fly_envs.rules.rounds import WAITING_TILE
from fly_envs.rules.state import GREEN, NONE, REEL_SPACES, YELLOW, Momentum, Phase, total
from kiddfly.authoring import Record, compiled, count_bits, lowest_bit, when, without_lowest_bit


class Situation(IntEnum):
    # These nine are in the order of EffectKind, and the next five in that of GoalKind.
    EFFECT_FINESSE = 0
    EFFECT_DIE_UP = 1
    EFFECT_DIE_DOWN = 2
    EFFECT_DIE_FLIP = 3
    EFFECT_CHANGE_FLY = 4
    EFFECT_DRAG = 5
    EFFECT_REEL = 6
    EFFECT_EXTRA_STRIKE = 7
    EFFECT_EXTRA_DRIFT = 8
    GOAL_EACH_PAID = 9
    GOAL_SET_PAID = 10
    GOAL_MOST_PAID = 11
    GOAL_DIFFERENT_HATCH_PAID = 12
    GOAL_FIRST_TO_FINISH_PAID = 13
    FINESSE_DIE = 14
    FINESSE_STRIKE = 15
    FINESSE_DRAG = 16
    FINESSE_FLY = 17
    FINESSE_HATCH = 18
    STACKED_EXTRA_STRIKES = 19
    CAST_STOPPED_BY_CHOICE = 20
    HIT_ON_THE_FOURTH_CARD = 21
    TWO_PILES_IN_REACH = 22
    DECK_USED_UP = 23
    REEL_DOES_NOT_MOVE = 24
    GREEN_FISH_ON_SPACE_5 = 25
    YELLOW_FISH_ON_SPACE_5 = 26
    MOMENTUM_FLIPPED_BY_CHOICE = 27
    MOMENTUM_SPACE_BY_ITS_OWN_TILE = 28
    EIGHTH_FISH = 29
    MOST_GOAL_TAKEN_AWAY = 30
    BAG_REFILLED = 31
    TILE_LEFT_SHORT = 32
    # By the byte of `scoring.standing` that decides.
    TIE_BROKEN_BY_GREEN = 33
    TIE_BROKEN_BY_BLACK = 34
    TIE_BROKEN_BY_YELLOW = 35
    SHARED_WIN = 36


@compiled
def spot(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
    seen = 0
    if before.phase < Phase.STRIKE:
        seen = _spot_action(before, after, table, action)
    elif before.phase == Phase.STRIKE:
        seen = when(
            (action == Outcome.HIT) & (before.cast.misses == 3), Situation.HIT_ON_THE_FOURTH_CARD
        )
    elif before.phase == Phase.FISH:
        seen = when(total(before.deck) == 0, Situation.DECK_USED_UP)
    elif before.phase == Phase.ROCK:
        seen = when(
            count_bits(cast.piles_in_reach(before, table)) > 1, Situation.TWO_PILES_IN_REACH
        )
    for seat in range(table.players):
        dropped = after.anglers[seat].score < before.anglers[seat].score
        seen |= when(dropped, Situation.MOST_GOAL_TAKEN_AWAY)
    if after.phase == Phase.HATCH:
        seen |= when(total(after.bag) > total(before.bag), Situation.BAG_REFILLED)
    elif after.phase == Phase.ROLL and before.phase != Phase.ROLL:
        is_short = total(after.tiles[WAITING_TILE]) < after.tile_sizes[WAITING_TILE]
        seen |= when(is_short, Situation.TILE_LEFT_SHORT)
    elif after.phase == Phase.FINISHED:
        seen |= _spot_final_scores(after, table)
    return seen


@compiled
def _spot_action(before: Record, after: Record, table: Record, action: int) -> int:
    angler, kind, seen = before.anglers[before.player], 0, 0
    if action == Action.MOMENTUM_USE:
        kind = effects.momentum_effect(before, table).kind
    elif Action.SKILL <= action < Action.FINESSE_UP:
        kind = table.skills[action - Action.SKILL].kind
    elif action == Action.REEL:
        steps = before.turn.die - reel.strength_on_line(angler, table)
        on_five = steps > 0 and (angler.handle + steps) % REEL_SPACES == reel.COLOUR_SPACE
        colour = reel.colour_of(table, angler.line)
        seen = (
            when(steps <= 0, Situation.REEL_DOES_NOT_MOVE)
            | when(on_five & (colour == GREEN), Situation.GREEN_FISH_ON_SPACE_5)
            | when(on_five & (colour == YELLOW), Situation.YELLOW_FISH_ON_SPACE_5)
        )
    landed = angler.line != NONE and after.anglers[before.player].line == NONE
    stacks = (kind == EffectKind.EXTRA_STRIKE) & (before.turn.extra_strikes > 0)
    own_tile = (after.phase == Phase.MOMENTUM) & (after.turn.momentum == Momentum.RESOLVING)
    return (
        seen
        | 1 << kind >> 1
        | when(Action.FINESSE_UP <= action <= Action.FINESSE_DOWN, Situation.FINESSE_DIE)
        | when(action == Action.FINESSE_STRIKE, Situation.FINESSE_STRIKE)
        | when(action == Action.FINESSE_DRAG, Situation.FINESSE_DRAG)
        | when(Action.FINESSE_FLY <= action < Action.HATCH_UP, Situation.FINESSE_FLY)
        | when(action >= Action.HATCH_UP, Situation.FINESSE_HATCH)
        | when(stacks, Situation.STACKED_EXTRA_STRIKES)
        | when(action == Action.STOP, Situation.CAST_STOPPED_BY_CHOICE)
        | when(action == Action.MOMENTUM_FLIP, Situation.MOMENTUM_FLIPPED_BY_CHOICE)
        | when(own_tile, Situation.MOMENTUM_SPACE_BY_ITS_OWN_TILE)
        | when(landed & (angler.landed_count == 7), Situation.EIGHTH_FISH)
    )


@compiled
def _spot_final_scores(state: Record, table: Record) -> int:
    seen, best, second = 0, -1, -1
    for seat in range(table.players):
        goals = scoring.goals_held(state.anglers[seat], table)
        while goals:
            goal = table.goals[lowest_bit(goals)]
            is_met = scoring.times_met(state, table, seat, goal) > 0
            seen |= when(is_met, Situation.GOAL_EACH_PAID + goal.kind - 1)
            goals = without_lowest_bit(goals)
        standing = scoring.standing(state.anglers[seat])
        best, second = max(best, standing), max(second, min(best, standing))
    for byte in range(3):
        decides = 0 < (best ^ second) >> 8 * byte < 256
        seen |= when(decides, Situation.TIE_BROKEN_BY_GREEN + byte)
    return seen | when(best == second, Situation.SHARED_WIN)
