"""A player's actions."""

from fly_envs.rules import cast, effects, rounds
from fly_envs.rules.actions import Action, hatch_move, kind_and_choice
from fly_envs.rules.legal import find_legal_actions, only_action_is
from fly_envs.rules.reel import gain_finesse, reel_steps, strength_on_line, turn_reel
from fly_envs.rules.state import Die, Momentum, Phase
from kiddfly.authoring import Record, compiled, fill_bytes

FINESSE_FOR_RESTING = 2


@compiled
def take_die(state: Record, face: int) -> None:
    state.dice[face] -= 1
    state.dice_left -= 1
    state.turn.die = face + 1
    state.turn.stage = Die.TAKEN


@compiled
def finesse_for_resting(pips: int) -> int:
    """The finesse for resting with this die: always 2. Less than 0 counts as 0."""
    return FINESSE_FOR_RESTING


@compiled
def use_die(state: Record, table: Record, kind: int, row: int) -> int:
    """Cast, reel or rest. Returns how far that turns the reel."""
    angler, turn = state.anglers[state.player], state.turn
    pips: int = turn.die
    angler.dice_total += pips
    turn.die = 0
    turn.used_die = pips if effects.may_change_die(True) else 0
    turn.stage = Die.USED
    if kind == Action.REEL:
        return reel_steps(pips, strength_on_line(angler, table))
    if kind == Action.REST:
        gain_finesse(angler, max(finesse_for_resting(pips), 0))
        turn.extra_strikes = turn.extra_drifts = 0
    else:
        cast.cast_fly(state, pips - 1, row)
    return 0


@compiled
def move_hatch_token(state: Record, kind: int, choice: int) -> None:
    source, target, colour = hatch_move(kind, choice)
    state.tiles[source, colour] -= 1
    state.tiles[target, colour] += 1
    state.turn.stage = Die.COMMITTED


@compiled
def spend_finesse(state: Record, kind: int, choice: int) -> None:
    angler = state.anglers[state.player]
    angler.finesse -= 1
    if kind in (Action.HATCH_UP, Action.HATCH_DOWN):
        move_hatch_token(state, kind, choice)
    elif kind == Action.FINESSE_FLY:
        angler.fly = choice
    elif kind == Action.FINESSE_DRAG:
        angler.drag = 1
    elif kind == Action.FINESSE_STRIKE:
        cast.draw_another_strike(state)
    else:
        change = 1 if kind == Action.FINESSE_UP else -1
        effects.change_die(state, effects.changeable_die(state) + change)


@compiled
def use_tile_or_skill(state: Record, table: Record, kind: int, rock: int) -> int:
    """Returns how far that turns the reel."""
    if kind == Action.MOMENTUM_USE:
        state.turn.momentum = Momentum.RESOLVING
        effect = effects.momentum_effect(state, table)
    else:
        state.turn.skills_used |= 1 << rock
        state.spent_rocks |= table.one_use_rocks & 1 << rock
        effect = table.skills[rock]
    return effects.perform(state, effect)


@compiled
def make_pending_choice(state: Record, kind: int, choice: int) -> None:
    """Choose a fly, or what to do on the reel's momentum space."""
    angler = state.anglers[state.player]
    if kind == Action.FLY:
        angler.fly = choice
    elif kind == Action.MOMENTUM_TAKE:
        angler.momentum = choice
    elif kind == Action.MOMENTUM_FLIP:
        effects.flip_momentum(state)
    state.phase = Phase.TURN


@compiled
def play_within_turn(state: Record, table: Record, action: int) -> None:
    """Play any action but `end`."""
    kind, choice = kind_and_choice(action)
    steps = 0
    if kind == Action.TAKE:
        take_die(state, choice)
    elif kind in (Action.CAST, Action.REEL, Action.REST):
        steps = use_die(state, table, kind, choice)
    elif kind == Action.DRIFT:
        cast.drift(state, choice)
    elif kind == Action.STOP:
        cast.end_cast(state)
    elif kind in (Action.FLY, Action.MOMENTUM_TAKE, Action.MOMENTUM_FLIP, Action.MOMENTUM_KEEP):
        make_pending_choice(state, kind, choice)
    elif kind in (Action.MOMENTUM_USE, Action.SKILL):
        steps = use_tile_or_skill(state, table, kind, choice)
    else:
        spend_finesse(state, kind, choice)
    turn_reel(state, table, steps)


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
    """Play what happens by itself, until a player or chance has something to decide.

    Ruling: a momentum tile is held until its effect is complete. If that effect stops the handle on
    space 3, the player may flip that very tile before it is flipped again and returned.
    """
    if state.phase == Phase.TURN and state.turn.momentum == Momentum.RESOLVING:
        effects.return_momentum(state)
    while True:
        find_legal_actions(state, table)
        if only_action_is(state, Action.STOP):
            cast.end_cast(state)
        elif only_action_is(state, Action.END):
            end_turn(state, table)
        else:
            return


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    if action == Action.END:
        end_turn(state, table)
    else:
        play_within_turn(state, table, action)
    carry_on(state, table)
