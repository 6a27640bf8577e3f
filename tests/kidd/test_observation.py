"""What each part of an observation holds, in positions small enough to work out."""

import numpy as np
import pytest

from kidd_envs import load_deck
from tests.helpers import play
from tests.kidd.scenarios import GALLEY, captain, madagascar, merchant

SPACES = list(GALLEY)
# slot = 18 * back + space, with A to F as 0 to 5 and 1 to 12 as 6 to 17.
FRESH_ON_A, FRESH_ON_D = 18 * 2 + 0, 18 * 2 + 3
ON_5_FROM_4, ON_6_FROM_5 = 18 * 1 + 10, 18 * 0 + 11


def parts(state, seat=0):
    return {
        name: part.tolist()
        for name, part in state.game.split_observation(state.observation(seat)).items()
    }


def ones(length, *indices):
    return [int(index in indices) for index in range(length)]


def by_space(values):
    return [values.get(space, 0) for space in SPACES]


def behind_each_slot(neighbours):
    rows = [[SPACES.index(name) for name in neighbours[space].split()] + [18] for space in SPACES]
    return [row[back] for back in range(3) for row in rows]


@pytest.mark.parametrize(("seat", "order"), [(0, 1), (1, -1)])
def test_every_part_of_loyal_captain(seat, order):
    assert parts(captain("p0=+A,4>5 p1=5>6 reserve=3,4 turns=21 player=1"), seat) == {
        "tokens": [ones(54, FRESH_ON_A, ON_5_FROM_4), ones(54, ON_6_FROM_5)][::order],
        "reserve": [3, 4][::order],
        "to_move": [0, 1][::order],
        "turns_left": [127, 0, 2, 123],  # 379 = 2 * 128 + 123
        "deck": behind_each_slot(GALLEY),
    }


@pytest.mark.parametrize(("seat", "order"), [(0, 1), (1, -1)])
def test_every_part_of_quedah_merchant(seat, order):
    text = "p0=+A,4>5*2 p1=5>6 reserve=5,5 turns=390 player=1 phase=move roll=2 picked=6"
    assert parts(merchant(text), seat) == {
        "tokens": [ones(54, FRESH_ON_A, ON_5_FROM_4), ones(54, ON_6_FROM_5)][::order],
        "reserve": [5, 5],
        "to_move": [0, 1][::order],
        "turns_left": [10, 0, 0, 10],
        "deck": behind_each_slot(GALLEY),
        "laden": by_space({"5": 1}),
        "picked": by_space({"6": 1}),
        "phase": [0, 0, 1, 0, 0],
        "roll": [0, 1, 0],
        "opening_left": [0],
        "majority_wins": [0],
    }


@pytest.mark.parametrize("seat", range(3))
def test_every_part_of_madagascar_with_seats_in_turn_order_from_the_observer(seat):
    text = "p0=+A p1=4>5*9 p2=5>6*2 reserve=1,2,3 turns=272 player=2 phase=move picked=6"

    def from_observer(values):
        return values[seat:] + values[:seat]

    assert parts(madagascar(text, players=3), seat) == {
        "tokens": from_observer([ones(54, s) for s in (FRESH_ON_A, ON_5_FROM_4, ON_6_FROM_5)]),
        "reserve": from_observer([1, 2, 3]),
        "to_move": from_observer([0, 0, 1]),
        "turns_left": [127, 0, 1, 0],
        "deck": behind_each_slot(GALLEY),
        "heights": by_space({"A": 1, "5": 9, "6": 2}),
        "picked": by_space({"6": 1}),
        "opening_left": [0],
        "players": [3],
    }


def test_with_two_players_the_opponent_is_seat_1_and_the_third_seat_is_zeros():
    seen = parts(madagascar("p0=4>5*2 p1=+D reserve=6,5"), 1)
    assert seen["tokens"] == [ones(54, FRESH_ON_D), ones(54, ON_5_FROM_4), ones(54)]
    assert (seen["reserve"], seen["to_move"], seen["players"]) == ([5, 6, 0], [0, 1, 0], [2])


@pytest.mark.parametrize(
    ("steps", "phase", "roll", "picked"),
    [
        (0, [0, 0, 0, 0, 1], [0, 0, 0], {}),
        (1, [0, 1, 0, 0, 0], [0, 0, 1], {}),
        (2, [0, 0, 1, 0, 0], [0, 0, 1], {"A": 1}),
        (3, [0, 0, 0, 1, 0], [0, 0, 0], {"5": 1}),
        (4, [1, 0, 0, 0, 0], [0, 0, 0], {}),
    ],
    ids=["roll", "pick", "move", "rescue", "place"],
)
def test_phase_roll_and_picked_follow_a_turn(steps, phase, roll, picked):
    turn = ["roll 3", "@A", "4>5", "5>6"]
    seen = parts(play(merchant("p0=+A p1=4>5*2 reserve=5,6"), *turn[:steps]))
    assert (seen["phase"], seen["roll"], seen["picked"]) == (phase, roll, by_space(picked))
    assert seen["to_move"] == [1, 0]


@pytest.mark.parametrize("setup", [captain, merchant, madagascar])
def test_nobody_is_to_move_once_the_game_is_over(setup):
    seen = parts(setup("p0=+A p1=+D reserve=6,6 turns=400 phase=truncated"))
    assert not any(seen["to_move"] + seen["turns_left"] + seen.get("phase", []))


@pytest.mark.parametrize(
    ("max_turns", "count"),
    [(127, [127, 0, 0, 127]), (128, [127, 0, 1, 0]), (1_000_000, [127, 61, 4, 64])],
)
def test_the_turn_limit_shows_whole(max_turns, count):
    assert parts(captain("reserve=7,7", max_turns=max_turns))["turns_left"] == count


@pytest.mark.parametrize("setup", [merchant, madagascar], ids=["quedah_merchant", "madagascar"])
@pytest.mark.parametrize(("opening", "left"), [(1, 1), (2, 3), (3, 5)])
def test_the_opening_shows(setup, opening, left):
    state = setup("p0=+A reserve=6,7 turns=1 player=1 phase=place", opening=opening)
    assert parts(state)["opening_left"] == [left]


def test_the_house_rule_shows():
    assert parts(merchant("reserve=7,7", all_laden="majority"))["majority_wins"] == [1]


def test_the_deck_shows_in_its_part_and_nowhere_else():
    wheel = {
        "A": "1 6", "B": "1 2", "C": "2 3", "D": "3 4", "E": "4 5", "F": "5 6",
        "1": "A B 7", "2": "B C 8", "3": "C D 9", "4": "D E 10", "5": "E F 11", "6": "A F 12",
        "7": "1 8 12", "8": "2 7 9", "9": "3 8 10", "10": "4 9 11", "11": "5 10 12", "12": "6 7 11",
    }  # fmt: skip
    on_galley, on_wheel = (captain("p0=+A reserve=6,7", deck=deck) for deck in ("galley", "wheel"))
    assert parts(on_wheel) == {**parts(on_galley), "deck": behind_each_slot(wheel)}


def test_a_decks_name_and_drawing_do_not_show():
    bare = {"name": "other", "paths": load_deck("galley").to_data()["paths"]}
    np.testing.assert_array_equal(
        captain("reserve=7,7", deck=bare).observation(0), captain("reserve=7,7").observation(0)
    )
