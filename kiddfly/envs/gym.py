"""Any game as a Gymnasium environment: one learner, whose opponents are part of the world."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from kiddfly.envs import spaces
from kiddfly.envs.gym_base import GymBase
from kiddfly.envs.keywords import chosen_features, pool_with
from kiddfly.envs.rendering import Viewer, checked_render_mode, render_metadata
from kiddfly.envs.versus import Versus
from kiddfly.game import Games
from kiddfly.policies.features import Features
from kiddfly.policies.opponents import OneOrMore
from kiddfly.records import GameRecord
from kiddfly.state import State, illegal_action
from kiddfly.support.checks import as_action
from kiddfly.support.properties import overridable

_LIVE = np.ones(1, np.bool_)


class GymEnv(GymBase, gymnasium.Env[NDArray[Any], int]):
    """In this Gymnasium environment one learner plays a game, against a policy or alone.

    Args:
        game: A Game or a game's id, or a pool: a list of games, of which each episode draws one.
        opponent: A policy or its name, or a list of which each episode draws one. It plays all the
            other seats. A one-player game has none.
        seat: The learner's seat, or "random" to draw one for each episode.
        on_illegal: "raise" refuses an illegal action, and "forfeit" makes it lose the game.
        render_mode: "ansi", "rgb_array", "human" or None.
        record: Whether to keep what `game_record` needs.
        features: True to observe the game's usual float32 features, or the `Features` to observe.
        options: The game's options.
    """

    metadata = render_metadata()  # `gymnasium.make` reads it before there is a game

    def __init__(
        self,
        game: Games,
        *,
        opponent: OneOrMore = "random",
        seat: int | str = "random",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        record: bool = False,
        features: Features | bool = False,
        **options: Any,
    ) -> None:
        pool = pool_with(game, options)
        self.game, self.features = pool[0], chosen_features(features, pool)
        self.metadata = render_metadata(self.game)
        self.render_mode = checked_render_mode(self.game, render_mode)
        self._viewer = Viewer()
        self.observation_space = spaces.observation_box(self.game, self.features)
        self.action_space = spaces.action_space(self.game)
        self._versus = Versus(pool, 1, opponent, seat, on_illegal, record)

    @property
    def game_state(self) -> State:
        """This is a copy of the position."""
        return self._versus.state(0)

    @overridable
    def pool_index(self) -> int:
        """This says which game of the `pool` is being played."""
        return int(self._versus.places(self._versus.everyone)[0])

    @overridable
    def opponent_name(self) -> str | None:
        """This is the name of the episode's opponent, or None in a one-player game."""
        return self._versus.opponent_names()[0]

    def game_record(self, *, previous: bool = False) -> GameRecord:
        """Return this episode so far, or with `previous` the one before. It needs `record=True`."""
        return self._versus.record(0, previous)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the legal actions as an `[actions]` mask.

        Once the game is over it is all true, so that a masked softmax stays defined.
        """
        self._versus.require_reset()
        mask: NDArray[np.bool_] = self._versus.masks[0].astype(np.bool_)
        return mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Begin an episode, and return the learner's first `[size]` observation and an info.

        Without a `seed`, it is the next episode of the last seed. `options` may have a "state" to
        start from, as a State or its text.
        """
        self._reset_games(self._versus.everyone, [seed], (options or {}).get("state"))
        super().reset(seed=None if seed is None else int(seed))
        return self._shown(None)

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Play the learner's `action`, and then the opponents' until the learner is to move.

        It returns the `[size]` observation, the reward, termination, truncation and an info. The
        info has the "action_mask" and the "seat", with a pool the "pool_index", and at the end the
        "scores".
        """
        versus = self._versus
        versus.require_reset()
        if versus.over[0]:
            raise RuntimeError("the episode is over: call reset()")
        number = as_action(action)
        if number is None or not (0 <= number < versus.masks.shape[1] and versus.masks[0, number]):
            if not versus.forfeits:
                raise illegal_action(self.game_state, action)
            number = -1
        self._heed_generators()
        with versus.all_or_nothing():
            reward = versus.step(np.array([number], np.int64), _LIVE)
        observation, info = self._shown(number)
        terminated, truncated = versus.report.terminated.item(), versus.report.truncated.item()
        return observation, reward.item(), terminated, truncated, info

    def _shown(self, action: int | None) -> tuple[NDArray[Any], dict[str, Any]]:
        versus = self._versus
        info = {"action_mask": versus.masks[0].copy(), "seat": int(versus.seats[0])}
        if len(versus.pool) > 1:
            info["pool_index"] = int(versus.places(versus.everyone)[0])
        if versus.over[0]:
            info["scores"] = versus.report.final_scores[0].copy()
        if self.render_mode is not None:
            self._viewer.note(0, self.game_state, action)
        if self.render_mode == "human":
            self.render()
        return self._observed(versus.observations[0]), info

    def render(self) -> Any:
        """Return the position as text or as a `[height, width, 3]` array, or show it."""
        return self._viewer.show([self.game_state], self.render_mode, self.metadata)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._viewer.close()
