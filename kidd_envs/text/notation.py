"""Actions and positions as text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kidd_envs.deck import SPACES, Deck, space_name
from kidd_envs.rules.bitboards import SLOTS, space_behind
from kidd_envs.rules.common import Phase
from kidd_envs.rules.madagascar import MAX_HEIGHT
from kidd_envs.rules.quedah_merchant import DIE_FACES, is_laden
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


def tokens_of(state: Record) -> dict[int, Token]:
    """The token on each space that has one, sorted by seat and then by space."""
    tokens, fields = {}, state.dtype.names
    for seat, slots in enumerate(state.tokens):
        for space, slot in sorted((slot % SPACES, slot) for slot in members(slots)):
            holds_prisoner = "laden" in fields and is_laden(state, space)
            height = int(state.heights[space]) if "heights" in fields else 1 + holds_prisoner
            tokens[space] = Token(seat, slot, height, holds_prisoner)
    return tokens


def slot_text(deck: Deck, slot: int) -> str:
    behind, name = space_behind(deck, slot), deck.spaces[slot % SPACES]
    return f"+{name}" if behind is None else f"{deck.spaces[behind]}>{name}"


class Notation:
    """The text of one game's positions. A token is written as the arrival that put it there."""

    def __init__(self, deck: Deck, players: int, phases: Sequence[Phase]) -> None:
        self._deck = deck
        self._players = players
        self._phases = {phase.name.lower(): phase for phase in phases}
        self.slots = [slot_text(deck, slot) for slot in range(SLOTS)]
        self.picks = [f"@{name}" for name in deck.spaces]

    def write(self, state: Record) -> dict[str, str]:
        tokens = tokens_of(state).values()
        fields = {
            f"p{seat}": write_list(
                self._token_text(token) for token in tokens if token.seat == seat
            )
            for seat in range(self._players)
        }
        fields["reserve"] = write_list(state.reserve[: self._players])
        fields["turns"] = str(state.turns)
        fields["player"] = str(state.player)
        fields["phase"] = Phase(state.phase).name.lower()
        if "roll" in state.dtype.names and state.roll:
            fields["roll"] = str(state.roll)
        if state.phase in _PHASES_WITH_A_PICK:
            fields["picked"] = self._deck.spaces[state.picked]
        return fields

    def _token_text(self, token: Token) -> str:
        return self.slots[token.slot] + (f"*{token.height}" if token.height > 1 else "")

    def read(self, fields: Mapping[str, str], state: Record, table: Record) -> None:
        seats = [f"p{seat}" for seat in range(self._players)]
        extra = [name for name in ("roll", "picked") if name in state.dtype.names]
        refuse_unknown_fields(fields, [*seats, "reserve", "turns", "player", "phase", *extra])
        for seat, key in enumerate(seats):
            for text in read_list(fields.get(key, "")):
                self._add_token(state, seat, text)
        reserve = read_list(fields.get("reserve", ""))
        if len(reserve) != self._players:
            raise InputError(f"reserve must be given, as {self._players} numbers joined by commas")
        for seat, text in enumerate(reserve):
            state.reserve[seat] = read_number("reserve", text, 0, table.tokens_each)
        turns = fields.get("turns", str(table.opening_turns))
        state.turns = read_number("turns", turns, 0, table.max_turns)
        state.player = read_number("player", fields.get("player", "0"), 0, self._players - 1)
        phase = fields.get("phase", next(iter(self._phases))).lower()
        state.phase = self._phases[one_of("phase", phase, self._phases)]
        if "roll" in fields:
            state.roll = read_number("roll", fields["roll"], 1, DIE_FACES)
        if ("picked" in fields) != (state.phase in _PHASES_WITH_A_PICK):
            raise InputError("picked must be given in the move and rescue phases, and only there")
        if "picked" in fields:
            picked = one_of("picked", space_name(fields["picked"]), self._deck.spaces)
            state.picked = self._deck.spaces.index(picked)

    def _add_token(self, state: Record, seat: int, text: str) -> None:
        arrival, star, number = space_name(text).partition("*")
        if arrival not in self.slots:
            target = arrival.lstrip("+").rpartition(">")[2]
            ways = [way for way in self.slots if way.lstrip("+").rpartition(">")[2] == target]
            hint = f"a token on {target} is one of {listed(ways)}" if ways else "write +A or 5>6"
            raise InputError(f"{text!r} is not a token on the deck {self._deck.name}; {hint}")
        slot = self.slots.index(arrival)
        space = slot % SPACES
        if space in tokens_of(state):
            raise InputError(f"two tokens are on {self._deck.spaces[space]}")
        has_towers, has_prisoners = (name in state.dtype.names for name in ("heights", "laden"))
        tallest = MAX_HEIGHT if has_towers else 1 + has_prisoners
        height = read_number(f"the height of {arrival}", number, 1, tallest) if star else 1
        state.tokens[seat] |= 1 << slot
        if has_towers:
            state.heights[space] = height
        elif height > 1:
            state.laden |= 1 << space
