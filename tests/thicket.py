"""A game that is nothing but a tree, in which a node's number decides all that happens there.

Its players move in no fixed order, every move pays every seat, and the legal actions are scattered
over two bitmasks, so that a child's place is never its action. With `dice`, some moves are followed
by two rolls of a loaded die.
"""

from typing import ClassVar

import numpy as np

import kiddfly
from kiddfly import authoring as kit
from kiddfly.authoring import compiled

ACTIONS, SEATS = 70, 4
CHOICES = (3, 10, 41, 62, 66, 69)
TICKETS = (0, 0, 0, 0, 1, 1, 2)
PRIME = 1_000_003


@compiled
def stir(node, salt):
    mixed = (node * 7919 + salt * 104_729 + 1) % PRIME
    return (mixed * mixed + salt) % PRIME


@compiled
def is_legal(node, place, all_legal):
    return (all_legal != 0) | (place % 3 == node % 3) | (stir(node, 100 + place) % 2 == 0)


@compiled
def mover_at(node, players):
    return stir(node, 200) % players


@compiled
def pay_at(node, seat, zero_sum):
    if zero_sum:
        return (1 - 2 * seat) * (2 * stir(node, 300) / PRIME - 1)
    return 2 * stir(node, 300 + seat) / PRIME - 1


@compiled
def arrive(state, table, node):
    state.node, state.player = node, mover_at(node, table.players)
    for seat in range(table.players):
        state.earned[seat] += pay_at(node, seat, table.zero_sum)


@compiled
def reset(state, table):
    state.node, state.left = table.root, table.depth
    state.player = mover_at(table.root, table.players)


@compiled
def current_player(state):
    if state.rolls:
        return kit.CHANCE
    return int(state.player) if state.left else kit.TERMINAL


@compiled
def legal_actions(state, table):
    low = high = 0
    for place, action in enumerate(CHOICES):
        is_open = is_legal(state.node, place, table.all_legal)
        low |= kit.when(is_open and action < 64, action)
        high |= kit.when(is_open and action >= 64, action - 64)
    return low, high


@compiled
def apply_action(state, table, action):
    arrive(state, table, stir(state.node, action))
    state.left -= 1
    state.rolls = 2 * (table.dice and state.node % 3 != 0)


@compiled
def count_tickets(state, table):
    return len(TICKETS)


@compiled
def ticket_outcome(state, table, ticket):
    return TICKETS[ticket]


@compiled
def apply_outcome(state, table, face):
    arrive(state, table, stir(state.node, 400 + face))
    state.rolls -= 1


@compiled
def observe(state, table, observer, view):
    kit.write_count(view.node, state.node)


@compiled
def returns(state, table, out):
    for seat in range(table.players):
        out[seat] = state.earned[seat]


@compiled
def pays_early(table):
    return True


@compiled
def check(state, table):
    return 0


class Thicket(kit.Definition):
    title = "Thicket"
    valid_options: ClassVar = {
        "players": kit.IntegerOption(2, 1, SEATS),
        "depth": kit.IntegerOption(3, 1, 1000),
        "root": kit.IntegerOption(0, 0, PRIME - 1),
        "dice": kit.IntegerOption(0, 0, 1),
        "all_legal": kit.IntegerOption(0, 0, 1),
        "zero_sum": kit.IntegerOption(0, 0, 1),
    }
    rules = kit.Rules(
        name="thicket_v0",
        state_dtype=kit.record_dtype(
            ("earned", np.float64, (SEATS,)),
            *[(name, np.int64) for name in ("node", "left", "player", "rolls")],
        ),
        table_dtype=kit.record_dtype(*[(name, np.int64) for name in valid_options]),
        observation=[kit.Part("node", (4,), 127, "the node's number")],
        num_actions=ACTIONS,
        num_outcomes=3,
        reset=reset,
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=apply_action,
        count_tickets=count_tickets,
        ticket_outcome=ticket_outcome,
        apply_outcome=apply_outcome,
        observe=observe,
        returns=returns,
        pays_early=pays_early,
        check=check,
        problems={},
    )

    def fill_table(self, table):
        for name, value in self.options.items():
            table[name] = value

    def return_spec(self):
        return kit.ReturnSpec(zero_sum=bool(self.options["zero_sum"]) and self.num_players == 2)

    def action_texts(self):
        return [f"go {action}" for action in range(ACTIONS)]

    def outcome_texts(self):
        return [f"face {face}" for face in range(3)]

    def write_position(self, state):
        return {name: str(state[name]) for name in ("node", "left", "player", "rolls")}

    def read_position(self, fields, state):
        raise kiddfly.InputError("a thicket's position cannot be read")


def thicket(**options):
    return kiddfly.Game(Thicket, options)


def nodes_in(observation):
    return observation[:, 1:].astype(np.int64) @ [128**2, 128, 1]
