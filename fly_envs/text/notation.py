"""A position as named fields. One that has its default value is left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fly_envs import components as box
from fly_envs.components import Components
from fly_envs.rules.actions import face_texts
from fly_envs.rules.state import (
    COLOURS,
    DRIFTS,
    FIRST_HATCH_ITEM,
    MAX_EXTRA,
    MAX_LANDED,
    NONE,
    Die,
    Momentum,
    Phase,
)
from kiddfly.authoring import (
    InputError,
    Record,
    listed,
    members,
    plain_word,
    read_list,
    read_number,
    refuse_unknown_fields,
    write_list,
)

SPACE_NAMES = [f"{c + 1}.{r + 1}" for c in range(box.COLUMNS) for r in range(box.ROWS)]
_MAX_TOTAL = box.MAX_DICE * box.DIE_FACES
_ALWAYS = ("phase", "player", "stage")
_VALUES_KEPT = 256


# How each kind of value is written and read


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
        self._as_written = {name: self._indices[plain_word(name)] for name in self.names.values()}

    def write(self, value: Any) -> str:
        return self.names[value]

    def read(self, key: str, text: str) -> int:
        if text in self._as_written:
            return self._as_written[text]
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


@dataclass
class River:
    """The face on each space that has one, written as in `1.2:brook/green`."""

    space: Name
    face: Name
    rock_spaces: list[str]

    def write(self, value: Any) -> str:
        faces, name_of = zip(SPACE_NAMES, value, strict=True), self.face.write
        return write_list([f"{space}:{name_of(face)}" for space, face in faces if face != NONE])

    def read(self, key: str, text: str) -> list[int]:
        river = [NONE] * box.SPACES
        for item in read_list(text):
            name, _, face = item.partition(":")
            space = self.space.read("a space in river", name)
            if SPACE_NAMES[space] in self.rock_spaces or river[space] != NONE:
                raise InputError(f"river space {name} already has rocks or a fish")
            river[space] = self.face.read("a fish in river", face)
        return river


class Field:
    """The text under `key` is that of `value`, which is a view of a part of some state.

    It turns those bytes of any state into text and back. It remembers the latest of both, since
    most fields are the same from one position to the next.
    """

    def __init__(
        self,
        key: str,
        value: NDArray[Any],
        form: Number | Name | Bitmask | Counts | River,
        default: str = "-",
    ) -> None:
        self.key, self.default = key, default
        self._value, self._form = value, form
        start = value.ctypes.data - np.asarray(value.base).ctypes.data
        self.place = slice(start, start + value.nbytes)
        self.write = lru_cache(_VALUES_KEPT)(self._write)
        self.read = lru_cache(_VALUES_KEPT)(self._read)

    def _write(self, raw: bytes) -> str:
        return self._form.write(np.ndarray(self._value.shape, self._value.dtype, raw).tolist())

    def _read(self, text: str) -> bytes:
        return np.array(self._form.read(self.key, text), self._value.dtype).tobytes()


class Layout(NamedTuple):
    """Where the fields lie in a state of one dtype. A variant may have its own."""

    fields: dict[str, Field]
    keys: list[str]
    """Those of the fields, and the few others."""
    blank: NDArray[np.uint8]
    """The bytes of a state in which every field has its default."""


def _bytes_of(state: NDArray[Any]) -> NDArray[np.uint8]:
    return state.reshape(1).view(np.uint8)


def names_of(kinds: type[IntEnum]) -> Name:
    return Name([kind.name.lower() for kind in kinds])


# A whole position


class Notation:
    """`rival` is the name of an angler who is not a player."""

    def __init__(
        self, components: Components, players: int, max_rounds: int, rival: str | None = None
    ) -> None:
        self._players, rivals = players, [rival] if rival else []
        names = [*(f"p{seat}" for seat in range(players)), *rivals]
        self._landed_keys = [f"{name}.landed" for name in names]
        anglers = [*range(players), *rivals]
        rock_spaces = [f"{column}.{row}" for column, row in components.rock_spaces]
        self._space = Name(SPACE_NAMES)
        self._river = River(self._space, Name(face_texts(components)), rock_spaces)
        self._card = Name(components.fish)
        self._line = Name(components.fish, optional=True)
        self._fly = Name(components.hatch_colours, optional=True)
        self._tokens = Counts(Name(components.hatch_colours), box.TOKENS_PER_COLOUR)
        rocks = [name if name in components.rocks else None for name in box.ROCK_NAMES]
        self._rocks = Bitmask(Name(rocks))
        tiles = range(1, len(components.momentum) + 1)
        self._tile, self._tiles = Name(tiles, optional=True), Bitmask(Name(tiles))
        self._board = Name(range(1, box.BOARDS + 1), optional=True)
        self._handle = Name(range(1, box.REEL_SPACES + 1))
        self._phase, self._stage, self._momentum = map(names_of, (Phase, Die, Momentum))
        self._mover = Name(anglers) if rival else Number(players - 1)
        self._finisher, self._rounds = Name(anglers, optional=True), Number(max_rounds)
        self._dice = Counts(Name(range(1, box.DIE_FACES + 1)), box.MAX_DICE)
        self._layouts: dict[np.dtype[Any], Layout] = {}

    def _layout(self, dtype: np.dtype[Any]) -> Layout:
        if dtype not in self._layouts:
            blank = np.zeros((), dtype)
            for name in ("board", "fly", "momentum", "line"):
                blank["anglers"][name] = NONE
            fields = {field.key: field for field in self._fields(blank)}
            for field in fields.values():
                _bytes_of(blank).data[field.place] = field.read(field.default)
            keys = [*fields, *self._landed_keys, "piles"]
            self._layouts[dtype] = Layout(fields, keys, _bytes_of(blank))
        return self._layouts[dtype]

    def _fields(self, state: Record) -> Iterator[Field]:
        yield Field("phase", state["phase"], self._phase, "turn")
        yield Field("player", state["player"], self._mover, "0")
        yield Field("rounds", state["rounds"], self._rounds, "0")
        yield Field("dice", state["dice"], self._dice)
        yield Field("discards", state["discards"], self._tokens)
        yield Field("flipped", state["flipped"], self._tiles)
        yield Field("spent", state["spent_rocks"], self._rocks)
        yield Field("finisher", state["finisher"], self._finisher)
        turn, cast = state["turn"], state["cast"]
        yield Field("die", turn["die"], Number(box.DIE_FACES), "0")
        yield Field("stage", turn["stage"], self._stage, "untaken")
        yield Field("used_die", turn["used_die"], Number(box.DIE_FACES), "0")
        yield Field("momentum", turn["momentum"], self._momentum, "unused")
        yield Field("skills_used", turn["skills_used"], self._rocks)
        yield Field("extra_strikes", turn["extra_strikes"], Number(MAX_EXTRA), "0")
        yield Field("extra_drifts", turn["extra_drifts"], Number(MAX_EXTRA), "0")
        yield Field("cast", cast["space"], self._space, "1.1")
        yield Field("drifts", cast["drifts_left"], Number(DRIFTS + MAX_EXTRA), "0")
        yield Field("draws", cast["draws_left"], Number(2 + MAX_EXTRA), "0")
        yield Field("misses", cast["misses"], Number(box.STRIKE_CARDS - 1), "0")
        for position in range(box.HATCH_TILES):
            yield Field(f"tile{position + 1}", state["tiles"][position], self._tokens)
        for seat in range(self._players):
            yield from self._seat_fields(f"p{seat}.", state["anglers"][seat, ...], seat)
        yield Field("river", state["river"], self._river)

    def _seat_fields(self, prefix: str, angler: Record, seat: int) -> Iterator[Field]:
        yield Field(f"{prefix}board", angler["board"], self._board, str(seat + 1))
        yield Field(f"{prefix}fly", angler["fly"], self._fly)
        yield Field(f"{prefix}finesse", angler["finesse"], Number(box.MAX_FINESSE), "1")
        yield Field(f"{prefix}total", angler["dice_total"], Number(_MAX_TOTAL), "0")
        yield Field(f"{prefix}line", angler["line"], self._line)
        yield Field(f"{prefix}laps", angler["laps_left"], Number(COLOURS), "0")
        yield Field(f"{prefix}handle", angler["handle"], self._handle, "1")
        yield Field(f"{prefix}drag", angler["drag"], Number(1), "0")
        yield Field(f"{prefix}momentum", angler["momentum"], self._tile)
        yield Field(f"{prefix}rocks", angler["rocks"], self._rocks)
        yield self._tokens_field(prefix, angler)

    def _tokens_field(self, prefix: str, angler: Record) -> Field:
        return Field(prefix + "tokens", angler["items"][FIRST_HATCH_ITEM:], self._tokens)

    def write(self, record: Record) -> dict[str, str]:
        state = np.asarray(record)  # whose fields are much faster to reach
        raw, anglers = state.tobytes(), state["anglers"]
        fields = {
            key: text
            for key, field in self._layout(state.dtype).fields.items()
            if (text := field.write(raw[field.place])) != field.default or key in _ALWAYS
        }
        if fields["stage"] == ("taken" if "die" in fields else "untaken"):
            del fields["stage"]
        catches = anglers["landed"].tolist(), anglers["landed_count"].tolist()
        for key, cards, count in zip(self._landed_keys, *catches, strict=False):
            if count:
                fields[key] = write_list(map(self._card.write, cards[:count]))
        fields["piles"] = write_list(state["piles"].tolist())
        fields["river"] = fields.pop("river", "-")  # the longest comes last
        return fields

    def read(self, fields: Mapping[str, str], record: Record) -> None:
        state = np.asarray(record)
        layout, raw = self._layout(state.dtype), _bytes_of(state)
        refuse_unknown_fields(fields, layout.keys)
        raw |= layout.blank  # a variant may have read its own fields already
        memory = raw.data
        for key, text in fields.items():
            if field := layout.fields.get(key):
                memory[field.place] = field.read(text)
        if "stage" not in fields and state["turn"]["die"]:
            state["turn"]["stage"] = int(Die.TAKEN)
        for seat, key in enumerate(self._landed_keys):
            if key in fields:
                self._read_landed(key, fields[key], state["anglers"][seat, ...])
        self._read_piles(fields.get("piles"), state)

    def _read_landed(self, key: str, text: str, angler: Record) -> None:
        cards = sorted(self._card.read(key, item) for item in read_list(text))
        if len(cards) > MAX_LANDED:
            raise InputError(f"{key} has more than {MAX_LANDED} fish")
        angler["landed"][: len(cards)] = cards
        angler["landed_count"] = len(cards)

    def _read_piles(self, text: str | None, state: Record) -> None:
        full = len(self._landed_keys) + 1
        if text is None:  # take the cards that players hold from the first piles
            held = sum(len(members(rocks)) for rocks in state["anglers"]["rocks"])
            state["piles"] = [
                min(max((n + 1) * full - held, 0), full) for n in range(box.ROCK_PILES)
            ]
        elif len(read_list(text)) == box.ROCK_PILES:
            state["piles"] = [read_number("piles", item, 0, full) for item in read_list(text)]
        else:
            raise InputError(f"piles must be {box.ROCK_PILES} numbers joined by commas")
