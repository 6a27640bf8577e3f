"""The reel, from a hooked fish to a landed one."""

from fly_envs.components import MAX_FINESSE, REEL_SPACES
from fly_envs.rules.scoring import gain_item, rescore_after
from fly_envs.rules.state import (
    COLOURS,
    FIRST_COLOUR_ITEM,
    FISH_TO_FINISH,
    GREEN,
    NONE,
    YELLOW,
    Phase,
)
from kiddfly.authoring import Record, compiled

START_SPACE, DRAG_SPACE, MOMENTUM_SPACE, FINESSE_SPACE, COLOUR_SPACE = range(REEL_SPACES)


@compiled
def gain_finesse(angler: Record, amount: int) -> None:
    angler.finesse = min(angler.finesse + amount, MAX_FINESSE)


@compiled
def colour_of(table: Record, card: int) -> int:
    return int(table.cards[card].face % COLOURS)


@compiled
def laps_needed(table: Record, card: int) -> int:
    return colour_of(table, card) + 1


@compiled
def strength_on_line(angler: Record, table: Record) -> int:
    return 0 if angler.drag else int(table.cards[angler.line].strength)


@compiled
def reel_steps(pips: int, strength: int) -> int:
    """How far a die turns the reel: its pips less the fish's strength, which drag makes 0."""
    return pips - strength


@compiled
def count_as_landed(angler: Record, table: Record, card: int) -> int:
    species, colour = divmod(table.cards[card].face, COLOURS)
    return gain_item(angler, species) | gain_item(angler, FIRST_COLOUR_ITEM + colour)


@compiled
def land_fish(state: Record, table: Record) -> None:
    angler = state.anglers[state.player]
    # Kept in order, so that the same catch in another order is the same position.
    index = int(angler.landed_count)
    while index > 0 and angler.landed[index - 1] > angler.line:
        angler.landed[index] = angler.landed[index - 1]
        index -= 1
    angler.landed[index] = angler.line
    angler.landed_count += 1
    items = count_as_landed(angler, table, angler.line)
    angler.line = NONE
    angler.laps_left = angler.handle = angler.drag = 0
    if angler.landed_count == FISH_TO_FINISH and state.finisher == NONE:
        state.finisher = state.player
    rescore_after(state, table, items)


@compiled
def handle_after(angler: Record, table: Record, steps: int) -> tuple[int, int]:
    """The laps that so many steps would complete, and the space where the handle would stop."""
    colour = colour_of(table, angler.line)
    laps, space = divmod(angler.handle + steps, REEL_SPACES)
    if space == COLOUR_SPACE and colour == GREEN:
        laps, space = laps + 1, START_SPACE
    elif space == COLOUR_SPACE and colour == YELLOW:
        space = FINESSE_SPACE
    return laps, space


@compiled
def turn_reel(state: Record, table: Record, steps: int) -> None:
    """Move the handle, and then land the fish or let the space where the handle stops act.

    Ruling: the handle starts on 1, and moves in number order.
    Ruling: steps left over after landing are lost.
    """
    if steps <= 0:
        return
    angler = state.anglers[state.player]
    laps, space = handle_after(angler, table, steps)
    if laps >= angler.laps_left:
        land_fish(state, table)
        return
    angler.laps_left -= laps
    angler.handle = space
    if space == DRAG_SPACE:
        angler.drag = 1
    elif space == MOMENTUM_SPACE:
        state.phase = Phase.MOMENTUM
    elif space == FINESSE_SPACE:
        gain_finesse(angler, 1)
