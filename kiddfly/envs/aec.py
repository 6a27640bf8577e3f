"""Any game as a PettingZoo AEC environment."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from numpy.typing import NDArray

from kiddfly.engine.rules import TERMINAL
from kiddfly.envs import spaces
from kiddfly.envs.episode import Episode
from kiddfly.envs.logbook import record_from
from kiddfly.envs.rendering import Viewer, checked_render_mode, render_metadata
from kiddfly.errors import InputError
from kiddfly.game import Game, as_game
from kiddfly.records import GameRecord
from kiddfly.state import State
from kiddfly.support.checks import one_of
from kiddfly.support.text import listed

ON_ILLEGAL = ("raise", "forfeit")


class AECEnv(pettingzoo.AECEnv):  # type: ignore[misc]
    """Chance is played inside, so each step is a player's decision.

    It does the checks of PettingZoo's usual wrappers itself, at a fraction of their cost.
    """

    def __init__(
        self,
        game: Game | str,
        render_mode: str | None = None,
        on_illegal: str = "raise",
        *,
        record: bool = False,
    ) -> None:
        super().__init__()
        self.game = game = as_game(game)
        self.metadata = {"name": game.id, "is_parallelizable": False, **render_metadata(game)}
        self.render_mode = checked_render_mode(self.game, render_mode)
        self._viewer = Viewer()
        self.on_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL)
        self._names = [f"player_{seat}" for seat in range(game.num_players)]
        self._seats = {name: seat for seat, name in enumerate(self._names)}
        self.possible_agents = list(self._names)
        self.observation_spaces = {
            name: spaces.masked_observation_space(game) for name in self._names
        }
        self.action_spaces = {name: spaces.action_space(game) for name in self._names}
        self.state_space = spaces.observation_box(game)
        self.agents: list[str] = []
        self._episode = Episode(game, record)
        self._rewards_are_stale = False

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[self._names[self._seat(agent)]]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[self._names[self._seat(agent)]]

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise InputError(
                f"unknown agent {agent!r}; the agents are {listed(self._names)}"
            ) from None

    @property
    def game_state(self) -> State:
        """A copy of the position."""
        return self._episode.state()

    def game_record(self, *, previous: bool = False) -> GameRecord:
        """This episode so far, or the one before. It needs `record=True`."""
        return record_from(self._episode.logbook, self.game, 0, previous)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a game. `options={"state": ...}` starts it from a State or its text."""
        self._episode.start(seed, options.get("state") if options else None)
        names = self._names
        self.agents = list(names)
        self.rewards = dict.fromkeys(names, 0.0)
        self._cumulative_rewards = dict.fromkeys(names, 0.0)
        self.terminations = dict.fromkeys(names, False)
        self.truncations = dict.fromkeys(names, False)
        self.infos: dict[str, dict[str, Any]] = {name: {} for name in names}
        self.agent_selection = names[0]
        self._skip_agent_selection = None
        self._report()
        if self.render_mode is not None:
            self._watch(None)

    def step(self, action: Any) -> None:
        episode = self._episode
        if episode.player is None or episode.player == TERMINAL:
            self._retire_agent(action)
            return
        if not episode.step(action):
            if self.on_illegal == "raise":
                raise episode.live_state()._illegal(action)
            episode.forfeit()
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._report()
        if self.render_mode is not None:
            self._watch(action)

    def _report(self) -> None:
        """Bring PettingZoo's attributes up to date with the episode."""
        episode = self._episode
        if episode.was_paid or self._rewards_are_stale:
            self._rewards_are_stale = episode.was_paid
            self.rewards = dict(zip(self._names, episode.rewards.tolist(), strict=True))
            self._accumulate_rewards()
        if episode.player == TERMINAL:
            over = self.truncations if episode.live_state().is_truncated() else self.terminations
            info = episode.final_info()
            for name in self._names:
                over[name] = True
                self.infos[name] = dict(info)
            self.agent_selection = self._names[0]
        else:
            self.agent_selection = self._names[episode.player]  # type: ignore[index]

    def _watch(self, action: Any) -> None:
        self._viewer.note(0, self.game_state, action)
        if self.render_mode == "human":
            self.render()

    def _retire_agent(self, action: Any) -> None:
        state = self._episode.live_state()
        if not self.agents:
            raise RuntimeError("the episode is over: call reset()")
        if action is not None:
            raise state._refusal(f"{self.agent_selection} can only step with None, not {action!r}")
        self._was_dead_step(None)

    def observe(self, agent: str) -> dict[str, NDArray[np.int8]]:
        episode, seat = self._episode, self._seat(agent)
        if seat == episode.player:
            return {"observation": episode.observation.copy(), "action_mask": episode.mask.copy()}
        return {
            "observation": episode.live_state().observation(seat),
            "action_mask": np.zeros(len(episode.mask), np.int8),
        }

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            self._retire_agent(None)  # raises, and says whether the episode has begun
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._episode.live_state()  # raises before reset()
        return self._selected_agents(max_iter)

    def _selected_agents(self, max_iter: int) -> Iterator[str]:
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> NDArray[np.int8]:
        """Player 0's observation. No player has a secret, so that is the whole position."""
        return self._episode.live_state().observation(0)

    def render(self) -> Any:
        return self._viewer.show([self._episode.live_state()], self.render_mode, self.metadata)[0]

    def close(self) -> None:
        self._viewer.close()

    def __copy__(self) -> "AECEnv":
        """A shallow copy would share the position, so that each would corrupt the other."""
        return copy.deepcopy(self)
