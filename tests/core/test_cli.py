"""The `kiddfly` command, in this process where that shows enough, and else on a real terminal."""

import json
import os
import re
import subprocess
import sys

import pytest

import kiddfly
from kiddfly.cli import main
from tests.helpers import DATA, run_command
from tests.terminal import needs_a_terminal, terminal

DECK = DATA / "formats" / "deck_1.toml"


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command, and gives its output. An error that would be a traceback fails the test."""
    monkeypatch.setenv("COLUMNS", "120")
    for forcing in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(forcing, raising=False)

    def command(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["kiddfly", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        out, err = capsys.readouterr()
        assert exited.value.code == status, err
        assert (out if status else err) == ""
        return err if status else out

    return command


def test_list_shows_every_game_with_its_options(command):
    out = command("list")
    assert re.findall(r"^(\w+): ", out, re.MULTILINE) == kiddfly.list_games()
    madagascar = out.partition("madagascar_v0: ")[2].partition("\n\n")[0]
    assert re.search(r"players=2 +2 to 3", madagascar)
    assert re.search(r"deck=galley +galley, wheel or a file's path", madagascar)


def test_list_as_json_gives_defaults_that_are_the_games_own(command):
    listing = {entry["game"]: entry["options"] for entry in json.loads(command("list", "--json"))}
    assert list(listing) == kiddfly.list_games()
    for game_id, options in listing.items():
        defaults = {name: option["default"] for name, option in options.items()}
        assert kiddfly.load_game(game_id, **defaults) == kiddfly.load_game(game_id)
    assert listing["quedah_merchant_v0"]["all_laden"]["values"] == "play_on or majority"


def rollout(command, game_id, *arguments):
    return json.loads(command("rollout", game_id, "--games", 200, "--json", *arguments))


def test_rollout_reports_the_games_that_the_library_plays(command, game):
    report = rollout(command, game.id, "--seed", 5, "-o", f"players={game.num_players}")
    result = kiddfly.rollouts(game, games=200, seed=5)
    assert (report["game"], report["games"], report["seed"]) == (game.id, 200, 5)
    assert report["mean_return"] == pytest.approx(result.returns.mean(axis=0))
    assert report["win_share"] == pytest.approx(result.win_shares())
    assert report["decisions"]["total"] == result.decisions.sum()
    assert sum(report["endings"].values()) == 200
    assert report["decisions_per_second"] == report["decisions"]["total"] / report["seconds"]


def test_rollout_compares_two_decks_under_a_policy_and_writes_the_final_states(command, tmp_path):
    flags = [
        "--policy",
        "greedy",
        "--versus",
        "deck=wheel",
        "--final-states",
        tmp_path / "ends.txt",
    ]
    report = rollout(command, "loyal_captain_v0", *flags)
    galley, wheel = (
        kiddfly.rollouts("loyal_captain_v0", 200, policy="greedy", final_states=True, deck=deck)
        for deck in ("galley", "wheel")
    )
    assert report["versus"]["intervals"]["decisions"] == wheel.balance().decisions._asdict()
    assert report["difference"]["win_share"][0] == wheel.difference(galley).win_share[0]._asdict()
    assert (tmp_path / "ends.txt").read_text().splitlines() == list(map(str, galley.final_states))
    assert "already exists" in command("rollout", "loyal_captain_v0", *flags, status=2)


def test_rollout_marks_flys_win_rates_as_correlation(command):
    shown = command("rollout", "freshwater_fly_v1", "--games", 20)
    assert re.search(r"correlation, not cause.\nboard 1 +[0-9.]+% \[", shown)


def test_rollout_results_depend_on_the_seed_and_not_on_the_threads(command):
    one, three, reseeded = (
        rollout(command, "loyal_captain_v0", *arguments)["decisions"]
        for arguments in (["--threads", 1], ["--threads", 3], ["--seed", 1])
    )
    assert one == three != reseeded


def test_the_rollout_table_has_wins_endings_length_and_speed(command):
    out = command("rollout", "madagascar_v0", "--games", 1000, "-oplayers=3", "-o", "max_turns=2")
    assert "madagascar_v0(players=3, deck=galley, max_turns=2, opening=1)" in out
    assert "1,000 random games, seed 0" in out
    for row in [
        r"Player 0 wins +0\.00%",
        r"Player 2 wins +0\.00% +\[0\.00%, 0\.38%\]",
        r"Ended by turn limit +100\.00% \(1,000\)",
        r"Decisions a game +mean 2\.0, median 2, from 2 to 2",
        r"Decisions a second +[\d,]+ ",
    ]:
        assert re.search(row, out), out


def test_each_kind_of_option_reaches_the_game(command):
    settings = ["-o", f"deck={DECK}", "--option", "all_laden=majority", "-o", " opening = 3 "]
    assert rollout(command, "quedah_merchant_v0", *settings)["options"] == {
        "players": 2,
        "deck": "sample",
        "max_turns": 400,
        "opening": 3,
        "all_laden": "majority",
    }


@pytest.mark.parametrize(
    ("file", "lines"),
    [
        ("wheel", ["Valid deck: wheel", "18 spaces and 24 paths, without positions for drawing"]),
        (DECK, ["Valid deck: sample", "Starts: A, B, C, D, E, F", "  MAIN_MAST joins 6, 7, 11"]),
    ],
)
def test_check_says_what_it_read(command, file, lines):
    assert set(lines) <= set(command("check", file).splitlines())


def test_check_as_json_gives_data_that_loads_as_the_same_deck(command):
    report = json.loads(command("check", DECK, "--json"))
    assert report["kind"] == "deck"
    from_report, from_file = (
        kiddfly.load_game("loyal_captain_v0", deck=deck) for deck in (report["contents"], DECK)
    )
    assert from_report == from_file


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no paths")
def test_check_reads_a_pipe(command):
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(DECK.read_bytes())
    with open(reader, "rb"):
        assert command("check", f"/dev/fd/{reader}").startswith("Valid deck: sample")


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (DECK.read_text("utf-8").replace('"A-1", ', ""), "space A has 1 path (to 6)"),
        ("paths = [", "not valid TOML"),
        ("", "it is empty"),
        ("[tool]", "not a file that any game reads: its keys are 'tool'"),
    ],
    ids=["a missing path", "not TOML", "empty", "another kind of file"],
)
def test_check_names_the_file_and_its_fault(command, tmp_path, contents, complaint):
    path = tmp_path / "wrong.toml"
    path.write_text(contents, "utf-8")
    message = command("check", path, status=2)
    assert message.startswith(f"kiddfly: {path}: ")
    assert complaint in message


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("check galey", "galey: no such file, and what ships is: .*galley, wheel"),
        ("check .", "cannot be read"),
        ("rollout chess", "unknown game 'chess'; the games are .*loyal_captain_v0"),
        ("rollout madagascar_v0 -o seats=3", "no option 'seats'; its options are players, deck"),
        ("rollout madagascar_v0 -o players", "NAME=VALUE"),
        ("rollout madagascar_v0 -o players=4", "players must be .* from 2 to 3, not 4"),
        ("rollout madagascar_v0 -o players=two", "players must be .* from 2 to 3, not 'two'"),
        ("rollout madagascar_v0 -o players=2 -o players=3", "players is given twice"),
        ("rollout madagascar_v0 -o players=3 -o opening=3", "opening must be at most 2"),
        ("rollout madagascar_v0 -o deck=none.toml --json", "none.toml: no such file"),
        ("rollout quedah_merchant_v0 -o all_laden=yes", "one of play_on, majority"),
        ("rollout loyal_captain_v0 --games 0", "games must be a whole number"),
        (f"rollout loyal_captain_v0 --games {10**20}", "games must be a whole number"),
        ("rollout loyal_captain_v0 --threads 0", "threads must be a whole number"),
        ("rollout loyal_captain_v0 --seed -1", "seed must be a whole number"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(command, arguments, complaint):
    assert re.fullmatch(f"kiddfly: .*{complaint}.*\n", command(*arguments.split(), status=2))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [("dance", "dance"), ("rollout", "GAME"), ("rollout loyal_captain_v0 --games many", "--games")],
)
def test_a_wrong_command_line_shows_the_usage(command, arguments, complaint):
    message = command(*arguments.split(), status=2)
    assert "Usage" in message
    assert complaint in message


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path):
    path = tmp_path / "deck.toml"
    path.write_text(DECK.read_text("utf-8").replace("sample", "船"), "utf-8")
    done = run_command("check", path, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Valid deck: \\u8239\n")


HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
LONG_RUN = "rollout loyal_captain_v0 --games 20000000 --threads 1"


def assert_ctrl_c_ends_it_cleanly(running):
    running.press_ctrl_c()
    shown = running.read()
    assert running.process.wait() == 130, shown
    assert "Interrupted." in shown
    assert "Traceback" not in shown
    assert "Decisions a second" not in shown
    assert shown.rindex(SHOW_CURSOR) > shown.rindex(HIDE_CURSOR)


@needs_a_terminal
def test_the_progress_bar_advances_and_ctrl_c_ends_the_run_cleanly():
    with terminal(LONG_RUN) as running:
        running.read(until=rb"Playing.*[1-9]\d*/20000000")
        assert_ctrl_c_ends_it_cleanly(running)


@needs_a_terminal
@pytest.mark.slow
def test_only_the_first_run_says_that_it_is_compiling_and_json_stays_clean(tmp_path):
    for notices in (1, 0):
        with terminal(
            "rollout loyal_captain_v0 --games 10 --json",
            stdout=subprocess.PIPE,
            NUMBA_CACHE_DIR=str(tmp_path),
        ) as running:
            shown = running.read()
            assert shown.count("compiling loyal_captain_v0 for this machine") == notices
            assert "Playing" in shown
            assert json.load(running.process.stdout)["games"] == 10
            assert running.process.wait() == 0


def test_the_version_is_printed(command):
    assert kiddfly.__version__ in str(command("--version"))


def test_a_misspelt_key_still_tells_the_kind_of_file(command, tmp_path):
    (file := tmp_path / "deck.toml").write_text('name = "mine"\npath = []')
    assert "the valid keys are paths" in str(command("check", file, status=2))


def test_an_output_never_replaces_a_file_of_another_kind(command, tmp_path):
    (file := tmp_path / "notes.json").write_text("{}")
    record = DATA / "formats" / "kidd_record_1.json"
    assert "not replaced" in str(command("fuzz", "loyal_captain_v0", "--out", file, status=2))
    assert "must end in .gif" in str(command("replay", record, "--gif", file, status=2))
    assert file.read_text() == "{}"
