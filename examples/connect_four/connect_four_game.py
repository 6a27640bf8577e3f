"""This is Connect Four on bitboards, as a complete kiddfly game.

Two players take turns to drop a disc into one of seven columns, each six cells high. The first to
have four in a line wins, and a full board without such a line is a draw.

    kiddfly fuzz examples.connect_four.connect_four_game:connect_four_v0

A set of cells is a bitmask, numbered row by row from the bottom left. With no gaps between the
rows, a player's discs are already a plane of the observation, and the top row is the action mask.

    35 36 37 38 39 40 41
     :                 :
     7  8  9 10 11 12 13
     0  1  2  3  4  5  6

A position's text gives the rows from the top down, with `x` for seat 0 and `o` for seat 1:

    connect_four_v0 board=......./......./......./......./...x.../..ox...
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

import kiddfly
from kiddfly import authoring as kit
from kiddfly.authoring import Record, compiled

SEATS, ROWS, COLUMNS = 2, 6, 7
CELLS = ROWS * COLUMNS
MARKS, EMPTY_MARK = "xo", "."


def rectangle(rows: range, columns: range) -> int:
    """Return the bitmask of the cells that are in one of the rows and one of the columns."""
    return sum(1 << row * COLUMNS + column for row in rows for column in columns)


BOARD = rectangle(range(ROWS), range(COLUMNS))
BOTTOM_ROW = rectangle(range(1), range(COLUMNS))
LEFT_COLUMN = rectangle(range(ROWS), range(1))
TOP_LEFT_CELL = CELLS - COLUMNS

# A step in each direction adds this to a cell's number.
RIGHT, UP = 1, COLUMNS
UP_RIGHT, UP_LEFT = UP + RIGHT, UP - RIGHT

# A line that starts anywhere else would wrap round the side of the board.
ROOM_TO_THE_RIGHT = rectangle(range(ROWS), range(COLUMNS - 3))
ROOM_TO_THE_LEFT = rectangle(range(ROWS), range(3, COLUMNS))


class Ending(IntEnum):
    NOT_YET = 0
    FOUR_IN_A_LINE = 1
    FULL_BOARD = 2


class Situation(IntEnum):
    FOUR_IN_A_ROW = 0
    FOUR_IN_A_COLUMN = 1
    FOUR_ON_A_RISING_DIAGONAL = 2
    FOUR_ON_A_FALLING_DIAGONAL = 3
    WIN_WITH_THE_LAST_DISC = 4


class Problem(IntEnum):
    NONE = 0
    OFF_THE_BOARD = 1
    OVERLAP = 2
    FLOATING = 3
    DISC_COUNTS = 4
    PLAYED_ON = 5
    WRONG_ENDING = 6


PROBLEMS: Mapping[int, str] = {
    Problem.OFF_THE_BOARD: "a disc is off the board",
    Problem.OVERLAP: "a cell holds two discs",
    Problem.FLOATING: "a disc floats above an empty cell",
    Problem.DISC_COUNTS: "x moves first, so must have as many discs as o, or one more on o's turn",
    Problem.PLAYED_ON: "play went on after four in a line",
    Problem.WRONG_ENDING: "the ending does not agree with the discs",
}


@compiled
def runs_of_four(discs: int, step: int) -> int:
    """Return the cells from which four discs run, each a step further than the last."""
    pairs = discs & (discs >> step)
    return pairs & (pairs >> 2 * step)


@compiled
def lines_of_four(discs: int) -> tuple[int, int, int, int]:
    """Return where lines start: in rows, in columns, and on rising and falling diagonals."""
    return (
        runs_of_four(discs, RIGHT) & ROOM_TO_THE_RIGHT,
        runs_of_four(discs, UP),
        runs_of_four(discs, UP_RIGHT) & ROOM_TO_THE_RIGHT,
        runs_of_four(discs, UP_LEFT) & ROOM_TO_THE_LEFT,
    )


@compiled
def has_four(discs: int) -> bool:
    in_rows, in_columns, rising, falling = lines_of_four(discs)
    return (in_rows | in_columns | rising | falling) != 0


@compiled
def supported(filled: int) -> int:
    """Return the cells that rest on the floor or on a disc."""
    return BOTTOM_ROW | (filled << UP)


@compiled
def landing_cell(filled: int, column: int) -> int:
    """Return the bitmask of the one cell in which a disc dropped into the column comes to rest."""
    return supported(filled) & ~filled & (LEFT_COLUMN << column)


@compiled
def filled_cells(state: Record) -> int:
    return int(state.discs[0] | state.discs[1])


@compiled
def other(seat: int) -> int:
    return 1 - seat


@compiled
def ending_of(last_movers_discs: int, filled: int) -> int:
    unless_won = Ending.FULL_BOARD if filled == BOARD else Ending.NOT_YET
    return Ending.FOUR_IN_A_LINE if has_four(last_movers_discs) else unless_won


@compiled
def current_player(state: Record) -> int:
    return int(state.player) if state.ending == Ending.NOT_YET else kit.TERMINAL


@compiled
def legal_actions(state: Record, table: Record) -> tuple[int]:
    empty = BOARD & ~filled_cells(state)
    return (empty >> TOP_LEFT_CELL,)


@compiled
def apply_action(state: Record, table: Record, column: int) -> None:
    mover, filled = state.player, filled_cells(state)
    disc = landing_cell(filled, column)
    state.discs[mover] |= disc
    state.ending = ending_of(state.discs[mover], filled | disc)
    state.player = other(mover)


@compiled
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    kit.write_bits(view.own, state.discs[observer])
    kit.write_bits(view.opponent, state.discs[other(observer)])


@compiled
def returns(state: Record, table: Record, out: Any) -> None:
    if state.ending == Ending.FOUR_IN_A_LINE:
        out[other(state.player)], out[state.player] = 1.0, -1.0


@compiled
def ending(state: Record, table: Record) -> int:
    return int(state.ending)


@compiled
def refresh(state: Record, table: Record) -> None:
    """Work out the turn and the ending, which both follow from the discs."""
    filled = filled_cells(state)
    state.player = kit.count_bits(filled) % SEATS
    state.ending = ending_of(state.discs[other(state.player)], filled)


@compiled
def was_won_earlier(discs: int, filled: int) -> bool:
    """Say whether the discs make a line even without the last, whichever one that was."""
    uncovered = discs & ~(filled >> UP)
    for column in range(COLUMNS):
        last_disc = uncovered & (LEFT_COLUMN << column)
        if not has_four(discs & ~last_disc):
            return False
    return True


@compiled
def check(state: Record, table: Record) -> int:
    first, second, filled = state.discs[0], state.discs[1], filled_cells(state)
    if filled & ~BOARD:
        return Problem.OFF_THE_BOARD
    if first & second:
        return Problem.OVERLAP
    if filled & ~supported(filled):
        return Problem.FLOATING
    if kit.count_bits(first) - kit.count_bits(second) != state.player:
        return Problem.DISC_COUNTS
    last_movers_discs = state.discs[other(state.player)]
    if has_four(state.discs[state.player]) or was_won_earlier(last_movers_discs, filled):
        return Problem.PLAYED_ON
    if state.ending != ending_of(last_movers_discs, filled):
        return Problem.WRONG_ENDING
    return Problem.NONE


@compiled
def spot(before: Record, after: Record, table: Record, column: int, memo: Any) -> int:
    in_rows, in_columns, rising, falling = lines_of_four(after.discs[before.player])
    is_won, is_full = after.ending == Ending.FOUR_IN_A_LINE, filled_cells(after) == BOARD
    return (
        kit.when(in_rows, Situation.FOUR_IN_A_ROW)
        | kit.when(in_columns, Situation.FOUR_IN_A_COLUMN)
        | kit.when(rising, Situation.FOUR_ON_A_RISING_DIAGONAL)
        | kit.when(falling, Situation.FOUR_ON_A_FALLING_DIAGONAL)
        | kit.when(is_won and is_full, Situation.WIN_WITH_THE_LAST_DISC)
    )


def write_rows(state: Record) -> list[str]:
    """Return the marks in each row, from the top down."""
    marks = np.full(CELLS, EMPTY_MARK)
    for seat, mark in enumerate(MARKS):
        marks[kit.members(state.discs[seat])] = mark
    return ["".join(row) for row in marks.reshape(ROWS, COLUMNS)[::-1]]


def read_cells(board: str) -> str:
    """Return the marks in a board's text in the order of the cells, or refuse the text."""
    rows = board.lower().split("/")
    if len(rows) != ROWS:
        raise kit.InputError(f"board needs {ROWS} rows with / between them, not {len(rows)}")
    for row in rows:
        if len(row) != COLUMNS or not set(row) <= set(MARKS + EMPTY_MARK):
            raise kit.InputError(f"a row is {COLUMNS} of the marks 'x', 'o' and '.', not {row!r}")
    return "".join(reversed(rows))


def status(state: Record) -> str:
    if state.ending == Ending.NOT_YET:
        return f"Player {state.player} ({MARKS[state.player]}) is to move."
    if state.ending == Ending.FULL_BOARD:
        return "The board is full, and the game is drawn."
    winner = other(state.player)
    return f"Player {winner} ({MARKS[winner]}) has won."


class ConnectFour(kit.Definition):
    title = "Connect Four"
    rules = kit.Rules(
        name="connect_four_v0",
        state_dtype=kit.record_dtype(
            ("discs", np.int64, (SEATS,)),
            ("player", np.int8),  # once the game is won, this is the loser
            ("ending", np.int8),
        ),
        observation=[
            kit.Part("own", (ROWS, COLUMNS), 1, "the observer's discs, from the bottom row up"),
            kit.Part("opponent", (ROWS, COLUMNS), 1, "the opponent's discs, likewise"),
        ],
        num_actions=COLUMNS,
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=apply_action,
        observe=observe,
        returns=returns,
        ending=ending,
        endings={code: name for code, name in kit.named(Ending).items() if code != Ending.NOT_YET},
        refresh=refresh,
        check=check,
        problems=PROBLEMS,
        situations=kit.named(Situation),
        spot=spot,
        # There is no `put_mover_first`: the discs fix the turn, so it would merge no positions.
    )

    def return_spec(self) -> kit.ReturnSpec:
        return kit.ReturnSpec(zero_sum=True, low=-1, high=1)

    def longest_game(self) -> tuple[int, int]:
        return CELLS, 0

    def symmetries(self) -> list[kit.Symmetry]:
        cells = np.arange(SEATS * CELLS).reshape(SEATS, ROWS, COLUMNS)
        return [kit.Symmetry(cells[..., ::-1].ravel(), np.arange(COLUMNS)[::-1])]

    def action_texts(self) -> list[str]:
        return [f"drop {column}" for column in range(COLUMNS)]

    def write_position(self, state: Record) -> dict[str, str]:
        return {"board": "/".join(write_rows(state))}

    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        kit.refuse_unknown_fields(fields, ["board"])
        if "board" not in fields:
            raise kit.InputError("the field board is missing")
        for cell, mark in enumerate(read_cells(fields["board"])):
            if mark != EMPTY_MARK:
                state.discs[MARKS.index(mark)] |= 1 << cell

    def render(self, state: Record) -> str:
        numbers = "".join(map(str, range(COLUMNS)))
        return "\n".join([*map(" ".join, [*write_rows(state), numbers]), status(state)])


kiddfly.register_game(ConnectFour)
kit.register_environments("connect_four_game", "connect_four_v0")
