"""Import a user's code, and say where in it something went wrong, as Python would.

Only a name that a user has typed is imported, and never one from a file's contents.
"""

import importlib
import linecache
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache, reduce
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from kiddfly.errors import InputError, RuleError

_OUR_FOLDER = Path(__file__).parents[1]


class Place(NamedTuple):
    file: str
    line: int
    function: str

    def is_ours(self) -> bool:
        """Whether it is in the package kiddfly, which holds no game."""
        return Path(self.file).is_relative_to(_OUR_FOLDER)

    def with_cause(self, cause: str) -> str:
        """The place, the line of code if it can be read, and the cause, each on a line."""
        code = linecache.getline(self.file, self.line).strip()
        return "\n".join([f"{self}:", *[f"    {code}"] * bool(code), cause])

    def __str__(self) -> str:
        return f'File "{self.file}", line {self.line}, in {self.function}'


def place_of(function: Callable[..., Any]) -> Place:
    """The line of its `def`. Python gives that of its first decorator."""
    code = function.__code__
    line = code.co_firstlineno
    while linecache.getline(code.co_filename, line).lstrip().startswith("@"):
        line += 1
    return Place(code.co_filename, line, code.co_name)


def raised_at(error: BaseException, beyond: Sequence[Path] = ()) -> Place | None:
    """The innermost line that is not kiddfly's own, an import's, or in a folder `beyond`."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [Place(frame.filename, frame.lineno or 0, frame.name) for frame in reversed(frames)]
    outer = (at for at in places if not any(map(Path(at.file).is_relative_to, beyond)))
    return next((at for at in outer if not at.is_ours() and "importlib" not in at.file), None)


@cache
def game_entry_points() -> EntryPoints:
    return entry_points(group="kiddfly.games")


@cache
def shipped_packages() -> frozenset[str]:
    """kiddfly itself, and the packages of the games that come with it."""
    ours = [e for e in game_entry_points() if e.dist is not None and e.dist.name == "kiddfly"]
    return frozenset({"kiddfly", *[entry.module for entry in ours]})


def import_object(name: str) -> object:
    """What `package.module:object` names. The module is looked for in the current folder too."""
    module_name, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in f"{module_name}.{attribute}".split(".")):
        raise InputError(f"{name!r} is not of the form package.module:object")
    module = _import(module_name, name)
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"the module {module_name} has no {attribute}") from None


def import_games(module_name: str, name: str) -> ModuleType:
    """Import a module that defines games. What goes wrong in it is told in a few lines."""
    if not all(part.isidentifier() for part in module_name.split(".")):
        raise InputError(
            f"in {name!r}, {module_name!r} is not a module's name; for the file games/mine.py, "
            "write games.mine"
        )
    try:
        return _import(module_name, name)
    except RuleError:
        raise
    except SyntaxError as error:
        place = Place(error.filename or module_name, error.lineno or 0, "<module>")
        raise RuleError(place.with_cause(f"SyntaxError: {error.msg}")) from None
    except Exception as error:
        if (where := raised_at(error)) is None:
            raise
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise RuleError(where.with_cause(f"{kind}{error}")) from None


def _import(module_name: str, name: str) -> ModuleType:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        hint = "; leave out the .py" if module_name.endswith(".py") else ""
        raise InputError(f"cannot import {name}: {error}{hint}") from None
