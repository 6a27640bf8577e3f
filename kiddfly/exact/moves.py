"""All that the solver asks of a game's rules: who is to move, and where each move leads.

A move is an action, or at a chance node one of the equally likely tickets.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.bits import WORD_BITS, count_bits, lowest_bit, without_lowest_bit
from kiddfly.compiler.memory import copy_into
from kiddfly.core.game import Game
from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, Floats, Integers, Seeds, States, Tables
from kiddfly.engine.rules import CHANCE, TERMINAL, rules

Records = NDArray[Any]
SmallIntegers = Annotated[Any, np.int8, 1]


class Survey(NamedTuple):
    """A row for each position."""

    movers: SmallIntegers
    """A seat, `CHANCE` or `TERMINAL`."""
    payoffs: Floats
    """Seat 0's return if the game is over, and otherwise 0."""
    move_counts: Integers


def _survey(states: States, tables: Tables, returns: Floats, out: Survey) -> None:
    for row in range(len(states)):
        state, table = states[row], tables[0]
        mover = out.movers[row] = rules.current_player(state)
        if mover == TERMINAL:
            play.write_returns(state, table, returns)
            out.payoffs[row] = returns[0]
        elif mover == CHANCE:
            out.move_counts[row] = max(rules.count_tickets(state, table), 0)
        else:
            for bitmask in rules.legal_actions(state, table):
                out.move_counts[row] += count_bits(bitmask)


def survey(game: Game, states: Records) -> Survey:
    count = len(states)
    found = Survey(np.zeros(count, np.int8), np.zeros(count), np.zeros(count, np.int64))
    game.internal.kernel(_survey)(states, game.internal.tables, np.zeros(game.num_players), found)
    return found


def _expand(states: States, tables: Tables, children: States, moves: Integers) -> None:
    table, row = tables[0], 0
    for state in states:
        mover = rules.current_player(state)
        if mover == CHANCE:
            for ticket in range(rules.count_tickets(state, table)):
                outcome = moves[row] = rules.ticket_outcome(state, table, ticket)
                copy_into(children[row], state)
                rules.apply_outcome(children[row], table, outcome)
                row += 1
        elif mover != TERMINAL:
            for index, bitmask in enumerate(rules.legal_actions(state, table)):
                while bitmask:
                    action = moves[row] = index * WORD_BITS + lowest_bit(bitmask)
                    copy_into(children[row], state)
                    rules.apply_action(children[row], table, action)
                    row, bitmask = row + 1, without_lowest_bit(bitmask)


def expand(game: Game, states: Records, surveyed: Survey) -> tuple[Records, NDArray[np.int64]]:
    """The position after each move of each state, in order, and that move's action or outcome."""
    count = int(surveyed.move_counts.sum())
    children, moves = game.internal.blank_states(count), np.empty(count, np.int64)
    game.internal.kernel(_expand)(states, game.internal.tables, children, moves)
    return children, moves


def _put_mover_first(states: States, tables: Tables, signs: SmallIntegers, is_over: Flags) -> None:
    for row in range(len(states)):
        is_over[row] = rules.current_player(states[row]) == TERMINAL
        signs[row] = -1 if not is_over[row] and rules.put_mover_first(states[row], tables[0]) else 1


def put_mover_first(game: Game, states: Records) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
    """Swap the seats wherever it is seat 1's turn, if the game allows that.

    Returns a sign for each state, which is -1 if they were swapped, and whether its game is over.
    """
    signs, is_over = np.empty(len(states), np.int8), np.empty(len(states), np.bool_)
    game.internal.kernel(_put_mover_first)(states, game.internal.tables, signs, is_over)
    return signs, is_over


def _wander(states: States, tables: Tables, streams: Seeds) -> None:
    for row in range(len(states)):
        state, table = states[row], tables[0]
        if rules.current_player(state) == CHANCE:
            outcome, streams[row] = play.draw_outcome(state, table, streams[row])
            rules.apply_outcome(state, table, outcome)
        elif rules.current_player(state) != TERMINAL:
            action, streams[row] = play.random_action(state, table, streams[row])
            rules.apply_action(state, table, action)


def wander(game: Game, states: Records, streams: NDArray[np.uint64]) -> None:
    """Make one random move in each state whose game is not over."""
    game.internal.kernel(_wander)(states, game.internal.tables, streams)
