"""The rules with more kinds of goal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fly_envs.additions.effects import FIRST_SITUATION as FIRST_EFFECT_SITUATION
from fly_envs.additions.hand import within
from fly_envs.additions.kinds import MAX_KINDS, NewGoal, by_kind
from fly_envs.components import HATCH_COLOURS, MAX_SPECIES, MAX_TIMES_MET, GoalKind
from fly_envs.fuzzing import goal_kinds_met
from fly_envs.rules import scoring
from fly_envs.rules.state import COLOURS, FIRST_COLOUR_ITEM, FIRST_HATCH_ITEM, Phase
from kiddfly.authoring import (
    Record,
    Rules,
    compiled,
    copy_into,
    count_bits,
    record_dtype,
    spare_like,
)

FIRST_KIND = len(GoalKind) + 1
_FIRST_SITUATION = FIRST_EFFECT_SITUATION + MAX_KINDS
CATCH = record_dtype(
    *[(name, np.int64) for name in ("size", "count", "best_rival", "landed", "finesse", "rocks")],
    ("species", np.int8, (MAX_SPECIES,)),
    ("colours", np.int8, (COLOURS,)),
    ("tokens", np.int8, (HATCH_COLOURS,)),
)
_BLANK = np.zeros(1, CATCH)


@compiled
def _show_catch(state: Record, table: Record, seat: int, goal: Record, catch: Record) -> None:
    angler = state.anglers[seat]
    catch.size, catch.count = goal.size, scoring.items_counted(angler, goal)
    catch.best_rival = scoring.best_rivals_count(state, table, seat, goal)
    catch.landed, catch.finesse = angler.landed_count, angler.finesse
    catch.rocks = count_bits(angler.rocks)
    copy_into(catch.species, angler.items)
    copy_into(catch.colours, angler.items[FIRST_COLOUR_ITEM:])
    copy_into(catch.tokens, angler.items[FIRST_HATCH_ITEM:])


def with_goals(rules: Rules, added: Sequence[NewGoal]) -> Rules:
    """Any step may change what these count, so everyone is scored again after each."""
    count = by_kind(FIRST_KIND, [goal.times_met for goal in added])
    usual_apply, usual_apply_outcome = rules.apply_action, rules.apply_outcome
    usual_spot = rules.spot

    @compiled
    def times_met(state: Record, table: Record, seat: int, goal: Record) -> int:
        if goal.kind < FIRST_KIND:
            return scoring.times_met(state, table, seat, goal)
        catch = spare_like(_BLANK[0])
        _show_catch(state, table, seat, goal, catch)
        return within(int(count(goal.kind, catch)), 0, MAX_TIMES_MET)

    @compiled
    def apply_action(state: Record, table: Record, action: int) -> None:
        usual_apply(state, table, action)
        scoring.rescore_everyone(state, table)

    @compiled
    def apply_outcome(state: Record, table: Record, outcome: int) -> None:
        usual_apply_outcome(state, table, outcome)
        scoring.rescore_everyone(state, table)

    @compiled
    def spot(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
        kinds = goal_kinds_met(after, table) if after.phase == Phase.FINISHED else 0
        paid = kinds >> FIRST_KIND << _FIRST_SITUATION
        return paid | usual_spot(before, after, table, action, memo)

    names = {bit: f"goal {goal.name} paid" for bit, goal in enumerate(added, _FIRST_SITUATION)}
    return replace(
        rules,
        apply_action=apply_action,
        apply_outcome=apply_outcome,
        spot=spot,
        situations={**rules.situations, **names},
        replacements={**rules.replacements, scoring.times_met: times_met},
    )
