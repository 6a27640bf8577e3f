"""Which actions are legal. Each function gives a word with bit `action` set for each of them."""

from fly_envs.components import HATCH_COLOURS, MAX_FINESSE, ROWS
from fly_envs.rules.actions import Action
from fly_envs.rules.cast import drift_rows, fly_matches
from fly_envs.rules.effects import can_perform, momentum_effect, momentum_on_board
from fly_envs.rules.state import DIE_FACES, NONE, Die, Momentum, Phase
from kiddfly.authoring import Record, compiled, lowest_bit, nonzero_bits, without_lowest_bit

_WORD = 64
_ALL_ROWS = (1 << ROWS) - 1
_ALL_COLOURS = (1 << HATCH_COLOURS) - 1
_BELOW_WAITING_TILE = (1 << Action.HATCH_DOWN - Action.HATCH_UP) - 1
_FINESSE_TO_CHANGE_FLY = 2


@compiled
def other_flies(angler: Record) -> int:
    return _ALL_COLOURS if angler.fly == NONE else _ALL_COLOURS ^ 1 << int(angler.fly)


@compiled
def die_actions(state: Record) -> int:
    stage = state.turn.stage
    if stage == Die.UNTAKEN:
        return nonzero_bits(state.dice) << Action.TAKE
    if stage == Die.USED:
        return 1 << Action.END
    has_fish = state.anglers[state.player].line != NONE
    rest = int(stage == Die.TAKEN) << Action.REST
    return rest | (1 << Action.REEL if has_fish else _ALL_ROWS << Action.CAST)


@compiled
def simple_finesse_actions(state: Record) -> int:
    angler, turn = state.anglers[state.player], state.turn
    can_adjust = (angler.finesse > 0) & (turn.stage == Die.TAKEN)
    can_drag = (angler.finesse == MAX_FINESSE) & (angler.line != NONE) & (angler.drag == 0)
    return (
        int(can_adjust & (turn.die < DIE_FACES)) << Action.FINESSE_UP
        | int(can_adjust & (turn.die > 1)) << Action.FINESSE_DOWN
        | int(can_drag) << Action.FINESSE_DRAG
    )


@compiled
def momentum_and_skills(state: Record, table: Record) -> int:
    angler, actions = state.anglers[state.player], 0
    if angler.momentum != NONE and state.turn.momentum == Momentum.UNUSED:
        actions = int(can_perform(state, momentum_effect(state, table))) << Action.MOMENTUM_USE
    skills = angler.rocks & table.skill_rocks & ~state.turn.skills_used
    while skills:
        rock = lowest_bit(skills)
        actions |= int(can_perform(state, table.skills[rock])) << Action.SKILL + rock
        skills = without_lowest_bit(skills)
    return actions


@compiled
def drift_actions(state: Record) -> int:
    rows = drift_rows(state)
    can_pay = state.anglers[state.player].finesse > 0 and fly_matches(state)
    onward = rows << Action.DRIFT if rows else 1 << Action.STOP
    return onward | int(can_pay) << Action.FINESSE_STRIKE


@compiled
def momentum_space_actions(state: Record, table: Record) -> int:
    if state.anglers[state.player].momentum == NONE:
        return momentum_on_board(state, table) << Action.MOMENTUM_TAKE
    return 1 << Action.MOMENTUM_FLIP | 1 << Action.MOMENTUM_KEEP


@compiled
def find_legal_actions(state: Record, table: Record) -> None:
    angler, stage = state.anglers[state.player], state.turn.stage
    actions = flies = movable_tokens = 0
    if state.phase == Phase.TURN:
        actions = die_actions(state)
        if stage != Die.COMMITTED:
            actions |= simple_finesse_actions(state) | momentum_and_skills(state, table)
            if (angler.finesse >= _FINESSE_TO_CHANGE_FLY) & (angler.line == NONE):
                flies = other_flies(angler)
        if (angler.finesse > 0) & (angler.line == NONE) & (state.turn.die != 0):
            movable_tokens = nonzero_bits(state.tiles)
    elif state.phase == Phase.DRIFT:
        actions = drift_actions(state)
    elif state.phase == Phase.MOMENTUM:
        actions = momentum_space_actions(state, table)
    elif state.phase == Phase.FLY:
        actions = other_flies(angler) << Action.FLY

    # Fly changes straddle the first two words, and downward moves the last two.
    up, down = movable_tokens & _BELOW_WAITING_TILE, movable_tokens >> HATCH_COLOURS
    state.legal[0] = actions | flies << Action.FINESSE_FLY
    state.legal[1] = (
        flies >> _WORD - Action.FINESSE_FLY
        | up << Action.HATCH_UP - _WORD
        | down << Action.HATCH_DOWN - _WORD
    )
    state.legal[2] = down >> 2 * _WORD - Action.HATCH_DOWN


@compiled
def legal_actions(state: Record, table: Record) -> tuple[int, int, int]:
    return state.legal[0], state.legal[1], state.legal[2]


@compiled
def only_action_is(state: Record, action: int) -> bool:
    return bool((state.legal[0] ^ 1 << action) | state.legal[1] | state.legal[2] == 0)
