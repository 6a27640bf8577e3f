"""The solver is right about third parties' games, whatever their shape."""

import dataclasses
import math
import random
from functools import cache
from typing import ClassVar

import numpy as np
import pytest

import kiddfly
from kiddfly import authoring as kit
from kiddfly.authoring import TurnCounter, compiled
from kiddfly.exact import Solution, grade, solve
from kiddfly.policies import Decisions
from tests.core.test_fuzz import pig
from tests.core.test_other_returns import Debts

pytestmark = pytest.mark.slow

ROOMS, DOORS, TICKETS = 14, 3, 1000


@compiled
def reset(state, table):
    """The record arrives zeroed."""


@compiled
def current_player(state):
    return int(state.mover)


@compiled
def legal_actions(state, table):
    return ((1 << DOORS) - 1,)


@compiled
def go_through(state, table, door):
    state.turns += table.turns[state.room, door]
    state.room = table.leads_to[state.room, door]
    state.mover = table.mover[state.room]
    if state.turns >= table.max_turns:
        state.mover = kit.TERMINAL


@compiled
def count_tickets(state, table):
    return TICKETS if table.is_loaded else DOORS


@compiled
def ticket_outcome(state, table, ticket):
    return min(ticket, DOORS - 1)


@compiled
def returns(state, table, out):
    if state.mover == kit.TERMINAL:
        out[0] = table.prize[state.room]
        if table.players == 2:
            out[1] = -out[0]


@compiled
def observe(state, table, observer, view):
    view.room[0] = state.room


@compiled
def check(state, table):
    return 0


class Maze(kit.Definition):
    """A random graph. A move takes 0 to 2 turns, and the rooms that end the game hold prizes."""

    title = "Maze"
    valid_options: ClassVar = {
        "players": kit.IntegerOption(2, 1, 2),
        "seed": kit.IntegerOption(0, 0, 10**6),
        "max_turns": kit.IntegerOption(40, 1, 10**6),
        "prizes": kit.ChoiceOption("equal", ("equal", "various", "anywhere")),
        "dice": kit.ChoiceOption("fair", ("fair", "loaded")),
    }
    rules = kit.Rules(
        name="maze_v0",
        state_dtype=kit.record_dtype(("turns", np.int32), ("room", np.int8), ("mover", np.int8)),
        table_dtype=kit.record_dtype(
            ("leads_to", np.int8, (ROOMS, DOORS)),
            ("turns", np.int8, (ROOMS, DOORS)),
            ("mover", np.int8, (ROOMS,)),
            ("prize", np.float64, (ROOMS,)),
            ("players", np.int64),
            ("max_turns", np.int64),
            ("is_loaded", np.bool_),
        ),
        observation=[kit.Part("room", (1,), ROOMS, "")],
        num_actions=DOORS,
        reset=reset,
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=go_through,
        observe=observe,
        returns=returns,
        check=check,
        problems={},
    )

    def fill_table(self, table):
        rng, prizes = random.Random(self.options["seed"]), self.options["prizes"]
        movers = [*range(self.num_players), *[kit.CHANCE] * bool(self.rules.num_outcomes)]
        table.mover = [0, *rng.choices(movers, k=ROOMS - 4), *[kit.TERMINAL] * 3]
        for room in range(ROOMS):
            for door in range(DOORS):
                target = table.leads_to[room, door] = rng.randrange(min(room + 5, ROOMS))
                table.turns[room, door] = rng.choice([0, 1, 1, 2] if target > room else [1, 1, 2])
            if table.mover[room] == kit.TERMINAL or prizes == "anywhere":
                table.prize[room] = rng.choice(
                    [-1, 1] if prizes != "various" else [-2.5, -1, 0, 1, 3]
                )
        table.players, table.max_turns = self.num_players, self.options["max_turns"]
        table.is_loaded = self.options["dice"] == "loaded"

    def turn_counter(self):
        return TurnCounter("turns", "max_turns")

    def action_texts(self):
        return ["left", "ahead", "right"]

    outcome_texts = action_texts

    def write_position(self, state):
        return {key: str(state[key]) for key in ("room", "turns")}

    def read_position(self, fields, state):
        state.room = kit.read_number("room", fields["room"], 0, ROOMS - 1)
        state.turns = kit.read_number("turns", fields["turns"], 0, 10**6)
        is_over = state.turns >= self.options["max_turns"]
        state.mover = kit.TERMINAL if is_over else self.table.mover[state.room]


class DiceMaze(Maze):
    rules = dataclasses.replace(
        Maze.rules,
        name="dice_maze_v0",
        num_outcomes=DOORS,
        count_tickets=count_tickets,
        ticket_outcome=ticket_outcome,
        apply_outcome=go_through,
    )


def reachable(game):
    seen = [game.new_initial_state()]
    for state in seen:
        seen += {child for a in state.legal_actions() if (child := state.child(a)) not in seen}
    return seen


@pytest.mark.parametrize("players", [1, 2])
@pytest.mark.parametrize("prizes", ["equal", "various", "anywhere"])
def test_with_no_dice_it_is_as_minimax_finds_under_any_limit(players, prizes):
    @cache
    def minimax(state):
        """The value, and the turns to the end when the winner hurries and the loser delays."""
        if state.is_terminal():
            return state.returns()[0], 0
        sign, count, lines = 1 - 2 * state.current_player(), state.internal.records["turns"], []
        for child in map(state.child, state.legal_actions()):
            taken = 1 if child.is_terminal() else (child.internal.records["turns"] - count).item()
            lines.append((minimax(child)[0], minimax(child)[1] + taken))
        return max(lines, key=lambda line: (sign * line[0], -sign * line[0] * line[1]))

    kinds = set()
    for seed in range(40):
        options = {"players": players, "prizes": prizes, "seed": seed, "max_turns": 2 + seed % 11}
        solution = solve(game := kiddfly.Game(Maze, options))
        for state in [state for state in reachable(game) if not state.is_terminal()]:
            value, turns = minimax(state)
            assert solution.returns(state) == [value, -value][:players]
            assert solution.turns_to_end(state) == (turns if value else None)
            chosen = state.child(solution.policy(Decisions(state, seed))[0])
            assert minimax(chosen)[0] == value
            kinds.add(np.sign(value))
    assert len(kinds) > 1


class EndlessDiceMaze(DiceMaze):
    def fill_table(self, table):
        super().fill_table(table)
        table.max_turns = 2**62

    def turn_counter(self):
        return TurnCounter("turns", None)


@pytest.mark.parametrize("players", [1, 2])
def test_with_dice_and_a_limit_values_are_those_of_expectimax(players):
    @cache
    def expectimax(state):
        if state.is_terminal():
            return state.returns()[0]
        values = [expectimax(state.child(move)) for move in state.legal_actions()]
        return {0: max, 1: min, kit.CHANCE: np.mean}[state.current_player()](values)

    for seed in range(30):
        options = {"players": players, "prizes": "various", "seed": seed, "max_turns": 3 + seed}
        solution = solve(game := kiddfly.Game(DiceMaze, options))
        for state in reachable(game):
            assert solution.returns(state)[0] == pytest.approx(expectimax(state), abs=1e-7)
            if state.current_player() >= 0:
                chosen = state.child(solution.policy(Decisions(state, seed))[0])
                assert expectimax(chosen) == pytest.approx(expectimax(state), abs=2e-7)


def all_strategies(game):
    """Each room's value, with an axis for the door that is always taken in each player's room."""
    table = game.definition.table
    rooms, doors = np.flatnonzero(table.mover >= 0), np.eye(ROOMS)[table.leads_to]
    odds = np.where((table.mover == kit.TERMINAL)[:, None], np.eye(ROOMS), doors.mean(axis=1))
    choices = np.indices([DOORS] * len(rooms)).reshape(len(rooms), -1).T
    odds = np.repeat(odds[None], len(choices), axis=0)
    odds[:, rooms] = doors[rooms, choices]
    values = np.linalg.matrix_power(odds, 2**18) @ table.prize
    return values.reshape(*[DOORS] * len(rooms), ROOMS), rooms, table.mover[rooms]


@pytest.mark.parametrize("players", [1, 2])
def test_with_dice_values_are_those_of_the_best_strategies_and_the_policy_has_one(players):
    # In 137 and 395, a gamble looks good for a while to a player who can wait for ever.
    for seed in [*range(40), 137, 395]:
        prizes = "equal" if seed == 137 else "various"
        game = kiddfly.Game(EndlessDiceMaze, {"players": players, "prizes": prizes, "seed": seed})
        if np.count_nonzero(game.definition.table.mover >= 0) > (7 if seed < 40 else 9):
            continue
        solution, (values, rooms, movers) = solve(game), all_strategies(game)
        own, others = (tuple(np.flatnonzero(movers == seat)) for seat in (0, 1))
        worst, best = values.min(others, keepdims=True), values.max(own, keepdims=True)
        expected = worst.max(own).ravel()
        known = solution.internal.index.states(slice(None))["room"].tolist()
        states = {room: game.state_from_text(f"dice_maze_v0 room={room} turns=0") for room in known}
        found = [solution.returns(states[room])[0] for room in known]
        assert found == pytest.approx(expected[known], abs=1e-7)
        doors = [solution.policy(Decisions(states[r], 0))[0] if r in known else 0 for r in rooms]
        for against_best_reply in (worst, best):
            earned = np.broadcast_to(against_best_reply, values.shape)[tuple(doors)]
            assert earned[known] == pytest.approx(expected[known], abs=1e-6)


def laid_out(kind, rooms, prizes, **options):
    """Each of the `rooms` has a mover, three rooms to go to, and the turns that those take."""

    def fill_table(self, table):
        kind.fill_table(self, table)
        table.mover[:], table.prize[:] = kit.TERMINAL, 0
        for room, (mover, leads_to, turns) in enumerate(rooms):
            table.mover[room], table.leads_to[room], table.turns[room] = mover, leads_to, turns
        table.prize[list(prizes)] = list(prizes.values())

    return kiddfly.Game(type("LaidOut", (kind,), {"fill_table": fill_table}), options)


def test_waiting_for_ever_is_worth_0_though_a_gamble_pays_sooner_than_it_costs():
    rooms = [(0, [0, 1, 1], 1), (kit.CHANCE, [13, 2, 2], 1), (kit.CHANCE, [2, 2, 12], 1)]
    solution = solve(laid_out(EndlessDiceMaze, rooms, {13: 1, 12: -1}, players=1))
    assert solution.action_values(solution.start) == pytest.approx({0: 0, 1: -1 / 3, 2: -1 / 3})
    limited = solve(laid_out(DiceMaze, rooms, {13: 1, 12: -1}, players=1, max_turns=10**6))
    assert limited.returns(limited.start) == pytest.approx([1 / 3])  # it waits, and then gambles


@pytest.mark.parametrize("tolerance", [1e-2, 1e-9])
def test_the_tolerance_holds_where_values_creep(tolerance):
    """A sure 0.5, or rolls that win one time in a thousand and otherwise come round again."""
    rooms = [(0, [12, 1, 1], 1), (kit.CHANCE, [13, 1, 0], 1)]
    solution = solve(
        laid_out(EndlessDiceMaze, rooms, {13: 1, 12: 0.5}, dice="loaded"), tolerance=tolerance
    )
    assert solution.tolerance == tolerance
    assert solution.returns(solution.start)[0] == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize("kind", [Maze, DiceMaze])
def test_a_winner_does_not_go_round_inside_a_turn(kind):
    rooms = [(0, [0, 0, room + 1], [0, 0, room == 12]) for room in range(13)]
    solution = solve(laid_out(kind, rooms, {13: 1}))
    state = solution.start
    assert solution.turns_to_end(state) == 1
    for seed in range(13):
        state = state.child(solution.policy(Decisions(state, seed))[0])
    assert state.returns() == [1, -1]


def test_with_dice_distances_count_turns_along_the_best_moves():
    rooms = [(0, [1, 4, 4], [0, 1, 1]), (0, 2, 0), (0, 3, 0), (0, 13, 1), (1, [5, 13, 13], 1)]
    rooms += [(0, 6, 1), (0, [7, 13, 13], 1), (kit.CHANCE, [12, 13, 12], 1)]
    solution = solve(laid_out(DiceMaze, rooms, {13: 1, 12: 3}))
    assert solution.turns_to_end(solution.start.child(1)) == 1
    assert set(solution.policy(Decisions(solution.game.states(20), 0))) == {0}


@pytest.mark.parametrize("kind", [Maze, DiceMaze])
def test_a_limit_that_pays_in_one_position_of_thousands_is_noticed(kind):
    rooms = [(0, 1, 1), (1, 2, 1), (0, 3, 1), (0, [4, 0, 0], 1), (1, 0, 1)]
    definition = type(laid_out(kind, rooms, {4: 1}).definition)
    definition.turn_counter = lambda _: TurnCounter("turns", "max_turns", matters_below=3000)
    solution = solve(kiddfly.Game(definition, {"max_turns": 4104}))
    assert (solution.returns(solution.start), solution.respects_limit) == ([1, -1], True)


def test_pig_has_its_published_value():
    """Neller and Presser found that the first player wins 53.06% of games to 100."""
    solution = solve(kiddfly.Game(pig.Pig, {"target": 100}), tolerance=1e-5)
    assert (1 + solution.returns(solution.start)[0]) / 2 == pytest.approx(0.5306, abs=5e-5)


def test_a_game_of_one_player_with_no_counter_is_solved_saved_and_graded(monkeypatch, tmp_path):
    monkeypatch.setitem(kiddfly.core.registry._definitions, "debts_v0", Debts)
    solve("debts_v0", players=1).save(file := tmp_path / "debts.npz")
    solution = Solution.load(file)
    assert solution.returns(solution.start) == [-2]
    assert solution.action_values(solution.start) == {0: -2, 1: -3}
    assert solution.turns_to_end(solution.start) == 4
    report = grade(solution, {"perfect": file, "giver": lambda batch: [1] * len(batch)})
    assert (report["perfect"].kept.value, report["giver"].kept.value) == (1, 0)
    assert report["giver"].regret.value == 1
    with pytest.raises(kiddfly.InputError, match="is not zero-sum"):
        solve("debts_v0", players=2)


@pytest.mark.parametrize(
    ("counter", "complaint"),
    [
        ("turns", "must give a TurnCounter"),
        (TurnCounter("moves", None), "'moves', which is no integer field"),
        (TurnCounter("turns", "prizes"), "is no number or IntegerOption"),
        (TurnCounter("turns", math.inf), "is no number or IntegerOption"),
        (TurnCounter("turns", None, -1), "matters_below"),
        (TurnCounter("room", None, 99), "must add from 0 to 255"),
    ],
)
def test_a_wrong_turn_counter_is_refused(counter, complaint):
    game = kiddfly.Game(type("Wrong", (Maze,), {"turn_counter": lambda _: counter}), {})
    with pytest.raises(kiddfly.InputError, match=complaint):
        solve(game)
