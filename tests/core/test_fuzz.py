import dataclasses
import inspect
import json
import tomllib

import pytest
from hypothesis import find, given, settings

import kiddfly
from benchmarks import mutants
from benchmarks.bug_list import BUGS
from benchmarks.planted_bugs import hunt
from examples.pig import pig_game as pig
from kiddfly import strategies
from kiddfly.authoring import compiled
from kiddfly.fuzz import fuzz
from tests.helpers import ROOT, run_command, run_python
from tests.reference import new_reference

# Importing it registered it, and other tests expect just our own games.
del kiddfly.core.registry._definitions["pig_v0"]

GAMES = ["loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"]
GAMES.append(pytest.param("freshwater_fly_v1", marks=pytest.mark.slow))


@pytest.mark.parametrize("game_id", GAMES)
def test_a_checked_and_varied_run_is_clean_and_reaches_every_situation(game_id):
    report = fuzz(game_id, 3000 if "fly" in game_id else 5000, checked=True, vary=True)
    assert report.failure is None
    assert [name for name, counts in report.coverage.items() if not any(counts)] == []


def test_weights_reach_rare_situations_more_often():
    report = fuzz("loyal_captain_v0", 6000, checked=True)
    (uniform, weighted), decisions = report.coverage["self capture"], report.decisions
    assert weighted / decisions.weighted > 1.5 * uniform / decisions.uniform


def test_the_report_does_not_depend_on_threads():
    one, three = (fuzz("madagascar_v0", 450, threads=n, vary=True, checked=True) for n in (1, 3))
    assert (one.games, one.decisions, one.coverage) == (450, three.decisions, three.coverage)


def test_a_seed_gives_the_games_that_it_gave_in_the_last_release():
    report = fuzz("quedah_merchant_v0", 300, seed=1, checked=True)
    assert (report.decisions, report.coverage["rescue"]) == ((29376, 96592), (213, 740))


def test_games_played_together_are_those_played_one_at_a_time(monkeypatch):
    monkeypatch.setattr("kiddfly.fuzz.run._SECONDS_PER_CALL", 0)
    alone = fuzz("loyal_captain_v0", 200, checked=True)
    monkeypatch.setattr("kiddfly.fuzz.run._SECONDS_PER_CALL", 1000)
    together = fuzz("loyal_captain_v0", 200, checked=True)
    # Most games are now cut short at first, and are played again with more room.
    monkeypatch.setattr("kiddfly.fuzz.inspector._FIRST_TRACE_LENGTH", 50)
    again = fuzz("loyal_captain_v0", 200, checked=True)
    assert alone.rows() == together.rows() == again.rows()


def test_a_report_gives_flat_rows_and_shows_itself_as_a_table():
    report = fuzz("loyal_captain_v0", 200, checked=True)
    rows = {row["situation"]: row for row in json.loads(json.dumps(report.rows()))}
    assert {name: (r["uniform"], r["weighted"]) for name, r in rows.items()} == report.coverage
    row = rows["self capture"]
    assert row["weighted_per_million"] == 1e6 * row["weighted"] / report.decisions.weighted > 0
    assert repr(report).startswith("FuzzReport of 200 games and ")
    assert "<td>self capture</td>" in report._repr_html_()
    with pytest.raises(kiddfly.InputError, match="progress must be a function"):
        fuzz("loyal_captain_v0", 1, progress=True)


def test_seconds_end_a_run_that_has_no_count():
    assert fuzz("loyal_captain_v0", seconds=1e-9, checked=True).games == 100


def no_group_is_captured(state):
    return max(state.scores()) < 2


def test_a_users_invariant_is_shrunk_to_a_record_that_breaks_it():
    failure = fuzz("loyal_captain_v0", checked=True, invariant=no_group_is_captured).failure
    assert failure.found_by == "your invariant"
    assert "no_group_is_captured returned False" in failure.message
    assert repr(failure).endswith(f"found by your invariant: {failure.message}>")
    *before, last = failure.record.states()
    assert all(map(no_group_is_captured, before))
    assert not no_group_is_captured(last)
    assert len(failure.record.steps) <= 12 < failure.original_steps


def test_a_users_implementation_is_compared_step_by_step():
    def with_a_loaded_die(game):
        reference = new_reference(game)
        reference.chance = lambda: {"roll 1": 0.5, "roll 2": 0.25, "roll 3": 0.25}
        return reference

    assert fuzz("quedah_merchant_v0", 2, checked=True, reference=new_reference).failure is None
    failure = fuzz("quedah_merchant_v0", checked=True, reference=with_a_loaded_die).failure
    assert (failure.found_by, len(failure.record.steps)) == ("reference", 2)
    assert "the odds differ" in failure.message


@compiled
def no_actions(state, table):
    return (0,)


@compiled
def a_third_action(state, table):
    return (0b101,)


@compiled
def a_seventh_face(state, table):
    return 7


@compiled
def a_lazy_observer(state, table, observer, view):
    view.at_stake[0] = 0


@compiled
def a_wrong_view_for_the_mover(state, table, observer, view):
    pig.observe(state, table, observer, view)
    view.at_stake[0] = -(observer == pig.current_player(state))


@compiled
def only_prizes(state, table, out):
    out[0] = state.phase == pig.Phase.WON


@compiled
def a_forgetful_refresh(state, table):
    state.at_stake = 0


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"legal_actions": no_actions}, "no legal action"),
        ({"legal_actions": a_third_action}, "beyond the number of actions"),
        ({"count_tickets": a_seventh_face}, "chance does not sum to 1"),
        ({"observe": a_lazy_observer}, "does not write all of the part banked"),
        ({"observe": a_wrong_view_for_the_mover}, "observation is outside its space"),
        ({"returns": only_prizes}, "do not sum to 0"),
        ({"refresh": a_forgetful_refresh}, "a cached value differs"),
    ],
)
@pytest.mark.slow
def test_each_invariant_of_all_games_can_fail(change, complaint):
    faulty = type("Faulty", (pig.Pig,), {"rules": dataclasses.replace(pig.Pig.rules, **change)})
    assert complaint in fuzz(kiddfly.Game(faulty, {"target": 10}), 50).failure.message


def test_every_planted_bug_still_fits_its_rule():
    assert len({bug.name for bug in BUGS}) == len(BUGS) >= 25
    for bug in BUGS:
        assert bug.references(), bug.name
        right, wrong = (inspect.signature(rule).parameters for rule in (bug.target, bug.faulty))
        assert list(right) == list(wrong), bug.name


@pytest.mark.slow
def test_the_mutants_are_many_and_each_changes_its_rule():
    drawn = [mutant for game_id in mutants.PLAN for mutant in mutants.drawn(game_id, seed=0)]
    assert len(drawn) >= 100
    assert {mutant.kind for mutant in drawn} == {"operator", "constant", "dropped line"}
    for mutant in drawn[::10]:
        changed = mutant.game().rules.in_force(mutant.rule).__code__
        stock = mutant.rule.__code__
        assert (changed.co_code, changed.co_consts) != (stock.co_code, stock.co_consts), mutant.name


@pytest.mark.parametrize(
    ("name", "found_by"),
    [
        ("an enemy's back", "reference"),
        ("no self-capture", "invariants"),
        ("a lookup", "bounds check"),
    ],
)
@pytest.mark.slow
def test_a_planted_bug_is_caught(name, found_by, tmp_path_factory):
    [bug] = [bug for bug in BUGS if bug.name.startswith(name)]
    caught_by, _, _, shrunk, _ = hunt(bug, tmp_path_factory.getbasetemp() / "planted")
    assert caught_by == found_by
    assert shrunk <= 6


def test_checked_mode_refuses_to_run_unchecked():
    refused = run_command("fuzz", "loyal_captain_v0", "--checked", NUMBA_BOUNDSCHECK="0")
    assert refused.returncode == 2
    assert "NUMBA_BOUNDSCHECK" in refused.stderr


@pytest.mark.slow
def test_the_command_fails_with_a_record_that_replays(tmp_path):
    (tmp_path / "mine.py").write_text("def calm(state):\n    assert not any(state.scores()), 'war'")
    command = ("fuzz", "loyal_captain_v0", "--checked", "--games", 300)
    clean = run_command(*command, cwd=tmp_path)
    assert clean.returncode == 0
    assert "self capture" in clean.stdout
    assert "No failure in 300 games" in clean.stdout
    failed = run_command(*command, "--invariant", "mine:calm", "--json", cwd=tmp_path)
    failure = json.loads(failed.stdout)["failure"]
    assert failed.returncode == 1
    assert "war" in run_command("replay", failure["record"], cwd=tmp_path).stdout


@pytest.mark.slow
def test_a_third_partys_game_is_found_by_its_entry_point(tmp_path):
    project = tomllib.loads((ROOT / "examples/pig/pyproject.toml").read_text())["project"]
    points = project["entry-points"]["kiddfly.games"].items()
    (installed := tmp_path / "kiddfly_pig-0.1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: kiddfly-pig\nVersion: 0.1.0\n")
    (installed / "entry_points.txt").write_text(
        "[kiddfly.games]\n" + "".join(f"{name} = {module}\n" for name, module in points)
    )
    script = f"""
import sys; sys.path += [{str(tmp_path)!r}, {str(ROOT / "examples/pig")!r}]
import kiddfly, pettingzoo.test
pettingzoo.test.api_test(kiddfly.AECEnv("pig_v0"))
batch = kiddfly.BatchEnv("pig_v0", 8)
batch.reset()
print(any(batch.step(batch.random_actions()).terminated.any() for _ in range(500)))
sys.argv[1:] = ["fuzz", "pig_v0", "--vary", "--games", "500"]
import kiddfly.__main__
"""
    finished = run_python("-c", script)
    assert finished.returncode == 0, finished.stderr
    assert "Passed API test\nTrue\n" in finished.stdout
    assert "No failure in 500 games" in finished.stdout


@settings(max_examples=10)
@given(strategies.states(strategies.games("madagascar_v0", players=3)))
def test_generated_states_are_valid(state):
    assert state.game.num_players == 3
    assert state.game.state_from_text(state.to_text()) == state


def test_generated_states_reach_the_end():
    quick = settings(phases=["generate"], max_examples=500)
    assert find(strategies.states("loyal_captain_v0"), kiddfly.State.is_terminal, settings=quick)


def test_vary_keeps_what_was_changed_in_the_game():
    game = kiddfly.load_game("loyal_captain_v0", max_turns=3)
    assert sum(fuzz(game, 300, vary=True, checked=True).decisions) == 900
