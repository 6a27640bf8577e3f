"""A game as a newcomer might write it, as source text into which a test plants a mistake."""

import itertools
import runpy

import kiddfly

SOURCE = """\
import numpy as np
from kiddfly import authoring as kit
from kiddfly.authoring import compiled

HEAP = 9


@compiled
def heap_left(state):
    return HEAP - state.taken[0] - state.taken[1]


@compiled
def current_player(state):
    return state.player if heap_left(state) else kit.TERMINAL


@compiled
def legal_actions(state, table):
    return ((1 << min(heap_left(state), 3)) - 1,)


@compiled
def apply_action(state, table, action):
    state.taken[state.player] += action + 1
    state.moves += 1
    state.player = 1 - state.player


@compiled
def observe(state, table, seat, view):
    view.heap[0] = heap_left(state)
    view.own[0] = state.taken[seat]


@compiled
def returns(state, table, out):
    if not heap_left(state):
        out[state.player], out[1 - state.player] = -1, 1


class Nim(kit.Definition):
    rules = kit.Rules(
        name="nim_v0",
        state_dtype=kit.record_dtype(
            ("taken", np.int8, (2,)), ("moves", np.int8), ("player", np.int8)
        ),
        observation=[kit.Part("heap", (1,), HEAP, ""), kit.Part("own", (1,), HEAP, "")],
        num_actions=3,
        current_player=current_player,
        legal_actions=legal_actions,
        apply_action=apply_action,
        observe=observe,
        returns=returns,
    )
"""

OWN_TEXT = """
    def write_position(self, state):
        return {"x": state.taken[0], "o": state.taken[1], "moves": state.moves}

    def read_position(self, fields, state):
        state.taken = [kit.read_number(key, fields[key], 0, HEAP) for key in "xo"]
        state.moves = kit.read_number("moves", fields.get("moves", "0"), 0, HEAP)
        state.player = state.moves % 2
"""

_numbers = itertools.count()


def write_nim(folder, *edits, source=SOURCE, name=None):
    """`edits` are old and new texts in turn. Python remembers a file's lines, so each is new."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    (file := folder / f"{name or f'nim{next(_numbers)}'}.py").write_text(source)
    return file


def nim_from(file):
    return kiddfly.Game(runpy.run_path(str(file))["Nim"], {})


def place_of(file, text, function):
    """How an error should name the line that holds this text."""
    [line] = [n for n, code in enumerate(file.read_text().splitlines(), 1) if text in code]
    return f'File "{file}", line {line}, in {function}'


DESCRIBED = (
    "class Nim(kit.Definition):\n",
    """\
@compiled
def describe(state, table, seat, view):
    heap = view.heap[0, 0]
    heap.present, heap.to_move = 1, seat == state.player
    heap.left[heap_left(state)] = 1


class Nim(kit.Definition):
""",
    "        returns=returns,\n",
    """\
        returns=returns,
        description=[kit.Entities("heap", 1, 1, ["to_move", "left[10]"])],
        describe=describe,
""",
)
"""The edits that fill the hook for a description."""
