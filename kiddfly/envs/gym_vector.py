"""Many games of one learner against opponents, as a native Gymnasium VectorEnv."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike, NDArray

from kiddfly.core.game import State
from kiddfly.core.loading import GameOrPool
from kiddfly.core.records import GameRecord
from kiddfly.envs.gym import GymBase, GymEnv
from kiddfly.envs.keywords import pool_with
from kiddfly.envs.versus import Versus
from kiddfly.errors import InputError
from kiddfly.models.features import Features
from kiddfly.policies.referee import OneOrMore
from kiddfly.support.arrays import action_array, chosen_indices
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed


class GymVectorEnv(GymBase, VectorEnv[Any, Any, Any]):
    """A GymVectorEnv is a Gymnasium VectorEnv that steps many games in compiled code.

    It plays the same episodes as a `SyncVectorEnv` of `GymEnv`s would. The arguments `game`,
    `opponent`, `seat`, `on_illegal`, `render_mode`, `record`, `features`, `dtype` and `options` are
    as for `GymEnv`.

    Args:
        num_envs: The number of games that run at once, n.
        autoreset_mode: One of Gymnasium's `AutoresetMode` values. By default, a game that has ended
            is reset by the next step, which ignores its action.
        max_episode_steps: Episodes are truncated after this many of the learner's steps, as by
            Gymnasium's `TimeLimit`.
    """

    def __init__(
        self,
        game: GameOrPool,
        num_envs: int = 1,
        *,
        opponent: OneOrMore = "random",
        seat: int | str = "random",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        record: bool = False,
        features: Features | bool = False,
        max_episode_steps: int | None = None,
        dtype: DTypeLike = "float32",
        **options: Any,
    ) -> None:
        versus = Versus(pool_with(game, options), num_envs, opponent, seat, on_illegal, record)
        super().__init__(versus, render_mode, features, dtype)
        self.num_envs, self.max_episode_steps = len(versus.everyone), None
        self._elapsed: Any = 0
        """Each game's steps so far, if there is a limit on them."""
        self._attributes: Mapping[str, Sequence[Any]] = {}
        if max_episode_steps is not None and max_episode_steps != -1:  # Gymnasium's "no limit"
            self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = listed(mode.value for mode in AutoresetMode)
            raise InputError(f"autoreset_mode is one of {modes}, not {autoreset_mode!r}") from None
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space = self.observation_space
        self.single_action_space = self.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def game_states(self) -> list[State]:
        """Return a list with a copy of each game's current position."""
        return [self._versus.state(index) for index in range(self.num_envs)]

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an `[n]` array with the index in `pool` of each game that is being played."""
        return self._versus.places(self._versus.everyone)

    @property
    def opponent_name(self) -> list[str | None]:
        """Return a list with the name of each game's opponent, or None in a one-player game."""
        return self._versus.opponent_names()

    def game_record(self, index: int, *, previous: bool = False) -> GameRecord:
        """Return the record of the current episode at batch `index`.

        With `previous`, it is the record of the episode before. The environment must have been made
        with `record=True`.
        """
        return self._versus.record(index, previous)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return a boolean `[n, actions]` array that is true for each legal action.

        The row of a finished game is all true, because its next action is ignored.
        """
        self._versus.require_reset()
        return self._versus.masks.astype(np.bool_)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start episodes, and return the `[n, size]` observations and an info dict.

        Args:
            seed: Game i is seeded with `seed + i`, or with item i if this is a list.
            options: Its entry "reset_mask" is a boolean `[n]` array that selects the games to
                reset, and its entry "state" is a position from which they start. Both are optional.
        """
        options = options or {}
        mask = options.get("reset_mask", np.ones(self.num_envs, np.bool_))
        if np.asarray(mask).dtype != np.bool_:
            raise InputError("reset_mask must be an array of booleans")
        chosen = chosen_indices("reset_mask", mask, self.num_envs, distinct=True)
        if len(chosen) < self.num_envs:
            self._versus.require_reset()
        seeds = self._seed_for_each(seed)
        self._reset_games(chosen, seeds, options.get("state"))
        self._elapsed = np.where(mask, 0, self._elapsed)
        super().reset(seed=None if seeds[0] is None else int(seeds[0]))
        if self.render_mode is not None:
            for index in chosen.tolist():
                self._viewer.note(index, self._versus.state(index), None)
        return self._shown(np.array(mask))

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
        """Play the learner's `[n]` `actions`, and return the results of `GymEnv.step`, batched."""
        versus, final = self._versus, {}
        versus.require_reset()
        was_over = versus.over | self._is_out_of_steps(self._elapsed)
        if self.autoreset_mode == AutoresetMode.DISABLED and was_over.any():
            raise RuntimeError(f"game {was_over.argmax()} is over: reset it with a reset_mask")
        actions = action_array(actions, self.num_envs)
        self._heed_generators()
        elapsed = self._elapsed + 1
        with versus.all_or_nothing():
            rewards = versus.step(actions, live := ~was_over)
            terminated = live & versus.report.terminated
            truncated = live & (versus.report.truncated | self._is_out_of_steps(elapsed))
            ended = terminated | truncated
            restarting = ended if self.autoreset_mode == AutoresetMode.SAME_STEP else was_over
            if restarting.any():
                if restarting is ended:
                    final = self._final_info(ended)
                versus.reset(np.flatnonzero(restarting))
        self._elapsed = elapsed * ~restarting
        if self.render_mode is not None:
            for index, state in enumerate(self.game_states):
                self._viewer.note(index, state, None if restarting[index] else actions[index])
        observations, info = self._shown(np.ones(self.num_envs, np.bool_))
        return observations, rewards, terminated, truncated, {**final, **info}

    def _is_out_of_steps(self, elapsed: Any) -> Any:
        return self.max_episode_steps is not None and elapsed >= self.max_episode_steps

    def _final_info(self, ended: NDArray[np.bool_]) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended).tolist():
            observations[index] = self._observed(index)
        final = {"final_obs": observations, "final_info": self._info(ended)}
        return final | {f"_{key}": ended.copy() for key in final}

    def _info(self, rows: NDArray[np.bool_]) -> dict[str, Any]:
        """In Gymnasium's form: beside each key, `_key` says which rows hold a value."""
        versus, info = self._versus, {}
        columns: dict[str, NDArray[Any]] = {"action_mask": versus.masks}
        columns |= {"seat": versus.seats.astype(np.int64), "scores": versus.report.scores}
        if len(versus.pool) > 1:
            columns["pool_index"] = versus.places(versus.everyone)
        if versus.on_illegal == "random":
            columns["illegal_action"] = versus.was_illegal
        absent = np.flatnonzero(~rows)
        for key, values in columns.items() if len(absent) < len(rows) else ():
            info[key], info[f"_{key}"] = values.copy(), rows.copy()
            info[key][absent] = 0
        return info

    def _shown(self, rows: NDArray[np.bool_]) -> tuple[NDArray[Any], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return self._observed(slice(None)), self._info(rows)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return a tuple with each game's attribute `name`, as if each game were a `GymEnv`.

        If the attribute is a method, it is called with `args` and `kwargs`, and the tuple holds the
        results.
        """
        if name == "render":
            return self.render()
        return tuple(v(*args, **kwargs) if callable(v) else v for v in self._of_each_game(name))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return each game's attribute `name`, as `call` does with no arguments."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set the attribute `name` of each game to its item of `values`, or all to one value.

        `name` must be "np_random" or a new name, because the games share their other attributes.
        """
        each = list(values) if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"{len(each)} values were given for {self.num_envs} games")
        if name == "np_random":
            self._assign_generators(each)
        elif hasattr(self, name) or hasattr(GymEnv, name):
            raise InputError(f"{name} cannot be set for each game, as all the games share it")
        self._attributes = {**self._attributes, name: each}

    def _of_each_game(self, name: str) -> Sequence[Any]:
        match name:
            case _ if name in self._attributes:
                return self._attributes[name]
            case "action_masks":
                return list(self.action_masks())
            case "game_state":
                return self.game_states
            case "pool_index":
                return list(self.pool_index.tolist())
            case "opponent_name":
                return self._versus.opponent_names()
            case "game_record":
                return [partial(self.game_record, index) for index in range(self.num_envs)]
            case "np_random_seed" if self._versus.has_begun:
                return list(self._versus.games.slots["seed"].tolist())
            case "observation_space" | "action_space":
                name = f"single_{name}"
            case "reset" | "step" | "close":
                raise InputError(f"call {name} on the vector environment itself")
        return [getattr(self, name)] * self.num_envs

    def render(self) -> tuple[Any, ...]:
        """Return a tuple with each game's rendering, as `GymEnv.render` makes it."""
        return self._viewer.show(self.game_states, self.render_mode, self.metadata)

    def close_extras(self, **settings: Any) -> None:
        """Close the window, if there is one. Any `settings` are ignored."""
        if hasattr(self, "_viewer"):  # Gymnasium closes even one whose arguments were refused
            self._viewer.close()
