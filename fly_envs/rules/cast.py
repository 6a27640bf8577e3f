"""A cast, from the fly's landing to a hooked fish or a miss."""

from fly_envs.components import ROWS
from fly_envs.rules.reel import laps_needed
from fly_envs.rules.scoring import gain_item, rescore, rescore_after
from fly_envs.rules.state import DRIFTS, FIRST_HATCH_ITEM, NONE, Phase, total
from kiddfly.authoring import Record, compiled, fill_bytes, lowest_bit, nonzero_bits

ALL_ROWS = (1 << ROWS) - 1
DRAWS_ON_LANDING, DRAWS_AFTER_DRIFT = 1, 2


@compiled
def matches(state: Record, space: int, fly: int) -> bool:
    return bool(state.river[space] != NONE and state.tiles[space // ROWS, fly] > 0)


@compiled
def fly_matches(state: Record) -> bool:
    return matches(state, state.cast.space, state.anglers[state.player].fly)


@compiled
def present_fly(state: Record, space: int, draws: int) -> None:
    """Put the fly on a space, and call for strike cards if that matches.

    Ruling: the fly may land or drift on an emptied space, which never matches.
    """
    state.cast.space = space
    state.phase = Phase.DRIFT
    if fly_matches(state):
        state.phase = Phase.STRIKE
        state.cast.draws_left = draws + state.turn.extra_strikes
        state.turn.extra_strikes = 0


@compiled
def cast_fly(state: Record, column: int, row: int) -> None:
    state.cast.drifts_left = DRIFTS + state.turn.extra_drifts
    state.turn.extra_drifts = 0
    present_fly(state, column * ROWS + row, DRAWS_ON_LANDING)


@compiled
def with_adjacent_rows(rows: int) -> int:
    return (rows | rows << 1 | rows >> 1) & ALL_ROWS


@compiled
def drift_rows(state: Record) -> int:
    """The bitmask of the rows that the fly may drift to."""
    column, row = divmod(state.cast.space, ROWS)
    return 0 if column == 0 or state.cast.drifts_left == 0 else with_adjacent_rows(1 << row)


@compiled
def drift(state: Record, row: int) -> None:
    state.cast.drifts_left -= 1
    present_fly(state, (state.cast.space // ROWS - 1) * ROWS + row, DRAWS_AFTER_DRIFT)


@compiled
def draw_another_strike(state: Record) -> None:
    state.cast.draws_left = 1
    state.phase = Phase.STRIKE


@compiled
def miss(state: Record) -> None:
    state.cast.misses += 1
    state.cast.draws_left -= 1
    if state.cast.draws_left == 0:
        state.phase = Phase.DRIFT


@compiled
def hit(state: Record) -> None:
    state.cast.drifts_left = state.cast.draws_left = state.cast.misses = 0
    state.phase = Phase.FISH


@compiled
def end_cast(state: Record) -> None:
    fill_bytes(state.cast, 0)
    state.turn.extra_strikes = 0
    state.phase = Phase.TURN


@compiled
def piles_in_reach(state: Record, table: Record) -> int:
    return int(table.piles_beside[state.cast.space] & nonzero_bits(state.piles))


@compiled
def turn_over(state: Record, table: Record, card: int) -> bool:
    """Take one such card from those not yet turned over, and say whether there was one."""
    alike = state.unturned & table.cards_alike[card]
    if alike:
        state.unturned ^= 1 << lowest_bit(alike)
    return bool(alike)


@compiled
def call_for_restock(state: Record) -> None:
    """Ruling: with the deck used up, the space stays empty."""
    if total(state.deck):
        state.phase = Phase.RESTOCK
    else:
        end_cast(state)


@compiled
def put_on_line(state: Record, table: Record, card: int) -> None:
    """Ruling: a fish's strength and points show only now; the river holds just its face."""
    angler = state.anglers[state.player]
    turn_over(state, table, card)
    state.river[state.cast.space] = NONE
    angler.line = card
    angler.laps_left = laps_needed(table, card)


@compiled
def take_token(state: Record, table: Record, colour: int) -> None:
    state.tiles[state.cast.space // ROWS, colour] -= 1
    rescore_after(state, table, gain_item(state.anglers[state.player], FIRST_HATCH_ITEM + colour))


@compiled
def hook_fish(state: Record, table: Record, card: int) -> None:
    put_on_line(state, table, card)
    take_token(state, table, state.anglers[state.player].fly)
    if piles_in_reach(state, table):
        state.phase = Phase.ROCK
    else:
        call_for_restock(state)


@compiled
def take_rock(state: Record, table: Record, rock: int) -> None:
    """Ruling: of two piles in reach, the card comes from the first in the file that has one."""
    state.piles[lowest_bit(piles_in_reach(state, table))] -= 1
    state.unseen_rocks ^= 1 << rock
    state.anglers[state.player].rocks |= 1 << rock
    rescore(state, table, state.player)
    call_for_restock(state)


@compiled
def restock(state: Record, face: int) -> None:
    state.deck[face] -= 1
    state.river[state.cast.space] = face
    end_cast(state)
