"""The games inside OpenSpiel. Importing this registers each as `kiddfly_<id>` with `pyspiel`.

It needs the `openspiel` extra. OpenSpiel's C++ `MCTSBot` crashes on any game that is written
in Python, so use its Python search, as `MCTSPolicy` does.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from kiddfly.core.game import Game, State
from kiddfly.core.loading import load_game
from kiddfly.core.options import FileOption, Option, OverrideOption, default_in_short
from kiddfly.core.registry import find_definition, list_games
from kiddfly.errors import InputError
from kiddfly.policies import Decisions
from kiddfly.policies.interface import BasePolicy
from kiddfly.support.checks import missing_extra, whole_number
from kiddfly.support.pickling import Pickled

try:
    import pyspiel
    from open_spiel.python.algorithms import mcts
    from open_spiel.python.observation import IIGObserverForPublicInfoGame
except ImportError:
    raise missing_extra("openspiel", "the OpenSpiel bridge") from None

__all__ = ["MCTSPolicy", "mcts_100", "to_open_spiel"]

# OpenSpiel wants bounds that a game need not declare. It adds lengths up in 32 bits.
_MAX_LENGTH = 2**30 - 1
_LONGEST_UNDECLARED_GAME = (100_000, 100_000)
_LARGEST_SCORE = 2_000_000.0
_NOT_GIVEN = -1  # OpenSpiel has no None, and takes a parameter's type from its default


def _unset(option: Option) -> Any:
    return _NOT_GIVEN if isinstance(option, OverrideOption) else default_in_short(option)


def _game_type(game: Game, pays_early: bool) -> Any:
    kinds, valid = pyspiel.GameType, game.definition.valid_options
    modes, has_chance = kinds.ChanceMode, game.max_chance_outcomes() > 0
    players: Any = valid.get("players")
    return kinds(
        short_name=f"kiddfly_{game.id}",
        long_name=game.definition.title,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=modes.EXPLICIT_STOCHASTIC if has_chance else modes.DETERMINISTIC,
        information=kinds.Information.PERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM if game.return_spec.zero_sum else kinds.Utility.GENERAL_SUM,
        reward_model=kinds.RewardModel.REWARDS if pays_early else kinds.RewardModel.TERMINAL,
        max_num_players=getattr(players, "high", game.num_players),
        min_num_players=getattr(players, "low", game.num_players),
        provides_information_state_string=False,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={name: _unset(option) for name, option in valid.items()},
    )


def _longest_game(game: Game) -> tuple[int, int]:
    decisions, events = game.definition.longest_game() or _LONGEST_UNDECLARED_GAME
    return min(decisions, _MAX_LENGTH), min(events, _MAX_LENGTH) * bool(game.max_chance_outcomes())


def _utility_bounds(game: Game) -> tuple[float, float]:
    """Those that the game declares. Without any, a zero-sum game is taken to pay for a win."""
    zero_sum, low, high = game.return_spec
    guess = 1.0 if zero_sum and not game.internal.pays_early else _LARGEST_SCORE
    return low if math.isfinite(low) else -guess, high if math.isfinite(high) else guess


class _Game(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, game: Game, parameters: dict[str, Any]) -> None:
        low, high = _utility_bounds(game)
        decisions, _ = _longest_game(game)
        facts = pyspiel.GameInfo(
            num_distinct_actions=game.num_distinct_actions(),
            max_chance_outcomes=game.max_chance_outcomes(),
            num_players=game.num_players,
            min_utility=low,
            max_utility=high,
            utility_sum=0.0 if game.return_spec.zero_sum else None,
            max_game_length=decisions,
        )
        super().__init__(_game_type(game, game.internal.pays_early), facts, parameters)
        self.inner = game

    def __reduce__(self) -> tuple[Any, ...]:
        return _Game, (self.inner, self.get_parameters())

    def max_chance_nodes_in_history(self) -> int:
        return _longest_game(self.inner)[1]

    def max_history_length(self) -> int:
        return sum(_longest_game(self.inner))

    max_move_number = max_history_length

    def new_initial_state(self) -> "_State":
        return _State(self, self.inner.new_initial_state())

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> Any:
        if kind is not None and not kind.public_info:  # nobody has a secret, so this shows nothing
            return IIGObserverForPublicInfoGame(kind, parameters)
        return _Observer(self.inner)


class _State(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: _Game, inner: State) -> None:
        super().__init__(game)
        self.inner = inner
        # What a game has paid on the way here is not paid again.
        is_paid = inner.game.internal.pays_early
        self._held = inner.returns() if is_paid else [0.0] * inner.game.num_players

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel's own pickle has only the game's name, from which no user's deck can load."""
        return _deserialized, (self.get_game(), self.serialize())

    def current_player(self) -> int:
        return self.inner.current_player()

    def _legal_actions(self, player: int) -> list[int]:
        return self.inner.legal_actions()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.inner.chance_outcomes()

    def _apply_action(self, action: int) -> None:
        held = self._held if self.inner.is_chance_node() else self.inner.returns()
        self.inner.apply_action(action)
        self._held = held

    def _action_to_string(self, player: int, action: int) -> str:
        compiled, is_chance = self.inner.game.internal, player == pyspiel.PlayerId.CHANCE
        return (compiled.outcome_texts if is_chance else compiled.action_texts)[action]

    def is_terminal(self) -> bool:
        return self.inner.is_terminal()

    def returns(self) -> list[float]:
        return self.inner.returns()

    def rewards(self) -> list[float]:
        """Since the last decision: OpenSpiel does not collect rewards at chance nodes."""
        return [now - then for now, then in zip(self.returns(), self._held, strict=True)]

    def __str__(self) -> str:
        return self.inner.to_text()


def _deserialized(game: _Game, text: str) -> Any:
    return game.deserialize_state(text)


class _Observer:
    def __init__(self, game: Game) -> None:
        self.tensor = np.zeros(game.observation_shape, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: _State, player: int) -> None:
        self.tensor[:] = state.inner.observation(player)

    def string_from(self, state: _State, player: int) -> str:
        return str(state)


def to_open_spiel(state: State) -> Any:
    """Convert a kiddfly `state` into a `pyspiel.State` with an empty history."""
    return _State(_Game(state.game, dict(_parameters(state.game))), state.clone())


@lru_cache(maxsize=16)
def _parameters(game: Game) -> dict[str, Any]:
    """A file that does not ship gets a name that loads nothing, and never a different file."""
    parameters = dict(game.options)
    for name, option in game.definition.valid_options.items():
        if isinstance(option, FileOption):
            alike = (key for key in option.shipped() if option.check(name, key) == parameters[name])
            parameters[name] = next(alike, "<not shipped>")
    return parameters


@dataclass(frozen=True)
class MCTSPolicy(BasePolicy, Pickled, by_module=True):
    """An MCTSPolicy runs OpenSpiel's Python MCTS as a kiddfly policy.

    It runs up to `simulations` simulations for each decision, with one random rollout in each. It
    refuses a game that gives rewards before its end.
    """

    simulations: int = 100

    plays_pools = is_built_in = False  # OpenSpiel may not be safe on threads

    def __post_init__(self) -> None:
        whole_number("simulations", self.simulations, 2)

    @property
    def name(self) -> str:
        """Return the policy's name in an arena, such as "open_spiel_mcts:100"."""
        return f"open_spiel_mcts:{self.simulations}"

    def choose(self, decisions: Decisions) -> list[int]:
        """Return an action for each of the `decisions`."""
        if decisions.game.internal.pays_early:
            raise InputError("OpenSpiel's MCTS cannot play a game that pays before its end")
        return list(map(self._search, decisions.states, decisions.seed.tolist()))

    def _search(self, state: State, seed: int) -> int:
        if len(legal := state.legal_actions()) == 1:
            return legal[0]
        root, rng = to_open_spiel(state), np.random.RandomState(np.random.MT19937(seed))
        evaluator = mcts.RandomRolloutEvaluator(1, rng)
        # Its solver values an unsolved action at 0, which is a middling return only if zero-sum.
        settings = {"solve": state.game.return_spec.zero_sum, "random_state": rng}
        bot = mcts.MCTSBot(root.get_game(), 2, self.simulations, evaluator, **settings)
        return int(bot.step(root))


mcts_100 = MCTSPolicy(100)
"""This is an `MCTSPolicy` with 100 simulations, for use on the command line.

For example, run `kiddfly arena GAME random kiddfly.open_spiel:mcts_100`.
"""


def _register(game_id: str) -> None:
    valid = find_definition(game_id).valid_options

    def is_given(name: str, value: Any) -> bool:
        is_stand_in = isinstance(valid.get(name), OverrideOption | FileOption)
        return not (is_stand_in and value == _unset(valid[name]))

    def make(self: _Game, parameters: dict[str, Any] | None = None) -> None:
        given = {name: value for name, value in (parameters or {}).items() if is_given(name, value)}
        _Game.__init__(self, load_game(game_id, **given), given)

    factory = type(game_id, (_Game,), {"__init__": make})
    pyspiel.register_game(_game_type(load_game(game_id), pays_early=False), factory)


for _game_id in list_games():
    _register(_game_id)
