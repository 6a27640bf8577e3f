"""Reeling, and the reel's five spaces. Every fish here has strength 2."""

import pytest

from tests.fly.scenarios import (
    BLACK,
    GREEN,
    ON_BLACK,
    ON_GREEN,
    ON_YELLOW,
    YELLOW,
    expect,
    position,
)
from tests.helpers import legal, play


def reel(text):
    return play(position(text), "reel")


@pytest.mark.parametrize(("die", "handle"), [(3, 2), (4, 3), (5, 4), (6, 5)])
def test_the_handle_moves_by_the_die_less_the_strength(die, handle):
    expect(reel(f"{ON_BLACK} die={die}"), f"p0.handle={handle} p0.laps=2 p0.total={die}")


@pytest.mark.parametrize("die", [1, 2])
@pytest.mark.parametrize("handle", [2, 3, 4])
def test_at_zero_or_less_nothing_happens_and_the_space_does_not_act_again(die, handle):
    state = reel(f"{ON_BLACK} die={die} p0.handle={handle}")
    expect(state, f"player=1 p0.handle={handle} p0.laps=2 p0.finesse=1 p0.drag=0")


def test_space_one_completes_a_lap_and_does_nothing_more():
    state = reel(f"{ON_YELLOW} p0.handle=4 die=4")
    expect(state, "p0.handle=1 p0.laps=2 p0.finesse=1 p0.drag=0 player=1")


def test_passing_space_one_completes_a_lap_and_the_space_reached_acts():
    expect(reel(f"{ON_BLACK} p0.handle=4 die=5"), "p0.handle=2 p0.laps=1 p0.drag=1")


def test_one_turn_of_the_reel_can_complete_two_laps():
    expect(reel(f"{ON_YELLOW} p0.handle=5 p0.drag=1 die=6"), "p0.handle=1 p0.laps=1")


def test_spaces_passed_over_do_not_act():
    expect(reel(f"{ON_BLACK} die=6"), "p0.drag=0 p0.momentum=- p0.finesse=1 player=1")


def test_space_two_makes_the_strength_zero_from_then_on():
    state = play(reel(f"{ON_BLACK} die=3 dice=1,3"), "take 1", "cast 1", "take 3", "reel")
    expect(state, "p0.drag=1 p0.handle=5")


def test_space_three_takes_any_tile_on_the_board_as_it_lies():
    state = reel(f"{ON_BLACK} die=4 p1.momentum=2 flipped=1 p0.finesse=4 p0.rocks=G")
    assert legal(state) == {f"momentum take {tile}" for tile in (1, 3, 4, 5)}
    expect(play(state, "momentum take 1"), "p0.momentum=1 flipped=1")


@pytest.mark.parametrize(
    ("before", "choice", "after"), [("-", "flip", "2"), ("2", "flip", "-"), ("2", "keep", "2")]
)
def test_space_three_with_a_tile_held_flips_or_keeps_it(before, choice, after):
    state = reel(f"{ON_BLACK} die=4 p0.momentum=2 flipped={before}")
    assert legal(state) == {"momentum flip", "momentum keep"}
    expect(play(state, f"momentum {choice}"), f"p0.momentum=2 flipped={after}")


@pytest.mark.parametrize(("before", "after"), [(0, 1), (3, 4), (4, 4)])
def test_space_four_gives_one_finesse_up_to_four(before, after):
    expect(reel(f"{ON_BLACK} die=5 p0.finesse={before}"), f"p0.finesse={after}")


@pytest.mark.parametrize(
    ("line", "result"),
    [
        (ON_GREEN, f"p0.landed={GREEN} p0.line=- p0.finesse=1"),
        (ON_BLACK, "p0.handle=5 p0.laps=2 p0.finesse=1"),
        (ON_YELLOW, "p0.handle=4 p0.laps=3 p0.finesse=2"),
    ],
)
def test_space_five_lands_a_green_sends_a_yellow_back_and_leaves_a_black(line, result):
    expect(reel(f"{line} die=6"), result)


@pytest.mark.parametrize(
    ("fish", "result"), [(BLACK, "p0.handle=5"), (YELLOW, "p0.handle=4 p0.finesse=2")]
)
def test_space_five_goes_by_the_cards_own_colour_even_on_its_last_lap(fish, result):
    expect(reel(f"p0.line={fish} p0.laps=1 die=6"), f"{result} p0.line={fish}")


@pytest.mark.parametrize("die", [1, 2, 3, 4, 5, 6])
def test_the_last_lap_lands_the_fish_and_steps_left_over_are_lost(die):
    state = reel(f"p0.line={BLACK} p0.laps=1 p0.handle=5 p0.drag=1 die={die}")
    expect(state, f"p0.landed={BLACK} p0.line=- p0.handle=1 p0.drag=0 p0.finesse=1 player=1")
