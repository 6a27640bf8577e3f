"""Grades, the suites that ship, and the commands `solve` and `grade`."""

import io
import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import kiddfly
from kiddfly.exact import Solution, grade, solve
from kiddfly.exact.suites import sampled_suite, shipped_suite
from kiddfly.policies import alphabeta_search, from_state_function
from tests.core.test_cli import assert_ctrl_c_ends_it_cleanly, command
from tests.exact.solved import CAPTAIN, MADAGASCAR, MERCHANT, endgame, small
from tests.exact.test_values import at_turn
from tests.helpers import variant
from tests.terminal import needs_a_terminal, terminal

__all__ = ["command"]  # a fixture


def worst_policy(solution):
    def worst(state):
        values = solution.action_values(state)
        return min(values, key=values.get)

    return from_state_function(worst)


@pytest.mark.parametrize("game_id", [CAPTAIN, MERCHANT])
def test_perfect_play_grades_100_and_the_worst_play_0(game_id):
    solution = endgame() if game_id == CAPTAIN else small(game_id)
    report = grade(solution, [solution.policy, worst_policy(solution)], positions=100)
    perfect, worst = report["perfect"], report["worst"]
    assert (perfect.positions, perfect.kept.value, perfect.regret.value, perfect.blunders) == (
        100,
        1,
        0,
        (),
    )
    assert perfect.kept.low < 1
    assert perfect.regret.high > 0
    assert (worst.kept.value, len(worst.blunders)) == (0, 3)
    for groups in (worst.by_turns, worst.by_value):
        assert sum(score.positions for score in groups.values()) == 100
        total = sum(score.positions * score.regret.value for score in groups.values())
        assert total == pytest.approx(100 * worst.regret.value)


@pytest.mark.slow
def test_the_intervals_cover_the_grade_of_the_whole_solution():
    solution = endgame()
    values = sampled_suite(solution.internal, solution.game, 10**6, 0).values
    regrets = np.nanmax(values, axis=1, keepdims=True) - values
    kept = ((regrets == 0).sum(axis=1) / np.isfinite(values).sum(axis=1)).mean()
    regret = np.nanmean(regrets, axis=1).mean()
    grades = [grade(solution, "random", positions=60, seed=seed)["random"] for seed in range(40)]
    assert sum(found.kept.low <= kept <= found.kept.high for found in grades) >= 35
    assert sum(found.regret.low <= regret <= found.regret.high for found in grades) >= 35
    assert len({found.kept.value for found in grades}) > 5


def test_blunders_are_the_worst_and_can_be_looked_up():
    solution = endgame()
    found = grade(solution, "random", positions=200, blunders=1000)["random"]
    assert len(found.blunders) == round(200 * (1 - found.kept.value))
    order = [(-blunder.regret, blunder.turns_to_end or np.inf) for blunder in found.blunders]
    assert order == sorted(order)
    for blunder in found.blunders[::10]:
        state = solution.game.state_from_text(blunder.position)
        values = {state.action_to_string(a): v for a, v in solution.action_values(state).items()}
        assert values[blunder.played] == blunder.value - blunder.regret
        assert blunder.best == tuple(text for text in values if values[text] == blunder.value)
        assert solution.turns_to_end(state) == blunder.turns_to_end


def test_a_search_keeps_every_win_within_its_depth():
    found = grade(CAPTAIN, "alphabeta:4", positions=400)["alphabeta:4"]
    assert found.by_turns["1-2"].kept.value == found.by_turns["3-4"].kept.value == 1
    assert found.kept.value < 1


def test_grades_follow_the_seed_alone_and_pickle():
    report = grade(endgame(), ["random", "greedy"], positions=200, seed=3)
    again = grade(endgame(), "greedy", positions=200, seed=3, threads=2)
    assert again["greedy"] == report["greedy"]
    assert pickle.loads(pickle.dumps(report)) == report


def test_a_report_gives_flat_rows_and_shows_itself_as_a_table():
    report = grade(endgame(), {"<b>": "random", "best": endgame().policy}, positions=100)
    rows, found = json.loads(json.dumps(report.rows())), report["<b>"]
    assert len(rows) == 2 * (1 + len(found.by_value) + len(found.by_turns))
    [won] = [row for row in rows if (row["policy"], row["group"]) == ("<b>", "won")]
    score = found.by_value["won"]
    assert list(won.values())[3:] == [score.positions, *score.kept, *score.regret]
    heading, _, first, second = repr(report).splitlines()
    assert "100 positions" in heading
    assert first.split()[:3] == ["<b>", "100", f"{found.kept.value:.3f}"]
    assert second.split()[:3] == ["best", "100", "1.000"]
    assert "<td>&lt;b&gt;</td>" in report._repr_html_()
    assert len(repr(found).splitlines()) == 2 + len(rows) // 2


def test_it_grades_under_the_limit_that_is_left():
    late = solve(at_turn(endgame().start, 396))
    assert list(grade(late, "random", positions=50)["random"].by_turns)[:2] == ["1-2", "3-4"]
    assert len(grade(late, "random", positions=50)["random"].by_turns) <= 3


def test_what_cannot_be_graded_is_refused(monkeypatch):
    def refused(complaint, *arguments, **settings):
        with pytest.raises(kiddfly.InputError, match=complaint):
            grade(*arguments, **settings)

    refused(
        "the policy mine: in loyal_captain_v0 p0=.* out of range",
        endgame(),
        {"mine": lambda b: [99] * len(b)},
    )
    refused("the policy mine: actions must have shape", endgame(), {"mine": lambda batch: 0})
    refused("no policy", endgame(), [])
    refused("positions must be", endgame(), "random", positions=0)
    refused("the solution is for", CAPTAIN, "random", solution=endgame())
    refused("the choice matters in no position", MADAGASCAR, "random", tokens=1)
    monkeypatch.setattr("kiddfly.exact.graph.memory_at_hand", lambda: 10**6)
    refused("no test suite ships for .*wheel", CAPTAIN, "random", deck="wheel")


@pytest.mark.parametrize("game_id", [CAPTAIN, MADAGASCAR])
def test_a_suite_has_over_1000_different_positions_from_easy_to_deep(game_id):
    suite = shipped_suite(kiddfly.load_game(game_id))
    assert len(set(suite.states)) == len(suite.states) > 1000
    assert min(np.histogram(suite.turns, [1, 3, 5, 9, 17, 400])[0]) >= 30
    assert shipped_suite(variant(suite.states.game, max_turns=100)) is None


@pytest.mark.parametrize(
    ("game_id", "decisions_a_turn", "most_turns"), [(CAPTAIN, 1, 7), (MADAGASCAR, 2, 3)]
)
def test_a_suites_short_wins_are_what_a_search_finds(game_id, decisions_a_turn, most_turns):
    suite = shipped_suite(kiddfly.load_game(game_id))
    for row in np.flatnonzero((suite.turns > 0) & (suite.turns <= most_turns))[::8].tolist():
        found = alphabeta_search(suite.states[row], decisions_a_turn * int(suite.turns[row]))
        assert (found.proved, found.value, suite.values[row, found.action]) == (True, 1, 1)


@pytest.mark.slow
def test_the_madagascar_suites_three_tower_positions_are_as_solving_finds():
    suite = shipped_suite(game := kiddfly.load_game(MADAGASCAR))
    towers = game.split_observation(suite.states.observe())["tokens"].sum(axis=(1, 2))
    for row in np.flatnonzero(towers == 3)[::-70].tolist():
        solution = solve(state := suite.states[row])
        assert solution.action_values(state) == {
            a: suite.values[row, a] for a in state.legal_actions()
        }
        assert (solution.turns_to_end(state) or -1) == suite.turns[row]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda entry: entry["values"].popitem(), "position 1: the action .* has no value"),
        (lambda entry: entry["values"].update({"9>9": 1}), "position 1: '9>9' is not legal"),
        (
            lambda entry: entry["values"].update(dict.fromkeys(entry["values"], 1)),
            "nothing to grade",
        ),
        (lambda entry: entry.update(turns_to_end=0), r">= 1.*positions\[0\].turns_to_end"),
        (lambda entry: entry.update(values=[]), r"Expected `object`.*positions\[0\].values"),
        (lambda entry: entry["values"].update({"9>9": float("nan")}), "Expected `float` >="),
    ],
)
def test_a_faulty_suite_is_refused(change, complaint, tmp_path, monkeypatch):
    definition, name = type(kiddfly.load_game(CAPTAIN).definition), f"{CAPTAIN}_2p.json"
    data = json.loads((definition.suites / name).read_text())
    change(data["positions"][0])
    (tmp_path / name).write_text(json.dumps(data))
    monkeypatch.setattr(definition, "suites", tmp_path)
    with pytest.raises(kiddfly.DataFileError, match=complaint):
        grade(CAPTAIN, "random")


def test_solve_reports_saves_and_is_played_against(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    game = [CAPTAIN, "-o", "tokens=1"]
    assert "Nobody can force a win." in command("solve", *game, "--out", "one.npz")
    monkeypatch.setattr("sys.stdin", io.StringIO("+A\nquit\n"))
    assert "against one.npz" in command("play", *game, "--against", "one.npz")
    assert len(kiddfly.GameRecord.load(f"{CAPTAIN}-1.json").steps) == 2
    refusal = command("solve", *game, "--out", f"{CAPTAIN}-1.json", status=2)
    assert "already exists, and is not known to be from this job" in refusal

    start = endgame().start
    arguments = CAPTAIN, "-o", "tokens=2", "--position", start, "--out", "one.npz"
    report = json.loads(command("solve", *arguments, "--json", "--force"))
    assert (report["positions"], report["returns"]) == (len(endgame()), [1, -1])
    assert report["actions"][0]["turns_to_end"] + 1 == report["turns_to_end"]
    assert Solution.load("one.npz").start == start
    for arguments, advice in [
        (["arena", CAPTAIN, "one.npz", "random"], "--openings"),
        (["play", CAPTAIN, "--against", "one.npz"], "--resume"),
    ]:
        assert advice in command(*arguments, "-o", "tokens=2", status=2)
    assert "3 players" in command("solve", MADAGASCAR, "-o", "players=3", status=2)


def test_solve_states_its_tolerance_in_quedah_merchant(command):
    shown = command("solve", MERCHANT, "-o", "tokens=1")
    assert "Values are within 1e-07." in shown
    assert "+0.015568 for player 0" in shown


def test_grade_prints_tables_blunders_and_json(command, tmp_path):
    endgame().save(file := tmp_path / "[red]end.npz")
    arguments = "grade", CAPTAIN, "-o", "tokens=2", "--solution", file, "random", file
    shown = command(*arguments, "--positions", 100, "--markdown")
    assert f"| `{file.name}` | 100.0% [96.3, 100.0] |" in shown
    assert "| Turns to the end |" in shown
    assert shown.count(f"- `{CAPTAIN} p0=") == 3
    report = json.loads(command("grade", CAPTAIN, "random", "--positions", 50, "--json"))
    assert (report["source"], report["grades"]["random"]["positions"]) == ("the test suite", 50)
    assert "file ending" in command(*arguments, "--plot", tmp_path / "grades.doc", status=2)


def test_the_plot_shows_every_name_as_text(tmp_path):
    names = ["_first", "$a--<b>$", "\x1b[31m"]
    grade(endgame(), dict.fromkeys(names, "random"), positions=50).plot(file := tmp_path / "a.svg")
    assert ElementTree.parse(file).getroot().tag.endswith("svg")
    assert "_first" in file.read_text("utf-8")
    assert "\\x1b[31m" in file.read_text("utf-8")


@needs_a_terminal
@pytest.mark.slow
def test_solving_quedah_merchant_shows_progress_and_ctrl_c_ends_it_cleanly(tmp_path):
    with terminal(f"solve {MERCHANT} -o tokens=2 --out {tmp_path}/a") as running:
        running.read(until=rb"Finding positions.*[1-9]\d*/")
        assert_ctrl_c_ends_it_cleanly(running)
    assert not list(tmp_path.iterdir())
