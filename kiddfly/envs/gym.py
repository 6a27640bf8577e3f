"""Any game as a Gymnasium environment: one learner, whose opponents are part of the world."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import DTypeLike, NDArray

from kiddfly.core.episodes import Indices
from kiddfly.core.game import Game, State, illegal_action
from kiddfly.core.loading import GameOrPool
from kiddfly.core.records import GameRecord
from kiddfly.engine.rules import TERMINAL
from kiddfly.envs.keywords import (
    MASK_ADVICE,
    checked_dtype,
    chosen_features,
    observation_box,
    pool_with,
)
from kiddfly.envs.rendering import Viewer, checked_render_mode, render_metadata
from kiddfly.envs.versus import Versus
from kiddfly.errors import IllegalActionError, InputError
from kiddfly.models.features import Features
from kiddfly.policies.referee import OneOrMore
from kiddfly.support.checks import as_action
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import printable

_LIVE = np.ones(1, np.bool_)


class GymBase(Pickled):
    """What Gymnasium's Env and VectorEnv share: their games, seeding, features and pickling."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    def __init__(
        self, versus: Versus, render_mode: str | None, features: Features | bool, dtype: DTypeLike
    ) -> None:
        self._versus, self._viewer, self.game = versus, Viewer(), versus.pool[0]
        self.features = chosen_features(features, versus.pool)
        self.metadata = render_metadata(self.game)
        self.render_mode = checked_render_mode(self.game, render_mode)
        self._dtype = checked_dtype(dtype, self.features)
        self.observation_space = observation_box(self.game, self.features, self._dtype)
        self.action_space: gymnasium.Space[Any] = Discrete(self.game.num_distinct_actions())
        self._generators: Mapping[int, np.random.Generator] = {}
        """Those that were assigned and have not yet given their game a seed."""

    @property
    def pool(self) -> tuple[Game, ...]:
        """Return the tuple of games from which each episode draws one. `game` is the first."""
        return self._versus.pool

    def set_opponent(self, opponent: OneOrMore) -> None:
        """Set the `opponent` for future episodes: a policy, its name, or a list to draw from.

        An episode that has already begun keeps its opponent to the end.
        """
        self._versus.set_opponent(opponent)

    @property
    def np_random(self) -> np.random.Generator:
        """Return Gymnasium's generator. If you assign one, it seeds all later dice and draws."""
        generator: np.random.Generator = super().np_random  # type: ignore[misc]
        return generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._assign_generators([generator] * len(self._versus.everyone))
        self._np_random, self._np_random_seed = generator, -1

    def _assign_generators(self, generators: list[Any]) -> None:
        if wrong := [each for each in generators if not isinstance(each, np.random.Generator)]:
            raise InputError(f"np_random must be a NumPy Generator, not {wrong[0]!r}")
        self._generators = dict(enumerate(generators))

    def _reset_games(self, chosen: Indices, seeds: list[Any], position: Any) -> None:
        """`seeds` has one for every game, chosen or not."""
        versus, indices = self._versus, chosen.tolist()
        if not (versus.has_begun or self._generators) and all(seed is None for seed in seeds):
            first = self.np_random_seed  # type: ignore[attr-defined]
            seeds = [None if first < 0 else first + index for index in indices]
        given = [self._drawn_seed(i) if seeds[i] is None else seeds[i] for i in indices]
        with versus.all_or_nothing(always=True):
            versus.deal_seeds(chosen, given)
            versus.reset(chosen, position)
        if self._generators:
            self._generators = {i: self._generators[i] for i in self._generators.keys() - indices}

    def _drawn_seed(self, index: int) -> int | None:
        return int(self._generators[index].integers(2**63)) if index in self._generators else None

    def _heed_generators(self) -> None:
        """Before a step, in case any was assigned in mid-game."""
        if indices := sorted(self._generators):
            seeds = np.array(list(map(self._drawn_seed, indices)), np.uint64)
            self._versus.reseed(np.array(indices), seeds)
            self._generators = {}

    def _observed(self, rows: int | slice) -> NDArray[Any]:
        versus, features = self._versus, self.features
        if features is None:
            return versus.observations[rows].astype(self._dtype)
        if features.reads_constants_of is None:
            return features(versus.observations[rows])
        places = versus.places(versus.everyone)[rows]
        return features(features.checked(versus.observations[rows], versus.pool, places))

    def __repr__(self) -> str:
        count, against = len(self._versus.everyone), self._versus.against
        games = f"{count:,} x " * (count > 1) + str(self._versus.pool)
        return printable(f"<{type(self).__name__} of {games}{against and ' against '}{against}>")

    __str__ = __repr__
    __copy__ = copy.deepcopy  # two environments that shared games would corrupt each other


class GymEnv(GymBase, gymnasium.Env[NDArray[Any], int]):
    """A GymEnv is a Gymnasium environment in which one learner plays against fixed policies.

    The opponents move inside `reset` and `step`, so the learner sees a single-agent task. The guide
    is docs/batches.md.

    Args:
        game: A Game, a game's id, or a pool, which is a list of games of which each episode draws
            one.
        opponent: The policy that plays all the other seats, or its name. If it is a list, each
            episode draws one from it. Leave it out in a one-player game.
        seat: The learner's seat, or "random" to draw one for each episode.
        on_illegal: With "raise", an illegal action raises IllegalActionError and changes nothing.
            With "forfeit", it ends the game as a loss for the learner. With "random", a random
            legal action is played instead, which suits a trainer that knows no masks.
        render_mode: "ansi", "rgb_array", "human" or None.
        record: Whether to log the episodes, so that `game_record` can return them.
        features: By default, observations have the game's raw values. With True they are the
            standardised inputs of `Features.of(game)`. You can also pass your own `Features`.
        dtype: The type of the observations. Raw ones may be "int8", which takes less memory, but
            which wrappers that rescale would round to 0.
        options: The game's options, as for `load_game`.
    """

    metadata = render_metadata()  # `gymnasium.make` reads it before there is a game

    def __init__(
        self,
        game: GameOrPool,
        *,
        opponent: OneOrMore = "random",
        seat: int | str = "random",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        record: bool = False,
        features: Features | bool = False,
        dtype: DTypeLike = "float32",
        **options: Any,
    ) -> None:
        versus = Versus(pool_with(game, options), 1, opponent, seat, on_illegal, record)
        super().__init__(versus, render_mode, features, dtype)

    @property
    def game_state(self) -> State:
        """Return a copy of the current position, as a State."""
        return self._versus.state(0)

    @property
    def pool_index(self) -> int:
        """Return the index in `pool` of the game that is being played."""
        return int(self._versus.places(self._versus.everyone)[0])

    @property
    def opponent_name(self) -> str | None:
        """Return the name of this episode's opponent, or None in a one-player game."""
        return self._versus.opponent_names()[0]

    def game_record(self, *, previous: bool = False) -> GameRecord:
        """Return the record of the current episode, or with `previous` of the episode before.

        The environment must have been made with `record=True`.
        """
        return self._versus.record(0, previous)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return a boolean `[actions]` array that is true for each legal action.

        Once the game is over, all entries are true, so that a masked softmax stays defined.
        """
        self._versus.require_reset()
        mask: NDArray[np.bool_] = self._versus.masks[0].astype(np.bool_)
        return mask

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start an episode, and return the learner's first observation and an info dict.

        Args:
            seed: It seeds this episode and those that follow. Without it, the environment plays the
                next episode of the last seed.
            options: Its entry "state", if there is one, is a State or a position's text from which
                to start.
        """
        versus, position = self._versus, options.get("state") if options else None
        is_next = seed is None and position is None and not self._generators
        if is_next and versus.has_begun and versus.report.players.item() == TERMINAL:
            with versus.all_or_nothing():  # the usual reset, which has no game to lose
                versus.reset(versus.everyone)
        else:
            self._reset_games(versus.everyone, [seed], position)
            super().reset(seed=None if seed is None else int(seed))
        return self._shown(None)

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Play the learner's `action`, and then the opponents' moves until the learner's next turn.

        It returns Gymnasium's `(observation, reward, terminated, truncated, info)`. The reward
        includes what the learner received during the opponents' moves. The info has the same keys
        at every step: "action_mask", "seat" and "scores", with "pool_index" if there is a pool, and
        "illegal_action" under `on_illegal="random"`.
        """
        versus = self._versus
        versus.require_reset()
        report, masks, number = versus.report, versus.masks, as_action(action)
        if report.players.item() == TERMINAL:
            raise RuntimeError("the episode is over: call reset()")
        if number is not None and not (0 <= number < masks.size and masks.item(number)):
            number = None
        if number is None and versus.on_illegal == "raise":
            raise IllegalActionError(f"{illegal_action(self.game_state, action)}. {MASK_ADVICE}")
        if self._generators:
            self._heed_generators()
        with versus.all_or_nothing():
            if number is None:
                reward = versus.step(played := np.full(1, -1, np.int64), _LIVE).item()
                number = played.item()
            else:
                reward = versus.step_alone(number)
        observation, info = self._shown(number)
        return observation, reward, report.terminated.item(), report.truncated.item(), info

    def _shown(self, action: int | None) -> tuple[NDArray[Any], dict[str, Any]]:
        versus = self._versus
        info = {"action_mask": versus.masks[0].copy(), "seat": versus.seats.item()}
        if len(versus.pool) > 1:
            info["pool_index"] = self.pool_index
        info["scores"] = versus.report.scores[0].copy()
        if versus.on_illegal == "random":
            info["illegal_action"] = versus.was_illegal.item()
        if self.render_mode is not None:
            self._viewer.note(0, self.game_state, action)
            if self.render_mode == "human":
                self.render()
        return self._observed(0), info

    def render(self) -> Any:
        """Render the position according to `render_mode`, as `AECEnv.render` does."""
        return self._viewer.show([self.game_state], self.render_mode, self.metadata)[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._viewer.close()
