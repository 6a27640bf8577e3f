"""Solve a game. The result is a Solution, with a policy that plays the game perfectly."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Game, Pool, State
from kiddfly.core.loading import as_game
from kiddfly.engine.streams import branch
from kiddfly.errors import InputError, blaming
from kiddfly.exact import value_iteration
from kiddfly.exact.graph import Graph, Progress, TooLargeError, checked_progress, checksum, explore
from kiddfly.exact.index import MAX_POSITIONS, Index
from kiddfly.exact.positions import Abstraction, Records, require_solvable
from kiddfly.exact.retrograde import NO_END, retrograde, reverse
from kiddfly.exact.tablebase import Tablebase, is_solution, read_tablebase
from kiddfly.policies.interface import Analysis, BasePolicy
from kiddfly.policies.names import FILE_READERS
from kiddfly.storage.files import checked_path, write_atomically
from kiddfly.support.arrays import rotated, take_records
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.pickling import Pickled

DEFAULT_MAX_POSITIONS, DEFAULT_TOLERANCE = 50_000_000, 1e-7

_FEW_TURNS = 30
_AT_ONCE = 4096


class _OfTablebase(Pickled):
    """It never changes, and pickles what its file would hold."""

    def __init__(self, tablebase: Tablebase) -> None:
        self._tablebase = tablebase

    @cached_property
    def _file(self) -> bytes:
        """It is kept, since an arena sends a policy to its worker processes with every batch."""
        return self._tablebase.packed()

    def _to_pickle(self) -> dict[str, Any]:
        return {"file": self._file}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        type(self).__init__(self, read_tablebase(contents["file"]))

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        count, start = len(self._tablebase.index), self._tablebase.start
        return f"<{type(self).__name__} of {count:,} positions of {start.game}, from {start}>"

    @property
    def internal(self) -> Tablebase:
        return self._tablebase


class PerfectPolicy(BasePolicy, _OfTablebase):
    """It keeps the best value, wins fastest and loses slowest. Its seeds choose among equals."""

    name, samples, has_values = "perfect", True, True

    @property
    def tolerance(self) -> float:  # type: ignore[override]
        return self._tablebase.tolerance

    def _for_each_game(self, look_up: Callable[[Game, Records], Any], decisions: Decisions) -> Any:
        """What a method of the tablebase gives for these decisions, which may be of a pool."""
        self.fitted(pool := decisions.pool)
        if len(pool) == 1 or not len(decisions):
            return look_up(pool[0], decisions.records)
        games, rows = zip(*pool.groups(decisions.pool_index), strict=True)
        found = map(look_up, games, [take_records(decisions.records, own) for own in rows])
        return np.concatenate(list(found))[np.concatenate(rows).argsort()]

    def choose(self, decisions: Decisions) -> NDArray[np.int64]:
        return _drawn(self._for_each_game(self._tablebase.best_actions, decisions), decisions)

    def analyse(self, decisions: Decisions) -> Analysis:
        is_best = self._for_each_game(self._tablebase.best_actions, decisions)
        returns = self._for_each_game(self._tablebase.returns, decisions)
        to_come = rotated(returns - decisions.states.returns(), decisions.player)
        weights, proved = is_best / is_best.sum(axis=1)[:, None], np.ones(len(decisions), np.bool_)
        return Analysis(_drawn(is_best, decisions), weights, to_come, proved)

    def digest(self) -> str:
        return self._tablebase.digest()

    def fitted(self, pool: Pool) -> "PerfectPolicy":
        for game in pool:
            self._tablebase.abstraction.require_fit(game)
        return self

    def solved_returns(self, state: State) -> list[float]:
        if state.is_terminal():
            return state.returns()
        return list(self._tablebase.returns(state.game, state.internal.records)[0].tolist())


def _drawn(is_best: NDArray[np.bool_], decisions: Decisions) -> NDArray[np.int64]:
    ranks, seeds = is_best.cumsum(axis=1), decisions.checked_seeds()
    chosen = branch(seeds, np.zeros_like(seeds)) % ranks[:, -1].astype(np.uint64)
    return np.asarray((ranks > chosen.astype(np.int64)[:, None]).argmax(axis=1))


class Solution(_OfTablebase):
    """A Solution gives the value and the perfect play of every position reachable from its start.

    Get one from `solve` or `Solution.load`. The constructor is internal, and takes the solver's
    `tablebase`. The methods take a State or a position's text, and raise InputError for an
    unfinished position that the solution does not cover.

    Attributes:
        game: The game that was solved.
        tolerance: The largest possible error in a value. It is 0 in a game without chance.
        respects_limit: It is always True: the values take the game's turn limit into account.
        policy: A policy that plays perfectly. It wins as quickly and loses as slowly as it can.
    """

    def __init__(self, tablebase: Tablebase) -> None:
        super().__init__(tablebase)
        self.game: Game = tablebase.start.game
        self.tolerance: float = tablebase.tolerance
        self.respects_limit = True
        self.policy = PerfectPolicy(tablebase)

    @property
    def start(self) -> State:
        """Return a copy of the position from which the game was solved."""
        return self._tablebase.start.clone()

    def __len__(self) -> int:
        """Return the number of positions stored, including mid-turn and terminal ones."""
        return len(self._tablebase.index)

    @property
    def longest_win(self) -> int | None:
        """Return the length in turns of the longest forced win, or None if there is none."""
        longest = int(self._tablebase.known.turns.max())
        return None if longest == NO_END else longest

    def _checked(self, state: State | str) -> State:
        state = state if isinstance(state, State) else self.game.state_from_text(state)
        self._tablebase.abstraction.require_fit(state.game)
        return state

    def returns(self, state: State | str) -> list[float]:
        """Return each seat's final return under perfect play from `state`.

        In a game with chance, these are expected returns.
        """
        return self.policy.solved_returns(self._checked(state))

    def turns_to_end(self, state: State | str) -> int | None:
        """Return the turns left from `state`, if the winner hurries and the loser delays.

        The count covers all players' turns, including the one in progress. It is None if no player
        can force a win: that is, in a draw, and wherever chance can still change the result.
        """
        if (state := self._checked(state)).is_terminal():
            return 0
        turns: int = self._tablebase.probe(state.game, state.internal.records).turns.item()
        return None if turns == NO_END else turns

    def action_values(self, state: State | str) -> dict[int, float]:
        """Map each legal action in `state` to the mover's return with perfect play after it.

        The dict is empty if the game is over. At a chance node this raises InputError.
        """
        if (state := self._checked(state)).is_chance_node():
            raise InputError(f"no player is to move, as chance comes next in {state}")
        if state.is_terminal():
            return {}
        values, _ = self._tablebase.action_values(state.game, state.internal.records)
        return {action: float(values[0, action]) + 0.0 for action in state.legal_actions()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the solution to `path` atomically. The path can then be used as a policy's name."""
        write_atomically(checked_path(path), [self._tablebase.packed()])

    @classmethod
    def load(cls, path: str | os.PathLike[str], game: Game | str | None = None) -> "Solution":
        """Read the solution at `path`. If `game` is given, a solution of another is refused."""
        path, wanted = checked_path(path), None if game is None else as_game(game)
        with blaming(path):
            return cls(read_tablebase(path, wanted))


def _policy_in(path: str | os.PathLike[str], pool: Pool) -> PerfectPolicy | None:
    return Solution.load(path, pool[0]).policy.fitted(pool) if is_solution(path) else None


FILE_READERS.append(_policy_in)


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
        return Solution(_solved(state, max_positions, tolerance, progress))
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


def _solved(start: State, max_positions: int, tolerance: float, progress: Progress) -> Tablebase:
    abstraction, index, graph = _explored(start, max_positions, progress)
    code, has_dice = checksum(graph), start.game.max_chance_outcomes() > 0
    if has_dice:
        values, tolerance = value_iteration.iterate_values(graph, tolerance, progress)
        graph = value_iteration.best_moves(graph, values, tolerance)
        delays = value_iteration.iterate_delays(graph, values, progress)
    backward = reverse(graph, progress)
    del graph  # its memory is needed
    known = retrograde(backward, progress)
    del backward
    if has_dice:
        known = known._replace(values=values, delays=delays)
    tablebase = Tablebase(abstraction, start, index, known, tolerance if has_dice else 0.0, code)
    tablebase.probe(start.game, start.internal.records, progress)  # which makes any layers now
    return tablebase


def _explored(start: State, most: int, progress: Progress) -> tuple[Abstraction, Index, Graph]:
    """The turn counter is ignored, unless that would change a value or take more memory."""
    abstraction = Abstraction(start.game, ignores_counter=True)
    try:
        index, graph = explore(abstraction, start, most, progress)
        if _is_sound(abstraction, index, graph, progress):
            return abstraction, index, graph
        del index, graph
    except TooLargeError:
        if abstraction.turns_left(start.game, start.internal.records)[0] > _FEW_TURNS:
            raise
    abstraction = Abstraction(start.game, ignores_counter=False)
    return abstraction, *explore(abstraction, start, most, progress)


def _is_sound(abstraction: Abstraction, index: Index, graph: Graph, progress: Progress) -> bool:
    """Whether the values under the turn limit can be told from those without it."""
    if abstraction.counter is None or not abstraction.ignores_limit:
        return True
    if abstraction.game.max_chance_outcomes():
        if value_iteration.order_within_turns(graph) is None:
            return False
    elif ((sizes := np.abs(graph.payoffs[graph.payoffs != 0])) != sizes[:1]).any():
        return False  # where a win would come too late, a smaller one might come in time
    if abstraction.counter.limit_pays_nothing:
        return True
    for first in range(0, len(index), _AT_ONCE):
        progress("Checking the turn limit", first, len(index))
        if not abstraction.limit_is_only_a_draw(index.states(slice(first, first + _AT_ONCE))):
            return False
    return True
