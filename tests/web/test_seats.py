"""People and bots in any seat, whole moves, pausing, and the dice after a resume."""

import shlex

import pytest

import kiddfly
from kiddfly import GameRecord
from kiddfly.play import host
from tests.helpers import random_steps
from tests.web.hosting import CAPTAIN, hosted


@pytest.fixture
def page():
    with hosted() as page:
        yield page


def start(page, game, seats, **options):
    assert page.post("new", game=game, options=options, seats=seats.split()).status_code == 200


def test_preparing_a_game_leaves_the_one_in_play(page):
    page.move("+A")
    before = page.settled()
    assert page.post("prepare", game=CAPTAIN, options={}, seats=["random"] * 2).json == before


def test_two_people_take_turns_and_undo_each_others_moves(page):
    start(page, CAPTAIN, "person person")
    page.move("+A")
    page.move("+B")
    assert page.steps() == ["player 0: +A", "player 1: +B"]
    assert page.act("undo").json["player"] == 1


def test_a_madagascar_move_is_played_hinted_and_undone_whole(page):
    start(page, "madagascar_v0", "person person", tokens="1")
    page.move("+A")
    page.move("+D")
    page.act("hint", policy="mcts:50")
    view = page.settled()
    assert f"would play: {view['moves'][view['hinted']]['words']}." in view["hint"]
    assert sum(move["odds"] or 0 for move in view["moves"]) == pytest.approx(1)
    assert page.act("move", actions=[54, 0]).status_code == 400
    assert len(page.steps()) == 2
    page.move("@A A>9")
    assert page.steps()[2:] == ["player 0: @A", "player 0: A>9"]
    page.act("undo")
    assert len(page.steps()) == 2


def test_two_bots_at_quedah_are_paused_stepped_by_turns_and_let_go(page, monkeypatch):
    def turns():
        return len(page.settled()["log"])

    monkeypatch.setattr(host, "SECONDS_TO_WATCH_A_TURN", 600)
    start(page, "quedah_merchant_v0", "random random", max_turns="12")
    assert page.post("pause", paused=True).json["busy"] == ""
    page.host.wait_for_workers()
    while turns() < 3:
        page.post("step")
    for _ in range(3):
        before = turns(), len(page.steps())
        page.post("step")
        assert turns() == before[0] + 1
        assert page.steps()[-1].startswith("chance: roll")
    assert (page.act("undo").json["paused"], len(page.steps())) == (True, before[1])
    assert page.post("pause", paused=1).status_code == 400
    monkeypatch.setattr(host, "SECONDS_TO_WATCH_A_TURN", 0)
    page.post("pause", paused=False)
    view = page.settled()
    assert view["result"][0] == "The game is over"
    assert GameRecord.load(view["file"]).final_state().is_terminal()


def test_a_paused_bot_waits_for_its_step(page):
    page.post("pause", paused=True)
    page.move("+A")
    assert (page.settled()["moves"], len(page.steps())) == ([], 1)
    page.post("step")
    assert (page.settled()["player"], len(page.steps())) == (0, 2)


@pytest.mark.parametrize("note", ["A person in seat 0 against random", "From an arena"])
def test_after_a_resume_of_quedah_the_same_moves_meet_the_same_dice_and_replies(page, note):
    steps = list(random_steps(kiddfly.load_game("quedah_merchant_v0"), 0))[:60]
    while steps[-1][2].current_player() != 0 or "phase=move" in steps[-1][2].to_text():
        steps.pop()
    record = GameRecord.from_actions(steps[0][0], [action for _, action, _ in steps], note)
    page.post("resume", **record.to_data())
    for _ in range(6):
        page.act("undo")
    while (done := len(page.steps())) < len(steps):
        texts = [step.partition(": ")[2] for step in record.steps[done : done + 2]]
        page.move(" ".join(texts) if texts[0].startswith("@") else texts[0])
        page.settled()
    assert page.steps() == list(record.steps)


def test_the_log_reaches_back_to_the_first_move_of_a_long_game_of_quedah(page):
    steps = list(random_steps(kiddfly.load_game("quedah_merchant_v0"), 0))
    assert len(steps) > 300
    record = GameRecord.from_actions(steps[0][0], [action for _, action, _ in steps])
    assert page.post("resume", **record.to_data()).json["log"][0][2][0][:2] == [0, "place"]


def test_the_command_to_come_back_names_the_file(page):
    assert page.view()["come_back"] is None
    page.move("+A")
    assert shlex.split(page.view()["come_back"])[2:] == ["--resume", f"{CAPTAIN}-1.json", "--web"]


def test_each_game_has_its_goal_a_key_and_plain_names_for_its_options(page, game):
    seats = " ".join(["person"] * game.num_players)
    start(
        page, game.id, seats, **{"players": str(game.num_players)} if game.num_players > 2 else {}
    )
    guide = page.settled()["guide"]
    assert guide["rules"][0][0] == "Goal"
    assert len([entry for entry in guide["key"] if entry["icon"]]) >= 6
    fields = page.post("form", game=game.id, options={}).json["options"]
    assert all(field["label"] == game.definition.guide().labels[field["name"]] for field in fields)
