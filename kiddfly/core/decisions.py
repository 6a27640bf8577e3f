"""What a policy or a model is given."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.game import Game, Pool, State, StateBatch, gather_states
from kiddfly.engine.streams import seeds_for
from kiddfly.errors import InputError
from kiddfly.support.arrays import integers
from kiddfly.support.pickling import Pickled


class Decisions(Pickled):
    """A Decisions object is the input of a policy: n positions, each with a player to move.

    With a pool, a policy is called separately for each game of the pool, unless the policy has a
    true attribute `plays_pools`.

    Args:
        states: A State or a StateBatch. The positions are copied.
        seed: An `[n]` array of seeds, or one seed from which they are derived. None takes a random
            seed.
        game_index: `[n]` numbers that identify the games. By default they are 0 to n - 1.

    Attributes:
        player: `[n]`, the seat of the player to move.
        seed: `[n]`, a uint64 seed for each decision. A policy that takes all its randomness from
            these seeds plays the same however the games are batched. They do not reveal the coming
            dice.
        game_index: `[n]`, a number that identifies each position's game.
    """

    def __init__(
        self,
        states: StateBatch | State,
        seed: ArrayLike | None = None,
        game_index: ArrayLike | None = None,
    ) -> None:
        if not isinstance(states, State | StateBatch):
            raise InputError(f"states must be a State or a StateBatch, not {states!r}")
        self._states = (
            gather_states(states.game, states) if isinstance(states, State) else states.take()
        )
        count = len(self._states)
        self.player: NDArray[np.int64] = self._states.current_player()
        if (idle := np.flatnonzero(self.player < 0)).size:
            raise InputError(f"no player is to move in state {idle[0]}")
        places = np.arange(count, dtype=np.int64)
        given = places if game_index is None else game_index
        self.game_index, self.seed = integers("game_index", given, count), seeds_for(seed, places)

    @property
    def game(self) -> Game:
        """Return the game of the positions, or raise InputError if they are from several games."""
        return self._states.game

    @property
    def pool(self) -> Pool:
        """Return a tuple of the games that the positions can belong to. Usually there is one."""
        return self._states.pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an `[n]` array with the index in `pool` of each position's game."""
        return self._states.pool_index

    @property
    def records(self) -> NDArray[Any]:
        """Return the raw records of the positions, which must not be changed."""
        return self._states.records

    def checked_seeds(self) -> NDArray[np.uint64]:
        """Return a copy of `seed` that is safe for compiled code, whatever was assigned to it."""
        return integers("seed", self.seed, len(self)).view(np.uint64)

    def __repr__(self) -> str:
        return f"<{len(self):,} Decisions in {self.pool}>"

    def __len__(self) -> int:
        """Return the number of decisions."""
        return len(self._states)

    @cached_property
    def observation(self) -> NDArray[np.int8]:
        """Return the observations of the players to move, as an `[n, size]` array."""
        return self._states.observe()

    @cached_property
    def action_mask(self) -> NDArray[np.int8]:
        """Return the action masks, as an `[n, actions]` array with 1 for each legal action."""
        return self._states.legal_actions_mask()

    @cached_property
    def states(self) -> StateBatch:
        """Return a copy of the positions as a StateBatch, which the policy is free to change."""
        return self._states.take()


def unchecked_decisions(
    states: StateBatch, player: NDArray[Any], seed: NDArray[Any], game_index: NDArray[Any]
) -> Decisions:
    """From arrays of our own making. To copy and check them would double a small batch's cost."""
    decisions = Decisions.__new__(Decisions)
    vars(decisions).update(_states=states, player=player, seed=seed, game_index=game_index)
    return decisions
