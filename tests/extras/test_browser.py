"""Both pages in a real headless browser, against the command as a user starts it."""

import json
import random
import shutil

import pytest
from playwright.sync_api import expect

import kiddfly
from kiddfly import GameRecord
from tests.extras.browsing import chromium, click_any_move, is_over, served, settle, watched_page
from tests.helpers import CAPTAIN_MLP, DATA, ROOT, run_command
from tests.web.hosting import CAPTAIN, MARKUP, deck_with_markup

GAMES = {
    CAPTAIN: ["--against", "random"],
    "quedah_merchant_v0": ["--against", "greedy"],
    "madagascar_v0": ["--against", "random", "-o", "players=3", "--seat", 2],
    "freshwater_fly_v1": ["--against", "greedy", "-o", "players=4"],
    "freshwater_fly_solo_v0": [],
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def captain(page, tmp_path):
    """A new game of Loyal Captain, which is saved in game.json."""
    with served(
        tmp_path, CAPTAIN, "--against", "random", "--seed", 1, "--save", "game.json"
    ) as url:
        page.goto(url)
        settle(page)
        yield lambda: list(GameRecord.load(tmp_path / "game.json").steps)


def click_place(page, words):
    page.locator(f'#board .target[title*="{words}"]').last.click()
    return settle(page)


def write_page(folder, record, *flags):
    done = run_command("replay", record, "--html", folder / "game.html", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    return (folder / "game.html").as_uri()


def test_every_shipped_game_is_played_here():
    shipped = [
        name
        for name in kiddfly.list_games()
        if kiddfly.core.registry.name_for_processes(name) == name
    ]
    assert sorted(GAMES) == shipped


@pytest.mark.parametrize("game_id", GAMES)
def test_a_whole_game_by_clicks_with_undo_reload_resume_and_replay(game_id, page, tmp_path):
    rng, by_board = random.Random(0), []
    with served(tmp_path, game_id, *GAMES[game_id], "--seed", 1) as url:
        page.goto(url)
        settle(page)
        for _ in range(4):
            before = settle(page)
            click_any_move(page, rng)
        assert settle(page) != before
        page.click("#undo")
        assert settle(page) == before
        page.reload()
        assert settle(page) == before

        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(copy := tmp_path / "copy.json")
        assert GameRecord.load(copy).final_state().render() == before
        click_any_move(page, rng)
        page.set_input_files("#record-file", copy)
        expect(page.locator("#text")).to_have_js_property("textContent", before)

        while not is_over(page):
            by_board.append(click_any_move(page, rng))
        expect(page.locator("#problem")).to_be_hidden()
        last = settle(page)
    record = GameRecord.load(file := tmp_path / f"{game_id}-2.json")
    assert record.final_state().render() == last
    assert not record.final_state().is_truncated()
    assert sum(by_board) > len(by_board) / 3

    page.goto(write_page(tmp_path, file))
    decisions = [state for state in record.states() if not state.is_chance_node()]
    for control, index in [("#next", 1), ("#last", -1), ("#back", -2), ("#first", 0)]:
        page.click(control)
        assert page.locator("#text").text_content() == decisions[index].render()
        assert decisions[index].render().splitlines()[-1] in page.text_content("#board svg")


def test_a_token_is_clicked_and_then_where_it_goes(page, captain):
    click_place(page, "Place a token on A")
    click_place(page, "Step from A")
    assert len(captain()) == 2
    assert {*page.locator(".next").evaluate_all("all => all.map(one => one.title)")} == {
        "Step from A to 1",
        "Step from A to 9",
    }
    target, label = page.locator('.next[title$="to 9"]'), page.locator("#board text", has_text="9")
    assert abs(target.bounding_box()["x"] - label.last.bounding_box()["x"]) < 40
    page.keyboard.press("Escape")
    expect(page.locator(".next")).to_have_count(0)
    click_place(page, "Step from A")
    click_place(page, "Step from A to 9")
    assert captain()[2] == "player 0: A>9"
    expect(page.locator("#news li").last).to_contain_text("Player 1: ")


def test_a_double_click_plays_one_move(page, captain):
    page.locator("#moves .move").first.click()
    settle(page)
    page.locator("#moves .move").first.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settle(page)
    assert len(captain()) == 2


def test_the_keyboard_is_enough(page, captain):
    for key in ["m", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    settle(page)
    assert captain()[0] == "player 0: +B"
    page.keyboard.press("h")
    expect(page.locator("#advice")).to_contain_text("mcts:1000 would play")
    expect(page.locator("#board svg")).to_contain_text("%")
    page.keyboard.press("Enter")  # the focus has stayed among the moves
    settle(page)
    assert len(captain()) == 4
    page.keyboard.press("u")
    settle(page)
    assert len(captain()) == 2


def test_a_narrow_window_needs_no_sideways_scrolling(page, captain, tmp_path):
    def overflow():
        return page.evaluate("document.documentElement.scrollWidth - innerWidth")

    page.set_viewport_size({"width": 340, "height": 700})
    click_place(page, "Place a token on D")
    page.click("#enlarge")
    assert page.locator("#board").bounding_box()["width"] > 1000
    click_place(page, "Step from D")
    click_place(page, "Step from D to 3")
    assert (captain()[2], overflow()) == ("player 0: D>3", 0)
    page.goto(write_page(tmp_path, "game.json", "--analyse", "mcts:100"))
    assert overflow() == 0


def test_a_second_tab_cannot_play_a_stale_move(browser, page, captain):
    with watched_page(browser) as other:
        other.goto(page.url)
        settle(other)
        other.route("**/api/view*", lambda route: route.fulfill(status=204))
        played = click_place(page, "Place a token on A")
        other.get_by_role("button", name="Place a token on F").last.click()
        expect(other.locator("#problem")).to_contain_text("The game has moved on")
        other.unroute("**/api/view*")
        expect(other.locator("#text")).to_have_js_property("textContent", played)
    assert len(captain()) == 2


def test_the_dialog_chooses_the_game_its_options_the_seat_and_the_opponents(page, tmp_path):
    shutil.copy(CAPTAIN_MLP, tmp_path / "mine.npz")
    with served(tmp_path, CAPTAIN, "--against", "mine.npz") as url:
        page.goto(url)
        settle(page)
        page.click("#new-game")
        expect(page.get_by_label("Player 1")).to_have_value("mine.npz")
        page.select_option("#game", "madagascar_v0")
        page.fill("[name=players]", "3")
        page.select_option("[name=deck]", "wheel")
        page.select_option("#seat", "2")
        page.get_by_label("Player 0").select_option("greedy")
        page.get_by_label("Player 1").select_option("random")
        page.fill("[name=tokens]", "7")
        page.click("#start")
        expect(page.locator("#setup-problem")).to_contain_text("at most 6 with 3 players")
        page.fill("[name=tokens]", "4")
        page.click("#start")
        expect(page.locator("#setup")).to_be_hidden()
        assert "Madagascar on wheel, 2 of 400" in settle(page)
        assert "player 2 has 4" in settle(page)
        seats = "You are player 2. Player 0 is greedy. Player 1 is random."
        expect(page.locator("#seats")).to_have_text(seats)


def test_a_slow_bot_does_not_freeze_the_page(page, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, time\n"
        "def policy(batch):\n"
        "    while not os.path.exists('go'): time.sleep(0.01)\n"
        "    return batch.action_mask.argmax(1)\n"
    )
    with served(tmp_path, CAPTAIN, "--against", "slow:policy") as url:
        page.goto(url)
        start = settle(page)
        page.locator("#moves .move").first.click()
        expect(page.locator("#status")).to_contain_text("Waiting for the bots")
        page.reload()
        page.click("#undo")
        assert settle(page) == start
        (tmp_path / "go").touch()
        click_any_move(page, random.Random(0))
        assert "2 of 400 turns" in settle(page)


def test_a_stopped_server_is_noticed_and_its_game_goes_on_from_the_file(page, tmp_path):
    with served(tmp_path, CAPTAIN, "--against", "greedy", "--seat", 1) as url:
        page.goto(url)
        settle(page)
        click_any_move(page, random.Random(0))
        left = settle(page)
    expect(page.locator("#problem")).to_contain_text("The server does not answer")
    with served(tmp_path, "--resume", f"{CAPTAIN}-1.json") as url:
        page.goto(url)
        assert settle(page) == left
        expect(page.locator("#seats")).to_have_text("You are player 1. Player 0 is greedy.")


def test_a_third_partys_game_plays_by_its_text_and_buttons(page, tmp_path):
    shutil.copy(ROOT / "examples/pig/pig_game.py", tmp_path)
    with served(tmp_path, "pig_game:pig_v0", "-o", "target=15", "--against", "random") as url:
        page.goto(url)
        settle(page)
        expect(page.locator("#text")).to_be_visible()
        rng = random.Random(0)
        while not is_over(page):
            assert not click_any_move(page, rng)
        last = settle(page)
    flags = ["--game", "pig_game:pig_v0", "--analyse", "mcts:100"]
    page.goto(write_page(tmp_path, "pig_v0-1.json", *flags))
    page.keyboard.press("End")
    expect(page.locator("#text")).to_have_text(last, use_inner_text=True)


def test_names_from_a_file_stay_text_on_both_pages(page, captain, tmp_path):
    start = kiddfly.load_game(CAPTAIN, deck=deck_with_markup()).new_initial_state()
    GameRecord.from_actions(start, [36, 37], MARKUP).save(file := tmp_path / "odd.json")
    page.set_input_files("#record-file", file)
    expect(page.locator("#text")).to_contain_text(MARKUP)
    page.click("#new-game")
    expect(page.locator("[name=deck]")).to_contain_text(MARKUP)
    for url in (page.url, write_page(tmp_path, file)):
        page.goto(url)
        expect(page.locator("#board svg")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
    expect(page.locator("#about")).to_contain_text(MARKUP)


def test_a_file_that_is_no_record_is_refused_with_its_cause(page, captain, tmp_path):
    before = click_place(page, "Place a token on A")
    (tmp_path / "huge.json").write_text(json.dumps("x" * 1_000_000))
    files = {DATA / "formats/deck_1.toml": "not valid JSON", tmp_path / "huge.json": "over 1 MB"}
    for file, cause in files.items():
        page.set_input_files("#record-file", file)
        expect(page.locator("#problem")).to_contain_text(cause)
        assert settle(page) == before


def test_the_analysis_has_a_line_for_each_seat_and_leads_to_the_mistakes(page, tmp_path):
    env = kiddfly.AECEnv("madagascar_v0", players=3, record=True)
    env.reset(seed=0)
    rng = random.Random(3)
    while not env.game_state.is_terminal():
        env.step(rng.choice(env.game_state.legal_actions()))
    env.game_record().save(tmp_path / "game.json")
    page.goto(write_page(tmp_path, "game.json", "--analyse", "baseline"))
    expect(page.locator("#graph .value")).to_have_count(3)
    expect(page.locator("#graph .mistake")).to_have_count(5)
    page.locator("#mistakes .move").first.click()
    worst = page.locator("#status").text_content()
    expect(page.locator("#verdict")).to_contain_text("Better: ")
    expect(page.locator("#board svg")).to_contain_text("%")
    page.locator("#scrub").fill("0")
    expect(page.locator("#status")).to_contain_text("Decision 1 of")
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator("#status")).to_contain_text("Decision 2 of")
    page.locator("#graph .mistake").last.click()
    expect(page.locator("#status")).to_have_text(worst)
