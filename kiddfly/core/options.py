"""The kinds of option that a game can have."""

import os
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.storage.typed import read_toml
from kiddfly.support.checks import one_of, whole_number
from kiddfly.support.text import listed, plain_word

_FEW_VALUES = 20


def _number_or_text(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


class Option(ABC):
    """Option is the base class of a game's options. Subclass it to add a new kind of option.

    Attributes:
        default: The value that is used if the option is not given.
    """

    default: Any

    @abstractmethod
    def check(self, name: str, value: Any) -> Any:
        """Validate `value`, and return it in the form that the game receives.

        If it is not valid, raise an InputError whose message calls the option `name`.
        """

    @abstractmethod
    def describe(self) -> str:
        """Return a short description of the valid values, which `kiddfly list` shows."""

    def from_text(self, text: str) -> Any:
        """Convert `text` from the command line into a value. By default it stays a string."""
        return text

    def draw(self, rng: random.Random) -> Any:
        """Return a random valid value, drawn with `rng`, for the fuzzer."""
        return self.default

    def to_data(self, value: Any) -> Any:
        """Convert a validated `value` into JSON data that `check` accepts on any machine."""
        return value


@dataclass(frozen=True)
class IntegerOption(Option):
    """An IntegerOption takes an integer from `low` to `high` inclusive, and has a `default`."""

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
    """An OverrideOption takes an integer whose default is computed from the other options.

    It appears in `Game.options` only if it was given. A game that is given the computed default is
    equal to one that is given nothing.

    Attributes:
        low: The smallest value allowed.
        high: The largest value allowed.
        usual: A function that takes the other options and returns the default.
        in_words: A short description of that default, which `kiddfly list` shows.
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
    """A ChoiceOption takes one of the strings in `choices`, and has a `default`."""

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


_Contents = TypeVar("_Contents", bound=FileContents)


def _is_blank_name(key: str, value: Any) -> bool:
    return plain_word(key) == "name" and isinstance(value, str) and not value.strip()


@dataclass(frozen=True)
class FileOption(Option):
    """A FileOption takes a TOML file, such as a deck.

    Its value can be the name of a file that ships with the game, a path, or the file's contents as
    a dict.

    Attributes:
        default: The name of the shipped file that is used if the option is not given.
        noun: What messages call such a file, such as "deck".
        folder: The folder of the shipped files.
        keys: The top-level keys by which `kiddfly check` recognises a file of this kind.
        parse: A function that validates a file's data, and returns the object that the game
            receives. That object must have a `name`, and the methods `to_data` and `describe`.
        scramble: A function that takes a `random.Random` and returns random valid contents, for the
            fuzzer.
        generate: A function that takes a seed and returns contents, always the same for that seed.
            It lets commands take a range, as in `--pool 0..999`.
        sets: A mapping from lower-case names to functions that each return a list of contents. It
            lets commands take `--pool NAME`.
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
        """Map the name of each shipped file to its path."""
        return {path.stem: path for path in sorted(self.folder.glob("*.toml"))}

    def check(self, name: str, value: Any) -> Any:
        if getattr(value, "_valid_for", None) is self.parse:
            return value
        if hasattr(value, "to_data"):
            value = value.to_data()
        if isinstance(value, Mapping):
            with blaming(name):
                return self.parse(value)
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"{name} must be {self.describe()}, not {value!r}")
        shipped = self.shipped() if isinstance(value, str) and os.sep not in value else {}
        path = shipped.get(str(value)) or (value if isinstance(value, Path) else Path(value))
        if not os.path.exists(os.path.expanduser(path)):
            raise DataFileError(
                f"{value}: no such file, and what ships is: {listed(self.shipped())}"
            )
        return self.parse_file(path, read_toml(path))

    def vouched(self, contents: _Contents) -> _Contents:
        """Mark `contents` as just what `parse` would make of their data, and return them.

        A game then takes them without parsing them again, so they must be immutable. A copy from
        `dataclasses.replace` has no mark.
        """
        vars(contents)["_valid_for"] = self.parse
        return contents

    def parse_file(self, path: Path, data: Mapping[str, Any]) -> FileContents:
        """Validate and parse the `data` read from `path`. Its name defaults to the file's stem."""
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
