import os
import re

import pytest

import kiddfly
from kiddfly import GameRecord
from kiddfly.cli.play import _opponents
from tests.helpers import DATA, random_game, run_command
from tests.terminal import needs_a_terminal, terminal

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
        assert "Player 1: place a token on" in answer(running, "3")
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
        assert "You are player 0, against random" in running.read(rb"\n> $")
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
        assert "Chance: the game is set up" in shown
        assert "Player 1: tie on the " in shown
        answer(running, "1")
        assert "more, which `moves` lists" in answer(running, "1")
        assert " 20  finesse hatch " in answer(running, "moves")
        while "Saved. " not in shown:
            shown = answer(running, "1")
        assert "The game ended (round limit)" in shown
    assert GameRecord.load(file).final_state().is_truncated()


def test_every_legal_action_has_words_of_its_own(game):
    for state in random_game(game, 0):
        if state.current_player() >= 0:
            legal = state.legal_actions()
            words = {game.definition.describe_action(state.internal.records[0], a) for a in legal}
            assert len(words - set(map(state.action_to_string, legal))) == len(legal)


def test_against_confirms_one_of_a_records_several_opponents():
    game, recorded = kiddfly.load_game("madagascar_v0", players=3), ["mine.npz", "greedy"]
    assert _opponents(game, "mine.npz", recorded) == recorded
    assert _opponents(game, "random", recorded) == ["random", "random"]
    with pytest.raises(kiddfly.InputError, match=r"give --against mine\.npz"):
        _opponents(game, None, recorded)


def test_a_rescue_is_put_in_words():
    game = kiddfly.load_game("quedah_merchant_v0")
    text = "quedah_merchant_v0 p0=4>5 p1=5>6*2 reserve=5,6 phase=move roll=1 picked=5"
    state = game.state_from_text(text)
    words = game.definition.describe_action(
        state.internal.records[0], state.string_to_action("5>6")
    )
    assert words == "move to 6, coming from 5, and capture player 1, freeing a prisoner"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "name a game"),
        (["loyal_captain_v0", "--seat", 2], "seat must be"),
        (["loyal_captain_v0", "--save", DATA / "known_games.jsonl"], "already exists"),
        (["madagascar_v0", "--resume", DATA / "formats/kidd_record_1.json"], "only as that"),
    ],
)
def test_bad_arguments_are_explained(arguments, complaint, tmp_path):
    refused = run_command("play", *arguments, cwd=tmp_path)
    assert refused.returncode == 2
    assert complaint in refused.stderr
    assert not list(tmp_path.iterdir())
