"""How each kind of value in a position's text is written and read."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from fly_envs.rules.state import NONE
from kiddfly.authoring import (
    InputError,
    listed,
    members,
    plain_word,
    read_list,
    read_number,
    write_list,
)


@dataclass
class Number:
    high: int

    def write(self, value: Any) -> str:
        return str(value)

    def read(self, key: str, text: str) -> int:
        return read_number(key, text, 0, self.high)


class Name:
    """An index, written as its name. A name of None is an index that these components lack."""

    def __init__(self, names: Sequence[object], optional: bool = False) -> None:
        self.names = {index: str(name) for index, name in enumerate(names) if name is not None}
        if optional:
            self.names[NONE] = "-"
        # Built backward, so that of identical cards the first stands for all.
        self._indices = {plain_word(name): index for index, name in reversed(self.names.items())}

    def write(self, value: Any) -> str:
        return self.names[value]

    def read(self, key: str, text: str) -> int:
        if plain_word(text) not in self._indices:
            choices = listed(dict.fromkeys(self.names.values()))
            raise InputError(f"{key} takes {choices}, not {text!r}")
        return self._indices[plain_word(text)]


@dataclass
class Bitmask:
    member: Name

    def write(self, value: Any) -> str:
        return write_list(map(self.member.write, members(value)))

    def read(self, key: str, text: str) -> int:
        indices = [self.member.read(key, item) for item in read_list(text)]
        if len(set(indices)) < len(indices):
            raise InputError(f"{key} lists something twice")
        return sum(1 << index for index in indices)


@dataclass
class Counts:
    """How many there are of each kind, written as in `blue*2,grey`."""

    kind: Name
    high: int

    def write(self, value: Any) -> str:
        present = [(self.kind.write(index), count) for index, count in enumerate(value) if count]
        return write_list(name if count == 1 else f"{name}*{count}" for name, count in present)

    def read(self, key: str, text: str) -> list[int]:
        counts = [0] * len(self.kind.names)
        for item in read_list(text):
            name, star, number = item.partition("*")
            counts[self.kind.read(key, name)] += (
                read_number(key, number, 1, self.high) if star else 1
            )
        if max(counts) > self.high:
            raise InputError(f"{key} has more than {self.high} of a kind")
        return counts


Form = Number | Name | Bitmask | Counts
"""How one kind of value is written and read."""


class Field(NamedTuple):
    key: str
    holder: Any
    index: Any
    form: Form
    default: str


def names_of(kinds: type[IntEnum]) -> Name:
    return Name([kind.name.lower() for kind in kinds])
