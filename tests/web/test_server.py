"""What the page's server does, and what it refuses. tests/extras has the page in a browser."""

import json
import os
import shutil
import socket
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from typer.testing import CliRunner

import kiddfly
from kidd_envs.games import LoyalCaptain
from kiddfly import GameRecord
from kiddfly.authoring import Option
from kiddfly.cli import app
from kiddfly.play.host import Host
from kiddfly.play.server import MAX_REQUEST_BYTES, application, listening, private_link
from kiddfly.play.session import Session
from tests.core.test_networks import random_network
from tests.exact.solved import endgame
from tests.helpers import DATA, ROOT
from tests.web.hosting import CAPTAIN, MARKUP, deck_with_markup, hosted

NEW = {"game": CAPTAIN, "options": {}, "seats": ["person", "random"]}
WHEEL = str(ROOT / "kidd_envs/decks/wheel.toml")


@pytest.fixture
def page():
    with hosted() as page:
        page.move("+A")
        page.settled()
        yield page


def record_data(**changes):
    start = kiddfly.load_game(CAPTAIN).new_initial_state()
    return {**GameRecord.from_actions(start, [36, 37]).to_data(), **changes}


def test_a_move_is_answered_told_saved_and_undone(page, tmp_path):
    view = page.view()
    assert [seat for seat, *_ in view["log"]] == [0, 1]
    assert view["log"][0] == [0, "Player 0", [[0, "place", "Places a token on A.", []]], None]
    assert list(GameRecord.load(tmp_path / view["file"]).steps) == page.steps()
    assert page.client.get(f"/api/view?seen={view['version']}").status_code == 204
    assert page.act("undo").json["can_undo"] is False
    assert GameRecord.load(tmp_path / view["file"]).steps == ()
    assert page.act("undo").json["error"] == "there is no move to take back"


def test_a_hint_has_odds_on_the_buttons_and_the_board(page):
    page.act("hint", policy="mcts:300")
    view = page.settled()
    best = max(view["moves"], key=lambda move: move["odds"] or 0)
    assert view["moves"][view["hinted"]] == best
    assert f"mcts:300 would play: {best['words']}. It rates your position" in view["hint"]
    assert f">{best['odds']:.0%}<" in view["board"][0]["parts"][0]["svg"]
    assert page.act("move", actions=best["actions"]).json["hint"] is None


@pytest.mark.parametrize(
    ("path", "fields", "complaint"),
    [
        ("move", {"actions": [36]}, "action 36 (+A) is not legal here"),
        ("move", {"actions": [10**30]}, "out of range"),
        *[
            ("move", {"actions": [odd]}, "a whole number")
            for odd in (-1, "36", 1.5, None, True, [37])
        ],
        ("move", {}, "missing 'actions'"),
        *[("move", {"actions": odd}, "must be a list") for odd in ([], 38)],
        ("move", {"actions": [6, 38]}, "more than one move"),
        ("hint", {"policy": "os:getcwd"}, "cannot load the policy"),
        ("hint", {"policy": ["random"]}, "cannot load the policy"),
    ],
)
def test_a_bad_request_about_the_position_changes_nothing(page, path, fields, complaint):
    before, refused = page.view(), page.act(path, **fields)
    assert (refused.status_code, page.view()) == (400, before)
    assert complaint in refused.json["error"]


@pytest.mark.parametrize(
    ("path", "fields"), [("move", {"actions": [38]}), ("undo", {}), ("hint", {"policy": "random"})]
)
def test_a_stale_request_changes_nothing(page, path, fields):
    stale = page.view()["position"]
    page.act("undo")
    page.move("+A")  # the very same position, since the seed is the same
    before, refused = page.settled(), page.post(path, position=stale, **fields)
    assert (refused.status_code, page.view()) == (409, before)
    assert "the game has moved on" in refused.json["error"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"game": "tests.nim:nim_v0"}, "game must be one of"),
        ({"options": {"deck": WHEEL}}, "deck must be one of galley, wheel"),
        ({"options": {"deck": {"paths": []}}}, "a text for each name"),
        ({"options": {"colour": "red"}}, "an option must be one of"),
        ({"options": {"tokens": "9"}}, "Tokens for each player must be a whole number from 1 to 7"),
        *[({"seats": odd}, "a policy for 2 seats") for odd in ([], "ab", ["person"])],
        ({"seats": ["person", ["random"]]}, "cannot load the policy"),
        ({"seats": ["person", "this:s"]}, "cannot load the policy"),
        ({"seats": ["person", "guided:policy"]}, "cannot load the policy"),
        ({"seats": ["person", str(DATA / "formats/weights_1.npz")]}, "cannot load the policy"),
        (
            {"seats": ["person", f"guided:8:{DATA / 'formats/weights_1.npz'}"]},
            "cannot load the policy",
        ),
        ({"seats": ["person", "mcts:100001"]}, "allows mcts:100000 at most"),
        ({"seats": ["person", "guided:10001"]}, "allows guided:10000 at most"),
        ({"seats": ["person", "alphabeta:11"]}, "allows alphabeta:10 at most"),
    ],
)
def test_a_request_names_no_file_or_module_and_no_great_effort(page, changes, complaint):
    before, refused = page.view(), page.post("new", **NEW | changes)
    assert (refused.status_code, page.view()) == (400, before)
    assert complaint in refused.json["error"]
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"headers": {"Origin": "http://localhost"}}, 200),
        ({"headers": {"Origin": "http://elsewhere.invalid"}}, 403),
        ({"headers": {"Origin": "http://localhost:81"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}}, 403),
        ({"headers": {"Host": "elsewhere.invalid"}}, 400),
        ({"headers": {"Host": "localhost.elsewhere.invalid"}}, 400),
        ({"content_type": "text/plain"}, 415),
        ({"data": " " * MAX_REQUEST_BYTES + json.dumps(NEW)}, 413),
        ({"data": "[" * 100_000}, 400),
    ],
)
def test_only_its_own_page_is_obeyed(page, settings, status):
    usual = {"data": json.dumps(NEW), "content_type": "application/json"}
    answer = page.client.post("/api/new", **usual | settings)
    assert (answer.status_code, page.steps() == []) == (status, status == 200)
    assert ("error" in answer.json) == (status != 200)


def test_a_stranger_may_link_to_the_page_but_read_nothing(page):
    def status(path, **headers):
        with page.client.get(path, headers=headers) as answer:
            return answer.status_code

    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert (status("/", **link), status("/api/record", **link)) == (200, 403)
    assert status("/", **link | {"Sec-Fetch-Dest": "iframe"}) == 403
    assert status("/", Host="elsewhere.invalid") == status("/api/view", Host="other.invalid") == 400
    assert (status("/static/play.js"), status("/static/../server.py")) == (200, 404)


def test_it_listens_on_loopback_alone_and_names_a_port_in_use(page):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(kiddfly.InputError, match=f"port {port} cannot be used"):
            listening(page.host, port).__enter__()
    with listening(page.host, 0) as (_, serve):
        assert serve.__self__.socket.getsockname()[0] == "127.0.0.1"


def test_nothing_is_answered_without_the_token(page):
    app, before = application(page.host, "right"), page.steps()
    for rule in app.url_map.iter_rules():
        for query in ("", "?token=", "?token=wrong", "?token=%C3%A9"):
            path, method = rule.rule.replace("<name>", "play.js"), {"GET", "POST"} & rule.methods
            answer = app.test_client().open(path + query, method=method.pop(), json={})
            assert (answer.status_code, "right" in answer.text) == (403, False)
    assert page.steps() == before


def test_each_server_has_its_own_token_which_no_other_user_can_read(page):
    with listening(page.host, 0) as (first, _), listening(page.host, 0) as (second, _):
        tokens = {address.partition("?token=")[2] for address in (first, second)}
        assert list(map(len, tokens)) == [32, 32]
    with private_link(first) as link:
        file = Path(url2pathname(urlsplit(link).path))
        assert first in file.read_text()
        assert os.name == "nt" or file.parent.stat().st_mode & 0o077 == 0
    assert not file.exists()


def test_scripts_are_scripts_whatever_the_system_calls_them(page, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_: ("text/plain", None))
    for name, kind in {"play.js": "text/javascript", "page.css": "text/css"}.items():
        with page.client.get(f"/static/{name}") as answer:
            assert answer.mimetype == kind


def test_each_bots_move_is_saved_before_the_next_bot_thinks(tmp_path):
    def watching(batch):
        saved.append(len(GameRecord.load(tmp_path / "g.json").steps))
        return batch.action_mask.argmax(1)

    saved, game = [], kiddfly.load_game("madagascar_v0", players=3)
    host = Host(Session(GameRecord(game, ()), ["w", "w", "person"], {"w": watching}, 0), 0, {})
    with host.playing(tmp_path / "g.json"):
        host.wait_for_workers()
    assert saved == [0, 1]


def test_a_slow_bot_leaves_the_page_alive_and_undo_discards_its_move():
    thinking, may_answer = threading.Event(), threading.Event()

    def slow(batch):
        thinking.set()
        assert may_answer.wait(60)
        return batch.action_mask.argmax(1)

    with hosted(slow, "slow") as page:
        page.move("+A")
        assert thinking.wait(60)
        assert (bool(page.view()["busy"]), page.view()["moves"]) == (True, [])
        assert page.act("move", actions=[37]).json["error"] == "it is not your turn"
        assert page.act("undo").json["busy"] == ""
        page.post("new", **NEW | {"seats": ["baseline", "person"]})
        assert len(page.settled()["log"]) == 1  # the call that was given up delays nobody
        steps = page.steps()
        may_answer.set()
        page.host.wait_for_workers()
        assert page.steps() == steps


@pytest.mark.parametrize("answer", [lambda _: 1 / 0, lambda _: [0], lambda _: sys.exit(1)])
def test_a_bot_that_fails_is_reported_and_the_game_is_kept(answer):
    with hosted(answer, "faulty") as page:
        page.move("+A")
        assert page.settled()["notice"].startswith("The policy failed")
        assert page.steps() == ["player 0: +A"]
        assert page.act("undo").json["notice"] == ""
        page.act("hint", policy="faulty")
        assert page.settled()["notice"].startswith("The policy failed")
        page.act("hint", policy="mcts:10")
        assert page.settled()["notice"] == ""


def test_a_fault_in_a_games_drawing_is_named(page, monkeypatch):
    monkeypatch.setattr(LoyalCaptain, "panels", lambda _, state, overlay: state.heap)
    answer = page.client.get("/api/view")
    assert (answer.status_code, "AttributeError" in answer.json["error"]) == (500, True)


def test_the_solution_of_an_endgame_is_no_opponent_for_a_new_game():
    with hosted(endgame().policy, "endgame", tokens=2) as page:
        assert "endgame" in page.view()["advisers"]
        assert "endgame" not in page.post("form", game=CAPTAIN, options={}).json["policies"]
        refused = page.post("new", **NEW | {"seats": ["person", "endgame"]})
        assert "the solution does not have the position" in refused.json["error"]


def test_what_the_command_was_given_can_be_chosen_again(tmp_path):
    game = kiddfly.load_game(CAPTAIN, deck=deck_with_markup())
    random_network(game).save(weights := tmp_path / "mine.npz")
    with hosted(str(weights), deck=deck_with_markup()) as page:
        weights.unlink()
        form = page.post("form", game=CAPTAIN, options={}).json
        (deck,) = [field for field in form["options"] if field["name"] == "deck"]
        assert [name for name, _ in deck["choices"]] == [
            "galley",
            "wheel",
            f"{MARKUP} (your file 1)",
        ]
        assert {str(weights), "baseline"} <= set(form["policies"])
        on_wheel = page.post("form", game=CAPTAIN, options={"deck": "wheel"}).json
        assert {str(weights), "baseline"} & set(on_wheel["policies"]) == {"baseline"}
        assert page.post("new", **NEW | {"options": {"deck": "wheel"}}).status_code == 200
        choice = {"options": {"deck": deck["value"]}, "seats": [str(weights), "person"]}
        page.post("new", **NEW | choice)
        assert page.settled()["seats"] == [str(weights), "person"]
        assert (page.host.record().game, len(page.steps())) == (game, 1)


def test_each_seat_of_madagascar_has_its_own_opponent_also_after_resuming(page):
    choice = {"options": {"players": "3"}, "seats": ["greedy", "person", "random"]}
    page.post("new", **NEW | choice | {"game": "madagascar_v0"})
    page.settled()
    saved = page.client.get("/api/record").json
    page.post("new", **NEW)
    view = page.post("resume", **saved).json
    assert view["seats"] == choice["seats"]


def test_a_new_game_leaves_the_last_ones_file_and_has_none_until_a_move(page, tmp_path):
    steps = page.steps()
    assert page.post("new", **NEW).json["file"] is None
    page.move("+B")
    first, second = sorted(tmp_path.glob("*.json"))
    assert list(GameRecord.load(first).steps) == steps
    assert GameRecord.load(second).steps[0] == "player 0: +B"


def test_play_goes_on_if_the_game_cannot_be_saved(page, tmp_path):
    (file := tmp_path / page.view()["file"]).unlink()
    file.mkdir()
    view = page.act("undo").json
    assert (view["file"], page.steps()) == (None, [])
    assert "cannot be written" in view["unsaved"]
    shutil.rmtree(tmp_path)
    page.move("+B")
    assert (len(page.settled()["log"]), page.view()["file"]) == (2, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_record_is_resumed_however_it_was_saved(page, encoding):
    text = json.dumps(record_data(note="A person in seat 0 against greedy"), indent=1)
    data = text.replace("\n", "\r\n").encode(encoding)
    view = page.client.post("/api/resume", data=data, content_type="application/json").json
    assert (view["seats"][1], page.steps()) == ("greedy", ["player 0: +A", "player 1: +B"])
    assert view["file"] is None


def test_a_huge_name_is_cut_short_on_the_board(page):
    deck = {**deck_with_markup(), "name": "\x7f" * 150_000}
    assert (
        len(str(page.post("resume", **record_data(options={"deck": deck})).json["board"])) < 200_000
    )


def test_a_third_partys_own_kind_of_option_cannot_be_set(page, monkeypatch):
    class Opens(Option):
        default, describe, asked = 400, str, ()

        def check(self, name, value):
            self.asked += (value,)
            return value

    monkeypatch.setitem(LoyalCaptain.valid_options, "max_turns", option := Opens())
    data = record_data()
    data["options"]["max_turns"] = WHEEL
    assert "a page cannot set max_turns" in page.post("resume", **data).json["error"]
    assert page.post("new", **NEW | {"options": {"max_turns": WHEEL}}).status_code == 400
    assert WHEEL not in option.asked


def test_a_record_gets_to_name_no_module_or_path(page):
    view = page.post("resume", **record_data(note="A person in seat 0 against this:s")).json
    assert (view["seats"][1], "this" in sys.modules) == ("mcts:1000", False)
    assert "cannot load the policy 'this:s'" in view["notice"]
    refused = page.post("resume", **record_data(options={"deck": WHEEL}))
    assert "deck must hold the file's contents" in refused.json["error"]
    assert page.view()["position"] == view["position"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [(["--port", "80"], "add --web"), (["--web", "--port", "70000"], "from 0 to 65535")],
)
def test_bad_flags_are_explained(flags, complaint, tmp_path):
    assert complaint in str(CliRunner().invoke(app, ["play", CAPTAIN, *flags]).exception)
    assert not list(tmp_path.iterdir())


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    assert 'the extra "web"' in str(CliRunner().invoke(app, ["play", CAPTAIN, "--web"]).exception)
