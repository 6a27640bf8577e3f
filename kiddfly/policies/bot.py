"""The policies that are compiled bots: `random`, `greedy`, `mcts:N` and `alphabeta:N`."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Pool, State, StateBatch
from kiddfly.engine import play, uniform
from kiddfly.engine.kernels import (
    Integers,
    Seeds,
    States,
    Tables,
    Workspace,
    kernel,
    plug_in,
)
from kiddfly.errors import InputError
from kiddfly.policies.interface import Analysis, BasePolicy, InStep
from kiddfly.search import alphabeta, greedy, mcts
from kiddfly.search.guided import Found
from kiddfly.support.arrays import rotated
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.pickling import Pickled, pickled_tuple

_MODULES = {"uniform": uniform, "greedy": greedy, "mcts": mcts, "alphabeta": alphabeta}
# Compiled code cannot be interrupted, so one call is given no more than this.
_DECISIONS_PER_CALL, _NODES_PER_CALL = 10_000, 100_000


def _choose_all(
    states: States,
    tables: Tables,
    places: Integers,
    seeds: Seeds,
    work: Workspace,
    found: Found,
    first: int,
) -> int:
    """Returns the row from which to go on."""
    stop = min(first + _DECISIONS_PER_CALL, len(states))
    for row in range(first, stop):
        state, table = states[row], tables[places[row]]
        action = found.action[row] = plug_in.choose(state, table, places[row], seeds[row], work)
        if action == play.UNFINISHED:
            return row
        if found.action_weights.size:
            weights, returns = found.action_weights[row], found.values[row]
            found.proved[row] = plug_in.explain(state, table, work, action, weights, returns)
    return stop


def require_duel(name: str, pool: Pool, instead: str) -> None:
    """Refuse the games that alpha-beta cannot search."""
    game = min(pool, key=lambda game: game.return_spec.zero_sum)
    if game.num_players != 2 or game.max_chance_outcomes():
        raise InputError(
            f"{name} plays only games of two players without chance, not {game}; try {instead}"
        )
    if not game.return_spec.zero_sum:
        raise InputError(f"{name} plays only zero-sum games, not {game}; try {instead}")


@dataclass(frozen=True)
class Bot(BasePolicy, Pickled):
    name: str
    kind: str
    effort: int = 0
    """A search's simulations or depth."""

    @property
    def has_values(self) -> bool:
        return self.kind in ("mcts", "alphabeta")

    def __repr__(self) -> str:
        return f"<Bot {self.name}>"

    def digest(self) -> str:
        return self.name

    def fitted(self, pool: Pool) -> "Bot":
        if self.kind == "alphabeta":
            require_duel(self.name, pool, "mcts:1000")
        return self

    def in_step(self, pool: Pool, count: int) -> InStep | None:
        nodes = 5**self.effort if self.kind == "alphabeta" else self.effort
        return InStep(*self._plug_in(pool, False)) if nodes * count <= _NODES_PER_CALL else None

    def _plug_in(self, pool: Pool, explains: bool) -> tuple[ModuleType, Any]:
        module = _MODULES[self.kind]
        return module, module.new_workspace(pool.rules, pool[0].num_players, self.effort, explains)

    def choose(self, decisions: Decisions) -> NDArray[np.int64]:
        actions: NDArray[np.int64] = self._search(decisions, explains=False).action
        return actions

    def analyse(self, decisions: Decisions) -> Analysis:
        actions, weights, returns, proved = self._search(decisions, explains=True)
        states = StateBatch(decisions.pool, decisions.records, decisions.pool_index)
        values = rotated(returns - states.returns(), states.current_player())
        weights /= weights.sum(axis=1, keepdims=True)
        return Analysis(actions, weights, values if self.has_values else None, proved)

    def _search(self, decisions: Decisions, explains: bool) -> Found:
        pool, count, row = decisions.pool, len(decisions), 0
        module, work = self._plug_in(pool, explains)
        choose = kernel(pool.rules, _choose_all, threads=True, plug_in=module)
        weights = np.zeros((count, pool.rules.num_actions * explains))
        returns = np.zeros((count, pool[0].num_players))
        found = Found(np.empty(count, np.int64), weights, returns, np.empty(count, np.bool_))
        roots = decisions.records, pool.tables, decisions.pool_index, decisions.checked_seeds()
        while row < count:
            checkpoint()
            row = choose(*roots, work, found, row)
        return found


RANDOM = Bot("random", "uniform")
MAX_DEPTH = 24


@pickled_tuple
class SearchResult(NamedTuple):
    """A SearchResult holds the action and the value that `alphabeta_search` found.

    Attributes:
        action: The best action.
        value: For the player to move, 1 or -1 if it is proved, and otherwise the game's estimate.
        proved: Whether a win can be forced within the depth, or a loss cannot be avoided.
    """

    action: int
    value: float
    proved: bool


def alphabeta_search(state: State, depth: int, seed: int = 0) -> SearchResult:
    """Search `depth` decisions ahead of `state`, as `alphabeta:DEPTH` does. `seed` breaks ties."""
    if not isinstance(state, State):
        raise InputError(f"state must be a State, not {state!r}")
    depth = whole_number("depth", depth, 1, MAX_DEPTH)
    bot = Bot(f"alphabeta:{depth}", "alphabeta", depth).fitted(Pool([state.game]))
    action, _, values, proved = bot.analyse(Decisions(state, seed))
    assert values is not None
    value = float(values[0, 0]) + state.returns()[state.current_player()]
    return SearchResult(action.item(), value, proved.item())
