"""A game or a pool from what a caller gives: ids, options, or other games."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias

from kiddfly.core.game import MAX_POOL, Game, Pool
from kiddfly.core.registry import find_definition
from kiddfly.errors import InputError


def load_game(game_id: str, /, **options: Any) -> Game:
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


GameOrPool: TypeAlias = Game | str | Sequence[Game | str]
"""One game, or a pool from which each episode draws one."""


def as_game(game: Game | str, /, **options: Any) -> Game:
    """A Game from one or from an id, with any options changed."""
    if isinstance(game, list | tuple):
        raise InputError(f"one game is needed here, not a pool of {len(game):,}")
    if not isinstance(game, Game):
        return load_game(game, **options)
    return Game(type(game.definition), {**game.options, **options}) if options else game


def as_pool(games: GameOrPool, /, **options: Any) -> Pool:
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
    return paying_in(pool[0].definition.win_options, pool)
