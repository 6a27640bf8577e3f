"""Solve a game: find its positions, and then their values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kiddfly.errors import InputError
from kiddfly.game import Game, as_game
from kiddfly.solver.graph import Graph, Progress, checksum, explore, quietly
from kiddfly.solver.index import MAX_POSITIONS, Index
from kiddfly.solver.iteration import iterate_delays, iterate_values, least_tolerance
from kiddfly.solver.merging import Merging, limit_of, require_solvable, turns_left
from kiddfly.solver.retrograde import NO_END, retrograde
from kiddfly.solver.room import TooLargeError
from kiddfly.solver.solution import Solution
from kiddfly.solver.tablebase import Outlook, Tablebase
from kiddfly.state import State
from kiddfly.support.checks import real_number, whole_number

DEFAULT_MAX_POSITIONS, DEFAULT_TOLERANCE = 50_000_000, 1e-7

_FEW_TURNS = 30
_SAMPLED_POSITIONS = 4096


def solve(
    start: Game | State | str,
    *,
    max_positions: int = DEFAULT_MAX_POSITIONS,
    tolerance: float = DEFAULT_TOLERANCE,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> Solution:
    """Find perfect play in every position that can be reached from a start.

    The game must have one player, or two whose returns sum to 0. If its positions do not fit, this
    raises InputError.

    Args:
        start: A Game or a game's id, to solve from its beginning, or a State.
        max_positions: The most positions to hold.
        tolerance: In a game with dice, how far a value may be from the true one.
        progress: It is called often with the name of a stage, the work done and the work in all.
        options: The game's options.
    """
    if isinstance(start, State) and options:
        raise InputError(f"a State has its game's options already, so leave out {min(options)}")
    state = start if isinstance(start, State) else as_game(start, **options).new_initial_state()
    require_solvable(state.game)
    if state.internal.forfeiter is not None:
        raise InputError("a game that was forfeited cannot be solved")
    max_positions = whole_number("max_positions", max_positions, 1, MAX_POSITIONS)
    tolerance = real_number("tolerance", tolerance, 1e-12, 0.01)
    try:
        return Solution(_tablebase(state.clone(), max_positions, tolerance, progress or quietly))
    except MemoryError:
        pass  # raised outside, so that the traceback does not keep all that memory in use
    raise TooLargeError(f"the memory at hand ran out while solving {state.game}")


def _tablebase(start: State, max_positions: int, tolerance: float, progress: Progress) -> Tablebase:
    merging, index, graph = _explored(start, max_positions, progress)
    forced, turns = retrograde(graph, progress)
    if not start.game.max_chance_outcomes():
        return Tablebase(
            merging, start, index, Outlook(forced, turns, np.empty(0)), 0.0, checksum(graph)
        )
    tolerance = max(tolerance, least_tolerance(graph))
    values = iterate_values(graph, tolerance, progress)
    turns[np.abs(forced - values) > tolerance] = NO_END  # a gamble is better than what is sure
    known = Outlook(values, turns, iterate_delays(graph, values, tolerance, progress))
    return Tablebase(merging, start, index, known, tolerance, checksum(graph))


def _explored(start: State, max_positions: int, progress: Progress) -> tuple[Merging, Index, Graph]:
    """The turn count is set aside, unless that would change a value or take more room."""
    game, records = start.game, start.internal.records
    try:
        index, graph = explore(merging := Merging(game, True), records, max_positions, progress)
        if game.max_chance_outcomes() or _turns_decide(merging, index, graph):
            return merging, index, graph
        del index, graph
    except TooLargeError:
        if turns_left(game, records)[0] > _FEW_TURNS:
            raise
    merging = Merging(game, sets_count_aside=False)
    return merging, *explore(merging, records, max_positions, progress)


def _turns_decide(merging: Merging, index: Index, graph: Graph) -> bool:
    """Whether a win that comes too late is a draw. A smaller win might come in time instead."""
    if limit_of(merging.game) is None:
        return True
    sizes = np.abs(graph.payoffs[graph.payoffs != 0])
    if merging.game.internal.pays_early or (sizes != sizes[:1]).any():
        return False
    sample = index.states(slice(0, None, len(index) // _SAMPLED_POSITIONS + 1))
    return merging.limit_is_only_a_draw(sample)
