"""The kinds of option that a game can have."""

import os
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.files.typed import read_toml
from kiddfly.support.checks import one_of, whole_number
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed, plain_word

_FEW_VALUES = 20


def _number_or_text(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


class Option(Pickled, ABC):
    """An option has a `default`, and checks any other value. Subclass this to add a new kind."""

    default: Any

    @abstractmethod
    def check(self, name: str, value: Any) -> Any:
        """Return `value` as the game will get it, or raise an InputError that uses `name`."""

    @abstractmethod
    def describe(self) -> str:
        """Return the valid values, in a few words."""

    def from_text(self, text: str) -> Any:
        """Return the value that a `text` typed on the command line stands for."""
        return text

    def draw(self, rng: random.Random) -> Any:
        """Return a valid value drawn with `rng`, for fuzzing."""
        return self.default

    def to_data(self, value: Any) -> Any:
        """Return a checked `value` as plain data that `check` accepts on any machine."""
        return value


@dataclass(frozen=True)
class IntegerOption(Option):
    """This option is a whole number from `low` to `high`, and `default` if it is not given."""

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
        return _number_or_text(text)


@dataclass(frozen=True)
class OverrideOption(Option):
    """This option replaces a whole number that would otherwise follow from the other options.

    A game's `options` have it only if it was given. Giving the usual value makes the same game.

    Attributes:
        low: The least value.
        high: The greatest value.
        usual: It works out the number from the other options.
        in_words: What `usual` gives, for a person.
    """

    low: int
    high: int
    usual: Callable[[Mapping[str, Any]], int]
    in_words: str
    default = None

    def check(self, name: str, value: Any) -> int | None:
        return None if value is None else whole_number(name, value, self.low, self.high)

    def describe(self) -> str:
        return f"{self.low} to {self.high}"

    def draw(self, rng: random.Random) -> int | None:
        return rng.choice([None, rng.randint(self.low, self.high)])

    def from_text(self, text: str) -> Any:
        return _number_or_text(text)


@dataclass(frozen=True)
class ChoiceOption(Option):
    """This option is one of the `choices`, and `default` if it is not given."""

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
    """This option is a TOML file, given as a shipped name, a path, or the data that it holds.

    Attributes:
        default: The name of a shipped file.
        noun: What such a file is called in messages, such as "deck".
        folder: Where the shipped files are.
        keys: The keys by which `kiddfly check` knows a file of this kind.
        parse: It checks a file's data, and returns what the game will get.
        scramble: It makes valid contents at random, for fuzzing.
        generate: It makes the contents that a seed always gives, for `--pool 0..999`.
        sets: Under each name in lower case, a function that lists contents, for `--pool NAME`.
    """

    default: str
    noun: str
    folder: Path
    keys: tuple[str, ...]
    parse: Callable[[Mapping[str, Any]], FileContents]
    scramble: Callable[[random.Random], FileContents] | None = None
    generate: Callable[[int], FileContents] | None = field(default=None, kw_only=True)
    sets: Mapping[str, Callable[[], Sequence[FileContents]]] | None = field(
        default=None, kw_only=True, hash=False
    )

    def draw(self, rng: random.Random) -> Any:
        return self.scramble(rng) if self.scramble else rng.choice(list(self.shipped()))

    def shipped(self) -> dict[str, Path]:
        """Return the path of each shipped file, by its name."""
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
        """Check the `data` that was read from `path`. If it has no name, it takes the file's."""
        given = {key: value for key, value in data.items() if not _is_blank_name(key, value)}
        with blaming(path):
            return self.parse({"name": path.stem, **given})

    def describe(self) -> str:
        return f"{listed(self.shipped())} or a file's path"

    def to_data(self, value: FileContents) -> dict[str, Any]:
        return value.to_data()


def default_in_short(option: Option) -> Any:
    """A variant's default may be the contents of a file, which then go by their name."""
    is_file = isinstance(option, FileOption)
    return getattr(option.default, "name", option.default) if is_file else option.default


def default_in_words(option: Option) -> str:
    return option.in_words if isinstance(option, OverrideOption) else str(default_in_short(option))


def checked_options(valid: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each option but an override that was not given."""
    values = {n: option.check(n, given.get(n, option.default)) for n, option in valid.items()}
    unset = [n for n in valid if isinstance(valid[n], OverrideOption) and values[n] is None]
    return {name: value for name, value in values.items() if name not in unset}


def usual_values(valid: Mapping[str, Option], options: Mapping[str, Any]) -> dict[str, int]:
    """What each override stands at, among these options, if it is not given."""
    return {n: o.usual(options) for n, o in valid.items() if isinstance(o, OverrideOption)}
