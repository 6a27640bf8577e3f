"""One game at a time, with as little Python as possible between an action and the compiled step."""

from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.episodes import Episodes
from kiddfly.core.game import Game, State, as_state
from kiddfly.engine import state_kernels
from kiddfly.engine.stepper import NEW_GAME
from kiddfly.engine.streams import checked_seed
from kiddfly.errors import InputError
from kiddfly.support.checks import as_action

_USUAL_TYPES = (np.int64, int)


class Episode(Episodes):
    """`observation` and `mask` are buffers, valid for `players[0]` until the next step."""

    def __init__(self, game: Game, record: bool) -> None:
        super().__init__([game], 1, record=record)
        self._settings = {"game": game, "record": record}
        self.observation = self.report.views.view(np.int8)
        self.mask = self.report.masks.view(np.int8)
        self._spare_view = np.zeros_like(self.report.views)
        self._spare_observation: NDArray[np.int8] = self._spare_view.view(np.int8)
        self._command, self._seat = np.zeros((2, 1), np.int64)
        # A memoryview reads and writes one number several times faster than an array does.
        self.players, self._allowed = self.report.players.data, self.mask.data
        self._command_cell, self._seat_cell = self._command.data, self._seat.data

    def _compile(self) -> None:
        super()._compile()
        self._play_command = self.bound_play(self.everyone, self._command)

    def observation_of(self, seat: int) -> NDArray[np.int8]:
        """A new array, for any seat. Each asks for one when a game ends, so short games feel it."""
        observe, seen = self.pool.kernel(state_kernels.observe), self._spare_view
        self._seat_cell[0] = seat
        observe(
            self.games.states, self.games.tables, self.everyone, self.everyone, self._seat, seen
        )
        return self._spare_observation.copy()

    def begin(self, seed: int | None, position: State | str | None) -> bool:
        """Without a seed, this is the next episode of the last seed."""
        state = None if position is None else as_state(self.pool[0], position)
        if state is not None and state.is_terminal():
            raise InputError(f"cannot start from a game that is over: {state}")
        is_next = seed is None and self.has_begun
        if is_next and state is None:
            self._command_cell[0] = NEW_GAME
            return self._play_command()
        return self.start(self.everyone, None if is_next else checked_seed(seed), state)

    def step(self, action: Any) -> bool | None:
        """Play the action and say whether anyone was paid, or return None if it is not legal."""
        action = index(action) if type(action) in _USUAL_TYPES else as_action(action)
        if action is None or not 0 <= action < len(self._allowed) or not self._allowed[action]:
            return None
        self._command_cell[0] = action
        return self._play_command()
