"""Which games there are."""

import importlib
import re
import warnings
from functools import cache
from importlib.metadata import entry_points

from kiddfly.definition import Definition
from kiddfly.errors import InputError
from kiddfly.support.text import listed

_definitions: dict[str, type[Definition]] = {}


def register_game(definition: type[Definition]) -> None:
    """Make a game known by its id. A game package calls this when it is imported."""
    game_id = definition.rules.name
    if not re.fullmatch(r"[a-z][a-z0-9_]*_v[0-9]+", game_id):
        raise InputError(f"a game id looks like my_game_v0, not {game_id!r}")
    known = _definitions.get(game_id, definition)
    # The same class again is a reloaded module or a notebook cell run twice.
    if (known.__module__, known.__qualname__) != (definition.__module__, definition.__qualname__):
        raise InputError(f"{game_id} is already registered, by {known.__module__}")
    _definitions[game_id] = definition


@cache
def _import_installed_games() -> None:
    for entry in entry_points(group="kiddfly.games"):
        try:
            entry.load()
        except Exception as error:  # one broken package must not hide the others
            warnings.warn(f"the games in {entry.value} failed to load: {error!r}", stacklevel=2)


def list_games() -> list[str]:
    """The ids of all games, installed or registered."""
    _import_installed_games()
    return sorted(_definitions)


def find_definition(game_id: str, module: str | None = None) -> type[Definition]:
    """`module` is where a pickled game came from, in case it is not installed."""
    if not isinstance(game_id, str) or (
        game_id not in _definitions and game_id not in list_games()
    ):
        if module is None:
            raise InputError(f"unknown game {game_id!r}; the games are {listed(list_games())}")
        importlib.import_module(module)
        return find_definition(game_id)
    return _definitions[game_id]
