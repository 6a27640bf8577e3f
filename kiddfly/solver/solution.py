"""A solved game, and the policy that plays it perfectly."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.streams import branch
from kiddfly.errors import InputError, blaming
from kiddfly.game import Game, as_game
from kiddfly.solver import solution_file
from kiddfly.solver.retrograde import NO_END, Outlook
from kiddfly.solver.tablebase import Tablebase
from kiddfly.state import State
from kiddfly.support.arrays import integers
from kiddfly.support.pickling import Pickled

if TYPE_CHECKING:
    from kiddfly.policies import Decisions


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


class PerfectPolicy(_OfTablebase):
    """It keeps the best value, wins fastest and loses slowest. Its seeds choose among equals."""

    name = "perfect"

    def __init__(self, tablebase: Tablebase) -> None:
        self.internal = tablebase

    def __call__(self, batch: "Decisions") -> NDArray[np.int64]:
        self.internal.merging.require_fit(batch.game)
        ranks = self.internal.best_actions(batch.game, batch.internal).cumsum(axis=1)
        seeds = integers("seed", batch.seed, len(batch)).view(np.uint64)
        chosen = branch(seeds, np.zeros_like(seeds)) % ranks[:, -1].astype(np.uint64)
        actions: NDArray[np.int64] = (ranks > chosen.astype(np.int64)[:, None]).argmax(axis=1)
        return actions


def require_known(policy: object, name: str, state: State, advice: str) -> None:
    """Refuse an endgame's policy before play, if it is to start from a position that it lacks."""
    if isinstance(policy, PerfectPolicy):
        try:
            policy.internal.outlook(state.game, state.internal.records)
        except InputError as error:
            raise InputError(f"{name}: {error}; {advice}") from None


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
