"""What a seat sees. Seats are counted from the observer, who is seat 0."""

from kidd_envs.deck import SPACES, STARTS
from kidd_envs.rules import common, madagascar
from kidd_envs.rules.bitboards import BACKS, SLOTS
from kidd_envs.rules.common import Phase
from kidd_envs.rules.quedah_merchant import DIE_FACES
from kiddfly.authoring import (
    COUNT_WIDTH,
    Part,
    Record,
    compiled,
    copy_into,
    when,
    write_bits,
    write_count,
)


def _board_parts(seats: int) -> list[Part]:
    return [
        Part("tokens", (seats, SLOTS), 1, "each seat's occupied slots"),
        Part("reserve", (seats,), 7, "each seat's tokens in reserve"),
        Part("to_move", (seats,), 1, "the seat to move, if any"),
        Part("turns_left", (COUNT_WIDTH,), 127, "count of turns left until `max_turns`"),
        Part("deck", (BACKS * SPACES,), SPACES, "the space behind each slot, or 18 for a hatch"),
    ]


_PICKED = Part("picked", (SPACES,), 1, "the picked token's space")
_OPENING = Part("opening_left", (1,), STARTS, "placements left in the opening")

LOYAL_CAPTAIN_PARTS = _board_parts(2)
QUEDAH_MERCHANT_PARTS = [
    *_board_parts(2),
    Part("laden", (SPACES,), 1, "spaces whose token holds a prisoner"),
    _PICKED,
    Part("phase", (5,), 1, "place, pick, move, rescue or roll"),
    Part("roll", (DIE_FACES,), 1, "the roll, in the pick and move phases"),
    _OPENING,
    Part("majority_wins", (1,), 1, '1 with `all_laden="majority"`'),
]
MADAGASCAR_PARTS = [
    *_board_parts(madagascar.SEATS),
    Part("heights", (SPACES,), madagascar.MAX_HEIGHT, "tower height on each space"),
    _PICKED,
    _OPENING,
    Part("players", (1,), madagascar.SEATS, "2 or 3; with 2, the third seat is all zeros"),
]


@compiled
def observe_board(state: Record, table: Record, observer: int, view: Record) -> None:
    seats = len(view.reserve)
    for offset in range(seats):
        seat = observer + offset
        if offset >= table.players:
            seat = offset  # an unused seat, which is empty
        elif seat >= table.players:
            seat -= table.players
        write_bits(view.tokens[offset], state.tokens[seat])
        view.reserve[offset] = state.reserve[seat]
        view.to_move[offset] = seat == state.player and not common.is_over(state)
    write_count(view.turns_left, table.max_turns - state.turns)
    copy_into(view.deck, table.behind)


@compiled
def _observe_progress(state: Record, table: Record, view: Record) -> None:
    is_moving = state.phase == Phase.MOVE or state.phase == Phase.RESCUE
    write_bits(view.picked, when(is_moving, state.picked))
    view.opening_left[0] = max(table.opening_turns - state.turns, 0)


@compiled
def observe_quedah_merchant(state: Record, table: Record, observer: int, view: Record) -> None:
    observe_board(state, table, observer, view)
    _observe_progress(state, table, view)
    write_bits(view.laden, state.laden)
    write_bits(view.phase, when(not common.is_over(state), state.phase - Phase.PLACE))
    write_bits(view.roll, when(state.roll > 0, state.roll - 1))
    view.majority_wins[0] = table.majority_wins


@compiled
def observe_madagascar(state: Record, table: Record, observer: int, view: Record) -> None:
    observe_board(state, table, observer, view)
    _observe_progress(state, table, view)
    copy_into(view.heights, state.heights)
    view.players[0] = table.players
