"""Alpha-beta search, `effort` decisions deep, for two players and no chance.

Values are those of the player at the root, and the other is taken to want the opposite. The first
rows of `scratch` and `nodes` are the stack, one for each ply, and the rest the transposition table.
"""

from typing import Any

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.bits import copy_into, same_bytes, scale
from kiddfly.engine.rules import TERMINAL, Record, record_dtype, rules
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.engine.streams import Stream, scramble
from kiddfly.game import Game
from kiddfly.policies.bots.lookahead import NONE, estimate_returns, next_legal

NODE = record_dtype(
    ("lower", np.float64),  # on the stack, the window; in the table, bounds on the value
    ("upper", np.float64),
    ("value", np.float64),  # the best so far
    ("best", np.int32),
    ("first", np.int32),  # the action that is tried before the others
    ("current", np.int32),
    ("depth", np.int32),  # in the table, 0 marks an empty row
    ("row", np.int32),  # where the position belongs in the table
    ("maximises", np.bool_),
)

# Beyond any evaluation. The unused depth is added, so that a win is hurried and a loss put off.
PROVED = 1e12

_ROOT = 0
_MAX_TABLE_BITS = 16
_HASH_FACTOR = np.uint64(0x100000001B3)  # FNV's


def room(game: Game, effort: int) -> tuple[int, int]:
    rows = effort + 1 + 2 ** min(effort + 2, _MAX_TABLE_BITS)
    return rows, rows


@compiled
def _fingerprint(states: Any, index: int) -> Stream:
    code = np.uint64(0)
    for byte in states[index : index + 1].view(np.uint8):
        code = code * _HASH_FACTOR + byte
    return scramble(code)


@compiled
def _leaf_value(state: Record, table: Record, seat: int, depth: int, returns: Any) -> float:
    estimate_returns(state, table, returns)
    value: float = returns[seat]
    if rules.current_player(state) == TERMINAL and value != 0:
        return PROVED + depth if value > 0 else -PROVED - depth
    return value


@compiled
def _open(frame: Record, first: int, maximises: bool) -> None:
    frame.first = frame.current = frame.best = first
    frame.maximises = maximises
    frame.value = -np.inf if maximises else np.inf


@compiled
def _window(frame: Record) -> tuple[float, float]:
    """What is left of the frame's window, given its best so far."""
    if frame.maximises:
        return max(frame.lower, frame.value), frame.upper
    return frame.lower, min(frame.upper, frame.value)


@compiled
def _report(state: Record, table: Record, frame: Record, value: float) -> None:
    """Take the value of the current action, and go on to the next, or to NONE if none matters."""
    if value > frame.value if frame.maximises else value < frame.value:
        frame.value, frame.best = value, frame.current
    lower, upper = _window(frame)
    action = next_legal(state, table, NONE if frame.current == frame.first else frame.current)
    if action == frame.first:
        action = next_legal(state, table, action)
    frame.current = action if lower < upper else NONE


@compiled
def _recall(scratch: Any, nodes: Any, ply: int, depth: int) -> None:
    """Try first what was best here before, or close the frame if its value is known well enough.

    Only a search of just this depth can stand in, so the table never changes a result.
    """
    frame = nodes[ply]
    entry = nodes[frame.row]
    if entry.depth == 0 or not same_bytes(scratch[frame.row], scratch[ply]):
        return
    frame.first = frame.current = frame.best = entry.best
    if entry.depth != depth:
        return
    if entry.lower >= frame.upper or entry.lower == entry.upper:
        frame.value, frame.current = entry.lower, NONE
    elif entry.upper <= frame.lower:
        frame.value, frame.current = entry.upper, NONE


@compiled
def _remember(scratch: Any, nodes: Any, ply: int, depth: int) -> None:
    frame = nodes[ply]
    entry = nodes[frame.row]
    copy_into(scratch[frame.row], scratch[ply])
    entry.depth, entry.best = depth, frame.best
    entry.lower = frame.value if frame.value > frame.lower else -np.inf
    entry.upper = frame.value if frame.value < frame.upper else np.inf


@compiled
def _search(table: Record, depth: int, first_row: int, scratch: Any, nodes: Any) -> None:
    """From the open frame at the root, which is left with the best action and its value."""
    seat, ply = rules.current_player(scratch[_ROOT]), _ROOT
    # The deepest ply is only ever a leaf, which needs no frame.
    returns = nodes[first_row - 1 : first_row].view(np.float64)[:2]
    while ply != _ROOT or nodes[_ROOT].current != NONE:
        frame = nodes[ply]
        if frame.current == NONE:
            _remember(scratch, nodes, ply, depth - ply)
            value = frame.value
            ply -= 1
        else:
            child, left = scratch[ply + 1], depth - ply - 1
            copy_into(child, scratch[ply])
            rules.apply_action(child, table, int(frame.current))
            player = rules.current_player(child)
            if left > 0 and player != TERMINAL:
                ply += 1
                nodes[ply].lower, nodes[ply].upper = _window(frame)
                rows = len(nodes) - first_row
                nodes[ply].row = first_row + scale(_fingerprint(scratch, ply), rows)
                _open(nodes[ply], next_legal(child, table, NONE), player == seat)
                _recall(scratch, nodes, ply, left)
                continue
            value = _leaf_value(child, table, seat, left, returns)
        _report(scratch[ply], table, nodes[ply], value)


@compiled_once
def choose(
    state: Record, table: Record, stream: Stream, effort: int, scratch: Any, nodes: Any
) -> int:
    """The value is left in `nodes[0].value`."""
    for row in range(len(nodes)):
        nodes[row].depth = 0
    copy_into(scratch[_ROOT], state)
    root = nodes[_ROOT]
    root.lower, root.upper = -np.inf, np.inf
    # The first action keeps its place against equals, so this is how the seed breaks ties.
    root.best = play.random_action(state, table, stream)[0]
    # Each shallower search fills the table with the actions to try first in the next.
    for depth in range(1, effort + 1):
        _open(root, root.best, True)
        _search(table, depth, effort + 1, scratch, nodes)
        if abs(root.value) >= PROVED:
            break
    return int(root.best)
