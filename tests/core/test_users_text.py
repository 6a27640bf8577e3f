"""Users' text, in any script, is read in linear time and stays text wherever it is shown."""

import json
import os
import random
import re
import signal
import unicodedata
from contextlib import suppress
from xml.etree import ElementTree

import pytest

import kiddfly
from kidd_envs import load_deck
from kiddfly.arena import ArenaResult, arena
from kiddfly.support.text import folded
from tests.core.test_arena import CAPTAIN, first, last
from tests.core.test_damaged_input import GAMES, POSITIONS
from tests.core.test_networks import random_network
from tests.helpers import CAPTAIN_MLP, DATA, ROOT, cpu_limit, run_command
from tests.terminal import needs_a_terminal, terminal

WHEEL = (ROOT / "kidd_envs/decks/wheel.toml").read_text()
SCRIPTS = ["これは船の甲板です。", "갑판", "क्षि", "น้ำ", "שָׁ", "ﷺ", "палуба", "e\u0301", "😀"]
# Marks that must change places when they are normalised, which takes quadratic time in one piece.
MARKS = ["\u0301\u0316", "\u0f73", "\uff9e\u0301"]
SYNTAX = [*" \t\n\u3000\"'\\.[{,-_1=#:*\u201c", "a.", "{a=", "a=1 ", "+A,", '"A-1",', "[a]\n"]
ESCAPE = "\x1b[31m"


def from_file(load):
    def read(text, file):
        file.write_bytes(text.encode())
        return load(file)

    return read


def position(line):
    return line, lambda text, _: GAMES[line.split()[0]].state_from_text(text)


READERS = {
    "deck": (WHEEL, from_file(load_deck)),
    "components": (
        (ROOT / "fly_envs/boxes/standin.toml").read_text(),
        from_file(lambda file: kiddfly.load_game("freshwater_fly_v1", components=file)),
    ),
    "record": (
        (DATA / "formats/kidd_record_1.json").read_text(),
        from_file(kiddfly.GameRecord.load),
    ),
    "results": ((DATA / "formats/arena_2.jsonl").read_text(), from_file(ArenaResult.load)),
    "kidd position": position(POSITIONS[1]),
    "fly position": position(POSITIONS[-1]),
    "action": ("+A", lambda text, _: GAMES[CAPTAIN].new_initial_state().string_to_action(text)),
    "option": ("max_turns=30", lambda text, _: kiddfly.parse_options(CAPTAIN, [text])),
}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no timers")
@pytest.mark.parametrize("name", READERS)
def test_no_reader_hangs_on_a_long_run_of_anything(name, tmp_path):
    """Each takes milliseconds. One that was quadratic would take from half a minute to days."""
    (sample, read), rng = READERS[name], random.Random(name)
    assert read(sample, tmp_path / "sample.toml") is not None
    places = [found.start() for found in re.finditer(r"\b|$", sample)]
    for piece in SCRIPTS + MARKS * 3 + SYNTAX:
        place, run = rng.choice(places), piece * (400_000 // len(piece.encode()))
        with cpu_limit(10), suppress(kiddfly.InputError):
            read(sample[:place] + run + sample[place:], tmp_path / "sample.toml")


@pytest.mark.parametrize("piece", SCRIPTS)
def test_a_long_name_on_several_lines_loads_whole(piece, tmp_path):
    name = f"{piece * 1000}\n{piece * 1000}"
    (file := tmp_path / "deck.toml").write_text(
        WHEEL.replace('"wheel"', f'"""\n{name}"""'), "utf-8"
    )
    assert load_deck(file).name == name


def test_folding_in_pieces_is_normalising():
    rng = random.Random(0)
    text = "".join(rng.choices([*SCRIPTS, *MARKS, *SYNTAX, "Ａ", "ｶﾞ"], k=20_000))
    assert folded(text) == unicodedata.normalize("NFKC", text)


@pytest.mark.parametrize("key", ["name", "paths", "positions", "other"])
@pytest.mark.parametrize("depth", [900, 2000])
def test_a_key_that_is_many_dots_deep_gets_a_message(key, depth, tmp_path):
    (file := tmp_path / "deck.toml").write_text(f"{key}{'.a' * depth} = 1")
    with pytest.raises(kiddfly.DataFileError, match=r"deck\.toml: "):
        load_deck(file)


@pytest.fixture
def loud_deck(tmp_path):
    (file := tmp_path / "deck.toml").write_text(
        WHEEL.replace('"wheel"', json.dumps(ESCAPE + "red"))
    )
    return file


def test_names_reach_the_terminal_as_they_were_typed_but_for_escapes(loud_deck, tmp_path):
    game = kiddfly.load_game(CAPTAIN, deck=loud_deck)
    names = ["run:100:v2.npz", "[bold]x.npz", f"{ESCAPE}.npz"]
    for name in names:
        random_network(game).save(tmp_path / name)
    settings = ("--games", 2, "-o", f"deck={loud_deck}", "--records", "games")
    table = run_command("arena", CAPTAIN, *names, *settings, cwd=tmp_path).stdout
    assert all(name.replace("\x1b", "\\x1b") in table for name in names)
    for shown in (
        table,
        run_command("check", loud_deck).stdout,
        run_command("replay", max((tmp_path / "games").iterdir()), "--boards").stdout,
        run_command("arena", CAPTAIN, "random", CAPTAIN_MLP, "-o", f"deck={loud_deck}").stderr,
        repr(game),
    ):
        assert "\x1b" not in shown
        assert "\\x1b[31mred" in shown


@pytest.mark.filterwarnings("error:Glyph")
def test_a_plot_shows_every_name_and_stays_valid(loud_deck, tmp_path):
    entrants = {ESCAPE: "random", "船長": first, "$a--<b>$": last}
    arena(kiddfly.load_game(CAPTAIN, deck=loud_deck), entrants, 4).plot(
        file := tmp_path / "elo.svg"
    )
    assert ElementTree.parse(file).getroot().tag.endswith("svg")
    text = file.read_text("utf-8")
    assert "\\x1b[31m" in text
    assert "船長" in text or "\\u8239\\u9577" in text  # by whether any font here has them


@pytest.mark.parametrize(
    "caption", ["step 3 — loss\nv=0.2", "船\r\n長", "a\0b", "\ud800", "é\u2028"]
)
def test_any_caption_is_drawn_on_one_line(caption):
    state = GAMES[CAPTAIN].new_initial_state()
    drawn = state.picture(caption=caption)
    assert drawn == state.picture(caption=" ".join(caption.split())) != state.picture()


@needs_a_terminal
def test_a_latin_1_byte_at_the_prompt_is_only_a_typo(tmp_path):
    command = f"play {CAPTAIN} --against random --save {tmp_path / 'game.json'}"
    with terminal(command, PYTHONIOENCODING="utf-8:strict") as running:
        running.read(rb"\n> $")
        os.write(running.keyboard, b"caf\xe9\nquit\n")
        assert "is not one of the moves" in running.read()
        assert running.process.wait() == 0
