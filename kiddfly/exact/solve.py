"""Solve a game: find its positions, and then their values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kiddfly.core.game import Game, State
from kiddfly.core.loading import as_game
from kiddfly.errors import InputError
from kiddfly.exact.graph import Graph, Progress, checked_progress, checksum, explore
from kiddfly.exact.haste import best_moves, iterate_delays
from kiddfly.exact.horizon import order_within_turns
from kiddfly.exact.index import MAX_POSITIONS, Index
from kiddfly.exact.iteration import iterate_values
from kiddfly.exact.merging import Merging, require_solvable, turns_left
from kiddfly.exact.retrograde import retrograde, reverse
from kiddfly.exact.room import TooLargeError
from kiddfly.exact.solution import Solution
from kiddfly.exact.tablebase import Tablebase
from kiddfly.support.checks import real_number, whole_number

DEFAULT_MAX_POSITIONS, DEFAULT_TOLERANCE = 50_000_000, 1e-7

_FEW_TURNS = 30
_CHECKED_AT_ONCE = 4096


def solve(
    start: Game | State | str,
    *,
    max_positions: int = DEFAULT_MAX_POSITIONS,
    tolerance: float = DEFAULT_TOLERANCE,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> Solution:
    """Compute perfect play for every position that can be reached from a starting position.

    The game must have one player, or be a two-player zero-sum game. The guide is docs/solving.md.

    Args:
        start: A Game or a game's id, to solve the whole game. A State or its text, to solve only
            what can follow from that position.
        max_positions: The maximum number of positions to store.
        tolerance: In a game with chance, the largest error allowed in a value.
        progress: A callback that is given the name of the current stage, the work done in it and
            its total work.
        options: The game's options, as for `load_game`. Leave them out if `start` is a State.

    Raises:
        InputError: The game is of another kind, or its positions do not fit in `max_positions` or
            in memory.
    """
    state, progress = _start_of(start, options), checked_progress(progress)
    require_solvable(state.game)
    max_positions = whole_number("max_positions", max_positions, 1, MAX_POSITIONS)
    tolerance = real_number("tolerance", tolerance, 1e-12, 0.01)
    try:
        return Solution(_tablebase(state, max_positions, tolerance, progress))
    except MemoryError:
        pass  # raised outside, so that the traceback does not keep all that memory in use
    raise TooLargeError(f"the memory at hand ran out while solving {state.game}")


def _start_of(start: Game | State | str, options: dict[str, Any]) -> State:
    if isinstance(start, State):
        if options:
            raise InputError(f"a State has its game's options already, so leave out {min(options)}")
        if start.internal.forfeiter is not None:
            raise InputError("a game that was forfeited cannot be solved")
        return start.clone()
    if isinstance(start, str) and len(words := start.split()) > 1:
        return as_game(words[0].lower(), **options).state_from_text(start)
    return as_game(start, **options).new_initial_state()


def _tablebase(start: State, max_positions: int, tolerance: float, progress: Progress) -> Tablebase:
    merging, index, graph = _explored(start, max_positions, progress)
    code, has_dice = checksum(graph), start.game.max_chance_outcomes() > 0
    if has_dice:
        values, tolerance = iterate_values(graph, tolerance, progress)
        graph = best_moves(graph, values, tolerance)
        delays = iterate_delays(graph, values, progress)
    backward = reverse(graph, progress)
    del graph  # its memory is needed
    known = retrograde(backward, progress)
    if has_dice:
        known = known._replace(values=values, delays=delays)
    del backward
    tablebase = Tablebase(merging, start, index, known, tolerance if has_dice else 0.0, code)
    if tablebase.layers is not None:  # now, while there is a progress bar
        tablebase.layers.extend(int(turns_left(start.game, start.internal.records)[0]), progress)
    return tablebase


def _explored(start: State, max_positions: int, progress: Progress) -> tuple[Merging, Index, Graph]:
    """The turn count is set aside, unless that would change a value or take more room."""
    game, records = start.game, start.internal.records
    try:
        index, graph = explore(merging := Merging(game, True), records, max_positions, progress)
        if _count_can_be_set_aside(merging, index, graph, progress):
            return merging, index, graph
        del index, graph
    except TooLargeError:
        if turns_left(game, records)[0] > _FEW_TURNS:
            raise
    merging = Merging(game, sets_count_aside=False)
    return merging, *explore(merging, records, max_positions, progress)


def _count_can_be_set_aside(
    merging: Merging, index: Index, graph: Graph, progress: Progress
) -> bool:
    if merging.counter is None or not merging.ignores_a_limit:
        return True
    sizes = np.abs(graph.payoffs[graph.payoffs != 0])
    if (sizes != sizes[:1]).any() and not merging.game.max_chance_outcomes():
        return False  # where a win would come too late, a smaller one might come in time
    if merging.game.max_chance_outcomes() and order_within_turns(graph) is None:
        return False
    if merging.counter.limit_pays_nothing:
        return True
    for first in range(0, len(index), _CHECKED_AT_ONCE):
        progress("Checking the turn limit", first, len(index))
        if not merging.limit_is_only_a_draw(index.states(slice(first, first + _CHECKED_AT_ONCE))):
            return False
    return True
