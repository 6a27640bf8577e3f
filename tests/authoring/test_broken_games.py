"""The fuzzer fails each of these games, with a short record."""

import dataclasses
import json
import time

import pytest

import kiddfly
from kidd_envs.rules import common
from kiddfly.authoring import compiled
from kiddfly.compiler.numba_callees import MAX_LAPS
from kiddfly.engine.kernels import kernel
from kiddfly.fuzz import fuzz
from tests.helpers import run_command
from tests.nim import OWN_TEXT, SOURCE, nim_from, place_of, write_nim

pytestmark = pytest.mark.slow

COUNT = "state.moves += 1"
LOOP = (COUNT, f"{COUNT}\n    while state.moves == 3 and action == 1:\n        pass")
PAST_THE_END = (COUNT, f"{COUNT}\n    state.taken[state.moves] += 0")


def failure_of(folder, *edits, source=SOURCE + OWN_TEXT, **settings):
    file = write_nim(folder, *edits, source=source)
    return file, fuzz(nim_from(file), 200, checked=True, **settings).failure


@pytest.mark.parametrize("source", [SOURCE, SOURCE + OWN_TEXT])
def test_the_sound_game_passes(source, tmp_path):
    assert failure_of(tmp_path, source=source)[1] is None


BROKEN = [
    (("    def read_position", "    def unused"), "unknown field 'x'", 0),
    (
        (COUNT, "state.moves += 1 + 2 * np.random.randint(0, 2) * (state.moves < 3)"),
        "another game the second time",
        0,
    ),
    (
        (
            "    def write_position",
            "    def action_texts(self):\n        return list('aab')\n\n    def write_position",
        ),
        "the same text",
        0,
    ),
    (
        (
            "num_actions=3,",
            'num_actions=3, table_dtype=kit.record_dtype(("n", np.int8)),',
            COUNT,
            f"{COUNT}\n    table.n = 1",
            "    def write_position",
            "    def fill_table(self, table):\n        pass\n\n    def write_position",
        ),
        "writes in the table",
        1,
    ),
    (("num_actions=3,", "num_actions=3, endings={1: 'won'},"), "the ending 0 has no name", 3),
    (('in "xo"', 'in "ox"'), "taken came back changed", 1),
    ((', "moves": state.moves}', "}"), "moves, player came back changed", 1),
    (("fields[key], 0, HEAP", "fields[key], 0, 2"), "from 0 to 2", 1),
    (('fields.get("moves", "0")', 'fields["turns"]'), "KeyError", 0),
    (("taken[seat]", "taken[0]"), "shows every seat the same", 3),
    (("taken[seat]", "taken[state.player]"), "shows every seat the same", 3),
    (("view.heap[0] = heap_left(state)", "view.heap[0] = 0"), "look the same", 4),
    (("view.own[0] = state.taken[seat]", "pass"), "does not write all of the part own", 0),
    (("taken[seat]", "taken[seat] * 4"), "in the part own: 12 is not from 0 to 9", 2),
    (
        ("out[state.player], out[1 - state.player] = -1, 1", "return (1, -1)"),
        "write them into out",
        3,
    ),
]


@pytest.mark.parametrize(("edits", "cause", "most_steps"), BROKEN, ids=[case[1] for case in BROKEN])
def test_it_fails_with_a_short_record(edits, cause, most_steps, tmp_path):
    _, failure = failure_of(tmp_path, *edits)
    assert cause in failure.message
    assert len(failure.record.steps) <= most_steps
    failure.record.final_state()


def test_a_game_may_say_that_its_seats_see_alike(tmp_path):
    declared = (
        "class Nim(kit.Definition):",
        "class Nim(kit.Definition):\n    seats_see_alike = True",
    )
    assert failure_of(tmp_path, "taken[seat]", "taken[0]", *declared)[1] is None


def test_a_game_that_never_pays_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="none of 200 finished games of nim_v0 paid"):
        assert failure_of(tmp_path, "= -1, 1", "= 0, 0")[1] is None


class PlainNim:
    truncated = False

    def __init__(self, game):
        self.taken, self.mover = [0, 0], 0

    @property
    def player(self):
        return self.mover if sum(self.taken) < 9 else None

    def legal(self):
        return [f"action {n}" for n in range(min(3, 9 - sum(self.taken)))]

    def apply(self, text):
        self.taken[self.mover] += int(text[-1]) + 1
        self.mover = 1 - self.mover

    def returns(self):
        return [-1 if seat == self.mover else 1 for seat in range(2)]

    def observation(self, seat):
        return [9 - sum(self.taken), self.taken[seat]]


class PartlySeenNim(PlainNim):
    def observation(self, seat):
        return {"own": self.taken[seat]}


@pytest.mark.parametrize("reference", [PlainNim, PartlySeenNim])
def test_observations_are_compared_with_a_reference(reference, tmp_path):
    assert failure_of(tmp_path, reference=reference)[1] is None
    _, failure = failure_of(tmp_path, "taken[seat]", "taken[1 - seat]", reference=reference)
    assert "the observations differ in the part own" in failure.message
    assert len(failure.record.steps) == 1


def test_a_bounds_failure_names_its_line(tmp_path):
    file, failure = failure_of(tmp_path, *PAST_THE_END)
    assert (failure.found_by, len(failure.record.steps)) == ("bounds check", 2)
    assert place_of(file, "taken[state.moves]", "apply_action") in failure.message


def test_an_exception_in_a_rule_names_its_line(tmp_path):
    file, failure = failure_of(tmp_path, COUNT, f"{COUNT}\n    assert state.moves < 3, 'too long'")
    assert "too long" in failure.message
    assert place_of(file, "assert", "apply_action") in failure.message


def test_an_endless_loop_is_named_and_its_record_stops_short_of_it(tmp_path):
    file, failure = failure_of(tmp_path, *LOOP)
    assert "loops for ever" in failure.message
    assert f'File "{file}"' in failure.message
    assert "in apply_action" in failure.message
    assert failure.record.final_state().to_text().endswith("moves=2")
    assert "After one more step, `player 0: action 1`" in failure.record.note


def test_an_endless_game_is_recorded_up_to_where_it_was_trapped(tmp_path):
    stuck = ("+= action + 1", "+= (action + 1) * (heap_left(state) != 5)")
    _, failure = failure_of(tmp_path, *stuck, source=SOURCE)
    assert "the game never ends: it is not over after 1,000,000 steps" in failure.message
    assert failure.record.final_state().observation(0)[0] == 5
    assert len(failure.record.steps) <= 4


def test_a_game_is_held_to_its_longest_game(tmp_path):
    promise = "\n    def longest_game(self):\n        return 5, 0\n"
    _, failure = failure_of(tmp_path, source=SOURCE + promise)
    assert "outlasts longest_game" in failure.message


@pytest.mark.parametrize("edits", [LOOP, PAST_THE_END, ("+= action + 1", "+= 0")])
def test_the_command_exits_with_1_and_checks_its_record_again(edits, tmp_path):
    write_nim(tmp_path, *edits, name="mine")
    failed = run_command("fuzz", "mine:nim_v0", "--seconds", 5, "--json", cwd=tmp_path)
    failure = json.loads(failed.stdout)["failure"]
    assert failed.returncode == 1
    again = ("fuzz", "mine:nim_v0", "--replay", failure["record"])
    replayed = run_command(*again, cwd=tmp_path)
    assert replayed.returncode == 1
    assert failure["message"].partition(":")[0] in replayed.stdout
    write_nim(tmp_path, name="mine")
    assert run_command(*again, cwd=tmp_path).returncode == 0


def test_a_job_gives_up_soon_after_the_time_is_up():
    report = fuzz("loyal_captain_v0", seconds=0.01, checked=True, invariant=wait_at_the_end)
    assert report.games == 1


def wait_at_the_end(state):
    time.sleep(2.1 * state.is_terminal())


def test_options_that_were_not_set_are_shrunk_too():
    @compiled
    def no_limit_please(state, table):
        return common.is_truncated(state) * 77

    stock = kiddfly.core.registry.find_definition("loyal_captain_v0")
    rules = dataclasses.replace(stock.rules, check=no_limit_please)
    game = kiddfly.Game(type("Faulty", (stock,), {"rules": rules}), {})
    record = fuzz(game, vary=True, checked=True).failure.record
    assert (record.game.options["max_turns"], len(record.steps)) == (1, 1)
    assert record.game.options["deck"].name == "galley"
    kept = fuzz(game, options={"max_turns": 9}, checked=True).failure.record
    assert (kept.game.options["max_turns"], len(kept.steps)) == (9, 9)


def test_a_long_for_loop_is_not_taken_for_an_endless_one():
    source = {"__name__": __name__}
    body = "        total += lap % 3\n" * 40  # so long that Python splits the loop's first step
    exec(
        f"def laps(count):\n    total = 0\n    for lap in range(count):\n{body}    return total",
        source,
    )
    laps = compiled(source["laps"])

    def run(count: int) -> int:
        return laps(count)

    assert kernel(None, run, watched=True)(3 * MAX_LAPS) == 40 * 3 * MAX_LAPS
