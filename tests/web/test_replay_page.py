"""The data of the replay page. test_analysis.py has the analysis behind it."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import kiddfly
from kiddfly import GameRecord
from kiddfly.cli import app
from kiddfly.core.game import in_words
from kiddfly.play import replay_page
from kiddfly.play.board import board_of
from tests.exact.solved import endgame
from tests.web.hosting import CAPTAIN, MARKUP, deck_with_markup


def record_of(start, choose, limit):
    state, actions = start, []
    while not state.is_terminal() and len(actions) < limit:
        actions.append(choose(state))
        state = state.child(actions[-1])
    return GameRecord.from_actions(start, actions)


def opening(limit=4, **options):
    start = kiddfly.load_game(CAPTAIN, **options).new_initial_state()
    return record_of(start, lambda state: state.legal_actions()[-1], limit)


def replay(record, *flags):
    record.save("game.json")
    return CliRunner().invoke(app, ["replay", "game.json", *flags])


def data_of(record, *flags):
    done = replay(record, "--html", "game.html", *flags)
    assert done.exit_code == 0, done.exception
    page = Path("game.html").read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def unpacked(data, runs):
    return "\n".join(line for start, stop in runs for line in data["lines"][start:stop])


def test_each_frame_is_the_positions_own_board_and_names_stay_data():
    record = opening(deck=deck_with_markup()).with_note(MARKUP)
    data, states = data_of(record), list(record.states())
    for frame, then, now in zip(data["frames"], [None, *states], states, strict=False):
        shown, expected = frame["board"][0], board_of(now, [], {}, then)[0]
        assert unpacked(data, shown["parts"][0]["svg"]) == expected["parts"][0]["svg"]
        assert unpacked(data, shown["narrow"]["svg"]) == expected["narrow"]["svg"]
    assert (data["about"][1], data["frames"][0]["played"]["words"]) == (
        MARKUP,
        "place a token on F",
    )
    assert [line[2] for _, _, (line,), _ in data["log"]][:1] == ["Places a token on F."]
    page = Path("game.html").read_text("utf-8")
    assert "<img" not in page
    assert not re.search(r'\b(src|href)="(?!data:)', page)


def test_a_solution_gives_exact_values_and_finds_each_mistake():
    solution = endgame()
    solution.save("endgame.npz")
    won = next(
        state
        for seed in range(50)
        for state in record_of(solution.start, randomly(seed), 300).states()
        if len(set(solution.action_values(state).values())) > 1
    )
    record = record_of(won, lambda s: min((v := solution.action_values(s)), key=v.get), 12)
    data, states = data_of(record, "--analyse", "endgame.npz"), list(record.states())
    assert "exact" in data["analyst"]["method"]
    assert [frame["values"] for frame in data["frames"]] == list(map(solution.returns, states))
    lost = {mistake["frame"]: mistake["loss"] for mistake in data["mistakes"]}
    for number, (frame, state) in enumerate(zip(data["frames"][:-1], states, strict=False)):
        values = solution.action_values(state)
        best, worst = max(values.values()), min(values.values())
        assert lost.get(number, 0) == best - worst
        good = {in_words(state, action) for action in values if values[action] == best}
        assert {words for words, _ in frame["favourites"]} <= good
    losses = list(lost.values())
    assert losses == sorted(losses, reverse=True) != []
    refused = replay(opening(tokens=2, limit=1), "--html", "no.html", "--analyse", "endgame.npz")
    assert "has none of this game's positions" in str(refused.exception)


def randomly(seed):
    rng = np.random.default_rng(seed)
    return lambda state: int(rng.choice(state.legal_actions()))


def test_a_madagascar_pick_and_its_arrival_have_one_frame_and_a_forfeit_is_told():
    start = kiddfly.load_game("madagascar_v0").new_initial_state()
    state, actions = start, []
    for text in ("+A", "+B", "@A", "A>9", "@B"):
        state = state.child(action := state.string_to_action(text))
        actions.append(action)
    data = data_of(GameRecord.from_actions(start, [*actions, None]), "--analyse", "mcts:10")
    played = [frame["played"]["words"] for frame in data["frames"][2:-1]]
    assert played == ["move from A to 9", "forfeit"]
    assert data["log"][-1][2][0][2].startswith("Player 0 wins (forfeit).")


def test_the_fuzzers_last_position_is_shown_but_never_searched(monkeypatch):
    record = dataclasses.replace(opening(1), end=None)
    data = data_of(record, "--analyse", "mcts:10")
    assert [frame["values"] is None for frame in data["frames"]] == [False, True]
    monkeypatch.setattr(replay_page, "board_of", lambda *_: [][0])
    data = data_of(record)
    assert "too broken to show" in unpacked(data, data["frames"][-1]["text"])


def test_a_policy_with_no_values_gives_only_its_preferences():
    Path("first_one.py").write_text("def policy(b):\n    return b.action_mask.argmax(1)")
    data = data_of(opening(1), "--analyse", "first_one:policy")
    assert data["frames"][0]["favourites"] == [["place a token on A", 1]]
    assert "estimates by guided:200, as first_one:policy has none" in data["analyst"]["method"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--analyse", "greedy"], "give --html OUT too"),
        (["--html", "game.json"], "would replace the record"),
        (["--html", "weights.npz"], "must end in .html"),
        (["--html", "game.html", "--analyse", "clever"], "unknown policy"),
        (["--html", "game.html"], "holds 3 steps at most, not 4"),
    ],
)
def test_a_refusal_writes_nothing(flags, complaint, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_page, "MAX_STEPS", 3 if "steps" in complaint else 4)
    assert complaint in str(replay(opening(), *flags).exception)
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]


def test_a_users_own_analysis_is_shown():
    Path("sure.py").write_text(
        "import numpy as np\n"
        "from kiddfly.policies import BasePolicy\n"
        "class Sure(BasePolicy):\n"
        "    has_values = True\n"
        "    def choose(self, b):\n"
        "        return b.action_mask.argmax(1)\n"
        "    def analyse(self, b):\n"
        "        return super().analyse(b)._replace(values=np.array([[0.25, -0.25]]))\n"
        "policy = Sure()\n"
    )
    data = data_of(opening(1), "--analyse", "sure:policy")
    assert [frame["values"] for frame in data["frames"]] == [[0.25, -0.25], [-0.25, 0.25]]
    assert (
        data["analyst"]["method"]
        == "Values and mistakes are estimates by sure:policy (+1 is a win)."
    )
