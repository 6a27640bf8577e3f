"""Positions as SVG, and the places in them where actions are played."""

import base64
import io
import itertools
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import kiddfly
from kidd_envs.games import LoyalCaptain
from kiddfly.authoring import Overlay
from kiddfly.drawing import Box, Canvas
from kiddfly.play.view import board_of
from tests.fly.scenarios import THREE_MATCHES, position
from tests.helpers import ROOT, play, random_game
from tests.test_docs import blocks
from tests.web.hosting import CAPTAIN, MARKUP, deck_with_markup

BY_BUTTON_ALONE = ("end", "stop", "momentum flip", "momentum keep")
BY_BUTTON_ALONE += ("finesse up", "finesse down", "finesse drag")


def texts_in(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_it_is_the_picture_as_text(game):
    *_, previous, state = itertools.islice(random_game(game, 0), 90)
    root = ElementTree.fromstring(svg := state.svg(previous=previous, caption="a caption"))
    assert (int(root.get("width")), int(root.get("height"))) == state.picture().size
    assert {state.render().splitlines()[-1], "a caption"} <= set(texts_in(svg))
    assert "stand-in" in svg
    assert state._repr_svg_() == state.svg() != svg


def test_a_shape_covers_what_it_covers_in_a_bitmap():
    canvas = Canvas(40, 20, "#ffffff")
    canvas.rectangle(Box(2, 4, 10, 8), None, "#000000", pen=2, radius=0)
    canvas.circle(30 + 10j, 6, None, "#000000", pen=2)
    assert canvas.finish().convert("L").point(lambda grey: grey < 128).getbbox() == (2, 4, 36, 16)
    _, rectangle, circle = (node.attrib for node in ElementTree.fromstring(canvas.svg()))
    assert [rectangle[key] for key in ("x", "y", "width", "height")] == ["3", "5", "8", "6"]
    assert [circle[key] for key in ("x", "y", "width", "height")] == ["25", "5", "10", "10"]
    assert (circle["rx"], circle["stroke-width"]) == ("5", "2")


def test_users_names_stay_text():
    state = kiddfly.load_game(CAPTAIN, deck=deck_with_markup()).new_initial_state()
    texts = texts_in(state.svg(caption="<a>\0\ud800\n&amp;"))
    assert {f"{MARKUP}, 0 of 400 turns played", "<a>\\x00\\ud800 &amp;"} <= set(texts)


def test_a_game_that_draws_with_pillow_has_its_bitmap_embedded(monkeypatch):
    picture = Image.new("RGB", (4, 2), "red")
    monkeypatch.setattr(LoyalCaptain, "draw", lambda *_: picture)
    (image,) = ElementTree.fromstring(kiddfly.load_game(CAPTAIN).new_initial_state().svg())
    embedded = Image.open(io.BytesIO(base64.b64decode(image.get("href").partition(",")[2])))
    assert embedded.tobytes() == picture.tobytes()


def test_the_manuals_drawing_can_be_clicked_where_it_is_drawn():
    (code,), names = blocks(ROOT / "docs/pictures.md", "py"), {"HEAP": 21}
    exec(code, names)
    game, state = SimpleNamespace(title="Stones"), SimpleNamespace(taken=0)
    canvas = names["draw_canvas"](game, state, Overlay("", "", None, {}))
    boxes = {action: box for action, (box,) in canvas.clicks}
    assert boxes[2].left < boxes[1].left < boxes[0].left < canvas.box.width - boxes[0].width


def test_each_legal_action_has_clicks_of_its_own(game):
    decisions = [state for state in random_game(game, 1) if state.current_player() >= 0]
    for state in decisions[:: 1 + len(decisions) // 40]:
        routes = board_of(state, {}, None).routes
        legal = [
            a for a in state.legal_actions() if state.action_to_string(a) not in BY_BUTTON_ALONE
        ]
        assert all(routes.get(action) for action in legal), state
        everything = [route for action in legal for route in routes[action]]
        for one, other in itertools.permutations(everything, 2):
            assert one != other[: len(one)], state


def test_two_ways_onto_one_space_take_a_click_on_the_path():
    game = kiddfly.load_game("madagascar_v0")
    state = play(game.state_from_text(f"{game.id} p0=5>6*4 p1=+A reserve=5,4 turns=20"), "@6")
    routes = board_of(state, {}, None).routes
    (left,), (right,), (alone,) = (
        routes[state.string_to_action(t)] for t in ("3>D", "12>D", "3>C")
    )
    assert (left[0], len(left), len(alone)) == (right[0], 2, 1)
    assert left[1][1] < right[1][1]  # space 3 lies above space 12


@pytest.mark.parametrize("row", [1, 3])
def test_a_fly_casts_odds_are_shown_where_it_is_clicked(row):
    state = position(THREE_MATCHES)
    action = state.string_to_action(f"cast {row}")
    root = ElementTree.fromstring(state.svg(0.7 * np.eye(len(state.legal_actions_mask()))[action]))
    (tag,) = [node for node in root.findall(".//{*}text") if node.text == "70%"]
    [[(left, top, width, height)]] = board_of(state, {}, None).routes[action]
    assert left < float(tag.get("x")) < left + width
    assert top < float(tag.get("y")) < top + height
    assert (top - 90) // 101 == row - 1
