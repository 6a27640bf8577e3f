"""What the fuzzer needs: scrambled components to play on, and the situations that it counts."""

import random
from enum import IntEnum
from typing import Any

from fly_envs import components as box
from fly_envs.components import (
    REEL_SPACES,
    AddedKind,
    Components,
    Effect,
    EffectKind,
    Goal,
    GoalKind,
)
from fly_envs.loader import MIN_FISH, MIN_ROCKS, goal_keys, kinds_of, parse_components, takes_amount
from fly_envs.rules import cast, effects, reel, scoring
from fly_envs.rules.actions import Action, Outcome, kind_and_choice
from fly_envs.rules.rounds import WAITING_TILE
from fly_envs.rules.state import GREEN, NONE, YELLOW, Momentum, Phase, player_decides, total
from fly_envs.rules.table import EFFECTS
from kiddfly.authoring import (
    Record,
    compiled,
    count_bits,
    lowest_bit,
    named,
    when,
    without_lowest_bit,
)

_HATCH_COLOURS = ["orange", "grey", "yellow", "blue", "green", "brown"]


def scrambled_components(rng: random.Random, added: tuple[AddedKind, ...] = ()) -> Components:
    """Valid components of every sort, with decks and bags that run out."""
    effect_kinds, goal_kinds = (list(kinds_of(noun, added).values()) for noun in ("effect", "goal"))

    def some(low: int, high: int) -> range:
        """Often at a limit, as that is where rules break."""
        return range(rng.choice([low, high, rng.randint(low, high), rng.randint(low, high)]))

    most_points = rng.choice([9, box.MAX_POINTS, 1, 0])  # with few or none, tie-breaks decide
    species = "abcdefgh"[: len(some(1, box.MAX_SPECIES))]
    fish = [
        {
            "species": rng.choice(species),
            "colour": rng.choice(box.FISH_COLOURS),
            "strength": rng.choice([0, 1, 1, 2, 2, 3, 4, 6]),
            "points": rng.randint(0, most_points),
        }
        for _ in some(MIN_FISH, box.MAX_FISH)
    ]
    items = sorted({f"species:{card['species']}" for card in fish})
    items += [f"fish:{name}" for name in box.FISH_COLOURS]
    items += [f"hatch:{name}" for name in _HATCH_COLOURS]

    def effect(cost: int = 0) -> dict[str, Any]:
        kind = rng.choice(effect_kinds)
        amount = rng.choice([1, 1, 2, 3, 5, box.MAX_AMOUNT])
        return Effect(kind, amount * takes_amount(kind), cost).to_data()

    def skill(index: int) -> dict[str, Any]:
        return {**effect(rng.choice([0, 0, 1, 2, 4])), "once": index % 4 == 0}

    def goal() -> dict[str, Any]:
        kind = rng.choice(goal_kinds)
        of = tuple(rng.choice(items) for _ in some(1, 4)) if "of" in goal_keys(kind) else ()
        size = rng.randint(1, box.HATCH_COLOURS) if "size" in goal_keys(kind) else 0
        return Goal(kind, rng.randint(0, most_points), of, size).to_data()

    def goals() -> list[dict[str, Any]]:
        return [goal() for _ in some(0, box.MAX_GOALS)]

    smallest_tile = len(some(1, box.MAX_TILE_SIZE))
    sizes = [rng.randint(smallest_tile, box.MAX_TILE_SIZE) for _ in range(box.HATCH_TILES)]
    places = [divmod(space, box.ROWS) for space in rng.sample(range(box.SPACES), box.ROCK_PILES)]
    return parse_components(
        {
            "name": "scrambled",
            "hatch_colours": _HATCH_COLOURS,
            "rock_spaces": [{"column": column + 1, "row": row + 1} for column, row in places],
            "hatch_tiles": dict.fromkeys("234", sizes),
            "fish": fish,
            "momentum": [{"a": effect(), "b": effect()} for _ in some(box.SEATS, box.MAX_MOMENTUM)],
            "common_goals": goals(),
            "reel_boards": [{"goals": goals()} for _ in range(box.BOARDS)],
            "rocks": {
                box.ROCK_NAMES[-1 - index]: (skill(index) if rng.random() < 0.7 else goal())
                for index in some(MIN_ROCKS, box.MAX_ROCKS)
            },
        },
        added,
    )


# The situations, spotted from before and after a step

FIRST_EFFECT, FIRST_GOAL = 0, EFFECTS
_ALL_GOAL_KINDS = (1 << len(GoalKind)) - 1


class Situation(IntEnum):
    """These come after a situation for each kind of effect, and one for each kind of goal."""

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
    # In the order of the colours, and of the digits of `scoring.standing` from the last.
    TIE_BROKEN_BY_GREEN = 33
    TIE_BROKEN_BY_BLACK = 34
    TIE_BROKEN_BY_YELLOW = 35
    SHARED_WIN = 36


SITUATIONS = {
    **{FIRST_EFFECT + kind - 1: f"effect {name}" for kind, name in named(EffectKind).items()},
    **{FIRST_GOAL + kind - 1: f"goal {name} paid" for kind, name in named(GoalKind).items()},
    **named(Situation),
}


@compiled
def spot(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
    seen = 0
    if player_decides(before):
        seen = _spot_action(before, after, table, action)
    elif before.phase == Phase.STRIKE:
        is_late_hit = (action == Outcome.HIT) & (before.cast.misses == 3)
        seen = when(is_late_hit, Situation.HIT_ON_THE_FOURTH_CARD)
    elif before.phase == Phase.FISH:
        seen = when(total(before.deck) == 0, Situation.DECK_USED_UP)
    elif before.phase == Phase.ROCK:
        piles = count_bits(cast.piles_in_reach(before, table))
        seen = when(piles > 1, Situation.TWO_PILES_IN_REACH)
    for seat in range(table.anglers):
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
    kind, choice = kind_and_choice(action)
    angler, effect, seen = before.anglers[before.player], NONE, 0
    if kind == Action.MOMENTUM_USE:
        effect = effects.momentum_effect(before, table).kind
    elif kind == Action.SKILL:
        effect = table.skills[choice].kind
    elif kind == Action.REEL:
        steps = reel.reel_steps(before.turn.die, reel.strength_on_line(angler, table))
        on_five = steps > 0 and (angler.handle + steps) % REEL_SPACES == reel.COLOUR_SPACE
        colour = reel.colour_of(table, angler.line)
        seen = (
            when(steps <= 0, Situation.REEL_DOES_NOT_MOVE)
            | when(on_five & (colour == GREEN), Situation.GREEN_FISH_ON_SPACE_5)
            | when(on_five & (colour == YELLOW), Situation.YELLOW_FISH_ON_SPACE_5)
        )
    landed = angler.line != NONE and after.anglers[before.player].line == NONE
    stacks = (effect == EffectKind.EXTRA_STRIKE) & (before.turn.extra_strikes > 0)
    own_tile = (after.phase == Phase.MOMENTUM) & (after.turn.momentum == Momentum.RESOLVING)
    return (
        seen
        | when(0 < effect <= EFFECTS, FIRST_EFFECT + effect - 1)
        | when(kind in (Action.FINESSE_UP, Action.FINESSE_DOWN), Situation.FINESSE_DIE)
        | when(kind == Action.FINESSE_STRIKE, Situation.FINESSE_STRIKE)
        | when(kind == Action.FINESSE_DRAG, Situation.FINESSE_DRAG)
        | when(kind == Action.FINESSE_FLY, Situation.FINESSE_FLY)
        | when(kind in (Action.HATCH_UP, Action.HATCH_DOWN), Situation.FINESSE_HATCH)
        | when(stacks, Situation.STACKED_EXTRA_STRIKES)
        | when(kind == Action.STOP, Situation.CAST_STOPPED_BY_CHOICE)
        | when(kind == Action.MOMENTUM_FLIP, Situation.MOMENTUM_FLIPPED_BY_CHOICE)
        | when(own_tile, Situation.MOMENTUM_SPACE_BY_ITS_OWN_TILE)
        | when(landed & (angler.landed_count == 7), Situation.EIGHTH_FISH)
    )


@compiled
def goal_kinds_met(state: Record, table: Record) -> int:
    """The bitmask of the kinds of goal that any angler has met."""
    kinds = 0
    for seat in range(table.anglers):
        goals = scoring.goals_held(state.anglers[seat], table)
        while goals:
            goal = table.goals[lowest_bit(goals)]
            kinds |= when(scoring.times_met(state, table, seat, goal) > 0, goal.kind)
            goals = without_lowest_bit(goals)
    return kinds


@compiled
def _spot_final_scores(state: Record, table: Record) -> int:
    usual_kinds = goal_kinds_met(state, table) >> GoalKind.EACH & _ALL_GOAL_KINDS
    seen, best, second = usual_kinds << FIRST_GOAL, -1, -1
    for seat in range(table.anglers):
        standing = scoring.standing(state.anglers[seat])
        best, second = max(best, standing), max(second, min(best, standing))
    seen |= when(best == second, Situation.SHARED_WIN)
    for tie_break in range(Situation.TIE_BROKEN_BY_GREEN, Situation.SHARED_WIN):
        differed = best != second
        best, second = best // scoring.TIE_BREAK_BASE, second // scoring.TIE_BREAK_BASE
        seen |= when(differed and best == second, tie_break)
    return seen
