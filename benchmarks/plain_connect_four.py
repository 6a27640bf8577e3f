"""The example's Connect Four, with its observation written a cell at a time."""

from dataclasses import replace

import kiddfly
from examples.connect_four.connect_four_game import COLUMNS, ROWS, ConnectFour, other
from kiddfly.authoring import Record, compiled


@compiled
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    for row in range(ROWS):
        for column in range(COLUMNS):
            cell = row * COLUMNS + column
            view.own[row, column] = state.discs[observer] >> cell & 1
            view.opponent[row, column] = state.discs[other(observer)] >> cell & 1


class PlainConnectFour(ConnectFour):
    rules = replace(ConnectFour.rules, name="plain_connect_four_v0", observe=observe)


kiddfly.register_game(PlainConnectFour)
