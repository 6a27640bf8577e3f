"""The folk dice game Pig, as a complete kiddfly game.

On your turn, roll as often as you dare, adding up the pips. Hold to bank them; roll a 1 and they
are lost. The first to bank `target` wins.

    kiddfly fuzz examples.pig.pig_game:pig_v0 --vary
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

import kiddfly
from kiddfly import authoring as kit
from kiddfly.authoring import Record, compiled

SEATS, FACES, MAX_TARGET = 4, 6, 100
MAX_POINTS = MAX_TARGET + FACES
ROLL, HOLD = range(2)


class Phase(IntEnum):
    DECIDE = 0
    ROLLING = 1
    WON = 2


@compiled
def current_player(state: Record) -> int:
    if state.phase == Phase.DECIDE:
        return int(state.player)
    return kit.CHANCE if state.phase == Phase.ROLLING else kit.TERMINAL


@compiled
def legal_actions(state: Record, table: Record) -> tuple[int]:
    can_win = state.banked[state.player] + state.at_stake >= table.target
    return (kit.when(not can_win, ROLL) | kit.when(state.at_stake > 0, HOLD),)


@compiled
def pass_the_die(state: Record, table: Record) -> None:
    state.at_stake = 0
    state.player = (state.player + 1) % table.players


@compiled
def apply_action(state: Record, table: Record, action: int) -> None:
    if action == ROLL:
        state.phase = Phase.ROLLING
        return
    state.banked[state.player] += state.at_stake
    if state.banked[state.player] >= table.target:
        state.at_stake = 0
        state.phase = Phase.WON
    else:
        pass_the_die(state, table)


@compiled
def count_tickets(state: Record, table: Record) -> int:
    return FACES


@compiled
def ticket_outcome(state: Record, table: Record, ticket: int) -> int:
    return ticket


@compiled
def apply_outcome(state: Record, table: Record, face: int) -> None:
    state.phase = Phase.DECIDE
    if face == 0:
        pass_the_die(state, table)
    else:
        state.at_stake += face + 1


@compiled
def observe(state: Record, table: Record, observer: int, view: Record) -> None:
    kit.fill_bytes(view, 0)
    for offset in range(table.players):
        seat = (observer + offset) % table.players
        view.banked[offset] = state.banked[seat]
        view.to_move[offset] = seat == state.player
    view.at_stake[0] = state.at_stake
    view.rules[0], view.rules[1] = table.players, table.target


@compiled
def returns(state: Record, table: Record, out: Any) -> None:
    if state.phase == Phase.WON:
        for seat in range(table.players):
            out[seat] = 1.0 if seat == state.player else -1.0 / (table.players - 1)


@compiled
def check(state: Record, table: Record) -> int:
    for seat in range(table.players):
        if (state.banked[seat] >= table.target) != (
            state.phase == Phase.WON and seat == state.player
        ):
            return 1
    most = table.target + (-1 if state.phase == Phase.ROLLING else FACES - 1)
    return 2 if state.banked[state.player] + state.at_stake > most else 0


class Pig(kit.Definition):
    title = "Pig"
    valid_options: ClassVar[Mapping[str, kit.Option]] = {
        "players": kit.IntegerOption(2, 2, SEATS),
        "target": kit.IntegerOption(50, 10, MAX_TARGET),
    }
    rules = kit.Rules(
        name="pig_v0",
        state_dtype=kit.record_dtype(
            ("banked", np.int8, (SEATS,)),
            ("at_stake", np.int8),
            ("player", np.int8),
            ("phase", np.int8),
        ),
        table_dtype=kit.record_dtype(("players", np.int64), ("target", np.int64)),
        observation=[
            kit.Part("banked", (SEATS,), MAX_POINTS, "each seat's points"),
            kit.Part("to_move", (SEATS,), 1, "whose turn it is"),
            kit.Part("at_stake", (1,), MAX_POINTS, "this turn's pips so far"),
            kit.Part("rules", (2,), MAX_TARGET, "the number of players, and the target"),
        ],
        num_actions=2,
        num_outcomes=FACES,
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=apply_action,
        count_tickets=count_tickets,
        ticket_outcome=ticket_outcome,
        apply_outcome=apply_outcome,
        observe=observe,
        returns=returns,
        check=check,
        problems={1: "just the winner must have reached the target", 2: "too much is at stake"},
    )

    def return_spec(self) -> kit.ReturnSpec:
        return kit.ReturnSpec(zero_sum=True, low=-1, high=1)

    def guide(self) -> kit.Guide:
        rules = {
            "Goal": f"Be the first to bank {self.options['target']} points.",
            "A turn": "Roll as often as you dare. Hold to bank the pips, or lose them on a 1.",
        }
        return kit.Guide(rules, {"target": "Points to win"})

    def action_texts(self) -> list[str]:
        return ["roll", "hold"]

    def outcome_texts(self) -> list[str]:
        return [f"die {face + 1}" for face in range(FACES)]

    def write_position(self, state: Record) -> dict[str, str]:
        banked = {f"p{seat}": str(state.banked[seat]) for seat in range(self.num_players)}
        return banked | {key: str(state[key]) for key in ("at_stake", "player", "phase")}

    def read_position(self, fields: Mapping[str, str], state: Record) -> None:
        kit.refuse_unknown_fields(fields, self.write_position(state))

        def number(key: str, high: int) -> int:
            return kit.read_number(key, fields.get(key, "0"), 0, high)

        for seat in range(self.num_players):
            state.banked[seat] = number(f"p{seat}", MAX_POINTS)
        state.at_stake = number("at_stake", MAX_POINTS)
        state.player = number("player", self.num_players - 1)
        state.phase = number("phase", max(Phase))


kiddfly.register_game(Pig)
kit.register_environments("pig_game", "pig_v0")
