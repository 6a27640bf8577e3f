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
    assert kinds >= {0, 1, -1 if players == 2 else 0}


def long_run(game, allowed=None):
    """Each room's value after 2**18 moves. `allowed` binds one seat to a mix of some doors."""
    table = game.internal.definition.table
    odds = np.array([1, 1, TICKETS - 2] if table.is_loaded else [1, 1, 1], float)
    mixes = dict.fromkeys(np.flatnonzero(table.mover == kit.CHANCE), odds) | (allowed or {})
    weights = np.ones((ROOMS, DOORS))
    weights[list(mixes)] = np.reshape(list(mixes.values()), (-1, DOORS))
    weights /= weights.sum(axis=1, keepdims=True)
    cases = [table.mover == kit.TERMINAL, np.isin(range(ROOMS), list(mixes)), table.mover == 0]
    values = np.array(table.prize)
    for _ in range(2**18):
        doors, before = values[table.leads_to], values
        values = np.select(cases, [values, (doors * weights).sum(1), doors.max(1)], doors.min(1))
        if np.abs(values - before).max() < 1e-15:
            return values
    return None


@pytest.mark.parametrize("players", [1, 2])
def test_with_dice_values_are_within_the_tolerance_and_the_policy_never_stalls(players):
    for seed in range(60):
        game = kiddfly.Game(DiceMaze, {"players": players, "prizes": "various", "seed": seed})
        solution, expected, by_seat = solve(game), long_run(game), [{}, {}]
        rooms = solution.internal.index.states(slice(None))["room"].tolist()
        for room in rooms:
            state = game.state_from_text(f"dice_maze_v0 room={room} turns=0")
            assert solution.returns(state)[0] == pytest.approx(expected[room], abs=1e-7)
            if state.current_player() >= 0:
                doors = solution.policy(Decisions(state, 0))
                by_seat[state.current_player()][room] = np.eye(DOORS)[doors[0]]
        for allowed in by_seat:
            assert long_run(game, allowed)[rooms] == pytest.approx(expected[rooms], abs=1e-6)


def test_the_tolerance_holds_where_values_creep():
    def fill_table(self, table):
        """Each roll wins or loses one time in a thousand, and otherwise comes round again."""
        table.mover[1:4], table.prize[2:4] = [kit.CHANCE, kit.TERMINAL, kit.TERMINAL], [3, -1]
        table.leads_to[:2], table.turns[:] = [[1, 1, 1], [2, 3, 0]], 1
        table.players, table.max_turns, table.is_loaded = 2, self.options["max_turns"], True

    game = kiddfly.Game(type("Creep", (DiceMaze,), {"fill_table": fill_table}), {})
    errors = [
        1 - solve(game, tolerance=t).returns(game.new_initial_state())[0] for t in (1e-3, 1e-9)
    ]
    assert 1e-9 < errors[0] < 1e-3
    assert 0 <= errors[1] < 1e-9


def test_pig_has_its_published_value():
    """Neller and Presser found that the first player wins 53.06% of games to 100."""
    solution = solve(kiddfly.Game(pig.Pig, {"target": 100}), tolerance=1e-5)
    assert (1 + solution.returns(solution.start)[0]) / 2 == pytest.approx(0.5306, abs=5e-5)


def test_a_game_of_one_player_with_no_counter_is_solved_saved_and_graded(monkeypatch, tmp_path):
    monkeypatch.setitem(kiddfly.registry._definitions, "debts_v0", Debts)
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
