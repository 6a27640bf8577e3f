"""A mistake in compiled code is told in a few lines: where it is, and what it is."""

import pytest

import kiddfly
from kiddfly.fuzz import fuzz
from tests.helpers import legal, play, run_command
from tests.nim import nim_from, place_of, write_nim

pytestmark = pytest.mark.slow

COUNT = "state.moves += 1"
# The edits, a text on the line that is to be named, its function, and the cause.
MISTAKES = [
    (
        ("view.own[0] = state.taken[seat]", "view.own[:] = state.taken[:1]"),
        "own[:]",
        "observe",
        "copy_into",
    ),
    (("view.own[0] =", "view.own ="), "view.own", "observe", "needs an index"),
    (
        (
            "return state.player if heap_left(state) else kit.TERMINAL",
            "if heap_left(state):\n        return state.player",
        ),
        "def current_p",
        "current_player",
        "returned nothing",
    ),
    ((COUNT, "state.movs += 1"), "movs", "apply_action", "no field movs; did you mean moves?"),
    ((COUNT, "state.movs = 1"), "movs", "apply_action", "no field movs; did you mean moves?"),
    ((COUNT, 'state["movs"] += 1'), "movs", "apply_action", "no field movs"),
    (("view.own[0]", "view.mine[0]"), "mine", "observe", "its fields are heap, own"),
    (("HEAP - state.taken[0]", "HEAP - state.took[0]"), "took", "heap_left", "no field took"),
    ((" - 1,)", " - 1)"), "def legal_actions", "legal_actions", "a tuple of bitmasks"),
    (
        ("return state.player if", "return 0.5 if"),
        "def current_p",
        "current_player",
        "whole number",
    ),
    (
        ("HEAP = 9", "HEAP, SIZES = 9, [1, 2, 3]", "action + 1", "SIZES[action]"),
        "SIZES[",
        "apply_action",
        "SIZES, a list",
    ),
    (("@compiled\ndef heap_left", "def heap_left"), "def heap_left", "heap_left", "@compiled"),
    (("@compiled\ndef returns", "def returns"), "def returns", "returns", "@compiled"),
    ((COUNT, "state.moves += STEP"), "STEP", "apply_action", "the name STEP is not defined"),
    ((COUNT, "state.moves += np.ones(3, np.int8)[0]"), "np.ones", "apply_action", "cannot make"),
    ((COUNT, 'state.moves += "one"'), '"one"', "apply_action", "cannot take"),
    ((COUNT, "state.moves[0] += 1"), "moves[0]", "apply_action", "cannot be indexed"),
    ((COUNT, "heap_left(state, 1)"), "(state, 1)", "apply_action", "too many"),
    ((COUNT, "apply_action(state, table, 0)"), "def apply_action", "apply_action", "call itself"),
    (
        ("(state, table, seat, view)", "(state, seat, view)"),
        "def observe",
        "observe",
        "(state, table, seat, view)",
    ),
]


@pytest.mark.parametrize(
    ("edits", "line", "function", "cause"), MISTAKES, ids=[m[3] for m in MISTAKES]
)
def test_a_mistake_names_its_line_and_its_cause(edits, line, function, cause, tmp_path):
    file = write_nim(tmp_path, *edits)
    with pytest.raises(kiddfly.InputError) as raised:
        fuzz(nim_from(file), 1, checked=True)
    message = str(raised.value)
    assert message.startswith(place_of(file, line, function)), message
    assert cause in message
    assert len(message.splitlines()) == 3
    assert len(message) < 600


def test_a_game_needs_no_table_no_texts_and_no_reset(tmp_path):
    game = nim_from(write_nim(tmp_path))
    state = play(game.new_initial_state(), "action 2", "action 0")
    assert state.to_text() == "nim_v0 taken=3,1 moves=2 player=0"
    assert game.state_from_text("nim_v0 Taken=3,1 moves=2") == state
    assert legal(state) == {"action 0", "action 1", "action 2"}
    assert "taken: 3,1" in state.render()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("player=5", "nobody can act"),
        ("taken=9,9", "nobody can act|cannot play on"),
        ("taken=1", "taken must have 2 numbers"),
        ("moves=300", "-128 to 127"),
        ("heap=3", "unknown field"),
    ],
)
def test_the_default_text_refuses_what_the_rules_cannot_play(fields, cause, tmp_path):
    game = nim_from(
        write_nim(tmp_path, "min(heap_left(state), 3)", "min(max(heap_left(state), 0), 3)")
    )
    with pytest.raises(kiddfly.InputError, match=cause):
        game.state_from_text(f"nim_v0 {fields}")


def test_the_default_table_holds_the_options_that_fit_it(tmp_path):
    options = "{'n': kit.IntegerOption(5, 1, 300), 'side': kit.ChoiceOption('b', ('a', 'b'))}"
    table = 'table_dtype=kit.record_dtype(("n", np.int8), ("side", np.int8)),'
    edits = ["    rules = kit", f"    valid_options = {options}\n    rules = kit"]
    game = nim_from(write_nim(tmp_path, *edits, "num_actions=3,", f"num_actions=3, {table}"))
    assert game.internal.tables.tolist() == [(5, 1)]
    with pytest.raises(kiddfly.InputError, match="n=200 does not fit the table's int8"):
        kiddfly.Game(type(game.definition), {"n": 200})


def test_every_command_takes_a_file_that_is_not_installed(tmp_path):
    write_nim(tmp_path, name="mine")
    for command, *rest in [
        ["fuzz", "--games", 200],
        ["rollout", "--games", 10],
        ["solve"],
        ["grade", "random"],
        ["compare", "mcts:50", "random"],
        [
            "arena",
            "random",
            "greedy",
            "--games",
            4,
            "--records",
            "games",
            "--workers",
            2,
            "--processes",
        ],
    ]:
        finished = run_command(command, "mine:nim_v0", *rest, cwd=tmp_path)
        assert finished.returncode == 0, (command, finished.stderr)
    record = next((tmp_path / "games").glob("*.json"))
    assert "--game" in run_command("replay", record, cwd=tmp_path).stderr
    assert "Returns" in run_command("replay", record, "--game", "mine:nim_v0", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("name", "edits", "cause"),
    [
        ("mine:nim_v0", (COUNT, "state.movs += 1"), "did you mean moves?"),
        ("mine:nim_v0", ("HEAP = 9", "HEAP = 9 +"), "SyntaxError"),
        ("mine:nim_v0", ("HEAP = 9", "HEAP = nine"), "line 5, in <module>"),
        ("mine:nim_v0", ('"own", (1,)', '"own", 1'), "shape of own must be a tuple"),
        ("mine:nim_v0", ('"own", (1,), HEAP', '"own", (1,), 300'), "up to 127"),
        (
            "mine:nim_v0",
            ("num_actions=3,", "num_actions=3, count_tickets=returns,"),
            "also need num_outcomes, apply_outcome",
        ),
        (
            "mine:nim_v0",
            ("    rules = kit", "    valid_options = {'heap': 9}\n    rules = kit"),
            "must be an Option",
        ),
        (
            "mine:nim_v0",
            ("    rules = kit", "    action_texts = list('abc')\n    rules = kit"),
            "must be a method",
        ),
        ("mine:nim_v0", ("Nim(kit.Definition)", "Nim"), "no subclass of Definition"),
        ("mine.py:nim_v0", (), "leave out the .py"),
        ("mine:chess_v0", (), "nim_v0"),
    ],
)
def test_the_command_tells_it_in_a_few_lines(name, edits, cause, tmp_path):
    write_nim(tmp_path, *edits, name="mine")
    finished = run_command("fuzz", name, cwd=tmp_path)
    assert finished.returncode == 2
    assert cause in finished.stderr
    assert len(finished.stderr.splitlines()) <= 3


def test_a_player_that_the_compiler_cannot_prove_is_returned_serves_everywhere(tmp_path):
    usual, going_on = MISTAKES[2][0]
    over = "\n    if not heap_left(state):\n        return kit.TERMINAL"
    game = nim_from(write_nim(tmp_path, usual, going_on + over))
    assert game.new_initial_state().legal_actions() == [0, 1, 2]
    assert kiddfly.BatchEnv(game, 2).reset().action_mask.all()
    assert kiddfly.rollouts(game, 3, 0, dataset=True).dataset.terminated.sum() == 3
