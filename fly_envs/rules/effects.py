"""The effects of momentum tiles and rock skills, and changes to the die that was taken."""

from fly_envs.components import DIE_FACES, MAX_FINESSE, EffectKind
from fly_envs.rules.reel import gain_finesse
from fly_envs.rules.state import MAX_EXTRA, NONE, Die, Momentum, Phase, side_up
from kiddfly.authoring import Record, compiled


@compiled
def may_change_die(is_used: bool) -> bool:
    """Whether finesse and effects may change the taken die. Ruling: only until it is used.

    Changing a used die affects only the dice total, which decides who starts a round.
    """
    return not is_used


@compiled
def changeable_die(state: Record) -> int:
    """Its pips, or 0 if there is no die that may be changed."""
    turn = state.turn
    return int(turn.die if turn.stage == Die.TAKEN and may_change_die(False) else turn.used_die)


@compiled
def change_die(state: Record, pips: int) -> None:
    turn = state.turn
    if turn.used_die:
        state.anglers[state.player].dice_total += pips - turn.used_die
        turn.used_die = pips
    else:
        turn.die = pips


@compiled
def can_perform(state: Record, effect: Record) -> bool:
    angler, turn, kind = state.anglers[state.player], state.turn, effect.kind
    has_die: bool = turn.stage == Die.TAKEN
    has_fish: bool = angler.line != NONE
    pips = changeable_die(state)
    if effect.cost > angler.finesse:
        return False
    if kind == EffectKind.FINESSE:
        return bool(angler.finesse - effect.cost < MAX_FINESSE)
    if kind == EffectKind.DIE_UP:
        return 0 < pips < DIE_FACES
    if kind == EffectKind.DIE_DOWN:
        return pips > 1
    if kind == EffectKind.DIE_FLIP:
        return pips > 0
    if kind == EffectKind.CHANGE_FLY:
        return not has_fish
    if kind == EffectKind.DRAG:
        return has_fish and not angler.drag
    if kind == EffectKind.REEL:
        return has_fish
    return has_die and not has_fish  # an extra strike or drift


@compiled
def perform(state: Record, effect: Record) -> int:
    """Pay for the effect and carry it out. Returns how far it turns the reel."""
    angler, turn, kind = state.anglers[state.player], state.turn, effect.kind
    angler.finesse -= effect.cost
    if kind == EffectKind.FINESSE:
        gain_finesse(angler, effect.amount)
    elif kind == EffectKind.DIE_UP:
        change_die(state, min(changeable_die(state) + effect.amount, DIE_FACES))
    elif kind == EffectKind.DIE_DOWN:
        change_die(state, max(changeable_die(state) - effect.amount, 1))
    elif kind == EffectKind.DIE_FLIP:
        change_die(state, DIE_FACES + 1 - changeable_die(state))
    elif kind == EffectKind.CHANGE_FLY:
        state.phase = Phase.FLY
    elif kind == EffectKind.DRAG:
        angler.drag = 1
    elif kind == EffectKind.EXTRA_STRIKE:
        turn.extra_strikes = min(turn.extra_strikes + effect.amount, MAX_EXTRA)
    elif kind == EffectKind.EXTRA_DRIFT:
        turn.extra_drifts = min(turn.extra_drifts + effect.amount, MAX_EXTRA)
    return int(effect.amount) if kind == EffectKind.REEL else 0


@compiled
def momentum_effect(state: Record, table: Record) -> Record:
    tile = state.anglers[state.player].momentum
    return table.momentum[tile, side_up(state, tile)]


@compiled
def momentum_on_board(state: Record, table: Record) -> int:
    tiles: int = table.all_momentum
    for seat in range(table.players):
        if state.anglers[seat].momentum != NONE:
            tiles &= ~(1 << state.anglers[seat].momentum)
    return tiles


@compiled
def flip_momentum(state: Record) -> None:
    state.flipped ^= 1 << state.anglers[state.player].momentum


@compiled
def return_momentum(state: Record) -> None:
    flip_momentum(state)
    state.anglers[state.player].momentum = NONE
    state.turn.momentum = Momentum.USED
