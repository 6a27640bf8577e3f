"""The kinds of option that a game can have."""

import os
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.files.typed import read_toml
from kiddfly.support.checks import one_of, whole_number
from kiddfly.support.text import listed, plain_word

_FEW_VALUES = 20


class Option(ABC):
    default: Any

    @abstractmethod
    def check(self, name: str, value: Any) -> Any:
        """The value as the game will get it. Raises InputError if it is not valid."""

    @abstractmethod
    def describe(self) -> str:
        """The valid values, in a few words."""

    def from_text(self, text: str) -> Any:
        """What a value typed on the command line stands for."""
        return text

    def draw(self, rng: random.Random) -> Any:
        """A valid value at random, for fuzzing."""
        return self.default

    def to_data(self, value: Any) -> Any:
        """A checked value as plain data that `check` accepts on any machine."""
        return value


@dataclass(frozen=True)
class IntegerOption(Option):
    default: int
    low: int
    high: int

    def check(self, name: str, value: Any) -> int:
        return whole_number(name, value, self.low, self.high)

    def describe(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low} to {self.high}"

    def draw(self, rng: random.Random) -> int:
        if self.high - self.low <= _FEW_VALUES:
            return rng.randint(self.low, self.high)
        # A wide range is a limit on length: low values reach it, and huge ones only waste time.
        return rng.choice([self.default, rng.randint(self.low, self.default)])

    def from_text(self, text: str) -> Any:
        try:
            return int(text)
        except ValueError:
            return text


@dataclass(frozen=True)
class ChoiceOption(Option):
    default: str
    choices: tuple[str, ...]

    def check(self, name: str, value: Any) -> str:
        return one_of(name, value, self.choices)

    def describe(self) -> str:
        return " or ".join(self.choices)

    def draw(self, rng: random.Random) -> str:
        return rng.choice(self.choices)


class FileContents(Protocol):
    """What a data file becomes once it is read and checked."""

    @property
    def name(self) -> str: ...

    def to_data(self) -> dict[str, Any]: ...

    def describe(self) -> str: ...


def _is_blank_name(key: str, value: Any) -> bool:
    return plain_word(key) == "name" and isinstance(value, str) and not value.strip()


@dataclass(frozen=True)
class FileOption(Option):
    """A TOML file, given as a shipped name, a path, or the data that the file would hold."""

    default: str
    noun: str
    folder: Path
    keys: tuple[str, ...]
    parse: Callable[[Mapping[str, Any]], FileContents]
    scramble: Callable[[random.Random], FileContents] | None = None
    """Makes valid contents at random."""

    def draw(self, rng: random.Random) -> Any:
        return self.scramble(rng) if self.scramble else rng.choice(list(self.shipped()))

    def shipped(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.folder.glob("*.toml"))}

    def check(self, name: str, value: Any) -> Any:
        if hasattr(value, "to_data"):
            value = value.to_data()
        if isinstance(value, Mapping):
            with blaming(name):
                return self.parse(value)
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must be {self.describe()}, not {value!r}")
        shipped = self.shipped()
        path = shipped[value] if isinstance(value, str) and value in shipped else Path(value)
        if not os.path.exists(os.path.expanduser(path)):
            raise DataFileError(f"{value}: no such file, and what ships is: {listed(shipped)}")
        return self.parse_file(path, read_toml(path))

    def parse_file(self, path: Path, data: Mapping[str, Any]) -> FileContents:
        """Check what was read from a file. With no name, or a blank one, it takes the file's."""
        given = {key: value for key, value in data.items() if not _is_blank_name(key, value)}
        with blaming(path):
            return self.parse({"name": path.stem, **given})

    def describe(self) -> str:
        return f"{listed(self.shipped())} or a file's path"

    def to_data(self, value: FileContents) -> dict[str, Any]:
        return value.to_data()
