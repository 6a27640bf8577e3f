"""Deck files as people type them, and wrong ones."""

import codecs
import pickle
import re

import pytest
from numba.core import event

import kiddfly
from kidd_envs import load_deck, loyal_captain_v0
from tests.helpers import DATA, legal, play, random_game
from tests.kidd.scenarios import GALLEY, TRIANGLES, captain

CLEAN = (DATA / "formats" / "deck_1.toml").read_text("utf-8")
PATHS_ONLY = CLEAN.partition("[positions]")[0]


@pytest.fixture
def save(tmp_path):
    def save(contents):
        path = tmp_path / "my board.toml"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


def joined(deck):
    return {
        name: {deck.spaces[other] for other in others}
        for name, others in zip(deck.spaces, deck.neighbours, strict=True)
    }


def test_galley_is_the_deck_that_the_rules_draw():
    assert joined(load_deck()) == {space: set(others.split()) for space, others in GALLEY.items()}
    assert load_deck().spaces == tuple(GALLEY)


def test_wheel_is_a_hexagon_inside_a_ring():
    wheel = joined(load_deck("wheel"))
    for i in range(6):
        assert wheel["ABCDEF"[i]] == {str((i - 1) % 6 + 1), str(i + 1)}
        assert wheel[str(i + 7)] == {str(i + 1), str((i - 1) % 6 + 7), str((i + 1) % 6 + 7)}


def test_a_file_from_the_first_release_keeps_its_meaning():
    deck = load_deck(DATA / "formats" / "deck_1.toml")
    assert deck.name == "sample"
    assert deck.spaces == (*"ABCDEF", *map(str, range(1, 12)), "MAIN_MAST")
    assert joined(deck)["MAIN_MAST"] == {"6", "7", "11"}
    assert (deck.positions[0], deck.positions[-1]) == ((-2, -3.5), (-1.3, -0.75))


def dashes(dash):
    return re.sub(r'(?<=\w)-(?=\w+")', dash, CLEAN)


AS_TYPED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Notepad's UTF-16": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "spaces round the dash": dashes(" - "),
    "no-break spaces": dashes("\u00a0-\u00a0"),
    "en dash": dashes("–"),
    "em dash": dashes(" — "),
    "minus sign": dashes("−"),
    "two hyphens": dashes("--"),
    "full-width dash": dashes("－"),
    "long-vowel mark": dashes("ー"),
    "lower case": CLEAN.lower(),
    "mixed case": CLEAN.replace('"A-1"', '"a-1"').replace("6-main_mast", "6-Main_Mast"),
    "keys in capitals": CLEAN.replace("paths =", "PATHS =").replace("name =", "Name ="),
    "full-width names": CLEAN.replace("A", "Ａ").replace("10", "１０"),
    "curly quotes": re.sub(r'"(.*?)"', r"“\1”", CLEAN),
    "German quotes": re.sub(r'"(.*?)"', r"„\1“", CLEAN),
    "Japanese commas": CLEAN.replace(", ", "、"),
    "ideographic spaces": CLEAN.replace(" ", "\u3000"),
    "paths turned round": re.sub(r'"(\w+)-(\w+)"', r'"\2-\1"', CLEAN),
    "paths in another order": CLEAN.replace('"A-1", ', "").replace('-7",\n]', '-7", "A-1"]'),
    "exactly 1 MB": CLEAN.ljust(1_000_000, "#"),
}


@pytest.mark.parametrize("way", AS_TYPED)
def test_a_file_as_people_type_it_reads_as_the_clean_one(save, way):
    assert AS_TYPED[way] != CLEAN
    assert load_deck(save(AS_TYPED[way])) == load_deck(save(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("船首", "船首"),
        ("ボート", "ボート"),
        ("ﾏｽﾄ", "マスト"),
        ("Kajüte", "KAJÜTE"),
        ("किला", "किला"),
    ],
)
def test_a_space_may_be_named_in_any_script(save, written, name, encoding):
    deck = load_deck(save(CLEAN.replace("main_mast", written).encode(encoding)))
    assert joined(deck)[name] == {"6", "7", "11"}
    assert deck.positions[deck.spaces.index(name)] == (-1.3, -0.75)


def test_a_spaced_long_vowel_mark_is_the_dash_between_names_that_have_one(save):
    deck = load_deck(save(dashes(" ー ").replace("main_mast", "ボート")))
    assert joined(deck)["ボート"] == {"6", "7", "11"}


def test_japanese_names_work_in_actions_positions_and_the_picture(save):
    state = play(captain("reserve=7,7", deck=save(CLEAN.replace("A", "船首"))), "+船首", "+B")
    assert {"船首>1", "船首>6"} <= legal(state)
    assert state.game.state_from_text(state.to_text()) == state
    rows = state.render().splitlines()
    assert rows[1].startswith("Space      Paths to")
    assert any(row.startswith("船首       1 6 hatch") for row in rows)  # two cells a letter


@pytest.mark.parametrize("line", ["", 'name = ""', 'Name = " "'])
def test_a_deck_with_no_name_takes_its_files(save, line):
    assert load_deck(save(CLEAN.replace('name = "sample"', line))).name == "my board"


def edited(old, new, text=CLEAN):
    assert old in text
    return text.replace(old, new, 1)


TWO_HALVES = [
    f"{half}{first}-{half}{second}"
    for half in "XY"
    for first, second in ["A1", "A2", "B2", "B3", "C3", "C1", "14", "25", "36", "45", "56", "64"]
]

WRONG = {
    "a missing path": (edited('"7-8", ', ""), "23 paths, not 24", "but 8 do: 7, 8, A, B"),
    "a start's missing path": (edited('"A-1", ', ""), "space A has 1 path (to 6)"),
    "a doubled path": (edited('"7-8"', '"7-8", "8 - 7"'), "listed more than once: 7-8"),
    "a doubled path in another case": (edited('"7-8"', '"1-a"'), "listed more than once: 1-A"),
    "a space with four": (edited('"8-9"', '"7-9"'), "space 7 has 4 paths (to 1, 8, 9, MAIN_MAST)"),
    "a misspelt space": (edited("6-main_mast", "6-mainmast"), "19 spaces", "MAINMAST has 1 path"),
    "a loop": (edited('"7-8"', '"7-7"'), "cannot join a space to itself: 7"),
    "two halves": (f"paths = {TWO_HALVES}", "no path leads from X1 to Y1, Y2, Y3"),
    "no paths": ("paths = []", "0 paths, not 24"),
    "an empty file": ("", "missing 'paths'"),
    "an unknown key": (edited("paths =", "pahts ="), "unknown key 'pahts'", "keys are paths"),
    "a key twice": (PATHS_ONLY + "Paths = []", "'paths' and 'Paths' are the same key"),
    "over 1 MB": (CLEAN.ljust(1_000_001, "#"), "over 1 MB"),
    "a newer format": (edited("format = 1", "format = 2\nmasts = 3"), "format 2 is newer"),
    "a number for a name": (edited('"sample"', "7"), "name must be text in quotes"),
    "paths as one text": ('paths = "A-1, 1-B"', "paths must be a list"),
    "paths as one long text": (f'paths = "{"A-1, " * 100_000}"', "paths must be a list"),
    "a path as a pair": (edited('"A-1"', '["A", "1"]'), "['A', '1'] must be two names and a dash"),
    "no dash": (edited('"A-1"', '"A 1"'), "'A 1' must be two names and a dash"),
    "three names": (edited('"A-1"', '"A-1-B"'), "'A-1-B' must be two names and a dash"),
    "one name": (edited('"A-1"', '"A-"'), "'A-' must be two names and a dash"),
    "an unclear dash": (edited('"A-1"', '"ボートー1"'), "more than one ー could be the dash"),
    "a sign in a name": (edited('"A-1"', '"A>-1"'), "the name 'A>' must be up to 24 letters"),
    "a long name": (edited('"A-1"', f'"{"A" * 25}-1"'), "must be up to 24 letters"),
    "a missing comma": (edited('"7-8",', '"7-8"'), "line 8", '"7-8" "8-9"', "a comma"),
    "a missing bracket": (PATHS_ONLY.replace("]", ""), "not valid TOML", "end of document"),
    "missing quotes": (edited('"1-7"', "A-7"), "line 7", "A-7", "must be in quotes"),
    "a slip after a name with curly quotes": (
        edited("sample", "the “Adventure”", edited('"7-8",', '"7-8"')),
        "line 8",
    ),
    "a Markdown fence": (f"```toml\n{CLEAN}```", "line 1", "```toml"),
    "deep nesting": ("paths = " + "[" * 5000, "not valid TOML"),
    "Shift JIS": (
        CLEAN.replace("A", "船首").encode("shift_jis"),
        "line 6",
        "save the file as UTF-8",
    ),
    "a picture": (b"\x89PNG\r\n\x1a\n", "not UTF-8 or UTF-16 text"),
    "a missing position": (edited("C = [4, 0]\n", ""), "positions: give all", "missing C"),
    "a position of no space": (CLEAN + "G = [0, 0]", "positions: 'G' is not a space"),
    "a position twice": (CLEAN + "a = [0, 0]", "positions: A is given twice"),
    "a short position": (edited("[4, 0]", "[4]"), "C must be two numbers"),
    "a position that is no number": (edited("[4, 0]", "[nan, 0]"), "C must be two numbers"),
    "a key below the positions": (CLEAN + "format = 1", "must come before [positions]"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_file_is_named_with_its_fault(save, fault):
    contents, *complaints = WRONG[fault]
    path = save(contents)
    with pytest.raises(kiddfly.DataFileError) as raised:
        kiddfly.load_game("loyal_captain_v0", deck=path)
    message = str(raised.value)
    assert message.startswith(f"{path}: ")
    assert len(message) < 3000
    assert [complaint for complaint in complaints if complaint not in message] == [], message


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("galey", "galey: no such file, and what ships is: galley, wheel"),
        (DATA, "cannot be read"),
        (None, "deck must be galley, wheel or a file's path, not None"),
        ({"paths": ["A-1"]}, "deck: it has 1 path, not 24"),
    ],
)
def test_what_is_not_a_deck_file_is_refused(source, complaint):
    with pytest.raises(kiddfly.InputError, match=re.escape(complaint)):
        load_deck(source)


def test_a_deck_may_be_given_as_a_path_its_text_its_data_or_itself(save):
    path = save(CLEAN)
    deck = load_deck(path)
    assert [load_deck(source) for source in (str(path), deck.to_data(), deck)] == [deck] * 3


def test_an_edited_file_is_read_again(save):
    assert load_deck(save(CLEAN)).name == "sample"
    assert load_deck(save(edited("sample", "simple"))).name == "simple"


@pytest.mark.parametrize("game_id", ["loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"])
def test_a_new_deck_compiles_nothing(save, game_id):
    def use(deck):
        game = kiddfly.load_game(game_id, deck=deck)
        for state in random_game(game, seed=0):
            state.observation(0)
        return kiddfly.rollouts(game, games=20).decisions.tolist()

    on_galley = use("galley")
    with event.install_recorder("numba:compile") as compilations:
        on_triangles = use(save(f"paths = {TRIANGLES['paths']}"))
    assert compilations.buffer == []
    assert on_triangles != on_galley


def test_pickles_outlive_their_deck_file(save):
    path = save(CLEAN)
    state = captain("p0=1>7 reserve=0,7", deck=path)
    env = loyal_captain_v0.env(deck=path)
    env.reset(options={"state": state})
    pickled = pickle.dumps((state.game, state, env))
    path.unlink()
    game, restored, env = pickle.loads(pickled)
    assert path.name.encode() not in pickled
    assert game.options["deck"] == state.game.options["deck"]
    assert legal(restored) == legal(env.unwrapped.game_state) == {"7>8", "7>MAIN_MAST"}
