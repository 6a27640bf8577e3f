"""A position as named fields. One that has its default value is left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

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


@dataclass
class _Number:
    high: int

    def write(self, value: Any) -> str:
        return str(value)

    def read(self, key: str, text: str) -> int:
        return read_number(key, text, 0, self.high)


class _Name:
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
class _Bitmask:
    member: _Name

    def write(self, value: Any) -> str:
        return write_list(map(self.member.write, members(value)))

    def read(self, key: str, text: str) -> int:
        indices = [self.member.read(key, item) for item in read_list(text)]
        if len(set(indices)) < len(indices):
            raise InputError(f"{key} lists something twice")
        return sum(1 << index for index in indices)


@dataclass
class _Counts:
    """How many there are of each kind, written as in `blue*2,grey`."""

    kind: _Name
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


_Form = _Number | _Name | _Bitmask | _Counts
"""How one kind of value is written and read."""


class _Field(NamedTuple):
    key: str
    holder: Any
    index: Any
    form: _Form
    default: str


def _named(kinds: type[IntEnum]) -> _Name:
    return _Name([kind.name.lower() for kind in kinds])


class Notation:
    def __init__(self, components: Components, players: int, max_rounds: int) -> None:
        self._players = players
        self._rock_spaces = [f"{column}.{row}" for column, row in components.rock_spaces]
        self._space = _Name(SPACE_NAMES)
        self._face = _Name(face_texts(components))
        self._card = _Name(components.fish)
        self._line = _Name(components.fish, optional=True)
        self._fly = _Name(components.hatch_colours, optional=True)
        self._tokens = _Counts(_Name(components.hatch_colours), box.TOKENS_PER_COLOUR)
        rocks = [name if name in components.rocks else None for name in box.ROCK_NAMES]
        self._rocks = _Bitmask(_Name(rocks))
        tiles = range(1, len(components.momentum) + 1)
        self._tile, self._tiles = _Name(tiles, optional=True), _Bitmask(_Name(tiles))
        self._board = _Name(range(1, box.BOARDS + 1), optional=True)
        self._handle = _Name(range(1, box.REEL_SPACES + 1))
        self._general: list[tuple[str, str, _Form, str]] = [
            ("phase", "phase", _named(Phase), "turn"),
            ("player", "player", _Number(players - 1), "0"),
            ("rounds", "rounds", _Number(max_rounds), "0"),
            ("dice", "dice", _Counts(_Name(range(1, box.DIE_FACES + 1)), box.MAX_DICE), "-"),
            ("discards", "discards", self._tokens, "-"),
            ("flipped", "flipped", self._tiles, "-"),
            ("finisher", "finisher", _Name(range(players), optional=True), "-"),
        ]
        self._stage, self._momentum = _named(Die), _named(Momentum)

    def _fields(self, state: Record) -> Iterator[_Field]:
        for key, name, form, default in self._general:
            yield _Field(key, state, name, form, default)
        turn, cast = state["turn"], state["cast"]
        yield _Field("die", turn, "die", _Number(box.DIE_FACES), "0")
        yield _Field("stage", turn, "stage", self._stage, "taken" if turn["die"] else "untaken")
        yield _Field("momentum", turn, "momentum", self._momentum, "unused")
        yield _Field("skills_used", turn, "skills_used", self._rocks, "-")
        yield _Field("extra_strikes", turn, "extra_strikes", _Number(MAX_EXTRA), "0")
        yield _Field("extra_drifts", turn, "extra_drifts", _Number(MAX_EXTRA), "0")
        yield _Field("cast", cast, "space", self._space, "1.1")
        yield _Field("drifts", cast, "drifts_left", _Number(DRIFTS + MAX_EXTRA), "0")
        yield _Field("draws", cast, "draws_left", _Number(2 + MAX_EXTRA), "0")
        yield _Field("misses", cast, "misses", _Number(box.STRIKE_CARDS - 1), "0")
        for position in range(box.HATCH_TILES):
            yield _Field(f"tile{position + 1}", state["tiles"], position, self._tokens, "-")
        for seat in range(self._players):
            yield from self._seat_fields(f"p{seat}.", state["anglers"][seat], seat)

    def _seat_fields(self, prefix: str, angler: Record, seat: int) -> Iterator[_Field]:
        rows: list[tuple[str, str, _Form, str]] = [
            ("board", "board", self._board, str(seat + 1)),
            ("fly", "fly", self._fly, "-"),
            ("finesse", "finesse", _Number(box.MAX_FINESSE), "1"),
            ("total", "dice_total", _Number(box.MAX_DICE * box.DIE_FACES), "0"),
            ("line", "line", self._line, "-"),
            ("laps", "laps_left", _Number(COLOURS), "0"),
            ("handle", "handle", self._handle, "1"),
            ("drag", "drag", _Number(1), "0"),
            ("momentum", "momentum", self._tile, "-"),
            ("rocks", "rocks", self._rocks, "-"),
        ]
        for key, name, form, default in rows:
            yield _Field(prefix + key, angler, name, form, default)
        tokens = slice(FIRST_HATCH_ITEM, None)
        yield _Field(prefix + "tokens", angler["items"], tokens, self._tokens, "-")

    def write(self, state: Record) -> dict[str, str]:
        fields = {
            key: text
            for key, holder, index, form, default in self._fields(state)
            if (text := form.write(holder[index].tolist())) != default or key in ("phase", "player")
        }
        for seat, angler in enumerate(state["anglers"][: self._players]):
            if cards := angler["landed"][: angler["landed_count"]].tolist():
                fields[f"p{seat}.landed"] = write_list(map(self._card.write, cards))
        fields["piles"] = write_list(state["piles"])
        fields["river"] = write_list(
            f"{name}:{self._face.write(face)}"
            for name, face in zip(SPACE_NAMES, state["river"].tolist(), strict=True)
            if face != NONE
        )
        return fields

    def read(self, fields: Mapping[str, str], state: Record) -> None:
        landed_keys = [f"p{seat}.landed" for seat in range(self._players)]
        keys = [field.key for field in self._fields(state)]
        refuse_unknown_fields(fields, [*keys, *landed_keys, "piles", "river"])
        for key, holder, index, form, default in self._fields(state):
            holder[index] = form.read(key, fields.get(key, default))
        for seat, key in enumerate(landed_keys):
            self._read_landed(key, fields.get(key, ""), state["anglers"][seat])
        for name in ("board", "fly", "momentum", "line"):
            state["anglers"][name][self._players :] = NONE
        self._read_river(fields.get("river", ""), state)
        self._read_piles(fields.get("piles"), state)

    def _read_landed(self, key: str, text: str, angler: Record) -> None:
        cards = sorted(self._card.read(key, item) for item in read_list(text))
        if len(cards) > MAX_LANDED:
            raise InputError(f"{key} has more than {MAX_LANDED} fish")
        angler["landed"][: len(cards)] = cards
        angler["landed_count"] = len(cards)

    def _read_river(self, text: str, state: Record) -> None:
        state["river"] = NONE
        for item in read_list(text):
            name, _, face = item.partition(":")
            space = self._space.read("a space in river", name)
            if SPACE_NAMES[space] in self._rock_spaces or state["river"][space] != NONE:
                raise InputError(f"river space {name} already has rocks or a fish")
            state["river"][space] = self._face.read("a fish in river", face)

    def _read_piles(self, text: str | None, state: Record) -> None:
        full = self._players + 1
        if text is None:  # take the cards that players hold from the first piles
            held = sum(len(members(rocks)) for rocks in state["anglers"]["rocks"])
            state["piles"] = [
                min(max((n + 1) * full - held, 0), full) for n in range(box.ROCK_PILES)
            ]
        elif len(read_list(text)) == box.ROCK_PILES:
            state["piles"] = [read_number("piles", item, 0, full) for item in read_list(text)]
        else:
            raise InputError(f"piles must be {box.ROCK_PILES} numbers joined by commas")
