"""Both pages in real headless browsers, against the command as a user starts it."""

import json
import random
import shlex
import shutil

import pytest
from playwright.sync_api import expect

import kiddfly
from kiddfly import GameRecord
from tests.extras.browsing import (
    BROWSERS,
    PHONE,
    WIDE,
    browsers,
    click_any_move,
    click_middle,
    cramped,
    is_over,
    resize,
    served,
    settle,
    watched_page,
)
from tests.helpers import CAPTAIN_MLP, DATA, ROOT, run_command
from tests.web.hosting import CAPTAIN, MARKUP, deck_with_markup

# Between them, a Kidd game and a Fly game are played to the end in each browser and at each width.
GAMES = {
    CAPTAIN: ("firefox", WIDE, ["--against", "random"]),
    "quedah_merchant_v0": ("chromium", WIDE, ["--against", "mcts:100"]),
    "madagascar_v0": ("firefox", PHONE, ["--against", "random", "-o", "players=3", "--seat", 2]),
    "freshwater_fly_v1": ("firefox", WIDE, ["--against", "greedy", "-o", "players=4"]),
    "freshwater_fly_solo_v0": ("chromium", PHONE, []),
}
SLOW_BOT = """
import os, time

def policy(batch):
    while not os.path.exists("go"):
        time.sleep(0.01)
    return [batch.states[0].legal_actions()[-1]]
"""
in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture(scope="module")
def start():
    with browsers() as start:
        yield start


@pytest.fixture(params=BROWSERS)
def browser(start, request):
    return start(request.param)


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def steps(tmp_path):
    return lambda: list(GameRecord.load(tmp_path / "game.json").steps)


@pytest.fixture
def captain(page, tmp_path, steps):
    """A new game of Loyal Captain, which is saved in game.json."""
    with served(
        tmp_path, CAPTAIN, "--against", "random", "--seed", 1, "--save", "game.json"
    ) as url:
        page.goto(url)
        settle(page)
        yield steps


def click_place(page, words):
    click_middle(page, page.locator(f'#panels .target[title*="{words}"]').last)
    return settle(page)


def boxes(page, selector):
    return page.locator(selector).evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().toJSON())"
    )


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
def test_a_whole_game_by_clicks_with_undo_reload_resume_and_replay(game_id, start, tmp_path):
    name, size, flags = GAMES[game_id]
    with watched_page(start(name), size) as page:
        with served(tmp_path, game_id, *flags, "--seed", 1) as url:
            page.goto(url)
            last, by_board = play_to_the_end(page, tmp_path)
        record = GameRecord.load(file := tmp_path / f"{game_id}-2.json")
        assert record.final_state().render() == last
        assert not record.final_state().is_truncated()
        assert sum(by_board) > len(by_board) / 3
        own = record.final_state().returns()[2 * (game_id == "madagascar_v0")]
        headline = "You win" if own > 0 else "You lose" if own < 0 else "The game is over"
        assert page.text_content("#status") == headline
        result, log = page.text_content("#guide"), page.text_content("#log")

        page.goto(write_page(tmp_path, file))
        shown = [s for s in record.states() if not s.is_chance_node() and "=move" not in str(s)]
        for control, index in [("#next", 1), ("#first", 0), ("#last", -1), ("#back", -2)]:
            page.click(control)
            assert page.text_content("#text") == shown[index].render()
            assert cramped(page) == []
        page.click("#last")
        assert (page.text_content("#played"), page.text_content("#log")) == (result, log)


def play_to_the_end(page, folder):
    rng, by_board = random.Random(0), []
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
    download.value.save_as(copy := folder / "copy.json")
    assert GameRecord.load(copy).final_state().render() == before
    click_any_move(page, rng)
    page.set_input_files("#record-file", copy)
    expect(page.locator("#text")).to_have_js_property("textContent", before)

    size = page.viewport_size
    while not is_over(page):
        by_board.append(click_any_move(page, rng))
        if len(by_board) % 10 == 0:
            for width, height in [WIDE, PHONE, size.values()]:
                resize(page, width, height)
                assert cramped(page) == []
    expect(page.locator("#problem")).to_be_hidden()
    page.click("#show-help")
    expect(page.locator("#help")).to_contain_text("Goal")
    assert cramped(page) == []
    return settle(page), by_board


def test_a_tower_is_picked_picked_again_and_moved_in_one_gesture(page, tmp_path, steps):
    game = kiddfly.load_game("madagascar_v0")
    state = game.state_from_text(f"{game.id} p0=+A,+C p1=+E reserve=5,6")
    GameRecord.from_actions(state, []).save(tmp_path / "start.json")
    with served(
        tmp_path, "--resume", "start.json", "--against", "random", "--save", "game.json"
    ) as url:
        page.goto(url)
        settle(page)
        click_place(page, "Move from A")
        target, label = (
            page.locator('.next[title$="to 9."]'),
            page.locator("#panels text", has_text="9"),
        )
        assert abs(target.bounding_box()["x"] - label.last.bounding_box()["x"]) < 40
        page.keyboard.press("Escape")
        expect(page.locator(".next")).to_have_count(0)
        click_place(page, "Move from A")
        click_place(page, "Move from C")
        titles = page.locator(".next").evaluate_all("all => all.map(one => one.title)")
        assert (sorted(titles), steps()) == (["Move from C to 2.", "Move from C to 3."], [])
        click_place(page, "Move from C to 3")
        assert steps()[:2] == ["player 0: @C", "player 0: C>3"]
        expect(page.locator("#log li").first).to_have_text("Player 0Moves from C to 3.")


@in_chromium
def test_the_board_fits_a_window_that_shrinks_during_a_press(page, captain):
    page.mouse.move(60, 120)
    page.mouse.down()
    resize(page, *PHONE)
    page.mouse.up()
    assert cramped(page) == []


@in_chromium
def test_a_double_click_plays_one_move(page, captain):
    click_middle(page, page.locator("#moves .move").first)
    settle(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settle(page)
    assert len(captain()) == 2

    page.click("#new-game")
    target = boxes(page, '.target[title^="Place"]')[0]
    page.locator("#cancel").evaluate(
        "(button, box) => Object.assign(button.style, {position: 'fixed', "
        "left: `${box.x}px`, top: `${box.y}px`})",
        target,
    )
    page.mouse.dblclick(target["x"] + 9, target["y"] + 9)
    expect(page.locator("#setup")).to_be_hidden()
    settle(page)
    assert len(captain()) == 2


@in_chromium
def test_a_quick_second_tap_counts_only_on_another_target(browser, page, captain):
    click_place(page, "Place a token on A")
    with watched_page(browser, PHONE, has_touch=True) as phone:
        phone.goto(page.url)
        settle(phone)
        token = phone.locator('.target[title*="Step from A"]')
        token.scroll_into_view_if_needed()
        box = token.bounding_box()
        for _ in range(2):  # a second tap there would put the token down again
            phone.touchscreen.tap(box["x"] + 9, box["y"] + 9)
        expect(phone.locator(".chosen")).to_have_count(1)
        # A browser counts a tap nearby as the second of a double tap.
        phone.locator('.next[title*="to 9"]').dispatch_event("click", {"detail": 2})
        settle(phone)
    assert captain()[2] == "player 0: A>9"


def test_the_keyboard_is_enough_and_plays_only_what_was_chosen(page, captain):
    for key in ["m", "ArrowDown"]:
        page.keyboard.press(key)
    for _ in range(5):
        page.keyboard.down("Enter")  # held down, it repeats
        settle(page)
    page.keyboard.up("Enter")
    page.keyboard.press("Enter")
    settle(page)
    assert (captain()[0], len(captain())) == ("player 0: +B", 2)
    for key in ["ArrowDown", "Enter"]:  # the focus has stayed in the list
        page.keyboard.press(key)
    settle(page)
    page.focus("#adviser")
    page.keyboard.type("gu")
    expect(page.locator("#adviser")).to_have_value("guided:200")
    assert (settle(page), len(captain())) == (page.text_content("#text"), 4)
    page.focus("#moves")
    for _ in range(3):
        page.keyboard.down("u")
        settle(page)
    page.keyboard.up("u")
    assert len(captain()) == 2


@in_chromium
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


def test_the_dialog_chooses_the_game_its_options_and_who_has_each_seat(page, tmp_path):
    shutil.copy(CAPTAIN_MLP, tmp_path / "mine.npz")
    with served(tmp_path, CAPTAIN, "--against", "mine.npz") as url:
        page.goto(url)
        settle(page)
        page.click("#new-game")
        page.get_by_label("Deck").select_option("wheel")
        expect(page.locator("#setup-problem")).to_contain_text("mine.npz, which cannot play")
        expect(page.get_by_label("Player 1")).to_have_value("mine.npz")
        assert cramped(page) == []
        page.select_option("#game", "madagascar_v0")
        expect(page.get_by_label("Opening placements")).to_be_visible()
        page.get_by_label("Players").press("ArrowUp")
        page.get_by_label("Deck").select_option("wheel")
        for seat, name in [(2, "person"), (0, "greedy"), (1, "random")]:
            page.get_by_label(f"Player {seat}").select_option(name)
        page.get_by_label("Tokens for each").press("7")
        page.click("#start")
        expect(page.locator("#setup-problem")).to_contain_text("at most 6 with 3 players")
        for key in ("Backspace", "4"):
            page.get_by_label("Tokens for each").press(key)
        page.click("#start")
        expect(page.locator("#text")).to_contain_text("Madagascar on wheel, 2 of 400")
        assert "player 2 has 4" in settle(page)
        seats = ["Player 0: greedy", "Player 1: random", "Player 2: you"]
        expect(page.locator("#seats span")).to_have_text(seats)


@in_chromium
def test_cancel_while_a_game_compiles_keeps_the_one_in_play(page, tmp_path):
    with served(tmp_path, CAPTAIN, "--against", "person", NUMBA_CACHE_DIR=tmp_path) as url:
        page.goto(url)
        settle(page)
        before = click_place(page, "Place a token on A")
        page.click("#new-game")
        page.select_option("#game", "madagascar_v0")
        expect(page.get_by_label("Opening placements")).to_be_visible()
        with page.expect_response("**/api/prepare*"):
            page.click("#start")
            expect(page.locator("#start")).to_have_text("Preparing…")
            page.click("#cancel")
        assert click_place(page, "Place a token on B") != before
        assert "Loyal Captain on galley, 2 of 400" in settle(page)


def test_a_slow_bot_or_hint_neither_freezes_the_page_nor_moves_anything(page, tmp_path, steps):
    (tmp_path / "slow.py").write_text(SLOW_BOT)
    with served(tmp_path, CAPTAIN, "--against", "slow:policy", "--save", "game.json") as url:
        page.goto(url)
        first = settle(page)
        page.locator("#moves .move").first.click()
        expect(page.locator("#status")).to_contain_text("(slow:policy) is to move")
        page.reload()
        page.click("#undo")
        assert settle(page) == first

        page.select_option("#adviser", "slow:policy")
        page.click("#hint")
        expect(page.locator("#advice")).to_contain_text("is working out a hint")
        page.locator("#moves .move").nth(2).focus()
        before = boxes(page, "#moves .move, .target")
        (tmp_path / "go").touch()
        expect(page.locator("#advice")).to_contain_text("would play: place a token on F")
        expect(page.locator("#moves .move").last).to_contain_text("100%")
        assert boxes(page, "#moves .move, .target") == before
        page.keyboard.press("Enter")
        settle(page)
        assert steps() == ["player 0: +C", "player 1: +F"]


def test_two_bots_are_watched_paused_and_stepped(page, tmp_path, steps):
    flags = ["--watch", "random", "--against", "random", "--save", "game.json", "--seed", 0]
    with served(tmp_path, CAPTAIN, *flags) as url:
        page.goto(url)
        page.click("#pause")
        expect(page.locator("#status")).to_contain_text("Paused")
        played = len(steps())
        page.keyboard.press("s")
        expect(page.locator("#log li")).to_have_count(played + 1)
        settle(page)
        assert len(steps()) == played + 1
        page.click("#pause")
        expect(page.locator("#log li").nth(played + 2)).to_be_visible()


@in_chromium
def test_a_stopped_server_is_noticed_and_its_game_goes_on_as_the_page_says(page, tmp_path):
    shutil.copy(ROOT / "examples/pig/pig_game.py", tmp_path)
    (tmp_path / "slow.py").write_text(SLOW_BOT)
    (tmp_path / "go").touch()
    flags = ["--against", "slow:policy", "--seat", 1, "--save", "my game.json"]
    with served(tmp_path, "pig_game:pig_v0", *flags) as url:
        page.goto(url)
        settle(page)
        click_any_move(page, random.Random(0))
        left = settle(page)
    expect(page.locator("#problem")).to_contain_text("The server does not answer")
    words = shlex.split(page.text_content("#problem").partition("with: ")[2])
    assert words[:2] == ["kiddfly", "play"]
    with served(tmp_path, *words[2:]) as url:
        page.goto(url)
        assert settle(page) == left
        expect(page.locator("#seats span")).to_have_text(["Player 0: slow:policy", "Player 1: you"])


@in_chromium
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
        expect(page.locator(".board h2")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
    expect(page.locator("#about")).to_contain_text(MARKUP)


@in_chromium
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
    expect(page.locator("#review")).to_have_text("Largest mistakes, by baseline")
    for width, height in (PHONE, WIDE):
        resize(page, width, height)
        listed = boxes(page, "#mistakes .move")
        for rank in (4, 2, 0):
            click_middle(page, page.locator("#mistakes .move").nth(rank))
            expect(page.locator("#verdict")).to_contain_text("Better: ")
            assert (boxes(page, "#mistakes .move"), cramped(page)) == (listed, [])
    worst = page.text_content("#status")
    expect(page.locator(".board svg")).to_contain_text("%")
    page.evaluate("location.hash = '#7'")
    expect(page.locator("#status")).to_contain_text("Move 7 of")
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator("#status")).to_contain_text("Move 8 of")
    page.locator("#graph .mistake").last.click()
    expect(page.locator("#status")).to_have_text(worst)
