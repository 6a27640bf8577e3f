"""A built-in policy, callable like any other."""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine import play, uniform
from kiddfly.engine.kernels import (
    Flags,
    FloatRows,
    Floats,
    Integers,
    Seeds,
    States,
    Tables,
    Workspace,
    kernel,
    plug_in,
)
from kiddfly.game import Game
from kiddfly.policies.bots import alphabeta, greedy, mcts
from kiddfly.policies.decisions import Decisions, Policy
from kiddfly.policies.guided import GuidedPolicy
from kiddfly.policies.network import Network
from kiddfly.support.arrays import integers
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.pickling import Pickled

_MODULES = {"uniform": uniform, "greedy": greedy, "mcts": mcts, "alphabeta": alphabeta}
# Compiled code cannot be interrupted, so one call is given no more than this.
_DECISIONS_PER_CALL, _NODES_PER_CALL = 10_000, 100_000
_PYTHON_POLICIES = threading.RLock()


class Choices(NamedTuple):
    """What a bot found, with a row for each decision."""

    action: Integers
    action_weights: FloatRows
    """`[n, actions]`: how much it favours each. A row sums to 1."""
    value: Floats
    """The likely return of the player to move, or NaN from a bot that has no opinion."""
    proved: Flags


def _choose_all(
    states: States,
    tables: Tables,
    places: Integers,
    seeds: Seeds,
    work: Workspace,
    found: Choices,
    first: int,
) -> int:
    """Returns the row from which to go on."""
    stop = min(first + _DECISIONS_PER_CALL, len(states))
    for row in range(first, stop):
        state, table = states[row], tables[places[row]]
        action = found.action[row] = plug_in.choose(state, table, seeds[row], work)
        if action == play.UNFINISHED:
            return row
        if found.action_weights.size:
            weights = found.action_weights[row]
            verdict = plug_in.explain(state, table, work, action, weights)
            found.value[row], found.proved[row] = verdict
    return stop


@dataclass(frozen=True)
class Bot(Pickled):
    name: str
    kind: str
    effort: int = 0
    """A search's simulations or depth."""

    plays_pools = True

    @property
    def module(self) -> ModuleType:
        return _MODULES[self.kind]

    def workspace(self, game: Game) -> Any:
        return self.module.new_workspace(game.internal.rules, game.num_players, self.effort)

    def is_quick(self, decisions: int) -> bool:
        """Whether so many can be made inside a compiled step, where Ctrl-C must wait."""
        nodes = 5**self.effort if self.kind == "alphabeta" else self.effort
        return bool(nodes * decisions <= _NODES_PER_CALL)

    def __call__(self, batch: Decisions) -> NDArray[np.int64]:
        actions: NDArray[np.int64] = self._choose(batch, 0).action
        return actions

    def search(self, batch: Decisions) -> Choices:
        """The actions that a call gives, with what led to them."""
        found = self._choose(batch, batch.pool[0].num_distinct_actions())
        found.action_weights[:] /= found.action_weights.sum(axis=1, keepdims=True)
        return found

    def _choose(self, batch: Decisions, weights: int) -> Choices:
        pool, count, work = batch.pool, len(batch), self.workspace(batch.pool[0])
        choose = kernel(pool[0].internal.rules, _choose_all, threads=True, plug_in=self.module)
        states, seeds = batch.internal, integers("seed", batch.seed, count).view(np.uint64)
        actions, proved = np.empty(count, np.int64), np.empty(count, np.bool_)
        found = Choices(actions, np.zeros((count, weights)), np.empty(count), proved)
        row, places = 0, batch.pool_index
        while row < count:
            checkpoint()
            row = choose(states, pool.tables, places, seeds, work, found, row)
        return found


def is_compiled(policy: Policy) -> bool:
    """Such a policy is compiled by its first call, which may be for no decisions."""
    return isinstance(policy, Bot | GuidedPolicy)


def turn_to_run(policy: Policy) -> AbstractContextManager[Any]:
    """A user's policy may not be safe on two threads, so only one is ever inside any of them."""
    return nullcontext() if is_compiled(policy) or type(policy) is Network else _PYTHON_POLICIES
