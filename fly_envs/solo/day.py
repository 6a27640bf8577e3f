"""The course of a day: the setup, the player's three turns, the Silent Angler's, and the result."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fly_envs import components as box
from fly_envs.rules import chance, rounds, turn
from fly_envs.rules.actions import Action, Outcome
from fly_envs.rules.scoring import standing
from fly_envs.rules.state import Phase, is_over, player_decides
from fly_envs.solo import silent
from fly_envs.solo.silent import PLAYER, SILENT
from kiddfly.authoring import Record, compiled, compiled_once, fill_bytes

ANGLERS, TOKENS_PER_COLOUR = 2, 5
TURNS, LEAST_DICE = 3, 4
MAX_CASTS = box.MAX_TILE_SIZE - TURNS  # the Silent Angler's, in a round


def seat_player(table: Record, options: Mapping[str, Any]) -> None:
    """Fill in what differs from a game of two.

    Ruling: the rock piles have 3 cards each, as for two, and the tiles their four-player sizes.
    Ruling: at least 4 dice are rolled.
    """
    table.players, table.anglers = 1, ANGLERS
    table.miss_points = options["miss_points"]
    table.tokens_per_colour = TOKENS_PER_COLOUR
    table.dice_per_round = np.maximum(np.arange(1 + box.MAX_TILE_SIZE), LEAST_DICE)
    table.tile_sizes = options["components"].hatch_tiles[box.SEATS]


@compiled
def dice_to_take(state: Record, table: Record) -> int:
    """How many more the player takes in this round, once all are rolled."""
    return int(state.dice_left + TURNS - rounds.dice_to_roll(state, table))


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
            silent.cast_next_die(state, table)
        else:
            end_round(state, table)


@compiled
def end_turn(state: Record, table: Record) -> None:
    fill_bytes(state.turn, 0)
    if not dice_to_take(state, table):
        state.player = SILENT
        carry_on_silently(state, table)


@compiled
def carry_on(state: Record, table: Record) -> None:
    """Play what happens by itself, until the player or chance has something to decide."""
    while True:
        if not turn.play_out_turn(state, table):
            return
        end_turn(state, table)


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    if action == Action.END:
        end_turn(state, table)
    else:
        turn.play_within_turn(state, table, action)
        state.anglers[PLAYER].dice_total = 0  # it decides only who starts the next round
    carry_on(state, table)


@compiled
def count_tickets(state: Record, table: Record) -> int:
    """Ruling: the Silent Angler is as likely to take one of a tile's tokens as another."""
    if silent.is_taking_token(state):
        return silent.tokens_in_reach(state)
    return chance.count_tickets(state, table)


@compiled
def ticket_outcome(state: Record, table: Record, ticket: int) -> int:
    if silent.is_taking_token(state):
        return Outcome.HATCH + chance.holder_of(state.tiles[state.cast.space // box.ROWS], ticket)
    return chance.ticket_outcome(state, table, ticket)


@compiled
def apply_outcome(state: Record, table: Record, outcome: int) -> None:
    if state.player == SILENT:
        silent.play_outcome(state, table, outcome)
        carry_on_silently(state, table)
    else:
        chance.play_outcome(state, table, outcome)
        if player_decides(state):
            carry_on(state, table)


@compiled
def returns(state: Record, table: Record, out: Any) -> None:
    """Ruling: ties are broken as between players."""
    player, rival = state.anglers[PLAYER], state.anglers[SILENT]
    if table.pays_score:
        out[PLAYER] = player.score - rival.score
    elif state.phase == Phase.FINISHED:
        out[PLAYER] = np.sign(standing(player) - standing(rival))
