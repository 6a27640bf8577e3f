"""A solved game, and the policy that plays it perfectly."""

import os
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Game, Pool, State
from kiddfly.core.loading import as_game
from kiddfly.engine.streams import branch
from kiddfly.errors import InputError, blaming
from kiddfly.exact import solution_file
from kiddfly.exact.retrograde import NO_END, Outlook
from kiddfly.exact.tablebase import Tablebase
from kiddfly.policies.interface import Analysis, BasePolicy
from kiddfly.policies.names import FILE_READERS
from kiddfly.support.arrays import rotated, take_records
from kiddfly.support.pickling import Pickled


def _checked_path(path: Any) -> str | os.PathLike[str]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file's name, not {path!r}")
    return path


class _OfTablebase(Pickled):
    """It never changes, and pickles what its file would hold."""

    internal: Tablebase

    @cached_property
    def _file(self) -> bytes:
        """It is kept, since an arena sends a policy to its worker processes with every batch."""
        return solution_file.packed(self.internal)

    def _to_pickle(self) -> dict[str, Any]:
        return {"file": self._file}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        self.internal = solution_file.read(contents["file"])

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__


class PerfectPolicy(BasePolicy, _OfTablebase):
    """It keeps the best value, wins fastest and loses slowest. Its seeds choose among equals."""

    name, samples, has_values = "perfect", True, True

    def __init__(self, tablebase: Tablebase) -> None:
        self.internal = tablebase

    def _best_actions(self, decisions: Decisions) -> NDArray[np.bool_]:
        is_best = np.zeros((len(decisions), decisions.pool.rules.num_actions), np.bool_)
        for game, rows in decisions.pool.groups(decisions.pool_index):
            self.internal.merging.require_fit(game)
            is_best[rows] = self.internal.best_actions(game, take_records(decisions.records, rows))
        return is_best

    def choose(self, decisions: Decisions) -> NDArray[np.int64]:
        return _drawn(self._best_actions(decisions), decisions.checked_seeds())

    def analyse(self, decisions: Decisions) -> Analysis:
        is_best, states = self._best_actions(decisions), decisions.states
        returns = np.zeros((len(states), decisions.pool[0].num_players))
        for game, rows in decisions.pool.groups(decisions.pool_index):
            values = self.internal.outlook(game, take_records(decisions.records, rows)).values
            returns[rows] = np.outer(values, [1, -1][: game.num_players])
        to_come = rotated(returns - states.returns(), decisions.player)
        action, odds = _drawn(is_best, decisions.checked_seeds()), is_best / is_best.sum(1)[:, None]
        return Analysis(action, odds, to_come, np.ones(len(states), np.bool_))

    def digest(self) -> str:
        return solution_file.digest_of_solution(self.internal)

    def fitted(self, pool: Pool) -> "PerfectPolicy":
        for game in pool:
            self.internal.merging.require_fit(game)
        return self

    def require_known(self, state: State) -> None:
        self.internal.outlook(state.game, state.internal.records)


def _drawn(is_best: NDArray[np.bool_], seeds: NDArray[np.uint64]) -> NDArray[np.int64]:
    ranks = is_best.cumsum(axis=1)
    chosen = branch(seeds, np.zeros_like(seeds)) % ranks[:, -1].astype(np.uint64)
    actions: NDArray[np.int64] = (ranks > chosen.astype(np.int64)[:, None]).argmax(axis=1)
    return actions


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
        self.internal = tablebase
        self.game: Game = tablebase.merging.game
        self.tolerance: float = tablebase.tolerance
        self.respects_limit = True
        self.policy = PerfectPolicy(tablebase)

    @property
    def start(self) -> State:
        """Return a copy of the position from which the game was solved."""
        return self.internal.start.clone()

    def __len__(self) -> int:
        """Return the number of positions stored, including mid-turn and terminal ones."""
        return len(self.internal.index)

    @property
    def longest_win(self) -> int | None:
        """Return the length in turns of the longest forced win, or None if there is none."""
        longest = int(self.internal.known.turns.max())
        return None if longest == NO_END else longest

    def _checked(self, state: State | str) -> State:
        state = state if isinstance(state, State) else self.game.state_from_text(state)
        self.internal.merging.require_fit(state.game)
        return state

    def _outlook(self, state: State) -> Outlook:
        return self.internal.outlook(state.game, state.internal.records)

    def returns(self, state: State | str) -> list[float]:
        """Return each seat's final return under perfect play from `state`.

        In a game with chance, these are expected returns.
        """
        if (state := self._checked(state)).is_terminal():
            return state.returns()
        value = self._outlook(state).values.item()
        return [value + 0.0, 0.0 - value][: self.game.num_players]

    def turns_to_end(self, state: State | str) -> int | None:
        """Return the turns left from `state`, if the winner hurries and the loser delays.

        The count covers all players' turns, including the one in progress. It is None if no player
        can force a win: that is, in a draw, and wherever chance can still change the result.
        """
        if (state := self._checked(state)).is_terminal():
            return 0
        turns: int = self._outlook(state).turns.item()
        return None if turns == NO_END else turns

    def action_values(self, state: State | str) -> dict[int, float]:
        """Map each legal action in `state` to the mover's return with perfect play after it.

        The dict is empty if the game is over. At a chance node this raises InputError.
        """
        if (state := self._checked(state)).is_chance_node():
            raise InputError(f"no player is to move, as chance comes next in {state}")
        if state.is_terminal():
            return {}
        (values,) = self.internal.choices(state.game, state.internal.records).values.tolist()
        return {action: values[action] + 0.0 for action in state.legal_actions()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the solution to `path` atomically. The path can then be used as a policy's name."""
        solution_file.write(_checked_path(path), self.internal)

    @classmethod
    def load(cls, path: str | os.PathLike[str], game: Game | str | None = None) -> "Solution":
        """Read the solution at `path`. If `game` is given, a solution of another is refused."""
        path, wanted = _checked_path(path), None if game is None else as_game(game)
        with blaming(path):
            return cls(solution_file.read(path, wanted))

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        Solution.__init__(self, solution_file.read(contents["file"]))

    def __repr__(self) -> str:
        return f"<Solution of {len(self):,} positions of {self.game}>"


def _policy_in(path: str | os.PathLike[str], pool: Pool) -> PerfectPolicy | None:
    return (
        Solution.load(path, pool[0]).policy.fitted(pool)
        if solution_file.is_solution(path)
        else None
    )


FILE_READERS.append(_policy_in)
