"""Which games there are."""

import importlib
import re
import warnings
from functools import cache
from types import ModuleType

from kiddfly.core.definition import Definition
from kiddfly.errors import InputError
from kiddfly.storage.migrations import fly_v0
from kiddfly.support.importing import game_entry_points, shipped_packages
from kiddfly.support.text import listed
from kiddfly.support.user_code import contents_digest

_definitions: dict[str, type[Definition]] = {}


def check_id(game_id: object) -> None:
    if not (isinstance(game_id, str) and re.fullmatch(r"[a-z][a-z0-9_]*_v[0-9]+", game_id)):
        raise InputError(f"a game id looks like my_game_v0, not {game_id!r}")


def register_game(definition: type[Definition]) -> None:
    """Register a game, so that `load_game` and the environments can find it by its id.

    `definition` is a subclass of `kiddfly.authoring.Definition`. A game package calls this when it
    is imported.

    Raises:
        InputError: The id is malformed, or another class is already registered under it.
    """
    check_id(game_id := definition.rules.name)
    known = _definitions.get(game_id, definition)
    # The same class again is a reloaded module or a notebook cell run twice.
    if (known.__module__, known.__qualname__) != (definition.__module__, definition.__qualname__):
        raise InputError(f"{game_id} is already registered, by {known.__module__}")
    _definitions[game_id] = definition


@cache
def _import_installed_games() -> None:
    for entry in game_entry_points():
        try:
            entry.load()
        except Exception as error:  # one broken package must not hide the others
            warnings.warn(f"the games in {entry.value} failed to load: {error!r}", stacklevel=2)


def list_games() -> list[str]:
    """Return the sorted ids of all games that are installed or have been registered."""
    _import_installed_games()
    return sorted(_definitions)


def is_shipped(definition: type[Definition]) -> bool:
    return definition.__module__.partition(".")[0] in shipped_packages()


def name_for_processes(game_id: str) -> str:
    """How a new process can find the game: as `module:id`, unless its package is installed."""
    packages = {entry.module.partition(".")[0] for entry in game_entry_points()}
    module = _definitions[game_id].__module__ if game_id in _definitions else None
    is_found = module is None or module.partition(".")[0] in packages
    return game_id if is_found else f"{module}:{game_id}"


def rules_digest(definition: type[Definition]) -> str | None:
    """It is None for a game that ships, whose rules change only with its id."""

    def own_parts(game: type[Definition]) -> object:
        if game.variant_of is not None and "changes" in vars(game):
            return own_parts(game.variant_of), game.changes
        return game.rules.name if is_shipped(game) else game

    return None if is_shipped(definition) else contents_digest(own_parts(definition))


def _unknown(game_id: object) -> InputError:
    name, _, version = str(game_id).rpartition("_v")
    if version.isdecimal() and (newer := f"{name}_v{int(version) + 1}") in _definitions:
        return InputError(f"{game_id} is no longer supported; use {newer}")
    return InputError(f"unknown game {game_id!r}; the games are {listed(list_games())}")


def find_definition(game_id: str, module: str | None = None) -> type[Definition]:
    """`module` is where a pickled game came from, in case it is not installed."""
    if not isinstance(game_id, str) or (
        game_id not in _definitions and game_id not in list_games()
    ):
        if module is None:
            raise _unknown(game_id)
        register_from(importlib.import_module(module), game_id)
        return find_definition(game_id)
    return _definitions[game_id]


def register_from(module: ModuleType, game_id: str) -> None:
    """Register the module's own `Definition` of this game, in case the module has not."""
    classes = [found for found in vars(module).values() if isinstance(found, type)]
    own = {
        found.rules.name: found
        for found in classes
        if issubclass(found, Definition)
        and "rules" in vars(found)
        and found.__module__ == module.__name__
    }
    if game_id in own:
        register_game(own[game_id])
    elif game_id not in list_games():
        known = [name for name, game in _definitions.items() if game.__module__ == module.__name__]
        found = listed(sorted({*own, *known})) or "no variant, and no subclass of Definition"
        raise InputError(f"{module.__name__} has no game {game_id!r}; it has {found}")


def related_ids(definition: type[Definition] | None) -> list[str]:
    """The ids that a game's positions may have: its own, and any of which it is a variant."""
    if definition is None:
        return []
    own = [definition.rules.name, *fly_v0.former_ids(definition.rules.name)]
    return own + related_ids(definition.variant_of)
