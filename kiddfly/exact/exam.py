"""The positions on which policies are graded, with what each action there is worth."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game, StateBatch
from kiddfly.errors import InputError
from kiddfly.exact.merging import turns_left
from kiddfly.exact.moves import Records, survey
from kiddfly.exact.tablebase import Tablebase
from kiddfly.support.arrays import byte_rows, take_records

_AT_ONCE = 4096


class Exam(NamedTuple):
    states: StateBatch
    values: NDArray[np.float64]
    """`[n, actions]`, for the player to move, with NaN for an action that is not legal."""
    turns: NDArray[Any]
    """`[n]`, those to the end, or NO_END."""
    tolerance: float
    source: str

    def take(self, rows: NDArray[np.int64]) -> "Exam":
        taken = self.states.take(rows)
        return self._replace(states=taken, values=self.values[rows], turns=self.turns[rows])


def shuffled(count: int, seed: int) -> NDArray[np.int64]:
    """NumPy promises that this generator, unlike its default one, will never change."""
    return np.random.RandomState(np.random.MT19937(seed)).permutation(count)


def choice_matters(values: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    matters: NDArray[np.bool_] = np.nanmax(values, axis=1) - np.nanmin(values, axis=1) > tolerance
    return matters


def exam_from(tablebase: Tablebase, game: Game, count: int, seed: int) -> Exam:
    """At most so many positions, drawn uniformly from those in which the choice matters."""
    order, found = shuffled(len(tablebase.index), seed), list[Records]()
    for first in range(0, len(order), _AT_ONCE):
        states = _decisions(tablebase, game, order[first : first + _AT_ONCE])
        values = tablebase.choices(game, states).values
        found.append(take_records(states, choice_matters(values, tablebase.tolerance)))
        if sum(map(len, found)) >= count:
            break
    rows = np.concatenate(list(map(byte_rows, found)))[:count]
    if not len(states := rows.reshape(-1).view(found[0].dtype)):
        raise InputError(f"the choice matters in no position of this solution of {game}")
    values, turns = tablebase.choices(game, states).values, tablebase.outlook(game, states).turns
    source = f"a solution of {len(order):,} positions"
    return Exam(StateBatch(game, states), values, turns, tablebase.tolerance, source)


def _decisions(tablebase: Tablebase, game: Game, numbers: NDArray[np.int64]) -> Records:
    """Those of these positions in which a player is to move, at the turn count of the start."""
    states, counter = tablebase.index.states(numbers), tablebase.merging.counter
    if counter is not None and tablebase.merging.sets_count_aside:
        counts, at_start = states[counter.field], tablebase.start.internal.records[counter.field]
        counts[counts == counter.matters_below] = max(at_start.item(), counter.matters_below)
    states = take_records(states, turns_left(game, states) > 0)
    return take_records(states, survey(game, states).movers >= 0)
