"""Components files as people type them, wrong ones, and the extremes."""

import codecs
import pickle
import random
import re

import numpy as np
import pytest
from numba.core import event

import kiddfly
from fly_envs import freshwater_fly_v1, load_components
from tests.fly.scenarios import STANDIN, box, load, offered, plain, position
from tests.helpers import DATA, play, random_game, run_command, step_randomly

SAMPLE = DATA / "formats" / "components_1.toml"
CLEAN = SAMPLE.read_text("utf-8")


@pytest.fixture
def save(tmp_path):
    def save(contents):
        path = tmp_path / "my box.toml"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


def test_a_file_from_the_first_release_keeps_its_meaning():
    sample = load_components(SAMPLE)
    assert sample.name == "sample"
    assert sample.hatch_colours == ("orange", "grey", "yellow", "blue", "red", "light_olive")
    assert sample.rock_spaces == ((5, 1), (3, 1), (1, 3))
    assert sample.hatch_tiles == {2: (1, 2, 3, 4, 5, 6, 7), 3: (4,) * 7, 4: (4, 4, 4, 4, 4, 5, 8)}
    assert list(sample.fish) == [
        *[("dolly_varden", "black", 2, 5)] * 12,
        *[("grayling", "green", 0, 1)] * 7,
        *[("rainbow", "green", 1, 2)] * 20,
        ("rainbow", "yellow", 3, 9),
    ]
    # Effects are (kind, amount, cost) and goals (kind, points, of, size), by the documented kinds.
    assert sample.momentum == (
        ((1, 1, 0), (2, 2, 0)),
        ((3, 3, 0), (4, 0, 0)),
        ((5, 0, 0), (6, 0, 0)),
        ((7, 4, 0), (8, 1, 0)),
    )
    assert sample.common_goals == ((4, 5, (), 4), (5, 2, (), 0))
    assert sample.reel_boards == (
        ((1, 1, ("hatch:grey", "hatch:light_olive"), 0),),
        ((2, 6, ("species:rainbow", "species:rainbow", "fish:black"), 0),),
        ((3, 4, ("species:dolly_varden",), 0),),
        (),
    )
    assert sample.rocks == {
        "A": (9, 2, 1),
        "B": (6, 0, 2),
        **dict.fromkeys("CDEFGHIJKLMN", (4, 0, 0)),
        "X": (1, 3, ("fish:yellow",), 0),
    }


def in_quotes(change):
    return re.sub(r'"(?!sample)[\w:]+"', lambda found: change(found[0]), CLEAN)


AS_TYPED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "Notepad's UTF-16": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "capitals": CLEAN.upper().replace("SAMPLE", "sample"),
    "lower case": CLEAN.lower(),
    "title case": in_quotes(str.title),
    "color": CLEAN.replace("colour", "color"),
    "gray": CLEAN.replace("grey", "Gray"),
    "gray in one place": edited("hatch:grey", "hatch:gray"),
    "spaces for underscores": in_quotes(lambda text: text.replace("_", " ")),
    "hyphens for underscores": CLEAN.replace("_", "-"),
    "spaces round a colon": in_quotes(lambda text: text.replace(":", " : ")),
    "stray spaces in quotes": in_quotes(lambda text: f'" {text[1:-1]} "'),
    "full-width signs": CLEAN.replace(":", "：").replace("=", "＝").replace("2", "２"),
    "curly quotes": re.sub(r'"(.*?)"', r"“\1”", CLEAN),
    "Japanese commas": CLEAN.replace(", ", "、"),
    "a count over two lines": edited(
        "count = 7 },",
        'count = 6 },\n{ species = "Grayling", color = "green", points = 1, strength = 0 },',
    ),
    "defaults written out": edited("points = 9 }", "points = 9, count = 1 }").replace(
        'C = { effect = "die_flip"', 'C = { cost = 0, effect = "die_flip"'
    ),
    "no format": edited("format = 1\n", ""),
}


@pytest.mark.parametrize("way", AS_TYPED)
def test_a_file_as_people_type_it_reads_as_the_clean_one(save, way):
    assert AS_TYPED[way] != CLEAN
    assert load_components(save(AS_TYPED[way])) == load_components(SAMPLE)


@pytest.mark.parametrize(("species", "colour"), [("ニジマス", "赤"), ("Äsche", "weiß")])
def test_names_in_any_script_work_in_actions_positions_and_the_view(save, species, colour):
    path = save(CLEAN.replace("rainbow", species).replace('"red"', f'"{colour}"').encode("utf-16"))
    state = position(f"p0.finesse=2 river=1.1:{species}/green", components=path)
    assert colour in offered(state, "finesse fly")
    assert species.lower() in state.render()
    assert state.game.state_from_text(state.to_text()) == state


WRONG = {
    "an unknown effect": (
        edited('"die_down"', '"reroll"'),
        "momentum, entry 2: side a: effect must be one of finesse, die_up, die_down",
        "extra_drift, not 'reroll'",
    ),
    "an unknown skill": (edited('"extra_drift"', '"drift"'), "rocks, card A: effect must be one"),
    "an unknown goal": (
        edited('"most"', '"fewest"'),
        "reel_boards, entry 3: goals, entry 1",
        "each, set, most, different_hatch, first_to_finish, not 'fewest'",
    ),
    "a goal for no species": (
        edited("species:dolly_varden", "species:salmon"),
        "reel_boards, entry 3",
        "dolly_varden, grayling, rainbow, not 'salmon'",
    ),
    "a goal for no hatch": (edited("hatch:grey", "hatch:pink"), "red, light_olive, not 'pink'"),
    "a goal for no fish colour": (edited("fish:yellow", "fish:red"), "card X", "green, black"),
    "an item with no kind": (
        edited("fish:yellow", "yellow"),
        "species:NAME, fish:NAME, hatch:NAME",
    ),
    "an item not in a list": (edited('["fish:yellow"]', '"fish:yellow"'), "of must be a list"),
    "no items": (edited('["fish:yellow"]', "[]"), "of must have 1 to 24 entries, not 0"),
    "a size of seven": (edited("size = 4", "size = 7"), "common_goals, entry 1", "from 1 to 6"),
    "a goal with no points": (edited(", points = 3", ""), "card X: each: missing 'points'"),
    "no amount": (
        edited('"reel", amount = 4', '"reel"'),
        "entry 4: side a: reel: missing 'amount'",
    ),
    "a needless amount": (edited('"drag", cost', '"drag", amount'), "card B", "key 'amount'"),
    "an amount of 16": (edited("amount = 4", "amount = 16"), "from 1 to 15, not 16"),
    "a cost of five": (edited("cost = 2", "cost = 5"), "card B", "from 0 to 4, not 5"),
    "a cost on a tile": (edited("amount = 4", "amount = 4, cost = 1"), "unknown key 'cost'"),
    "a one-sided tile": (edited(', b = { effect = "drag" }', ""), "entry 3: missing 'b'"),
    "an effect and a goal": (edited("X = {", 'X = { effect = "drag",'), "either an effect or a"),
    "a rock past X": (edited("X = ", "Y = "), "rocks, card Y", "W, X, not 'Y'"),
    "a rock twice": (edited("X = ", "a = "), "A is given twice"),
    "14 rocks": (edited('N = { effect = "die_flip" }', ""), "15 to 24 cards, not 14"),
    "65 fish": (edited("count = 20", "count = 45"), "15 to 64 cards, not 65"),
    "14 fish": (re.sub(r"count = \d\d", "count = 3", CLEAN), "15 to 64 cards, not 14"),
    "a red fish": (edited('"black"', '"red"'), "fish, entry 3", "green, black, yellow, not 'red'"),
    "a strength of ten": (edited("strength = 3", "strength = 10"), "entry 1", "0 to 9, not 10"),
    "100 points": (edited("points = 9", "points = 100"), "from 0 to 99, not 100"),
    "half a point": (edited("points = 9", "points = 9.5"), "points must be a whole number"),
    "a misspelt key": (edited("strength", "strenght"), "key 'strenght'", "colour, strength"),
    "a sign in a name": (edited('"grayling"', '"gray/ling"'), "fish, entry 4", "'gray/ling'"),
    "a dash for a name": (edited('"red"', '"-"'), "hatch_colours, entry 5", "not '-'"),
    "five colours": (edited('"red", ', ""), "hatch_colours must have 6 entries, not 5"),
    "grey and gray": (edited('"red"', '"gray"'), "hatch_colours has grey twice"),
    "a rock off the river": (edited("column = 5", "column = 7"), "rock_spaces, entry 1", "1 to 6"),
    "two rocks on a space": (edited("column = 5", "column = 3"), "has (3, 1) twice"),
    "a tile of nine": (edited("5, 8]", "5, 9]"), "hatch_tiles.4, entry 7", "from 1 to 8"),
    "six tiles": (edited("5, 8]", "5]"), "hatch_tiles.4 must have 7 entries, not 6"),
    "no tiles for three": (edited("hatch_tiles.3", "# "), "hatch_tiles: missing '3'"),
    "three boards": (edited("[[reel_boards]]\ngoals = []", ""), "must have 4 entries, not 3"),
    "a newer format": (edited("format = 1", "format = 2\nlures = 3"), "format 2 is newer"),
    "an empty file": ("", "missing 'hatch_colours', 'rock_spaces'"),
    "missing quotes": (edited('"grayling"', "grayling"), "line 17", "must be in quotes"),
    "Shift JIS": (edited("grayling", "鮭").encode("shift_jis"), "line 17", "as UTF-8"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_file_is_named_with_its_entry_and_the_valid_choices(save, fault):
    contents, *complaints = WRONG[fault]
    path = save(contents)
    with pytest.raises(kiddfly.DataFileError) as raised:
        load(components=path)
    message = str(raised.value)
    assert message.startswith(f"{path}: ")
    assert [complaint for complaint in complaints if complaint not in message] == [], message


GOAL = {"goal": "first_to_finish", "points": 1}
CHAR = {"colour": "green", "strength": 1, "points": 1}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"momentum": STANDIN["momentum"][:3]}, "momentum must have 4 to 7 entries, not 3"),
        ({"momentum": STANDIN["momentum"][:4] * 2}, "momentum must have 4 to 7 entries, not 8"),
        ({"common_goals": [GOAL] * 7}, "common_goals must have 0 to 6 entries, not 7"),
        ({"reel_boards": [{"goals": [GOAL] * 7}] * 4}, "entry 1: goals must have 0 to 6 entries"),
        (
            {"fish": [*STANDIN["fish"], {"species": "char", **CHAR}, {"species": "chub", **CHAR}]},
            "up to 8 species, not 9: brook, brown, char, chub",
        ),
    ],
)
def test_a_count_past_the_limits_is_refused(changes, complaint):
    with pytest.raises(kiddfly.DataFileError, match=complaint):
        load_components(box(**changes))


def test_the_check_command_reads_a_components_file(save):
    done = run_command("check", save(AS_TYPED["Notepad's UTF-16"]))
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Valid components: sample")
    assert "40 fish" in done.stdout


def test_components_may_be_given_as_a_path_its_text_their_data_or_themselves():
    sample = load_components(SAMPLE)
    assert [load_components(s) for s in (str(SAMPLE), sample.to_data(), sample)] == [sample] * 3


def largest():
    """Every count and value at its limit, but for strengths that let fish be landed."""
    fish = [
        {"species": f"kind {n // 8}", "colour": colour, "strength": n % 4, "points": 99 - n}
        for n, colour in zip(range(64), ["green", "black", "yellow"] * 22, strict=False)
    ]
    fish[-1]["strength"] = 9
    goal = {"goal": "each", "of": ["fish:green"] * 24, "points": 99}
    kinds = ["finesse", "die_up", "die_down", "reel", "extra_strike", "extra_drift", "reel"]
    effects = [{"effect": kind, "amount": 15} for kind in kinds]
    rocks = [goal] * 10 + [{**effect, "cost": cost} for effect in effects for cost in (4, 0)]
    return box(
        fish=fish,
        hatch_tiles=dict.fromkeys("234", (8,) * 7),
        momentum=[{"a": effect, "b": effects[0]} for effect in effects],
        common_goals=[goal] * 6,
        reel_boards=[{"goals": [goal] * 6}] * 4,
        rocks=dict(zip("ABCDEFGHIJKLMNOPQRSTUVWX", rocks, strict=True)),
    )


def smallest():
    """No deck after setup, so the river empties."""
    return plain(
        fish=[{"species": "dace", "colour": "green", "strength": 0, "points": 0, "count": 15}],
        hatch_tiles=dict.fromkeys("234", (1,) * 7),
        momentum=STANDIN["momentum"][:4],
    )


@pytest.mark.parametrize(
    ("components", "players"), [(largest, 2), (largest, 3), (largest, 4), (smallest, 2)]
)
def test_extreme_components_play_to_the_end_inside_the_observation_space(components, players):
    env = freshwater_fly_v1.env(components=components(), players=players, max_rounds=2000)
    assert env.game.observation_shape == load().observation_shape
    assert env.game.num_distinct_actions() == load().num_distinct_actions()
    space = env.observation_space("player_0")["observation"]
    env.reset(seed=0)
    shown = step_randomly(env, random.Random(0))
    views = np.array([np.frombuffer(view, np.int8) for _, view, *_ in shown])
    assert (views >= space.low).all()
    assert (views <= space.high).all()
    assert env.unwrapped.game_state.ending() == "seventh fish"


def test_the_last_card_rock_and_tile_of_the_largest_box_are_in_play():
    text = "die=1 tile1=blue river=1.1:kind_7/yellow p0.rocks=X p1.momentum=7 flipped=7"
    last = load_components(largest()).fish[63]
    state = position(text, components=largest())
    state = play(state, "cast 1", "strike hit", f"fish {last.strength}/{last.points}", "rock W")
    assert state.game.split_observation(state.observation(0))["unturned"].tolist() == [1] * 63 + [0]
    assert state.game.state_from_text(state.to_text()) == state


def test_new_components_compile_nothing():
    def use(components):
        env = freshwater_fly_v1.env(components=components, max_rounds=3, render_mode="ansi")
        env.reset(seed=0)
        step_randomly(env, random.Random(0))
        *_, state = random_game(env.game, seed=0)
        env.game.state_from_text(state.to_text()).observation(0)
        return env.render()

    on_standin = use("standin")
    with event.install_recorder("numba:compile") as compilations:
        others = [use(SAMPLE), use(largest())]
    assert compilations.buffer == []
    assert on_standin not in others


def test_pickles_outlive_their_components_file(save):
    path = save(CLEAN)
    state = position("p0.fly=light_olive p0.rocks=X p0.landed=rainbow/yellow/3/9", components=path)
    env = freshwater_fly_v1.env(components=path)
    env.reset(seed=0, options={"state": state})
    pickled = pickle.dumps((state.game, state, env))
    path.unlink()
    game, restored, twin = pickle.loads(pickled)
    assert path.name.encode() not in pickled
    assert game.options["components"] == load_components(SAMPLE)
    assert (restored, restored.scores()) == (state, [9 + 3, 0])
    assert step_randomly(twin, random.Random(0), 50) == step_randomly(env, random.Random(0), 50)
