"""Resting, and the finesse actions. Buying strike cards is with casting."""

import pytest

from tests.fly.scenarios import HATCH_COLOURS, ON_BLACK, expect, offered, position
from tests.helpers import legal, play


@pytest.mark.parametrize(("before", "after"), [(0, 2), (2, 4), (3, 4), (4, 4)])
def test_resting_gives_two_finesse_up_to_four(before, after):
    expect(play(position(f"die=5 p0.finesse={before}"), "rest"), f"p0.finesse={after} p0.total=5")


@pytest.mark.parametrize(
    ("action", "text", "is_legal"),
    [
        ("up", "die=5", True),
        ("up", f"die=1 {ON_BLACK}", True),
        ("up", "die=6", False),
        ("up", "die=5 p0.finesse=0", False),
        ("up", "", False),
        ("up", "stage=used p0.finesse=2", False),
        ("down", "die=2", True),
        ("down", "die=1", False),
        ("down", "die=2 p0.finesse=0", False),
        ("down", "", False),
        ("down", "stage=used p0.finesse=2", False),
        ("hatch blue 3>4", "tile3=blue die=1", True),
        ("hatch blue 3>4", "tile3=blue die=1 p0.finesse=0", False),
        ("hatch blue 3>4", "tile3=grey tile4=blue die=1", False),
        ("hatch blue 3>4", f"tile3=blue die=1 {ON_BLACK}", False),
        ("hatch blue 3>4", "tile3=blue", False),
        ("hatch blue 3>4", "tile3=blue stage=used p0.finesse=2", False),
        ("strike", "die=3 tile3=blue river=3.3:brook/green", False),
        ("fly grey", "p0.finesse=2", True),
        ("fly grey", "p0.finesse=2 die=3", True),
        ("fly grey", "p0.finesse=2 stage=used", True),
        ("fly grey", "p0.finesse=1", False),
        ("fly grey", f"p0.finesse=4 {ON_BLACK}", False),
        ("drag", f"p0.finesse=4 {ON_BLACK}", True),
        ("drag", f"p0.finesse=4 {ON_BLACK} die=3", True),
        ("drag", f"p0.finesse=4 {ON_BLACK} stage=used", True),
        ("drag", f"p0.finesse=3 {ON_BLACK}", False),
        ("drag", f"p0.finesse=4 {ON_BLACK} p0.drag=1", False),
        ("drag", "p0.finesse=4", False),
    ],
)
def test_a_finesse_action_is_legal_only_with_what_it_needs(action, text, is_legal):
    assert (f"finesse {action}" in legal(position(text))) == is_legal


@pytest.mark.parametrize(
    ("text", "actions", "result"),
    [
        ("die=3", ["up", "up"], "die=5 p0.finesse=2"),
        ("die=3", ["down", "down", "up"], "die=2 p0.finesse=1"),
        ("", ["fly grey", "fly brown"], "p0.fly=brown p0.finesse=2"),
        (ON_BLACK, ["drag"], "p0.drag=1 p0.handle=1 p0.finesse=3"),
        (
            "die=1 tile3=grey*2",
            ["hatch grey 3>4", "hatch grey 4>5", "hatch grey 3>2"],
            "tile2=grey tile3=- tile4=- tile5=grey p0.finesse=1",
        ),
    ],
)
def test_finesse_actions_cost_one_each_and_can_be_repeated(text, actions, result):
    state = position(f"{text} p0.finesse=4")
    expect(play(state, *[f"finesse {action}" for action in actions]), result)


def test_a_new_fly_is_any_other_colour():
    assert offered(position("p0.finesse=2"), "finesse fly") == set(HATCH_COLOURS) - {"blue"}


@pytest.mark.parametrize("colour", HATCH_COLOURS)
@pytest.mark.parametrize("tile", range(1, 8))
def test_a_token_moves_to_a_neighbouring_position_without_wrapping(colour, tile):
    state = position(f"die=1 tile{tile}={colour}")
    targets = {tile - 1, tile + 1} - {0, 8}
    assert offered(state, "finesse hatch") == {f"{colour} {tile}>{to}" for to in targets}
    for to in targets:
        moved = play(state, f"finesse hatch {colour} {tile}>{to}")
        expect(moved, f"tile{tile}=- tile{to}={colour}")


def test_a_tile_has_no_limit_on_its_load():
    state = play(position("die=1 tile2=blue tile3=grey*9"), "finesse hatch blue 2>3")
    expect(state, "tile3=grey*9,blue")


def test_moving_a_token_commits_to_casting():
    state = position("die=3 tile2=blue p0.finesse=4 p0.momentum=1 p0.rocks=A river=3.3:brook/green")
    state = play(state, "finesse hatch blue 2>3")
    moves = {"finesse hatch blue 3>2", "finesse hatch blue 3>4"}
    assert legal(state) == {"cast 1", "cast 2", "cast 3", *moves}
    assert "finesse strike" in legal(play(state, "cast 3", "strike miss"))


def test_bonus_actions_come_back_after_a_committed_cast():
    state = play(position("die=1 tile2=blue p0.momentum=1"), "finesse hatch blue 2>3", "cast 1")
    assert legal(state) == {"momentum use", "end"}
