"""A game with its options chosen."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.definition import Definition, Symmetry
from kiddfly.engine import state_kernels
from kiddfly.engine.kernels import kernel
from kiddfly.errors import InputError
from kiddfly.positions import read_position
from kiddfly.registry import find_definition
from kiddfly.state import State
from kiddfly.state_batch import MAX_STATES, StateBatch
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def load_game(game_id: str, /, **options: Any) -> "Game":
    """The game with this id. Options that are left out take their defaults."""
    return Game(find_definition(game_id), options)


def parse_options(game_id: str, settings: Iterable[str] | None) -> dict[str, Any]:
    """Options for `load_game` from a command line's texts, such as `players=3`."""
    valid = find_definition(game_id).valid_options
    options = {}
    for setting in settings or []:
        name, equals, text = (piece.strip() for piece in setting.partition("="))
        if not equals:
            raise InputError(f"an option is given as NAME=VALUE, not {setting!r}")
        if name in options:
            raise InputError(f"the option {name} is given twice")
        options[name] = valid[name].from_text(text) if name in valid else text
    return options


def as_game(game: "Game | str", /, **options: Any) -> "Game":
    """A Game from one or from an id, with any options changed."""
    if not isinstance(game, Game):
        return load_game(game, **options)
    return Game(type(game._definition), {**game.options, **options}) if options else game


def _restore_game(game_id: str, options: Mapping[str, Any], module: str) -> "Game":
    """Pickles name this function, so it keeps its name and its arguments."""
    return Game(find_definition(game_id, module), options)


class Game:
    """The rules and options of a game, with no position. It never changes. See `load_game`."""

    def __init__(self, definition: type[Definition], options: Mapping[str, Any]) -> None:
        self._rules = definition.rules
        self.id = self._rules.name
        valid = definition.valid_options
        if unknown := [name for name in options if name not in valid]:
            raise InputError(
                f"{self.id} has no option {unknown[0]!r}; its options are {listed(valid) or 'none'}"
            )
        self.options: Mapping[str, Any] = MappingProxyType(
            {
                name: option.check(name, options.get(name, option.default))
                for name, option in valid.items()
            }
        )
        self._definition = definition(self.options)
        self.num_players = self._definition.num_players
        self.observation_shape = (self._rules.view_dtype.itemsize,)
        self._tables = self._definition._tables
        self._definition.fill_table(self._definition.table)
        self._kernels: dict[Callable[..., Any], Any] = {}

    def num_distinct_actions(self) -> int:
        return self._rules.num_actions

    def max_chance_outcomes(self) -> int:
        return self._rules.num_outcomes

    @cached_property
    def observation_parts(self) -> Mapping[str, slice]:
        """Where each named part lies in an observation."""
        parts, start = {}, 0
        for part in self._rules.observation:
            parts[part.name] = slice(start, start + math.prod(part.shape))
            start = parts[part.name].stop
        return MappingProxyType(parts)

    def split_observation(self, observation: ArrayLike) -> dict[str, NDArray[Any]]:
        """One observation, or a batch of them, as named parts in their own shapes."""
        array = np.asarray(observation)
        if array.shape[-1:] != self.observation_shape:
            raise InputError(
                f"an observation of {self.id} has shape {self.observation_shape}, not {array.shape}"
            )
        return {
            part.name: array[..., self.observation_parts[part.name]].reshape(
                array.shape[:-1] + part.shape
            )
            for part in self._rules.observation
        }

    def new_initial_state(self) -> State:
        records = np.zeros(1, self._rules.state_dtype)
        self._kernel(state_kernels.reset)(records, self._tables)
        return State(self, records)

    def state_from_text(self, text: str) -> State:
        """The position that `State.to_text` wrote, or one typed in that form. It is validated."""
        return State(self, *read_position(self, text))

    def states(self, count: int) -> StateBatch:
        """That many initial states, to be played on together."""
        count = whole_number("count", count, 1, MAX_STATES)
        states = StateBatch(self, np.zeros(count, self._rules.state_dtype))
        states.reset()
        return states

    def symmetries(self) -> list[Symmetry]:
        """The ways to relabel a position that change nothing in play. The identity is first."""
        identity = Symmetry(*map(np.arange, (*self.observation_shape, self._rules.num_actions)))
        return [identity, *self._definition.symmetries()]

    def _as_state(self, position: State | str) -> State:
        """A State of this very game, from a State or its text."""
        if not isinstance(position, State):
            return self.state_from_text(position)
        if position.game != self:
            raise InputError(f"the state belongs to {position.game}, which differs from {self}")
        return position

    def _kernel(self, function: _Kernel, *, threads: bool = False) -> _Kernel:
        loaded: _Kernel | None = self._kernels.get(function)
        if loaded is None:
            loaded = self._kernels[function] = kernel(self._rules, function, threads=threads)
        return loaded

    @cached_property
    def _pays_early(self) -> bool:
        return self._kernel(state_kernels.pays_early)(self._tables)

    @cached_property
    def _action_texts(self) -> list[str]:
        return self._definition.action_texts()

    @cached_property
    def _outcome_texts(self) -> list[str]:
        return self._definition.outcome_texts()

    @cached_property
    def _plain_options(self) -> dict[str, Any]:
        """The options as plain data, with the contents of a file in place of its path."""
        valid = self._definition.valid_options
        return {name: valid[name].to_data(value) for name, value in self.options.items()}

    @cached_property
    def _option_labels(self) -> dict[str, Any]:
        """The options in short, with the name of a file in place of its contents."""
        return {name: getattr(value, "name", value) for name, value in self.options.items()}

    @cached_property
    def _identity(self) -> str:
        return json.dumps([self.id, self._plain_options])

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Game) and self._identity == other._identity)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_game, (self.id, self._plain_options, type(self._definition).__module__)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        options = listed(f"{name}={label}" for name, label in self._option_labels.items())
        return f"{self.id}({options})"
