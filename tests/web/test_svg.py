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
from kiddfly.play.board import board_of
from kiddfly.play.moves import legal_moves
from tests.fly.scenarios import THREE_MATCHES, position
from tests.helpers import ROOT, random_game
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


def routes_in(state, odds=(), narrow=False):
    """For each move's text, its routes, in which a place is a part's number and a box."""
    moves = legal_moves(state)
    board, *others = board_of(state, moves, dict(odds), None)
    parts = [board["narrow"] if narrow else board["parts"][0]]
    parts += [part for panel in others for part in panel["parts"]]
    routes = {move.text: [] for move in moves}
    for place, part in enumerate(parts):
        if part.get("move") is not None:
            routes[moves[part["move"]].text].append([(place, None)])
        for move, ways in zip(moves, part.get("routes", []), strict=False):
            routes[move.text] += [[(place, box) for box in way] for way in ways]
    return routes, parts


@pytest.mark.parametrize("narrow", [False, True])
def test_each_legal_move_has_clicks_of_its_own_in_a_drawing_that_fits(game, narrow):
    decisions = [state for state in random_game(game, 1) if state.current_player() >= 0]
    for state in decisions[:: 1 + len(decisions) // 20]:
        routes, parts = routes_in(state, {state.legal_actions()[0]: 1}, narrow)
        assert {text for text in routes if not routes[text]} <= set(BY_BUTTON_ALONE), state
        for one, other in itertools.permutations(itertools.chain(*routes.values()), 2):
            assert one != other[: len(one)], state
        assert parts[0]["least_width"] <= (336 if narrow else 700)
        assert max(part.get("least_width", 0) for part in parts[1:]) <= 318


def test_two_ways_onto_one_madagascar_space_take_a_click_on_the_path():
    game = kiddfly.load_game("madagascar_v0")
    routes, _ = routes_in(game.state_from_text(f"{game.id} p0=5>6*4 p1=+A reserve=5,4 turns=20"))
    (left,), (right,), (alone,) = (routes[f"@6 {way}"] for way in ("3>D", "12>D", "3>C"))
    assert (left[:2], len(left), alone[0], len(alone)) == (right[:2], 3, left[0], 2)
    assert left[2][1][1] < right[2][1][1]  # space 3 lies above space 12


def test_a_drawing_of_ones_own_is_never_shown_too_small_to_read_or_to_click():
    canvas = Canvas(400, 100, "#ffffff")
    canvas.text(0j, "large", 24, "#000000")
    assert canvas.least_width() == 200
    canvas.add_clicks(0, Box(0, 0, 100, 16))
    assert canvas.least_width() == 600


@pytest.mark.parametrize("row", [1, 3])
def test_a_fly_casts_odds_are_shown_where_it_is_clicked(row):
    state = position(THREE_MATCHES)
    action = state.string_to_action(f"cast {row}")
    routes, parts = routes_in(state, {action: 0.7})
    (tag,) = [
        n for n in ElementTree.fromstring(parts[0]["svg"]).findall(".//{*}text") if n.text == "70%"
    ]
    [[(_, (left, top, width, height))]] = routes[f"cast {row}"]
    assert left < float(tag.get("x")) < left + width
    assert top < float(tag.get("y")) < top + height
    assert (top - 54) // 74 == row - 1
    assert "70%" in texts_in(state.svg(0.7 * np.eye(138)[action]))
