"""Actions and positions as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kidd_envs.deck import SPACES, Deck, space_name
from kidd_envs.rules.bitboards import SLOTS, space_behind
from kidd_envs.rules.common import Phase
from kidd_envs.rules.madagascar import MAX_HEIGHT
from kidd_envs.rules.quedah_merchant import DIE_FACES
from kiddfly.authoring import (
    InputError,
    Record,
    listed,
    members,
    one_of,
    read_list,
    read_number,
    refuse_unknown_fields,
    write_list,
)

_PHASES_WITH_A_PICK = (Phase.MOVE, Phase.RESCUE)
_FLAG_WORTH = 5


class Token(NamedTuple):
    seat: int
    slot: int
    height: int
    """The token and all beneath it: 2 for one that holds a prisoner."""
    holds_prisoner: bool

    @property
    def space(self) -> int:
        return self.slot % SPACES

    @property
    def flags(self) -> int:
        """How many flags stand for the tokens at the foot of a tall tower."""
        return (self.height - 1) // _FLAG_WORTH


def _values_of(record: Record) -> dict[str, Any]:
    """Its fields as plain numbers and lists, which Python reads many times faster."""
    array = np.asarray(record)
    return {name: array[name].tolist() for name in array.dtype.names or ()}


def tokens_of(state: Record) -> dict[int, Token]:
    """The token on each space that has one, sorted by seat and then by space."""
    return {token.space: token for token in _tokens_in(_values_of(state))}


def _tokens_in(state: Mapping[str, Any]) -> Iterator[Token]:
    laden, heights = state.get("laden", 0), state.get("heights")
    for seat, slots in enumerate(state["tokens"]):
        for space, slot in sorted([(slot % SPACES, slot) for slot in members(slots)]):
            holds_prisoner = laden >> space & 1 == 1
            height = heights[space] if heights else 1 + holds_prisoner
            yield Token(seat, slot, height, holds_prisoner)


def slot_text(deck: Deck, slot: int) -> str:
    behind, name = space_behind(deck, slot), deck.spaces[slot % SPACES]
    return f"+{name}" if behind is None else f"{deck.spaces[behind]}>{name}"


class Notation:
    """The text of one game's positions. A token is written as the arrival that put it there."""

    def __init__(self, deck: Deck, players: int, phases: Sequence[Phase]) -> None:
        self._deck = deck
        self._seats = [f"p{seat}" for seat in range(players)]
        self._phases = {phase.name.lower(): phase for phase in phases}
        self.slots = [slot_text(deck, slot) for slot in range(SLOTS)]
        self.picks = [f"@{name}" for name in deck.spaces]
        self._slot_named = {text: slot for slot, text in enumerate(self.slots)}

    def write(self, record: Record) -> dict[str, str]:
        state = _values_of(record)
        texts: list[list[str]] = [[] for _ in state["tokens"]]
        for seat, slot, height, _ in _tokens_in(state):
            texts[seat].append(f"{self.slots[slot]}*{height}" if height > 1 else self.slots[slot])
        fields = dict(zip(self._seats, map(write_list, texts), strict=False))
        fields["reserve"] = write_list(state["reserve"][: len(self._seats)])
        fields["turns"] = str(state["turns"])
        fields["player"] = str(state["player"])
        fields["phase"] = Phase(state["phase"]).name.lower()
        if state.get("roll"):
            fields["roll"] = str(state["roll"])
        if state["phase"] in _PHASES_WITH_A_PICK:
            fields["picked"] = self._deck.spaces[state["picked"]]
        return fields

    def read(self, fields: Mapping[str, str], state: Record, table: Record) -> None:
        # A record's fields are much slower to reach than an array's.
        state, table, players = np.asarray(state), np.asarray(table), len(self._seats)
        extra = [name for name in ("roll", "picked") if name in (state.dtype.names or ())]
        keys = [*self._seats, "reserve", "turns", "player", "phase", *extra]
        refuse_unknown_fields(fields, keys)
        self._read_tokens(fields, state)
        reserve = read_list(fields.get("reserve", ""))
        if len(reserve) != players:
            raise InputError(f"reserve must be given, as {players} numbers joined by commas")
        for seat, text in enumerate(reserve):
            state["reserve"][seat] = read_number("reserve", text, 0, int(table["tokens_each"]))
        turns = fields.get("turns", str(int(table["opening_turns"])))
        state["turns"] = read_number("turns", turns, 0, int(table["max_turns"]))
        state["player"] = read_number("player", fields.get("player", "0"), 0, players - 1)
        name = fields.get("phase", next(iter(self._phases))).lower()
        phase = self._phases[one_of("phase", name, self._phases)]
        state["phase"] = int(phase)
        if "roll" in fields:
            state["roll"] = read_number("roll", fields["roll"], 1, DIE_FACES)
        if ("picked" in fields) != (phase in _PHASES_WITH_A_PICK):
            raise InputError("picked must be given in the move and rescue phases, and only there")
        if "picked" in fields:
            picked = one_of("picked", space_name(fields["picked"]), self._deck.spaces)
            state["picked"] = self._deck.spaces.index(picked)

    def _read_tokens(self, fields: Mapping[str, str], state: Record) -> None:
        has_towers, has_prisoners = "heights" in state.dtype.names, "laden" in state.dtype.names
        tallest, heights = MAX_HEIGHT if has_towers else 1 + has_prisoners, [0] * SPACES
        for seat, key in enumerate(self._seats):
            slots = 0
            for text in read_list(fields.get(key, "")):
                arrival, star, number = space_name(text).partition("*")
                if (slot := self._slot_named.get(arrival)) is None:
                    raise self._no_such_token(text, arrival)
                if heights[space := slot % SPACES]:
                    raise InputError(f"two tokens are on {self._deck.spaces[space]}")
                heights[space] = (
                    read_number(f"the height of {arrival}", number, 1, tallest) if star else 1
                )
                slots |= 1 << slot
            state["tokens"][seat] = slots
        if has_towers:
            state["heights"] = heights
        elif has_prisoners:
            state["laden"] = sum(1 << space for space in range(SPACES) if heights[space] > 1)

    def _no_such_token(self, text: str, arrival: str) -> InputError:
        target = arrival.lstrip("+").rpartition(">")[2]
        ways = [way for way in self.slots if way.lstrip("+").rpartition(">")[2] == target]
        hint = f"a token on {target} is one of {listed(ways)}" if ways else "write +A or 5>6"
        return InputError(f"{text!r} is not a token on the deck {self._deck.name}; {hint}")
