"""The rules of a solo day: the player's three turns in a round, and then the Silent Angler's casts.

Its casts are all chance, and during them `state.player` is SILENT. It goes through a player's
phases STRIKE, FISH and RESTOCK, and in the phase HATCH it takes a token from a tile. A cast is over
when the phase is TURN.
"""

from typing import Any

import numpy as np

from fly_envs.components import MAX_TILE_SIZE, ROWS
from fly_envs.rules import cast, chance, reel, rounds, turn
from fly_envs.rules.actions import Outcome
from fly_envs.rules.scoring import rescore, standing
from fly_envs.rules.state import NONE, Phase, is_over, total
from kiddfly.authoring import Record, compiled, compiled_once, fill_bytes, lowest_bit, nonzero_bits

PLAYER, SILENT = range(2)
ANGLERS, TOKENS_PER_COLOUR = 2, 5
TURNS, LEAST_DICE = 3, 4
MAX_CASTS = MAX_TILE_SIZE - TURNS  # the Silent Angler's, in a round


def seat_player(table: Record, miss_points: int) -> None:
    """Fill in what differs from a game of two to four.

    Ruling: the rock piles have 3 cards each, as for two, and the tiles their four-player sizes.
    Ruling: at least 4 dice are rolled.
    """
    table.players, table.anglers = 1, ANGLERS
    table.miss_points = miss_points
    table.tokens_per_colour = TOKENS_PER_COLOUR
    table.dice_per_round = np.maximum(np.arange(1 + MAX_TILE_SIZE), LEAST_DICE)


# The Silent Angler's cast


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
def play_silent_outcome(state: Record, table: Record, outcome: int) -> None:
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


# The course of a round


@compiled
def dice_to_take(state: Record, table: Record) -> int:
    """How many more the player takes in this round, once all are rolled."""
    return int(state.dice_left + TURNS - rounds.dice_to_roll(state, table))


@compiled
def turns_left(state: Record, table: Record, seat: int) -> int:
    """The solo game has this in place of `rounds.turns_left`."""
    own = dice_to_take(state, table) if state.player == PLAYER else 0
    return own if seat == PLAYER else int(state.dice_left - own)


@compiled
def end_round(state: Record, table: Record) -> None:
    """Ruling: the tile that goes to wait keeps its tokens."""
    state.player, state.phase = PLAYER, Phase.ROLL
    rounds.count_round(state, table)
    if not is_over(state):
        rounds.move_tiles_down(state)


@compiled_once
def carry_on_silently(state: Record, table: Record) -> None:
    """Between its casts, have the Silent Angler begin the next, or end the round."""
    while state.phase == Phase.TURN:
        if state.dice_left:
            cast_next_die(state, table)
        else:
            end_round(state, table)


@compiled
def end_turn(state: Record, table: Record) -> None:
    """The solo game has this in place of `turn.end_turn`."""
    fill_bytes(state.turn, 0)
    if not dice_to_take(state, table):
        state.player = SILENT
        carry_on_silently(state, table)


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    turn.apply_action(state, table, action)
    state.anglers[PLAYER].dice_total = 0  # it decides only who starts the next round


@compiled
def count_tickets(state: Record, table: Record) -> int:
    """Ruling: the Silent Angler is as likely to take one of a tile's tokens as another."""
    if is_taking_token(state):
        return tokens_in_reach(state)
    return chance.count_tickets(state, table)


@compiled
def ticket_outcome(state: Record, table: Record, ticket: int) -> int:
    if is_taking_token(state):
        return Outcome.HATCH + chance.holder_of(state.tiles[state.cast.space // ROWS], ticket)
    return chance.ticket_outcome(state, table, ticket)


@compiled
def apply_outcome(state: Record, table: Record, outcome: int) -> None:
    if state.player == SILENT:
        play_silent_outcome(state, table, outcome)
        carry_on_silently(state, table)
    else:
        chance.apply_outcome(state, table, outcome)


@compiled
def returns(state: Record, table: Record, out: Any) -> None:
    """Ruling: ties are broken as between players."""
    player, rival = state.anglers[PLAYER], state.anglers[SILENT]
    if table.pays_score:
        out[PLAYER] = player.score - rival.score
    elif state.phase == Phase.FINISHED:
        out[PLAYER] = np.sign(standing(player) - standing(rival))
