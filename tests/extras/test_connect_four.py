"""The example Connect Four is held to OpenSpiel's, and to the contracts of any game."""

import dataclasses
import importlib
import random

import numpy as np
import pytest
from pettingzoo.test import api_test

import kiddfly
from examples.connect_four import connect_four_game as c4
from kiddfly.authoring import InputError, compiled
from kiddfly.fuzz import fuzz

# Importing it registered it, and other tests expect just our own games.
del kiddfly.core.registry._definitions["connect_four_v0"]

pyspiel = pytest.importorskip("pyspiel")
Reference = importlib.import_module("examples.connect_four.open_spiel_reference").OpenSpielReference

pytestmark = pytest.mark.xdist_group("connect_four")

GAME = kiddfly.Game(c4.ConnectFour, {})
DRAWN = "ooxxoox/xxooxxo/ooxxoox/xxooxxo/ooxxoox/xxooxxo"


def position(rows):
    """The text of a board of which only these lowest rows have discs."""
    return "connect_four_v0 board=" + "......./" * (c4.ROWS - 1 - rows.count("/")) + rows


def after(columns):
    state = GAME.new_initial_state()
    for column in columns:
        state.apply_action(int(column))
    return state


def random_steps(games):
    """Each position of some random games, with the columns that led to it."""
    choices = random.Random(0)
    for _ in range(games):
        state, columns = GAME.new_initial_state(), []
        yield state, columns
        while not state.is_terminal():
            columns = [*columns, choices.choice(state.legal_actions())]
            state = state.child(columns[-1])
            yield state, columns


def game_with(**changes):
    rules = dataclasses.replace(c4.ConnectFour.rules, **changes)
    return kiddfly.Game(type("Changed", (c4.ConnectFour,), {"rules": rules}), {})


def test_it_agrees_with_open_spiel_on_every_kind_of_win_and_on_draws():
    report = fuzz(GAME, 2000, reference=Reference)
    assert report.failure is None
    assert {name for name, counts in report.coverage.items() if any(counts)} == {
        "four in a row",
        "four in a column",
        "four on a rising diagonal",
        "four on a falling diagonal",
        "win with the last disc",
        "ending: four in a line",
        "ending: full board",
    }


@compiled
def the_loser_is_paid(state, table, out):
    c4.returns(state, table, out)
    out[0], out[1] = out[1], out[0]


@compiled
def no_opening_in_the_middle(state, table):
    barred = 0 if c4.filled_cells(state) else 1 << 3
    return (c4.legal_actions(state, table)[0] & ~barred,)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"returns": the_loser_is_paid}, "the returns differ"),
        ({"legal_actions": no_opening_in_the_middle}, "the legal actions differ"),
    ],
    ids=["returns", "legal actions"],
)
def test_the_comparison_catches_a_wrong_rule(change, complaint):
    failure = fuzz(game_with(**change), 20, reference=Reference).failure
    assert failure.found_by == "reference"
    assert complaint in failure.message


@pytest.mark.parametrize(
    ("ours", "theirs", "subject"),
    [
        ("0101010", "0101012", "endings"),
        ("000000", "111111", "action numbers"),
    ],
)
def test_the_adapter_tells_two_positions_apart(ours, theirs, subject):
    reference = Reference(GAME)
    for column in theirs:
        reference.apply(f"drop {column}")
    reference.compare(after(theirs))
    with pytest.raises(AssertionError, match=f"the {subject} differ"):
        reference.compare(after(ours))


@compiled
def observe_from_the_other_seat(state, table, observer, view):
    c4.observe(state, table, 1 - observer, view)


def test_the_comparison_catches_an_observation_from_the_wrong_seat():
    failure = fuzz(game_with(observe=observe_from_the_other_seat), 20, reference=Reference).failure
    assert "the observations differ in the part own" in failure.message
    assert len(failure.record.steps) == 1


def test_an_observation_is_open_spiels_two_planes_with_the_observers_first():
    assert GAME.observation_shape == (84,)
    for state, columns in random_steps(10):
        theirs = pyspiel.load_game("connect_four").new_initial_state()
        for column in columns:
            theirs.apply_action(column)
        planes = np.reshape(theirs.observation_tensor(1), (3, 6, 7))
        for seat in range(2):
            parts = GAME.split_observation(state.observation(seat))
            assert np.array_equal(parts["own"], planes[seat])
            assert np.array_equal(parts["opponent"], planes[1 - seat])


def test_just_the_69_lines_win_and_none_wraps_round_the_board():
    lines = {
        sum(1 << (row + up * n) * 7 + column + right * n for n in range(4))
        for up, right in [(0, 1), (1, 0), (1, 1), (1, -1)]
        for row in range(6 - 3 * up)
        for column in range(7)
        if 0 <= column + 3 * right < 7
    }
    evenly_spaced = {
        sum(1 << first + step * n for n in range(4))
        for step in range(1, 14)
        for first in range(42 - 3 * step)
    }
    assert len(lines) == 69
    assert set(filter(c4.has_four, evenly_spaced)) == lines


def test_the_mirror_image_of_a_game_plays_alike():
    _, mirror = GAME.symmetries()
    assert mirror.map_action(range(7)).tolist() == [6, 5, 4, 3, 2, 1, 0]
    for state, columns in random_steps(10):
        image = after(6 - column for column in columns)
        assert np.array_equal(state.legal_actions_mask()[mirror.action], image.legal_actions_mask())
        assert state.returns() == image.returns()
        for seat in range(2):
            mirrored = state.observation(seat)[mirror.observation]
            assert np.array_equal(mirrored, image.observation(seat))


def test_position_text_loads_back():
    assert after("323").to_text() == position("...x.../..ox...")
    assert GAME.state_from_text(position("...X.../..OX...")) == after("323")
    for state, _ in random_steps(20):
        assert GAME.state_from_text(state.to_text()) == state


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("connect_four_v0", "board is missing"),
        ("connect_four_v0 board=", "needs 6 rows"),
        (position(".......") + "/.......", "needs 6 rows with / between them, not 7"),
        (position(".......") + " player=1", "unknown field 'player'"),
        (position("x....."), "a row is 7 of the marks"),
        (position("x......."), "a row is 7 of the marks"),
        (position("x..0..."), "a row is 7 of the marks"),
        (position("x....../.o....."), "floats above an empty cell"),
        (position("o......"), "x moves first"),
        (position("xx....."), "x moves first"),
        (position("oooo.../xxxx..."), "play went on"),  # both have a line
        (position("ooo..../xxxx..o"), "play went on"),  # the loser has moved since
        (position("oxoo.../xxxx..o"), "play went on"),  # and so has the winner
    ],
)
def test_bad_position_text_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        GAME.state_from_text(text)


@pytest.mark.parametrize(
    ("discs", "ending", "problem"),
    [
        ((1, 2), c4.Ending.NOT_YET, c4.Problem.NONE),
        ((1, 1 << 42), c4.Ending.NOT_YET, c4.Problem.OFF_THE_BOARD),
        ((1, 1), c4.Ending.NOT_YET, c4.Problem.OVERLAP),
        ((1, 2), c4.Ending.FOUR_IN_A_LINE, c4.Problem.WRONG_ENDING),
        ((1, 2), c4.Ending.FULL_BOARD, c4.Problem.WRONG_ENDING),
    ],
)
def test_the_check_finds_what_no_text_can_say(discs, ending, problem):
    state = np.zeros(1, c4.ConnectFour.rules.state_dtype)[0]
    state.discs, state.ending = discs, ending
    assert c4.check(state, None) == problem


def test_it_is_rendered_with_the_state_of_play():
    assert after("323").render().splitlines()[3:] == [
        ". . . . . . .",
        ". . . x . . .",
        ". . o x . . .",
        "0 1 2 3 4 5 6",
        "Player 1 (o) is to move.",
    ]
    assert after("01010121").render().endswith("Player 1 (o) has won.")
    assert GAME.state_from_text(position(DRAWN)).render().endswith("the game is drawn.")


# These are advice against what PettingZoo's own Connect Four does too.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy|Observation space for each agent")
@pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros")
def test_pettingzoo_conformance(capsys):
    api_test(kiddfly.AECEnv(GAME), num_cycles=200)
    assert "Passed API test" in capsys.readouterr().out
