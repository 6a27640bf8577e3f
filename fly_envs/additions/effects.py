"""The rules with more kinds of effect.

Using a tile or skill whose effect needs a choice or a draw is put off: the action waits in
`state.pending`, with the rest of the position unchanged, until both are known. The usual rules then
play it, and know nothing of the wait.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fly_envs.additions.hand import BLANK_HANDS, adopt_hand, show_hand
from fly_envs.additions.kinds import NewEffect, by_kind
from fly_envs.components import MAX_AMOUNT, MAX_MOMENTUM, MAX_ROCKS
from fly_envs.rules import effects
from fly_envs.rules.actions import Action, Outcome, offer
from fly_envs.rules.state import NONE, Phase, side_up
from fly_envs.rules.table import EFFECTS
from kiddfly.authoring import (
    CHANCE,
    Part,
    Record,
    Rules,
    compiled,
    compiled_once,
    fill_bytes,
    record_dtype,
    spare_like,
    when,
    write_bits,
)

FIRST_KIND = EFFECTS + 1
FIRST_SITUATION = 42  # after those of the solo game
_PROBLEM = 100
PENDING = record_dtype(
    ("action", np.int16),  # 0 if none is put off, as that action takes a die
    ("chosen", np.int16),  # the action that made its choice, or 0
    ("kind", np.int16),  # of its effect
    ("draw", np.int16),  # only while the action is being played
)


def with_effects(rules: Rules, added: Sequence[NewEffect]) -> Rules:
    choices = np.array([0] * FIRST_KIND + [len(effect.choices) for effect in added])
    draws = np.array([0] * FIRST_KIND + [len(effect.draws) for effect in added])
    first_choice = Action.COUNT + np.cumsum(choices) - choices
    first_draw = Outcome.COUNT + np.cumsum(draws) - draws
    is_legal = by_kind(FIRST_KIND, [effect.is_legal for effect in added])
    carry_out = by_kind(FIRST_KIND, [effect.perform for effect in added])
    usual = rules.current_player, rules.legal_actions, rules.apply_action, rules.is_pointless
    usual_player, usual_actions, usual_apply, usual_is_pointless = usual
    usual_tickets, usual_outcome = rules.count_tickets, rules.ticket_outcome
    usual_apply_outcome, usual_check = rules.apply_outcome, rules.check

    # The effects themselves

    @compiled_once
    def legal_choices(state: Record, effect: Record) -> int:
        """A bitmask. An effect with nothing to choose has the one choice 0."""
        hand, legal = spare_like(BLANK_HANDS[0]), 0
        for choice in range(max(choices[effect.kind], 1)):
            show_hand(state, effect, choice, hand)
            legal |= when(hand.finesse >= 0 and bool(is_legal(effect.kind, hand)), choice)
        return legal

    @compiled
    def can_perform(state: Record, effect: Record) -> bool:
        if effect.kind < FIRST_KIND:
            return effects.can_perform(state, effect)
        return legal_choices(state, effect) != 0

    @compiled
    def perform(state: Record, effect: Record) -> int:
        if effect.kind < FIRST_KIND:
            return effects.perform(state, effect)
        hand = spare_like(BLANK_HANDS[0])
        show_hand(state, effect, max(state.pending.chosen - first_choice[effect.kind], 0), hand)
        hand.draw = state.pending.draw
        carry_out(effect.kind, hand)
        return adopt_hand(state, hand)

    # The wait

    @compiled
    def awaits_choice(state: Record) -> bool:
        return bool(choices[state.pending.kind] > 0 and state.pending.chosen == 0)

    @compiled
    def awaits_draw(state: Record) -> bool:
        return bool(draws[state.pending.kind] > 0 and not awaits_choice(state))

    @compiled_once
    def play_pending(state: Record, table: Record) -> None:
        usual_apply(state, table, state.pending.action)
        fill_bytes(state.pending, 0)

    @compiled
    def current_player(state: Record) -> int:
        return CHANCE if awaits_draw(state) else usual_player(state)

    @compiled
    def legal_actions(state: Record, table: Record) -> tuple[int, ...]:
        if not awaits_choice(state):
            return usual_actions(state, table)
        legal = legal_choices(state, _effect_of(state, table, state.pending.action))
        return 0, 0, offer(first_choice[state.pending.kind], legal, 2)

    @compiled
    def apply_action(state: Record, table: Record, action: int) -> None:
        if action >= Action.COUNT:
            state.pending.chosen = action
        else:
            state.pending.action, state.pending.kind = action, _kind_of(state, table, action)
        if not (awaits_choice(state) or awaits_draw(state)):
            play_pending(state, table)

    @compiled
    def count_tickets(state: Record, table: Record) -> int:
        return int(draws[state.pending.kind]) or usual_tickets(state, table)

    @compiled
    def ticket_outcome(state: Record, table: Record, ticket: int) -> int:
        if state.pending.action:
            return int(first_draw[state.pending.kind] + ticket)
        return usual_outcome(state, table, ticket)

    @compiled
    def apply_outcome(state: Record, table: Record, outcome: int) -> None:
        if state.pending.action:
            state.pending.draw = outcome - first_draw[state.pending.kind]
            play_pending(state, table)
        else:
            usual_apply_outcome(state, table, outcome)

    @compiled
    def is_pointless(state: Record, table: Record, action: int) -> bool:
        return action < Action.COUNT and usual_is_pointless(state, table, action)

    @compiled
    def is_rightly_pending(state: Record, table: Record) -> bool:
        action, chosen, kind = state.pending.action, state.pending.chosen, state.pending.kind
        if not action:
            return bool(chosen == 0)
        if not (state.phase == Phase.TURN and state.legal[0] >> action & 1):
            return False
        choice = chosen - first_choice[kind]
        legal = legal_choices(state, _effect_of(state, table, action))
        if chosen and not (0 <= choice < choices[kind] and legal >> choice & 1):
            return False
        return awaits_choice(state) or awaits_draw(state)

    @compiled
    def check(state: Record, table: Record) -> int:
        return usual_check(state, table) or _PROBLEM * (not is_rightly_pending(state, table))

    fields = [(name, rules.state_dtype[name]) for name in rules.state_dtype.names or ()]
    return replace(
        _with_upkeep(rules, added),
        state_dtype=record_dtype(*fields, ("pending", PENDING)),
        num_actions=rules.num_actions + int(choices.sum()),
        num_outcomes=rules.num_outcomes + int(draws.sum()),
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=apply_action,
        count_tickets=count_tickets,
        ticket_outcome=ticket_outcome,
        apply_outcome=apply_outcome,
        is_pointless=is_pointless,
        check=check,
        problems={**rules.problems, _PROBLEM: "`using` and `chosen` do not fit the effect"},
        replacements={
            **rules.replacements,
            effects.can_perform: can_perform,
            effects.perform: perform,
        },
    )


def _with_upkeep(rules: Rules, added: Sequence[NewEffect]) -> Rules:
    """What follows play without changing it: the cache, the observation and the fuzzer's table."""
    usual_refresh, usual_observe, usual_spot = rules.refresh, rules.observe, rules.spot

    @compiled
    def refresh(state: Record, table: Record) -> None:
        usual_refresh(state, table)
        state.pending.kind = _kind_of(state, table, state.pending.action)

    @compiled
    def observe(state: Record, table: Record, observer: int, view: Record) -> None:
        usual_observe(state, table, observer, view)
        _observe_additions(state, table, view)

    @compiled
    def spot(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
        if after.pending.action:
            return 0
        action = before.pending.action or action
        kind = _kind_of(before, table, action) if before.phase == Phase.TURN else 0
        seen = when(kind >= FIRST_KIND, FIRST_SITUATION + kind - FIRST_KIND)
        return seen | usual_spot(before, after, table, action, memo)

    sides = (MAX_MOMENTUM, 2, len(added))
    parts = [
        *rules.observation,
        Part("added_momentum", sides, MAX_AMOUNT, "each tile's added effects, up side first"),
        Part("using", (1 + MAX_ROCKS,), 1, "the tile or the skill that awaits a choice or a draw"),
        Part(
            "chosen", (1,), 127, "1 + the choice that was made for it, among all effects' choices"
        ),
    ]
    names = {bit: f"effect {effect.name}" for bit, effect in enumerate(added, FIRST_SITUATION)}
    changed: dict[str, Any] = {"refresh": refresh, "observe": observe, "spot": spot}
    return replace(rules, observation=parts, situations={**rules.situations, **names}, **changed)


@compiled
def _effect_of(state: Record, table: Record, action: int) -> Record:
    if action == Action.MOMENTUM_USE:
        return effects.momentum_effect(state, table)
    return table.skills[action - Action.SKILL]


@compiled
def _kind_of(state: Record, table: Record, action: int) -> int:
    """That of the effect which the action uses, or 0 if it uses none."""
    uses_tile = action == Action.MOMENTUM_USE and state.anglers[state.player].momentum != NONE
    has_effect = uses_tile or Action.SKILL <= action < Action.SKILL + MAX_ROCKS
    return int(_effect_of(state, table, action).kind) if has_effect else 0


@compiled
def _observe_additions(state: Record, table: Record, view: Record) -> None:
    fill_bytes(view.added_momentum, 0)
    for tile in range(MAX_MOMENTUM):
        for side in range(2):
            effect = table.momentum[tile, side ^ side_up(state, tile)]
            if effect.kind >= FIRST_KIND:
                view.added_momentum[tile, side, effect.kind - FIRST_KIND] = max(effect.amount, 1)
    write_bits(view.using, when(state.pending.action, state.pending.action - Action.MOMENTUM_USE))
    view.chosen[0] = max(1 + state.pending.chosen - Action.COUNT, 0)
