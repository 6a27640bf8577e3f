"""Where in a game's code something went wrong, in the form in which Python reports it."""

import linecache
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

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


def raised_at(error: BaseException) -> Place | None:
    """The innermost line of the traceback that is not kiddfly's own or an import's."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [Place(frame.filename, frame.lineno or 0, frame.name) for frame in reversed(frames)]
    return next((at for at in places if not at.is_ours() and "importlib" not in at.file), None)
