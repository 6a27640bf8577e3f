"""The Silent Angler's casts, which are all chance.

While it casts, `state.player` is SILENT. It goes through a player's phases STRIKE, FISH and
RESTOCK, and in the phase HATCH it takes a token from a tile. A cast is over when the phase is TURN.
"""

from fly_envs.components import ROWS
from fly_envs.rules import cast, reel
from fly_envs.rules.actions import Outcome
from fly_envs.rules.scoring import rescore
from fly_envs.rules.state import NONE, Phase, total
from kiddfly.authoring import Record, compiled, lowest_bit, nonzero_bits

PLAYER, SILENT = range(2)


@compiled
def is_taking_token(state: Record) -> bool:
    return bool(state.phase == Phase.HATCH and state.player == SILENT)


@compiled
def tokens_in_reach(state: Record) -> int:
    return total(state.tiles[state.cast.space // ROWS])


@compiled
def try_next_fish(state: Record, table: Record, column: int, rows_left: int) -> None:
    """Call for a strike card at the lowest fish in these rows from the top, or score a miss.

    Ruling: it passes over a space with no fish, and needs no matching colour.
    Ruling: each cast with no hit scores `miss_points`, a cast at a column with no fish included.
    """
    for row in range(rows_left - 1, -1, -1):
        if state.river[column * ROWS + row] != NONE:
            state.cast.space = column * ROWS + row
            state.phase = Phase.STRIKE
            return
    state.missed_casts += 1
    rescore(state, table, SILENT)
    cast.end_cast(state)


@compiled
def cast_next_die(state: Record, table: Record) -> None:
    """Ruling: the lowest die comes first."""
    column = lowest_bit(nonzero_bits(state.dice))
    state.dice[column] -= 1
    state.dice_left -= 1
    try_next_fish(state, table, column, ROWS)


@compiled
def land_at_once(state: Record, table: Record, card: int) -> None:
    """Ruling: it takes no rock card."""
    cast.put_on_line(state, table, card)
    reel.land_fish(state, table)
    if tokens_in_reach(state):
        state.phase = Phase.HATCH
    else:
        cast.call_for_restock(state)


@compiled
def play_outcome(state: Record, table: Record, outcome: int) -> None:
    """Ruling: the strike cards are shuffled for each draw, so no miss is kept in `state.cast`."""
    if outcome == Outcome.MISS:
        column, row = divmod(state.cast.space, ROWS)
        try_next_fish(state, table, column, row)
    elif outcome == Outcome.HIT:
        cast.hit(state)
    elif state.phase == Phase.FISH:
        land_at_once(state, table, outcome - Outcome.FISH)
    elif state.phase == Phase.HATCH:
        cast.take_token(state, table, outcome - Outcome.HATCH)
        cast.call_for_restock(state)
    else:
        cast.restock(state, outcome - Outcome.DEAL)
