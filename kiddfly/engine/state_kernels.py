"""The kernels behind `State` and `StateBatch`.

One with `indices` works on the records that those name, and `places` says which of the `tables`
belongs to each. Any other works on the one record in `states`.
"""

import numpy as np

from kiddfly.compiler.memory import copy_into, spare_like
from kiddfly.compiler.specialise import compiled
from kiddfly.engine import play
from kiddfly.engine.kernels import (
    Descriptions,
    Flags,
    FloatRows,
    Floats,
    Integers,
    Masks,
    Seeds,
    States,
    Tables,
    Views,
    plug_in,
)
from kiddfly.engine.rules import CHANCE, TERMINAL, Record, rules
from kiddfly.engine.streams import branch

UNPLAYABLE = -1
_TRIALS, _STEPS_IN_A_TRIAL = 8, 200


def reset(states: States, tables: Tables) -> None:
    play.new_game(states[0], tables[0])


def current_player(states: States) -> int:
    return rules.current_player(states[0])


def is_truncated(states: States) -> bool:
    return rules.is_truncated(states[0])


def pays_early(tables: Tables) -> bool:
    return rules.pays_early(tables[0])


def ending(states: States, tables: Tables) -> int:
    return rules.ending(states[0], tables[0])


def list_actions(states: States, tables: Tables, actions: Integers) -> int:
    """Returns how many are legal, or CHANCE."""
    player = rules.current_player(states[0])
    if player < 0:
        return CHANCE if player == CHANCE else 0
    words, count = rules.legal_actions(states[0], tables[0]), 0
    for action in range(rules.num_actions):  # it is written over, unless it is legal
        actions[count] = action
        count += play.has_action(words, action)
    return count


def count_outcomes(states: States, tables: Tables, tickets: Integers) -> None:
    for ticket in range(rules.count_tickets(states[0], tables[0])):
        tickets[rules.ticket_outcome(states[0], tables[0], ticket)] += 1


def draw_outcome(states: States, tables: Tables, streams: Seeds) -> int:
    outcome, streams[0] = play.draw_outcome(states[0], tables[0], streams[0])
    return outcome


def write_scores(states: States, tables: Tables, scores: Integers) -> None:
    rules.scores(states[0], tables[0], scores)


def refresh_and_check(states: States, tables: Tables) -> int:
    rules.refresh(states[0], tables[0])
    return rules.check(states[0], tables[0])


def refresh_and_try_out(
    states: States, tables: Tables, views: Views, descriptions: Descriptions, returns: Floats
) -> int:
    """As `refresh_and_check`, and then play on in a copy. It is to be run with bounds checks."""
    table, state = tables[0], spare_like(states[0])
    rules.refresh(states[0], table)
    problem = rules.check(states[0], table)
    if problem:
        return problem
    for trial in range(_TRIALS):
        copy_into(state, states[0])
        stream = branch(np.uint64(0), trial)
        for _ in range(_STEPS_IN_A_TRIAL):
            if not play.has_a_way_on(state, table, len(returns)):
                return UNPLAYABLE
            for seat in range(len(returns)):
                rules.observe(state, table, seat, views[0])
                play.write_description(state, table, seat, descriptions[0])
            play.write_returns(state, table, returns)
            player = rules.current_player(state)
            if player == TERMINAL:
                break
            if player == CHANCE:
                outcome, stream = play.draw_outcome(state, table, stream)
                rules.apply_outcome(state, table, outcome)
            else:
                action, stream = play.random_action(state, table, stream)
                rules.apply_action(state, table, action)
    return 0


def query(states: States, tables: Tables, argument: int, answers: Integers) -> None:
    plug_in(states[0], tables[0], argument, answers)


PLAYER_TO_MOVE = -1


@compiled
def _seat(state: Record, given: int) -> int:
    return max(rules.current_player(state), 0) if given == PLAYER_TO_MOVE else given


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
        state = states[index]
        rules.observe(state, tables[places[index]], _seat(state, seats[row]), views[row])


def describe(
    states: States,
    tables: Tables,
    places: Integers,
    indices: Integers,
    seats: Integers,
    views: Descriptions,
) -> None:
    for row, index in enumerate(indices):
        state = states[index]
        play.write_description(state, tables[places[index]], _seat(state, seats[row]), views[row])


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
