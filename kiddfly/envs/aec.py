"""Any game as a PettingZoo AEC environment."""

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import index
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from numpy.typing import NDArray

from kiddfly.core.episodes import Episodes, starting_state
from kiddfly.core.game import Game, Pool, State, illegal_action
from kiddfly.core.records import GameRecord
from kiddfly.engine import state_kernels
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.stepper import NEW_GAME
from kiddfly.engine.streams import checked_seed
from kiddfly.envs.keywords import (
    MASK_ADVICE,
    QuickDiscrete,
    checked_on_illegal,
    chosen_features,
    game_with,
    masked_observation_space,
    observation_box,
)
from kiddfly.envs.rendering import Viewer, checked_render_mode, render_metadata
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.models.features import Features
from kiddfly.support.arrays import one_record
from kiddfly.support.checks import as_action
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed

_USUAL_TYPES = (np.int64, int)


class Episode(Episodes):
    """One game, with as little Python as possible between an action and the compiled step.

    `observation` and `mask` are buffers, valid for `players[0]` until the next step.
    """

    _observe: Callable[[], None] | None = None

    def __init__(self, game: Game, record: bool) -> None:
        super().__init__([game], 1, record=record)
        self._settings = {"game": game, "record": record}
        self.observation = self.report.views.view(np.int8)
        self.mask = self.report.masks.view(np.int8)
        self._spare_observation, self._spare_view = one_record(game.rules.view_dtype)
        self._command, self._seat = np.zeros((2, 1), np.int64)
        # A memoryview reads and writes one number several times faster than an array does.
        self.players, self._allowed = self.report.players.data, self.mask.data
        self._command_cell, self._seat_cell = self._command.data, self._seat.data

    def _compile(self) -> None:
        super()._compile()
        self._play_command = self.bound_play(self.everyone, self._command)

    def observation_of(self, seat: int) -> NDArray[np.int8]:
        """A new array, for any seat. Each asks for one when a game ends, so short games feel it."""
        if self._observe is None:
            game = self.games.states, self.games.tables, self.everyone, self.everyone
            observe = self.pool.kernel(state_kernels.observe)
            self._observe = partial(observe, *game, self._seat, self._spare_view)
        self._seat_cell[0] = seat
        self._observe()
        return self._spare_observation.copy()

    def begin(self, seed: int | None, position: State | str | None) -> bool:
        """Without a seed, this is the next episode of the last seed."""
        state = None if position is None else starting_state(self.pool[0], position)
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


class AECEnv(Pickled, pettingzoo.AECEnv):  # type: ignore[misc]
    """An AECEnv runs a game as a PettingZoo AEC environment, with action masks.

    The agents are named "player_0", "player_1" and so on. Dice and draws are sampled inside `reset`
    and `step`. The environment checks the order of calls and the actions itself, so it does not
    need PettingZoo's usual wrappers. The guide is docs/environments.md.

    Args:
        game: A Game or a game's id.
        render_mode: "ansi", "rgb_array", "human" or None.
        on_illegal: With "raise", an illegal action raises IllegalActionError and changes nothing.
            With "forfeit", it ends the game as a loss for the agent that played it. With "random",
            a random legal action is played instead, and that agent's info has "illegal_action" true
            until it acts again.
        record: Whether to log the episodes, so that `game_record` can return them.
        features: By default, observations are raw int8 arrays. With True they are the standardised
            float32 inputs of `Features.of(game)`. You can also pass your own `Features`.
        options: The game's options, as for `load_game`.
    """

    agent_selection: str

    def __init__(
        self,
        game: Game | str,
        render_mode: str | None = None,
        on_illegal: str = "raise",
        *,
        record: bool = False,
        features: Features | bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        self.game = game = game_with(game, options)
        self.features = chosen_features(features, game)
        own = getattr(type(self), "metadata", {})  # a subclass's, as PettingZoo's games have
        self.metadata = {"name": game.id, "is_parallelizable": False, **render_metadata(), **own}
        self.metadata["render_modes"] = render_metadata(game)["render_modes"]
        self.render_mode = checked_render_mode(self.game, render_mode)
        self._viewer = Viewer()
        self.on_illegal = checked_on_illegal(on_illegal, Pool([game]))
        self._names = names = [f"player_{seat}" for seat in range(game.num_players)]
        self._seats = {name: seat for seat, name in enumerate(names)}
        self.possible_agents = list(names)
        self.observation_spaces = {
            name: masked_observation_space(game, self.features) for name in names
        }
        actions = game.num_distinct_actions()
        self.action_spaces = {name: QuickDiscrete(actions) for name in names}
        self.state_space = observation_box(game)
        self.agents: list[str] = []
        self._episode = Episode(game, record)
        self._rewards_are_stale = False

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        """Return the `agent`'s observation space: a Dict of "observation" and "action_mask"."""
        return self.observation_spaces[self._names[self._seat(agent)]]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        """Return the `agent`'s Discrete action space, which includes the illegal actions."""
        return self.action_spaces[self._names[self._seat(agent)]]

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            agents = listed(self._names)
            raise InputError(f"unknown agent {agent!r}; the agents are {agents}") from None

    @property
    def game_state(self) -> State:
        """Return a copy of the current position, as a State."""
        state = self._episode.state(0)
        earlier_returns = (state.returns() - self._episode.report.rewards[0]).tolist()
        return State(self.game, *state.internal, _earlier=earlier_returns)

    def game_record(self, *, previous: bool = False) -> GameRecord:
        """Return the record of the current episode, or with `previous` of the episode before.

        The environment must have been made with `record=True`.
        """
        return self._episode.record(0, previous)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a new episode.

        Args:
            seed: It seeds this episode and those that follow. Without it, the environment plays the
                next episode of the last seed, or takes a random seed if it has had none.
            options: Its entry "state", if there is one, is a State or a position's text from which
                to start. Other entries are ignored.
        """
        was_paid = self._episode.begin(seed, options.get("state") if options else None)
        names = self._names
        self.agents = list(names)
        self.rewards = dict.fromkeys(names, 0.0)
        self._cumulative_rewards = dict.fromkeys(names, 0.0)
        self.terminations = dict.fromkeys(names, False)
        self.truncations = dict.fromkeys(names, False)
        self.infos: dict[str, dict[str, Any]] = {name: {} for name in names}
        if self.on_illegal == "random":
            self.infos = {name: {"illegal_action": False} for name in names}
        self._skip_agent_selection = None
        self._report(was_paid, None)

    def step(self, action: Any) -> None:
        """Play the selected agent's `action`. Once the game is over, each agent steps with None."""
        episode = self._episode
        # These flags, and not the position, since a wrapper may end the episode early.
        agent = self.agent_selection if self.agents else None
        if agent is None or self.terminations[agent] or self.truncations[agent]:
            self._retire_agent(action)
            return
        if episode.players[0] != self._seats[agent]:
            raise InputError(f"{agent} is selected, but it is not that agent's turn")
        was_paid = episode.step(action)
        if self.on_illegal == "random":
            self.infos[agent] = {**self.infos[agent], "illegal_action": was_paid is None}
            if was_paid is None:
                was_paid = episode.step(action := episode.random_actions(episode.everyone)[0])
        if was_paid is None:
            if self.on_illegal == "raise":
                complaint = illegal_action(episode.state(0), action)
                raise IllegalActionError(f"{complaint}. {MASK_ADVICE}")
            episode.forfeit(episode.everyone)
            was_paid = True
        self._cumulative_rewards[agent] = 0.0
        player = episode.players[0]
        if was_paid or self._rewards_are_stale or player == TERMINAL or self.render_mode:
            self._report(was_paid, action)
        else:  # most steps change nothing else
            self.agent_selection = self._names[player]

    def _report(self, was_paid: bool, action: Any) -> None:
        """Bring PettingZoo's attributes, and any picture, up to date with the episode."""
        episode, names = self._episode, self._names
        if was_paid or self._rewards_are_stale:
            self._rewards_are_stale = was_paid
            self.rewards = dict(zip(names, episode.report.rewards[0].tolist(), strict=True))
            self._accumulate_rewards()
        player = episode.players[0]
        if player == TERMINAL:
            over = self.truncations if episode.report.truncated[0] else self.terminations
            info = self.game.definition.final_info(episode.games.states[0])
            (scores,) = episode.report.scores.tolist()
            for name in names:
                over[name] = True
                self.infos[name] = {**self.infos[name], "scores": scores.copy(), **info}
        self.agent_selection = names[0 if player == TERMINAL else player]
        if self.render_mode is not None:
            self._viewer.note(0, self.game_state, action)
            if self.render_mode == "human":
                self.render()

    def _retire_agent(self, action: Any) -> None:
        self._episode.require_reset()
        if not self.agents:
            raise RuntimeError("the episode is over: call reset()")
        if action is not None:
            cause = f"{self.agent_selection} can only step with None, not {action!r}"
            raise IllegalActionError(f"{cause}: the game is over")
        for agent in self.agents:  # nobody can play on without the one who leaves
            self.truncations[agent] = self.truncations[agent] or not self.terminations[agent]
        self._was_dead_step(None)

    def observe(self, agent: str) -> dict[str, NDArray[Any]]:
        """Return a dict with the `agent`'s "observation" and "action_mask", as new arrays.

        Their shapes are `[size]` and `[actions]`. The mask is all zeros unless the agent is to
        move.
        """
        episode, seat = self._episode, self._seat(agent)
        if episode.has_begun and seat == episode.players[0]:
            seen, mask = episode.observation.copy(), episode.mask.copy()
        else:
            episode.require_reset()
            seen, mask = episode.observation_of(seat), np.zeros(len(episode.mask), np.int8)
        features = self.features
        return {"observation": seen if features is None else features(seen), "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the selected agent's observation, reward, termination, truncation and info.

        The reward is the total since that agent last acted. The observation is None if `observe` is
        false.
        """
        if not self.agents:
            self._retire_agent(None)  # raises, and says whether the episode has begun
        agent = self.agent_selection
        seen, reward = self.observe(agent) if observe else None, self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Yield the agent that steps next, until the episode ends or `max_iter` is reached."""
        self._episode.require_reset()
        return self._selected_agents(max_iter)

    def _selected_agents(self, max_iter: int) -> Iterator[str]:
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> NDArray[np.int8]:
        """Return PettingZoo's global state, which here is player 0's raw `[size]` observation."""
        return self._episode.state(0).observation(0)

    def render(self) -> Any:
        """Render the position according to `render_mode`.

        "ansi" returns text, and "rgb_array" returns a `[height, width, 3]` array. "human" shows a
        window, or prints the text if no window can be opened, and returns None.
        """
        return self._viewer.show([self._episode.state(0)], self.render_mode, self.metadata)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._viewer.close()

    def __repr__(self) -> str:
        return f"<AECEnv of {self.game}>"

    __copy__ = copy.deepcopy  # two environments that shared a position would corrupt each other
