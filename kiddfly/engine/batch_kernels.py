"""The kernels behind `StateBatch`. Each works on the records named by `indices`.

`places` says which of the `tables` belongs to each of the `states`.
"""

from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, FloatRows, Integers, Masks, Seeds, States, Tables, Views
from kiddfly.engine.rules import CHANCE, rules
from kiddfly.engine.streams import branch

PLAYER_TO_MOVE = -1


def status(states: States, indices: Integers, players: Integers, truncated: Flags) -> None:
    for row, index in enumerate(indices):
        players[row] = rules.current_player(states[index])
        truncated[row] = rules.is_truncated(states[index])


def apply_if_possible(
    states: States, tables: Tables, places: Integers, indices: Integers, moves: Integers
) -> int:
    """Play every action or outcome and return -1, or play none and return the first bad row."""
    for row, index in enumerate(indices):
        if not play.is_possible_move(states[index], tables[places[index]], moves[row]):
            return row
    for row, index in enumerate(indices):
        state, table = states[index], tables[places[index]]
        if rules.current_player(state) == CHANCE:
            rules.apply_outcome(state, table, moves[row])
        else:
            rules.apply_action(state, table, moves[row])
    return -1


def sample_chance(
    states: States,
    tables: Tables,
    places: Integers,
    indices: Integers,
    seeds: Seeds,
    most: int,
    outcomes: Integers,
) -> None:
    for row, index in enumerate(indices):
        state, table = states[index], tables[places[index]]
        stream, events = branch(seeds[row], 0), 0
        while rules.current_player(state) == CHANCE and events < most:
            outcomes[row], stream = play.draw_outcome(state, table, stream)
            rules.apply_outcome(state, table, outcomes[row])
            events += 1


def observe(
    states: States,
    tables: Tables,
    places: Integers,
    indices: Integers,
    seats: Integers,
    views: Views,
) -> None:
    for row, index in enumerate(indices):
        seat = seats[row]
        if seat == PLAYER_TO_MOVE:
            seat = max(rules.current_player(states[index]), 0)
        rules.observe(states[index], tables[places[index]], seat, views[row])


def write_masks(
    states: States, tables: Tables, places: Integers, indices: Integers, masks: Masks
) -> None:
    for row, index in enumerate(indices):
        play.write_mask(states[index], tables[places[index]], masks[row])


def write_returns(
    states: States, tables: Tables, places: Integers, indices: Integers, returns: FloatRows
) -> None:
    for row, index in enumerate(indices):
        play.write_returns(states[index], tables[places[index]], returns[row])
