"""What is known of every position, and how to look it up for positions of a real game."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game, State
from kiddfly.engine.rules import TERMINAL
from kiddfly.errors import InputError
from kiddfly.exact import moves
from kiddfly.exact.graph import LEAST_DURATION, explore, quietly
from kiddfly.exact.horizon import Layers
from kiddfly.exact.index import ABSENT, Index
from kiddfly.exact.merging import Merging, turns_left
from kiddfly.exact.moves import Records
from kiddfly.exact.retrograde import NO_END, Outlook
from kiddfly.support.arrays import copy_records, take_records


class Choices(NamedTuple):
    """`[n, actions]` arrays for the player to move, with NaN for an action that is not legal."""

    values: NDArray[np.float64]
    delays: NDArray[np.float64]
    """Among actions of equal value, the one with the least wins fastest or loses slowest."""


@dataclass(frozen=True, eq=False)
class Tablebase:
    merging: Merging
    start: State
    index: Index
    known: Outlook
    """For each position in the index, with no thought of a limit that was set aside."""
    tolerance: float
    checksum: int

    @property
    def has_dice(self) -> bool:
        return self.merging.game.max_chance_outcomes() > 0

    @cached_property
    def layers(self) -> Layers | None:
        """The values under a limit that was set aside. Without dice, `known.turns` tells those."""
        if not (self.has_dice and self.merging.ignores_a_limit):
            return None
        merging, start, count = self.merging, self.start.internal.records, len(self.index)
        values, tolerance = self.known.values, self.tolerance
        return Layers(lambda: explore(merging, start, count, quietly)[1], values, tolerance)

    def outlook(self, game: Game, states: Records) -> Outlook:
        surveyed, count = moves.survey(game, states), len(states)
        found = Outlook(surveyed.payoffs, np.zeros(count, np.int32), np.zeros(count))
        rows = np.flatnonzero(surveyed.movers != TERMINAL)
        nodes, signs = self._nodes_of(game, take_records(states, rows))
        found.values[rows] = signs * self.known.values[nodes]
        found.turns[rows] = self.known.turns[nodes]
        found.delays[rows] = signs * self.known.delays[nodes]
        if self.merging.ignores_a_limit:
            too_late = rows[found.turns[rows] > (left := turns_left(game, states)[rows])]
            found.values[too_late], found.turns[too_late], found.delays[too_late] = 0, NO_END, 0
            if self.layers is not None:
                found.values[rows] = signs * self.layers.values(nodes, left)
        return found

    def _nodes_of(self, game: Game, states: Records) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        merged = copy_records(states)
        signs, _ = self.merging.merge(merged)
        nodes = self.index.find(merged)
        if (absent := np.flatnonzero(nodes == ABSENT)).size:
            stranger = State(game, take_records(states, absent[:1]))
            raise InputError(
                f"the solution does not have the position {stranger}, which cannot be reached "
                f"from {self.start}"
            )
        return nodes, signs

    def choices(self, game: Game, states: Records) -> Choices:
        """A player must be to move in each of the states."""
        self._nodes_of(game, states)  # so that a refusal names the position that was asked about
        surveyed = moves.survey(game, states)
        children, actions = moves.expand(game, states, surveyed)
        values, turns, delays = self.outlook(game, children)
        taken = np.where(turns == 0, 1, self.merging.turns_taken(states, surveyed, children))
        delays += values * np.maximum(taken, LEAST_DURATION)
        rows = np.repeat(np.arange(len(states)), surveyed.move_counts)
        signs = np.where(surveyed.movers == 0, 1, -1)[rows]
        found = Choices(*np.full((2, len(states), game.num_distinct_actions()), np.nan))
        found.values[rows, actions], found.delays[rows, actions] = signs * values, signs * delays
        return found

    def best_actions(self, game: Game, states: Records) -> NDArray[np.bool_]:
        """`[n, actions]`: which keep the value, and of those win fastest or lose slowest."""
        values, delays = self.choices(game, states)
        keeps_value = values >= np.nanmax(values, axis=1, keepdims=True) - self.tolerance
        delays = np.where(keeps_value, delays, np.inf)
        best: NDArray[np.bool_] = delays == delays.min(axis=1, keepdims=True)
        return best
