"""Any game as a Gymnasium environment: one learner, whose opponents are part of the world."""

import copy
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import NDArray

from kiddfly.envs import spaces
from kiddfly.envs.logbook import record_from
from kiddfly.envs.rendering import Viewer, checked_render_mode, render_metadata
from kiddfly.envs.versus import Versus
from kiddfly.game import Game, as_game
from kiddfly.policies import Policy
from kiddfly.records import GameRecord
from kiddfly.state import State
from kiddfly.support.checks import as_integer

_THE_GAME = np.zeros(1, np.int64)
_LIVE = np.ones(1, np.bool_)


class GymEnv(gymnasium.Env[NDArray[np.int8], int]):
    """`opponent` is a policy or its name, and plays all other seats. `seat` is one, or "random".

    Other keywords are the game's options.
    """

    metadata = render_metadata()  # `gymnasium.make` reads it before there is a game

    def __init__(
        self,
        game: Game | str,
        *,
        opponent: str | Policy = "random",
        seat: int | str = "random",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        record: bool = False,
        **options: Any,
    ) -> None:
        self.game = as_game(game, **options)
        self.metadata = render_metadata(self.game)
        self.render_mode = checked_render_mode(self.game, render_mode)
        self._viewer = Viewer()
        self.observation_space = spaces.observation_box(self.game)
        self.action_space = spaces.action_space(self.game)
        self._versus = Versus(self.game, 1, opponent, seat, on_illegal, record)

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._versus.state(0)

    def game_record(self, *, previous: bool = False) -> GameRecord:
        """This episode so far, or the one before. It needs `record=True`."""
        return record_from(self._versus.logbook, self.game, 0, previous)

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions. Once the game is over it is all true, so a softmax stays defined."""
        self._versus.require_reset()
        mask: NDArray[np.bool_] = self._versus.masks[0].astype(np.bool_)
        return mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int8], dict[str, Any]]:
        with self._versus.all_or_nothing(always=True):
            self._versus.reset(_THE_GAME, [seed], options.get("state") if options else None)
        super().reset(seed=None if seed is None else int(seed))
        return self._shown(None)

    def step(self, action: Any) -> tuple[NDArray[np.int8], float, bool, bool, dict[str, Any]]:
        versus = self._versus
        versus.require_reset()
        if versus.over[0]:
            raise RuntimeError("the episode is over: call reset()")
        number = as_integer(action)
        if number is None or not (0 <= number < versus.masks.shape[1] and versus.masks[0, number]):
            if not versus.forfeits:
                raise self.game_state._illegal(action)
            number = -1
        with versus.all_or_nothing():
            reward = versus.step(np.array([number], np.int64), _LIVE)
        observation, info = self._shown(number)
        truncated = bool(versus.truncated[0])
        return (
            observation,
            float(reward[0]),
            bool(versus.over[0]) and not truncated,
            truncated,
            info,
        )

    def _shown(self, action: int | None) -> tuple[NDArray[np.int8], dict[str, Any]]:
        versus = self._versus
        info = {"action_mask": versus.masks[0].copy(), "seat": int(versus.seats[0])}
        if versus.over[0]:
            info["scores"] = versus.scores[0].copy()
        if self.render_mode is not None:
            self._viewer.note(0, self.game_state, action)
        if self.render_mode == "human":
            self.render()
        return versus.observations[0].copy(), info

    def render(self) -> Any:
        return self._viewer.show([self.game_state], self.render_mode, self.metadata)[0]

    def close(self) -> None:
        self._viewer.close()

    def __copy__(self) -> Self:
        """A shallow copy would share the games, so that each would corrupt the other."""
        return copy.deepcopy(self)
