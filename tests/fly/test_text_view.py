"""The text view shows what a person needs in order to play."""

import re

import pytest

from fly_envs import freshwater_fly_v1
from tests.fly.scenarios import ON_BLACK, THREE_MATCHES, load, position
from tests.helpers import play, random_game


def cell(picture, label, column, below=0):
    """The text under a column's heading, in the row with this label or one below it."""
    lines = picture.splitlines()
    starts = [heading.start() for heading in re.finditer(r"\d", lines[1])] + [None]
    row = next(number for number, line in enumerate(lines) if line.startswith(label))
    return lines[row + below][starts[column - 1] : starts[column]].strip()


def test_fish_rocks_and_tokens_are_in_their_columns():
    text = "river=5.3:dolly_varden/black p0.rocks=A piles=3,2,3 tile5=grey,blue*2 tile7=brown"
    picture = position(text).render()
    assert [cell(picture, "Row 3", 5, n) for n in (0, 1)] == ["dolly_varden", "black"]
    assert [cell(picture, "Row 2", 4, n) for n in (0, 1)] == ["ROCKS", "2 left"]
    assert [cell(picture, "Hatch", 5, n) for n in (0, 1)] == ["1 grey", "2 blue"]
    assert (cell(picture, "Row 1", 1), cell(picture, "Hatch", 7)) == ("(empty)", "1 brown")


def test_a_cast_shows_where_the_fly_is_and_what_is_left():
    picture = play(position(THREE_MATCHES), "cast 3", "strike miss").render()
    assert (cell(picture, "Row 3", 3, below=1), picture.count("<FLY")) == ("yellow <FLY", 1)
    assert "drifts left 2, misses drawn 1 of 3" in picture
    assert "<FLY" not in position(THREE_MATCHES).render()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("dice=2,5*2", "Dice: 2 5 5"),
        ("rounds=7", "7 rounds played"),
        ("river=1.1:brook/green", "Deck: 47 fish"),
        ("tile1=orange*3", "Bag: 7 orange, 10 grey"),
        ("discards=grey,blue*2", "Discards: 1 grey, 2 blue"),
        ("flipped=2", "2: die_flip (back: die_up 2)"),
        (
            "p1.finesse=3 p1.fly=grey p1.total=9",
            "Player 1: score 0, finesse 3, fly grey, dice total 9",
        ),
        ("p1.fly=-", "fly not chosen"),
        (ON_BLACK, "black brown, strength 2, 5 points; laps left 2, handle on 1, drag off"),
        (f"{ON_BLACK} p0.handle=4 p0.drag=1", "handle on 4, drag on"),
        ("p0.landed=brook/green/1/2", "Landed 1: green brook (2)"),
        ("p0.tokens=blue*2", "Tokens: 2 blue"),
        ("p0.rocks=H", "Skill H: reel 3 for 2 finesse"),
        ("p0.rocks=A skills_used=A", "Skill A: die_up 1 (used this turn)"),
        ("", "Goal, common: 4 for the most species:salmon"),
        ("p0.board=4 p0.landed=brook/green/1/2", "board 4: 2 for each species:brook (now 2)"),
        ("p1.rocks=L", "rock L: 2 for each fish:yellow"),
        ("momentum=used", "Momentum has been used this turn"),
        ("die=2 extra_drifts=1", "Extra strikes 0, extra drifts 1"),
        ("player=1", "Player 1 to take a die"),
        ("die=4", "Player 0 to use a die of 4"),
        ("die=4 stage=committed", "must cast with a die of 4"),
        ("phase=fly", "Player 0 to choose a fly"),
        ("phase=truncated rounds=100 dice=-", "Nobody wins"),
    ],
)
def test_the_view_shows(text, shown):
    assert shown in position(text).render()


def test_a_tile_that_is_held_shows_with_its_holder_and_not_on_the_board():
    table, holder = position("p1.momentum=3").render().split("Player 1:")
    assert "3: reel 1" not in table
    assert "Momentum 3: reel 1 (back: reel 2)" in holder


def test_a_fish_in_the_river_shows_no_strength_or_points():
    assert not re.search("strength|points", position(THREE_MATCHES).render())


def test_every_phase_has_a_picture_that_fits_a_terminal():
    pictures = {
        state.to_text().split()[1]: state for state in random_game(load(players=4, max_rounds=6), 0)
    }
    assert len(pictures) == 13  # all but the game's own ending
    for state in pictures.values():
        assert max(map(len, state.render().splitlines())) <= 120


def test_ansi_mode_returns_the_view_of_the_position():
    env = freshwater_fly_v1.env(render_mode="ansi")
    env.reset(options={"state": position("die=4")})
    assert env.render() == position("die=4").render()
