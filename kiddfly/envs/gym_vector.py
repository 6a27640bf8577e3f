"""Many games of one learner against opponents, as a native Gymnasium VectorEnv."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from kiddfly.envs import spaces
from kiddfly.envs.logbook import record_from
from kiddfly.envs.rendering import Viewer, checked_render_mode, render_metadata
from kiddfly.envs.versus import Versus
from kiddfly.errors import InputError
from kiddfly.game import Game, as_game
from kiddfly.policies import Policy
from kiddfly.records import GameRecord
from kiddfly.state import State
from kiddfly.support.arrays import action_array, chosen_indices
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed


class GymVectorEnv(VectorEnv[Any, Any, Any]):
    """It plays just as a `SyncVectorEnv` of `GymEnv`s would, and takes the same keywords."""

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        *,
        opponent: str | Policy = "random",
        seat: int | str = "random",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        record: bool = False,
        **options: Any,
    ) -> None:
        self.game = as_game(game, **options)
        self._versus = Versus(self.game, num_envs, opponent, seat, on_illegal, record)
        self.num_envs = len(self._versus.states)
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = listed(mode.value for mode in AutoresetMode)
            raise InputError(f"autoreset_mode is one of {modes}, not {autoreset_mode!r}") from None
        self.metadata = {**render_metadata(self.game), "autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(self.game, render_mode)
        self._viewer = Viewer()
        self.single_observation_space = spaces.observation_box(self.game)
        self.single_action_space = spaces.action_space(self.game)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def game_states(self) -> list[State]:
        """Copies of the positions."""
        return [self._versus.state(index) for index in range(self.num_envs)]

    def game_record(self, index: int, *, previous: bool = False) -> GameRecord:
        """A place's episode so far, or the one before. It needs `record=True`."""
        return record_from(self._versus.logbook, self.game, index, previous)

    def action_masks(self) -> NDArray[np.bool_]:
        """[num_envs, actions]. A finished game's row is all true: its next action is ignored."""
        self._versus.require_reset()
        return self._versus.masks.astype(np.bool_)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[np.int8], dict[str, Any]]:
        """Game i gets seed + i. The options are `reset_mask` and `state`."""
        options = options or {}
        if np.asarray(options.get("reset_mask", True)).dtype != np.bool_:
            raise InputError("reset_mask must be an array of booleans")
        chosen = chosen_indices(
            "reset_mask", options.get("reset_mask"), self.num_envs, distinct=True
        )
        if len(chosen) < self.num_envs:
            self._versus.require_reset()
        seeds = self._seed_for_each(seed)
        with self._versus.all_or_nothing(always=True):
            self._versus.reset(chosen, [seeds[index] for index in chosen], options.get("state"))
        super().reset(seed=None if seeds[0] is None else int(seeds[0]))
        if self.render_mode is not None:
            for index in chosen.tolist():
                self._viewer.note(index, self._versus.state(index), None)
        return self._shown(np.isin(np.arange(self.num_envs), chosen))

    def _seed_for_each(self, seed: Any) -> list[Any]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = whole_number("seed", seed, 0)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise InputError(f"{len(seed)} seeds were given for {self.num_envs} games")
        return list(seed)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        versus, final = self._versus, {}
        versus.require_reset()
        was_over = versus.over
        if self.autoreset_mode == AutoresetMode.DISABLED and was_over.any():
            raise RuntimeError(f"game {was_over.argmax()} is over: reset it with a reset_mask")
        actions = action_array(actions, self.num_envs)
        with versus.all_or_nothing():
            rewards = versus.step(actions, ~was_over)
            ended = versus.over & ~was_over
            truncated = ended & versus.truncated
            restarting = ended if self.autoreset_mode == AutoresetMode.SAME_STEP else was_over
            if restarting.any():
                if restarting is ended:
                    final = self._final_info(ended)
                versus.reset(np.flatnonzero(restarting))
        if self.render_mode is not None:
            for index, state in enumerate(self.game_states):
                self._viewer.note(index, state, None if restarting[index] else actions[index])
        observations, info = self._shown(np.ones(self.num_envs, np.bool_))
        return observations, rewards, ended & ~truncated, truncated, {**final, **info}

    def _final_info(self, ended: NDArray[np.bool_]) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended).tolist():
            observations[index] = self._versus.observations[index].copy()
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(ended),
            "_final_info": ended.copy(),
        }

    def _info(self, rows: NDArray[np.bool_]) -> dict[str, Any]:
        """In Gymnasium's form: beside each key, `_key` says which rows hold a value."""
        versus, info = self._versus, {}
        columns: list[tuple[str, NDArray[Any], NDArray[np.bool_]]] = [
            ("action_mask", versus.masks, rows),
            ("seat", versus.seats, rows),
            ("scores", versus.scores, rows & versus.over),
        ]
        for key, values, present in columns:
            if present.any():
                info[key], info[f"_{key}"] = values.copy(), present.copy()
                info[key][~present] = 0
        return info

    def _shown(self, rows: NDArray[np.bool_]) -> tuple[NDArray[np.int8], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._versus.observations.copy(), self._info(rows)

    def render(self) -> tuple[Any, ...]:
        return self._viewer.show(self.game_states, self.render_mode, self.metadata)

    def close_extras(self, **settings: Any) -> None:
        if hasattr(self, "_viewer"):  # Gymnasium closes even one whose arguments were refused
            self._viewer.close()

    def __copy__(self) -> Self:
        """A shallow copy would share the games, so that each would corrupt the other."""
        return copy.deepcopy(self)
