"""A built-in policy, callable like any other."""

import importlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import Integers, Nodes, Seeds, States, Tables, kernel, plug_in
from kiddfly.game import Game
from kiddfly.policies.decisions import Decisions
from kiddfly.support.arrays import integers

Workspace: TypeAlias = tuple[int, NDArray[Any], NDArray[Any]]

# Compiled code cannot be interrupted, so a long search comes back to Python about this often.
_NODES_PER_CALL = 1_000_000


def _choose_all(
    states: States,
    tables: Tables,
    seeds: Seeds,
    effort: int,
    scratch: States,
    nodes: Nodes,
    actions: Integers,
) -> None:
    for row in range(len(states)):
        actions[row] = plug_in.choose(states[row], tables[0], seeds[row], effort, scratch, nodes)


@dataclass(frozen=True)
class Bot:
    name: str
    kind: str
    effort: int = 0

    @property
    def module(self) -> Any:
        return importlib.import_module(f"kiddfly.policies.bots.{self.kind}")

    def workspace(self, game: Game) -> Workspace:
        """The last three arguments of `choose`."""
        states, nodes = self.module.room(game, self.effort)
        return (
            self.effort,
            np.zeros(states, game._rules.state_dtype),
            np.zeros(nodes, self.module.NODE),
        )

    def __call__(self, batch: Decisions) -> NDArray[np.int64]:
        return self.choose(batch, self.workspace(batch.game))

    def choose(self, batch: Decisions, workspace: Workspace) -> NDArray[np.int64]:
        game, records = batch.game, batch._states._records
        choose = kernel(game._rules, _choose_all, threads=True, plug_in=self.module)
        seeds = integers("seed", batch.seed, len(batch)).view(np.uint64)
        actions = np.empty(len(batch), np.int64)
        stride = max(_NODES_PER_CALL // (len(workspace[2]) + 1), 1)
        for start in range(0, len(batch), stride):
            rows = slice(start, start + stride)
            choose(records[rows], game._tables, seeds[rows], *workspace, actions[rows])
        return actions
