import io
import os
import re
import shlex
import shutil
import sys

import pytest

import kiddfly
from kiddfly import GameRecord
from kiddfly.cli.play import _seats
from kiddfly.play.seats import note_for, recorded_seats
from tests.helpers import CAPTAIN_MLP, DATA, random_game
from tests.terminal import needs_a_terminal, terminal

MINE = "A person in seat 0 against mine.npz and greedy"
END_OF_INPUT = b"\x04"


def answer(running, line):
    """Type a line, and return what is shown up to the next prompt."""
    running.shown = b""
    os.write(running.keyboard, line.encode() + b"\n")
    return running.read(rb"\n> $|Saved\. ")


def own_steps(file, seat):
    return [step for step in GameRecord.load(file).steps if step.startswith(f"player {seat}")]


@needs_a_terminal
def test_a_person_moves_mistypes_undoes_leaves_and_comes_back(tmp_path):
    file = tmp_path / "game.json"
    with terminal(f"play loyal_captain_v0 --against random --seed 1 --save {file}") as running:
        assert re.search(r"3 +\+C +place a token on C", running.read(rb"\n> $"))
        assert "You have not moved yet" in answer(running, "undo")
        for typo in ("+Z", "0", "7", "\u00b2"):
            assert "is not one of the moves 1 to 6" in answer(running, typo)
        assert "Player 1: Places a token on" in answer(running, "3")
        assert "mcts:1000 would play" in answer(running, "hint")
        answer(running, "undo")
        answer(running, "+a")
        assert "Saved in" in answer(running, f"save {tmp_path / 'copy.json'}")
        assert "already exists" in answer(running, f"save {tmp_path / 'copy.json'}")
        running.press_ctrl_c()
        assert "Traceback" not in running.read()
        assert running.process.wait() == 0
    assert own_steps(file, 0) == own_steps(tmp_path / "copy.json", 0) == ["player 0: +A"]

    with terminal(f"play --resume {file}") as running:
        assert "Player 0 is you. Player 1 is random." in running.read(rb"\n> $")
        answer(running, "A>1")
        os.write(running.keyboard, END_OF_INPUT)
        assert f"kiddfly play --resume {file}" in running.read()
        assert running.process.wait() == 0
    assert own_steps(file, 0) == ["player 0: +A", "player 0: A>1"]


@needs_a_terminal
def test_a_game_with_dice_is_played_to_its_end(tmp_path):
    file = tmp_path / "game.json"
    settings = f"-o players=3 -o max_rounds=1 --seat 2 --against random --seed 0 --save {file}"
    with terminal(f"play freshwater_fly_v1 {settings}") as running:
        shown = running.read(rb"\n> $")
        assert "Round 1 begins" in shown
        assert "Player 1: Ties on the " in shown
        answer(running, "1")
        assert "more, which `moves` lists" in answer(running, "1")
        assert " 20  finesse hatch " in answer(running, "moves")
        while "Saved. " not in shown:
            shown = answer(running, "1")
        assert "The round limit is reached" in shown
    assert GameRecord.load(file).final_state().is_truncated()


def test_every_legal_action_has_words_of_its_own(game):
    for state in random_game(game, 0):
        if state.current_player() >= 0:
            legal = state.legal_actions()
            words = {game.definition.describe_action(state.internal.records[0], a) for a in legal}
            assert len(words - set(map(state.action_to_string, legal))) == len(legal)


@pytest.mark.parametrize(
    ("note", "seat", "against", "watch", "seats"),
    [
        ("", None, [], None, "person mcts:1000 mcts:1000"),
        ("", 1, ["person", "greedy"], None, "person person greedy"),
        ("", 2, ["random"], "greedy", "random random greedy"),
        ("A person in seat 1 against greedy", None, [], None, "greedy person greedy"),
        (MINE, None, ["a/mine.npz"], None, "person a/mine.npz greedy"),
        (
            " A person in seat 1 against\xa0greedy, with the seed 5 ",
            None,
            [],
            None,
            "greedy person greedy",
        ),
        (MINE, None, ["greedy"], None, "person greedy greedy"),
        (MINE, None, ["random"], None, "person random random"),
        ("A table of greedy and person and person", None, [], None, "greedy person person"),
        ("A table of greedy and random and baseline", None, [], None, "greedy random baseline"),
        ("A table of greedy and random and baseline", 1, [], None, "greedy person baseline"),
    ],
)
def test_the_seats_of_madagascar_go_by_the_flags_and_then_the_record(
    note, seat, against, watch, seats
):
    record = GameRecord(kiddfly.load_game("madagascar_v0", players=3), (), note=note)
    assert _seats(record, seat, against, watch) == seats.split()
    assert recorded_seats(record.with_note(note_for(seats.split()))) == seats.split()


@pytest.mark.parametrize(
    ("note", "advice"),
    [(MINE, "--against mine.npz"), ("A table of this:s and greedy and greedy", "--watch this:s")],
)
def test_a_madagascar_record_gets_to_open_no_file_or_module(note, advice):
    record = GameRecord(kiddfly.load_game("madagascar_v0", players=3), (), note=note)
    with pytest.raises(kiddfly.InputError, match=f"give {advice}"):
        _seats(record, None, [], None)


@pytest.fixture
def typing(command, monkeypatch):
    """Run a command with these lines typed, and return its output as one line."""

    def run(lines, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return " ".join(command(*arguments).split())

    return run


def test_a_hint_comes_from_the_policy_that_is_named(typing, edit):
    edit(last="def policy(b):\n    return [b.states[0].legal_actions()[-1]]\nbad = lambda b: 1 / 0")
    lines = ["hint last:policy", "hint clever", "hint last:bad", "undo 2", "rules", "1"]
    shown = typing(lines, "play", "loyal_captain_v0", "--against", "random")
    assert "last:policy would play: place a token on F. That is move 6." in shown
    assert "unknown policy 'clever'" in shown
    assert "The policy failed: ZeroDivisionError" in shown
    assert "'undo 2' is not one of the moves" in shown
    assert "Goal: Be the last who can move." in shown
    assert "Player 0: Places a token on A." in shown


def test_two_people_play_madagascar_in_whole_moves(typing):
    lines = ["+A", "+B", "@a a>1", "undo", "@A", "A>9", "hint greedy"]
    shown = typing(lines, "play", "madagascar_v0", "--against", "person", "--save", "g.json")
    assert "Player 0 is a person. Player 1 is a person." in shown
    assert "@A A>1 move from A to 1." in shown
    assert [step[10:] for step in GameRecord.load("g.json").steps] == ["+A", "+B", "@A", "A>9"]


def test_two_bots_are_watched_to_the_end(typing):
    shown = typing([], "play", "loyal_captain_v0", "--watch", "greedy", "--against", "random")
    record = GameRecord.load("loyal_captain_v0-1.json")
    assert shown.count("Player 0: ") + shown.count("Player 1: ") == len(record.steps)
    assert f"The game is over. Player {record.final_state().returns().index(1)} wins" in shown


def test_a_watched_turn_of_quedah_is_told_in_one_piece(typing, monkeypatch):
    monkeypatch.setattr("kiddfly.play.terminal._SECONDS_UNTOLD", -1)
    flags = ["--watch", "random", "--against", "random", "-o", "max_turns=30"]
    shown = typing([], "play", "quedah_merchant_v0", *flags, "--seed", 0)
    assert len(re.findall("Player .: ", shown)) == 30


def test_quitting_quedah_after_an_undo_does_not_roll_the_dice_afresh(typing):
    typing(["1"] * 12, "play", "quedah_merchant_v0", "--against", "random", "--save", "g.json")
    played = GameRecord.load("g.json").steps
    typing(["undo"] * 12, "play", "--resume", "g.json")
    assert GameRecord.load("g.json").steps == ()
    typing(["1"] * 12, "play", "--resume", "g.json")
    assert GameRecord.load("g.json").steps == played


@pytest.mark.parametrize("flag", ["--against", "--watch"])
def test_the_command_to_come_back_works_as_it_is_written(flag, command, monkeypatch, tmp_path):
    (folder := tmp_path / "my nets").mkdir()
    shutil.copy(CAPTAIN_MLP, folder / "it's.npz")
    flags = [flag, folder / "it's.npz", "--save=-my game.json"]
    arguments = ["play", "loyal_captain_v0", *flags, *["--against", "person"] * (flag == "--watch")]
    for typed in ("1\n", "1\n" * 500, ""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        shown = command(*arguments)
        arguments = shlex.split(shown.rpartition("come back to it: kiddfly ")[2]) if typed else []
    assert "Returns: " in shown
    assert [file.name for file in tmp_path.glob("*.json")] == ["-my game.json"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "name a game"),
        (["loyal_captain_v0", "--seat", 2], "seat must be"),
        (["loyal_captain_v0", "--against", "random", "--against", "greedy"], "--against once"),
        (["loyal_captain_v0", "--save", DATA / "known_games.jsonl"], "already exists"),
        (["madagascar_v0", "--resume", DATA / "formats/kidd_record_1.json"], "only as that"),
    ],
)
def test_bad_arguments_are_explained(arguments, complaint, command, tmp_path):
    assert complaint in command("play", *arguments, status=2)
    assert not list(tmp_path.iterdir())
