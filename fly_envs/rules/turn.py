"""A player's actions."""

from fly_envs.components import HATCH_COLOURS
from fly_envs.rules import cast, effects, rounds
from fly_envs.rules.actions import Action
from fly_envs.rules.legal import find_legal_actions, only_action_is
from fly_envs.rules.reel import gain_finesse, strength_on_line, turn_reel
from fly_envs.rules.state import Die, Momentum, Phase
from kiddfly.authoring import Record, compiled, fill_bytes

_FINESSE_FOR_RESTING = 2


@compiled
def take_die(state: Record, face: int) -> None:
    state.dice[face] -= 1
    state.dice_left -= 1
    state.turn.die = face + 1
    state.turn.stage = Die.TAKEN


@compiled
def use_die(state: Record, table: Record, action: int) -> int:
    """Cast, reel or rest. Returns how far that turns the reel."""
    angler, turn = state.anglers[state.player], state.turn
    pips: int = turn.die
    angler.dice_total += pips
    turn.die = 0
    turn.stage = Die.USED
    if action == Action.REEL:
        return pips - strength_on_line(angler, table)
    if action == Action.REST:
        gain_finesse(angler, _FINESSE_FOR_RESTING)
        turn.extra_strikes = turn.extra_drifts = 0
    else:
        cast.cast_fly(state, pips - 1, action - Action.CAST)
    return 0


@compiled
def move_hatch_token(state: Record, action: int) -> None:
    is_up = action < Action.HATCH_DOWN
    lower, colour = divmod(
        action - (Action.HATCH_UP if is_up else Action.HATCH_DOWN), HATCH_COLOURS
    )
    moved_up = 1 if is_up else -1
    state.tiles[lower, colour] -= moved_up
    state.tiles[lower + 1, colour] += moved_up
    state.turn.stage = Die.COMMITTED


@compiled
def spend_finesse(state: Record, action: int) -> None:
    angler = state.anglers[state.player]
    angler.finesse -= 1
    if action >= Action.HATCH_UP:
        move_hatch_token(state, action)
    elif action >= Action.FINESSE_FLY:
        angler.fly = action - Action.FINESSE_FLY
    elif action == Action.FINESSE_DRAG:
        angler.drag = 1
    elif action == Action.FINESSE_STRIKE:
        cast.draw_another_strike(state)
    else:
        state.turn.die += 1 if action == Action.FINESSE_UP else -1


@compiled
def use_tile_or_skill(state: Record, table: Record, action: int) -> int:
    """Returns how far that turns the reel."""
    if action == Action.MOMENTUM_USE:
        state.turn.momentum = Momentum.RESOLVING
        effect = effects.momentum_effect(state, table)
    else:
        state.turn.skills_used |= 1 << action - Action.SKILL
        effect = table.skills[action - Action.SKILL]
    return effects.perform(state, effect)


@compiled
def make_pending_choice(state: Record, action: int) -> None:
    """Choose a fly, or what to do on the reel's momentum space."""
    angler = state.anglers[state.player]
    if action < Action.MOMENTUM_TAKE:
        angler.fly = action - Action.FLY
    elif action < Action.MOMENTUM_FLIP:
        angler.momentum = action - Action.MOMENTUM_TAKE
    elif action == Action.MOMENTUM_FLIP:
        effects.flip_momentum(state)
    state.phase = Phase.TURN


@compiled
def end_turn(state: Record, table: Record) -> None:
    fill_bytes(state.turn, 0)
    if state.dice_left:
        state.player = rounds.next_seat(table, state.player)
        rounds.begin_turn(state)
    else:
        rounds.end_round(state, table)


@compiled
def carry_on(state: Record, table: Record) -> None:
    """Play what happens by itself, until a player or chance has something to decide."""
    if state.phase == Phase.TURN and state.turn.momentum == Momentum.RESOLVING:
        effects.return_momentum(state)
    while True:
        find_legal_actions(state, table)
        if only_action_is(state, Action.END):
            end_turn(state, table)
        elif only_action_is(state, Action.STOP):
            cast.end_cast(state)
        else:
            return


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    reel_steps = 0
    if action >= Action.FINESSE_UP:
        spend_finesse(state, action)
    elif action < Action.CAST:
        take_die(state, action - Action.TAKE)
    elif action <= Action.REST:
        reel_steps = use_die(state, table, action)
    elif action == Action.END:
        end_turn(state, table)
    elif action < Action.STOP:
        cast.drift(state, action - Action.DRIFT)
    elif action == Action.STOP:
        cast.end_cast(state)
    elif action < Action.MOMENTUM_USE:
        make_pending_choice(state, action)
    else:
        reel_steps = use_tile_or_skill(state, table, action)
    turn_reel(state, table, reel_steps)
    carry_on(state, table)
