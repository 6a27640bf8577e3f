"""Which actions are legal, as three bitmasks with a bit for each action.

Only fly changes and hatch moves lie beyond the first, so most functions here give just that one.
"""

from fly_envs.components import DIE_FACES, HATCH_COLOURS, MAX_FINESSE
from fly_envs.rules.actions import HATCH_MOVES, Action, offer
from fly_envs.rules.cast import ALL_ROWS, drift_rows, fly_matches
from fly_envs.rules.effects import can_perform, changeable_die, momentum_effect, momentum_on_board
from fly_envs.rules.state import NONE, Die, Momentum, Phase
from kiddfly.authoring import Record, compiled, lowest_bit, nonzero_bits, when, without_lowest_bit

_ALL_COLOURS = (1 << HATCH_COLOURS) - 1
_BELOW_WAITING_TILE = (1 << HATCH_MOVES) - 1
_FINESSE_TO_CHANGE_FLY = 2


@compiled
def other_flies(angler: Record) -> int:
    """Ruling: every colour of fly is always available."""
    return _ALL_COLOURS if angler.fly == NONE else _ALL_COLOURS ^ (1 << int(angler.fly))


@compiled
def die_actions(state: Record) -> int:
    stage = state.turn.stage
    if stage == Die.UNTAKEN:
        return offer(Action.TAKE, nonzero_bits(state.dice))
    if stage == Die.USED:
        return offer(Action.END)
    has_fish = state.anglers[state.player].line != NONE
    rest = when(stage == Die.TAKEN, Action.REST)
    return rest | (offer(Action.REEL) if has_fish else offer(Action.CAST, ALL_ROWS))


@compiled
def simple_finesse_actions(state: Record) -> int:
    angler, pips = state.anglers[state.player], changeable_die(state)
    can_adjust = (angler.finesse > 0) & (pips > 0)
    can_drag = (angler.finesse == MAX_FINESSE) & (angler.line != NONE) & (angler.drag == 0)
    return (
        when(can_adjust & (pips < DIE_FACES), Action.FINESSE_UP)
        | when(can_adjust & (pips > 1), Action.FINESSE_DOWN)
        | when(can_drag, Action.FINESSE_DRAG)
    )


@compiled
def momentum_and_skills(state: Record, table: Record) -> int:
    """Ruling: a tile or card can be used in the turn in which it was gained."""
    angler, actions = state.anglers[state.player], 0
    if angler.momentum != NONE and state.turn.momentum == Momentum.UNUSED:
        actions = when(can_perform(state, momentum_effect(state, table)), Action.MOMENTUM_USE)
    skills = angler.rocks & table.skill_rocks & ~(state.turn.skills_used | state.spent_rocks)
    while skills:
        rock = lowest_bit(skills)
        actions |= when(can_perform(state, table.skills[rock]), Action.SKILL + rock)
        skills = without_lowest_bit(skills)
    return actions


@compiled
def drift_actions(state: Record) -> int:
    """Ruling: a further strike card may be bought on the cast's last space too."""
    rows = drift_rows(state)
    can_pay = state.anglers[state.player].finesse > 0 and fly_matches(state)
    onward = offer(Action.DRIFT, rows) if rows else offer(Action.STOP)
    return onward | when(can_pay, Action.FINESSE_STRIKE)


@compiled
def momentum_space_actions(state: Record, table: Record) -> int:
    if state.anglers[state.player].momentum == NONE:
        return offer(Action.MOMENTUM_TAKE, momentum_on_board(state, table))
    return offer(Action.MOMENTUM_FLIP) | offer(Action.MOMENTUM_KEEP)


@compiled
def hatch_choices(state: Record) -> tuple[int, int]:
    """The choices of HATCH_UP and of HATCH_DOWN: all tokens but the last tile's, or the first's."""
    tokens = nonzero_bits(state.tiles)
    return tokens & _BELOW_WAITING_TILE, tokens >> HATCH_COLOURS


@compiled
def find_legal_actions(state: Record, table: Record) -> None:
    angler, stage = state.anglers[state.player], state.turn.stage
    actions = flies = moves_up = moves_down = 0
    if state.phase == Phase.TURN:
        actions = die_actions(state)
        if stage != Die.COMMITTED:
            actions |= simple_finesse_actions(state) | momentum_and_skills(state, table)
            if (angler.finesse >= _FINESSE_TO_CHANGE_FLY) & (angler.line == NONE):
                flies = other_flies(angler)
        if (angler.finesse > 0) & (angler.line == NONE) & (state.turn.die != 0):
            moves_up, moves_down = hatch_choices(state)
    elif state.phase == Phase.DRIFT:
        actions = drift_actions(state)
    elif state.phase == Phase.MOMENTUM:
        actions = momentum_space_actions(state, table)
    elif state.phase == Phase.FLY:
        actions = offer(Action.FLY, other_flies(angler))
    for index in range(len(state.legal)):
        state.legal[index] = (
            offer(Action.FINESSE_FLY, flies, index)
            | offer(Action.HATCH_UP, moves_up, index)
            | offer(Action.HATCH_DOWN, moves_down, index)
        )
    state.legal[0] |= actions


@compiled
def legal_actions(state: Record, table: Record) -> tuple[int, int, int]:
    return state.legal[0], state.legal[1], state.legal[2]


@compiled
def only_action_is(state: Record, action: int) -> bool:
    return bool((state.legal[0] == offer(action)) & (state.legal[1] | state.legal[2] == 0))
