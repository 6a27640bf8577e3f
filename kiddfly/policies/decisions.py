"""What a policy is given, and what it must give back."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine.streams import checked_seed, seeds_for
from kiddfly.errors import InputError
from kiddfly.game import Game
from kiddfly.state import State
from kiddfly.state_batch import StateBatch, gather_states
from kiddfly.support.arrays import integers


class Decisions:
    """A batch of positions, in each of which a player is to move. Arrays have a row for each.

    `seed` is one number or one for each decision. A policy that takes all its randomness from its
    seeds plays the same however the games are batched. They say nothing about the coming dice.
    """

    def __init__(
        self,
        states: StateBatch | State,
        seed: ArrayLike | None = None,
        game_index: ArrayLike | None = None,
    ) -> None:
        if not isinstance(states, State | StateBatch):
            raise InputError(f"states must be a State or a StateBatch, not {states!r}")
        self._states = gather_states(states.game, states).take()
        count = len(self._states)
        self.player: NDArray[np.int64] = self._states.current_player()
        if (idle := np.flatnonzero(self.player < 0)).size:
            raise InputError(f"no player is to move in state {idle[0]}")
        places = np.arange(count, dtype=np.int64)
        self.game_index = (
            places if game_index is None else integers("game_index", game_index, count)
        )
        self.seed: NDArray[np.uint64] = (
            seeds_for(checked_seed(seed), places)
            if np.ndim(seed) == 0  # type: ignore[arg-type]
            else integers("seed", seed, count).view(np.uint64)
        )

    @property
    def game(self) -> Game:
        return self._states.game

    def __len__(self) -> int:
        return len(self._states)

    @cached_property
    def observation(self) -> NDArray[np.int8]:
        """From the seat of the player to move."""
        return self._states.observe()

    @cached_property
    def action_mask(self) -> NDArray[np.int8]:
        return self._states.legal_actions_mask()

    @cached_property
    def states(self) -> StateBatch:
        """Copies of the positions, which the policy may change."""
        return self._states.take()


Policy: TypeAlias = Callable[[Decisions], Any]
"""Returns one action for each decision."""
