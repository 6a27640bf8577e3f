"""Alpha-beta search for two players and no chance, deepening step by step.

Values are those of the player at the root, and the other is taken to want the opposite. The
plugged-in bot, which is this module or `minimax`, says how a leaf is judged and when to stop.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.bits import scale
from kiddfly.compiler.memory import copy_into, fill_bytes, same_bytes
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine import play
from kiddfly.engine.kernels import Floats, States, plug_in
from kiddfly.engine.lookahead import NONE, estimate_returns, next_legal
from kiddfly.engine.rules import TERMINAL, Record, Rules, record_dtype, rules
from kiddfly.engine.streams import Stream, scramble

FRAME = record_dtype(
    ("lower", np.float64),  # the window
    ("upper", np.float64),
    ("value", np.float64),  # the best so far
    ("best", np.int32),
    ("first", np.int32),  # the action that is tried before the others
    ("current", np.int32),
    ("row", np.int32),  # where the position belongs among the entries
    ("left", np.int32),  # the depth to go
    ("maximises", np.bool_),
)
ENTRY = record_dtype(
    ("lower", np.float64),  # bounds on the value
    ("upper", np.float64),
    ("best", np.int32),
    ("depth", np.int32),  # 0 marks an empty row
)
PROGRESS = record_dtype(
    ("depth", np.int64),  # of the search under way, or 0 if there is none
    ("ply", np.int64),
    ("steps", np.int64),  # since the last pause
    ("judged", np.int64),  # leaves, in all the searches for this decision
)

# Beyond any evaluation. The unused depth is added, so that a win is hurried and a loss put off.
PROVED = 1e12

_ROOT = 0
_MAX_TABLE_BITS = 16
_STEPS_BETWEEN_PAUSES = 500_000
_BYTE = np.dtype(np.uint8)
_HASH_FACTOR = np.uint64(0x100000001B3)  # FNV's


class Search(NamedTuple):
    path: States
    frames: Annotated[Any, FRAME, 1]
    """With `path`, the stack, which has a row for each ply."""
    known: States
    entries: Annotated[Any, ENTRY, 1]
    """With `known`, the transposition table."""
    progress: Annotated[Any, PROGRESS, 1]
    depth: int


class Workspace(NamedTuple):
    search: Search
    returns: Floats


def new_search(rules: Rules, depth: int, table_bits: int) -> Search:
    """Each step of depth may take two plies, where a move takes two decisions."""
    rows = 2 ** min(table_bits, _MAX_TABLE_BITS)
    stack = np.zeros(2 * depth + 1, rules.state_dtype), np.zeros(2 * depth, FRAME)
    table = np.zeros(rows, rules.state_dtype), np.zeros(rows, ENTRY)
    return Search(*stack, *table, np.zeros(1, PROGRESS), depth)


def new_workspace(rules: Rules, players: int, depth: int, explains: bool) -> Workspace:
    return Workspace(new_search(rules, depth, depth + 2), np.zeros(players))


@compiled
def goes_on(state: Record, table: Record, chooser: int) -> bool:
    """Whether the last action takes no depth, as it only began a move."""
    return False


@compiled
def estimate(
    state: Record, table: Record, place: int, chooser: int, seat: int, work: Workspace
) -> float:
    estimate_returns(state, table, work.returns)
    return float(work.returns[seat])


@compiled
def is_deep_enough(work: Workspace) -> bool:
    return False


@compiled
def _fingerprint(states: Any, index: int) -> Stream:
    code = np.uint64(0)
    for byte in states[index : index + 1].view(_BYTE):
        code = code * _HASH_FACTOR + byte
    return scramble(code)


@compiled
def _leaf_value(state: Record, value: float, depth: int) -> float:
    if rules.current_player(state) == TERMINAL and value != 0:
        return PROVED + depth if value > 0 else -PROVED - depth
    return value


@compiled
def _open(frame: Record, first: int, maximises: bool, left: int) -> None:
    frame.first = frame.current = frame.best = first
    frame.maximises, frame.left = maximises, left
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
def _recall(work: Search, ply: int) -> None:
    """Try first what was best here before, or close the frame if its value is known well enough.

    Only a search of just this depth can stand in, so the table never changes a result.
    """
    frame = work.frames[ply]
    entry = work.entries[frame.row]
    if entry.depth == 0 or not same_bytes(work.known[frame.row], work.path[ply]):
        return
    frame.first = frame.current = frame.best = entry.best
    if entry.depth != frame.left:
        return
    if entry.lower >= frame.upper or entry.lower == entry.upper:
        frame.value, frame.current = entry.lower, NONE
    elif entry.upper <= frame.lower:
        frame.value, frame.current = entry.upper, NONE


@compiled
def _remember(work: Search, ply: int) -> None:
    frame = work.frames[ply]
    entry = work.entries[frame.row]
    copy_into(work.known[frame.row], work.path[ply])
    entry.depth, entry.best = frame.left, frame.best
    entry.lower = frame.value if frame.value > frame.lower else -np.inf
    entry.upper = frame.value if frame.value < frame.upper else np.inf


@compiled
def _likely_best(state: Record, table: Record, frame: Record) -> int:
    """What was best in the last position at this ply often is again, if it is legal."""
    is_legal = play.is_legal(state, table, int(frame.best))
    return int(frame.best) if is_legal else next_legal(state, table, NONE)


@compiled
def _search(table: Record, place: int, work: Any) -> bool:
    """Go on until the root's frame has the best action and its value, or return False to pause."""
    search = work.search
    path, frames, done = search.path, search.frames, search.progress[0]
    seat, ply = rules.current_player(path[_ROOT]), done.ply
    while ply != _ROOT or frames[_ROOT].current != NONE:
        done.steps += 1
        if done.steps > _STEPS_BETWEEN_PAUSES:
            done.ply, done.steps = ply, 0
            return False
        frame = frames[ply]
        if frame.current == NONE:
            _remember(search, ply)
            value = frame.value
            ply -= 1
        else:
            child, chooser = path[ply + 1], rules.current_player(path[ply])
            copy_into(child, path[ply])
            rules.apply_action(child, table, int(frame.current))
            player = rules.current_player(child)
            has_room = ply + frame.left < len(frames)
            left = frame.left - 1 + (has_room and plug_in.goes_on(child, table, chooser))
            if left > 0 and player != TERMINAL:
                ply += 1
                frames[ply].lower, frames[ply].upper = _window(frame)
                frames[ply].row = scale(_fingerprint(path, ply), len(search.entries))
                _open(frames[ply], _likely_best(child, table, frames[ply]), player == seat, left)
                _recall(search, ply)
                continue
            value = plug_in.estimate(child, table, place, chooser, seat, work)
            value = _leaf_value(child, value, left)
            done.judged += 1
        _report(path[ply], table, frames[ply], value)
    done.ply = _ROOT
    return True


@compiled_once
def choose(state: Record, table: Record, place: int, stream: Stream, work: Any) -> int:
    search = work.search
    root, done = search.frames[_ROOT], search.progress[0]
    if done.depth == 0:
        fill_bytes(search.entries, 0)
        fill_bytes(search.frames, 0)
        copy_into(search.path[_ROOT], state)
        root.lower, root.upper, done.depth, done.judged = -np.inf, np.inf, 1, 0
        # The first action keeps its place against equals, so this is how the seed breaks ties.
        _open(root, play.random_action(state, table, stream)[0], True, 1)
    # Each shallower search fills the table with the actions to try first in the next.
    while _search(table, place, work):
        if done.depth == search.depth or abs(root.value) >= PROVED or plug_in.is_deep_enough(work):
            done.depth = 0
            return int(root.best)
        done.depth += 1
        _open(root, root.best, True, done.depth)
    return play.UNFINISHED


@compiled
def explain(
    state: Record, table: Record, work: Any, chosen: int, weights: Any, returns: Any
) -> bool:
    """Pruning leaves the other actions' values unknown, so the chosen one has all the weight."""
    value, seat = work.search.frames[_ROOT].value, rules.current_player(state)
    is_proved: bool = abs(value) >= PROVED
    weights[chosen], value = 1, np.sign(value) if is_proved else value
    for each in range(len(returns)):
        returns[each] = value if each == seat else -value
    return is_proved
