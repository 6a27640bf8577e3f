"""The kernels that only `State` needs. Each works on the one record in `states`."""

from kiddfly.engine import play
from kiddfly.engine.kernels import Integers, Seeds, States, Tables, plug_in
from kiddfly.engine.rules import rules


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


def query(states: States, tables: Tables, argument: int, answers: Integers) -> None:
    plug_in(states[0], tables[0], argument, answers)
