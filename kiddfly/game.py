"""A game with its options chosen."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import islice
from types import MappingProxyType
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.definition import Definition, ReturnSpec, Symmetry
from kiddfly.engine import state_kernels
from kiddfly.errors import InputError, KeywordError
from kiddfly.internal import CompiledGame
from kiddfly.options import checked_options
from kiddfly.pool import MAX_POOL, Pool
from kiddfly.registry import find_definition
from kiddfly.state import State
from kiddfly.state_batch import MAX_STATES, StateBatch
from kiddfly.support.checks import whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed, printable


def load_game(game_id: str, /, **options: Any) -> "Game":
    """Load a game by its id.

    Args:
        game_id: The game's id, such as "madagascar_v0". `list_games` returns the ids.
        options: The game's options, such as `players=3`. Those that are left out take their
            defaults. The command `kiddfly list` shows each game's options.

    Raises:
        InputError: The game is unknown, or an option is not valid.
    """
    return Game(find_definition(game_id), options)


def parse_options(game_id: str, settings: Iterable[str] | None) -> dict[str, Any]:
    """Convert command-line settings into keyword arguments for `load_game`.

    `settings` is a list of strings such as "players=3", or None. Each value is converted to the
    type that the option has in the game `game_id`. The values are checked only when the game is
    loaded.
    """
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
    if isinstance(game, list | tuple):
        raise InputError(f"one game is needed here, not a pool of {len(game):,}")
    if not isinstance(game, Game):
        return load_game(game, **options)
    return Game(type(game.internal.definition), {**game.options, **options}) if options else game


def as_pool(games: "Games", /, **options: Any) -> Pool:
    """A Pool from a Game or an id, or from a list of those, with any options changed in all."""
    if isinstance(games, Pool) and not options:
        return games
    if isinstance(games, str | bytes | Mapping) or not isinstance(games, Iterable):
        return Pool([as_game(games, **options)])
    if isinstance(games, Set):
        raise InputError("a pool is a list, not a set: its order decides what each seed draws")
    if len(listed_games := list(islice(games, MAX_POOL + 1))) > MAX_POOL:
        raise InputError(f"a pool has at most {MAX_POOL:,} games")
    for place, game in enumerate(listed_games):
        if not isinstance(game, Game | str | list | tuple):
            raise InputError(
                f"game {place} of the pool must be a Game or its id, not {type(game).__name__}; "
                "load_game makes a Game with a deck or other options"
            )
    return Pool(as_game(game, **options) for game in listed_games)


def paying_in(unit: Mapping[str, Any], pool: Pool) -> Pool:
    """The same games, with these values of the options that change only the rewards."""
    if all(game.options[name] == value for name, value in unit.items() for game in pool):
        return pool
    return _with_options(pool, *unit.items())


@lru_cache(maxsize=16)
def _with_options(pool: Pool, *options: tuple[str, Any]) -> Pool:
    return as_pool(pool, **dict(options))


def paying_for_wins(pool: Pool) -> Pool:
    """The same games, with returns that say only who won. It is `pool` itself if its own do."""
    return paying_in(pool[0].internal.definition.win_options, pool)


def _restore_game(game_id: str, options: Mapping[str, Any], module: str) -> "Game":
    """Pickles of version 1 name this function."""
    return Game(find_definition(game_id, module), options)


class Game(Pickled):
    """A Game holds a game's rules and chosen options. It is immutable, and has no position.

    Get one from `load_game`. The constructor takes a `definition`, which is a subclass of
    `kiddfly.authoring.Definition`, and a mapping of `options`.

    Attributes:
        id: The game's id, such as `madagascar_v0`.
        options: The value of each option, in a read-only mapping. An option whose default depends
            on other options, such as `tokens`, is present only if it was given.
        num_players: The number of players.
        observation_shape: The shape of an observation, `(size,)`.
        return_spec: Whether the game is zero-sum, and the bounds on its returns.
    """

    def __init__(self, definition: type[Definition], options: Mapping[str, Any]) -> None:
        self.id, valid = definition.rules.name, definition.valid_options
        if unknown := [name for name in options if name not in valid]:
            raise KeywordError(
                f"{self.id} has no option {unknown[0]!r}; its options are {listed(valid) or 'none'}"
            )
        self.options: Mapping[str, Any] = MappingProxyType(checked_options(valid, options))
        defined = definition(self.options)
        defined.fill_table(defined.table)
        self.internal = CompiledGame(defined)
        self.num_players = defined.num_players
        self.return_spec: ReturnSpec = self.internal.return_spec
        self.observation_shape = (defined.rules.view_dtype.itemsize,)

    def num_distinct_actions(self) -> int:
        """Return the size of the action space. Actions are numbered from 0."""
        return self.internal.rules.num_actions

    def max_chance_outcomes(self) -> int:
        """Return the number of chance outcomes, which is 0 in a game with no dice or draws."""
        return self.internal.rules.num_outcomes

    @cached_property
    def observation_parts(self) -> Mapping[str, slice]:
        """Map the name of each part of the observation to its slice of the flat array."""
        parts, start = {}, 0
        for part in self.internal.rules.observation:
            parts[part.name] = slice(start, start + math.prod(part.shape))
            start = parts[part.name].stop
        return MappingProxyType(parts)

    @cached_property
    def constants(self) -> Mapping[str, NDArray[Any]]:
        """Map names to read-only arrays of data that no move changes, such as the deck's graph.

        The arrays have the same shapes in all the games of a pool. Each game's page in the manual
        lists them.
        """
        arrays = {
            name: np.array(each) for name, each in self.internal.definition.constants().items()
        }
        for array in arrays.values():
            array.flags.writeable = False
        return MappingProxyType(arrays)

    def split_observation(self, observation: ArrayLike) -> dict[str, NDArray[Any]]:
        """Split an `observation` of shape `[..., size]` into named parts in their own shapes."""
        array = np.asarray(observation)
        if array.shape[-1:] != self.observation_shape:
            raise InputError(
                f"an observation of {self.id} has shape {self.observation_shape}, not {array.shape}"
            )
        parts, places = self.internal.rules.observation, self.observation_parts
        rows = array.shape[:-1]
        return {p.name: array[..., places[p.name]].reshape(rows + p.shape) for p in parts}

    def new_initial_state(self) -> State:
        """Return the position before anything has been played, dealt or rolled."""
        records = self.internal.blank_states(1)
        self.internal.kernel(state_kernels.reset)(records, self.internal.tables)
        return State(self, records)

    def state_from_text(self, text: str) -> State:
        """Return the position that `text` describes, in the format of `State.to_text`.

        Raises:
            InputError: The text is malformed, or the position fails the game's checks.
        """
        return State(self, *self.internal.read_position(text))

    def states(self, count: int) -> StateBatch:
        """Return a `StateBatch` that holds `count` copies of the initial state."""
        count = whole_number("count", count, 1, MAX_STATES)
        states = StateBatch(self, self.internal.blank_states(count))
        states.reset()
        return states

    def symmetries(self) -> list[Symmetry]:
        """List the game's symmetries, for data augmentation. The first is the identity."""
        identity = Symmetry(*map(np.arange, (*self.observation_shape, self.num_distinct_actions())))
        return [identity, *self.internal.definition.symmetries()]

    @cached_property
    def _identity(self) -> str:
        return json.dumps([self.id, self.internal.plain_options])

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if not (isinstance(other, Game) and self._identity == other._identity):
            return False
        # A notebook may define a variant again, with other rules under the same id.
        return self.internal.rules.replacements == other.internal.rules.replacements

    def __hash__(self) -> int:
        return hash(self._identity)

    def _to_pickle(self) -> dict[str, Any]:
        module = type(self.internal.definition).__module__
        return {"id": self.id, "options": self.internal.plain_options, "module": module}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        definition = find_definition(contents["id"], contents["module"])
        Game.__init__(self, definition, contents["options"])

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        options = listed(f"{name}={label}" for name, label in self.internal.option_labels.items())
        return printable(f"{self.id}({options})")


Games: TypeAlias = Game | str | Sequence[Game | str]
"""One game, or a pool from which each episode draws one."""
