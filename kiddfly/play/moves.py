"""Steps, the whole moves that a person chooses among, and the turns that they make up."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from kiddfly.core.definition import Definition
from kiddfly.core.events import Event
from kiddfly.core.game import FORFEIT, State, end_of, in_words
from kiddfly.core.records import GameRecord, action_in
from kiddfly.engine.kernels import States, Tables
from kiddfly.engine.rules import CHANCE, rules
from kiddfly.support.sharing import without_folders
from kiddfly.support.text import printable

BROKEN = (LookupError, ValueError, OverflowError)
"""What showing a position may raise, as a faulty rule can leave anything in it."""

_TURN_ENDS = ("turn", "round", "end")


@dataclass(frozen=True)
class Ply:
    """An action or a chance outcome, with the positions around it. None is a forfeit."""

    before: State
    action: int | None
    after: State

    @cached_property
    def player(self) -> int:
        return self.before.current_player()

    @cached_property
    def events(self) -> list[Event]:
        if self.action is None:
            text = f"Player {self.player} forfeits by an illegal action."
            return [Event(FORFEIT, self.player, text), end_of(self.after)]
        try:
            return self.before.events(self.action)
        except BROKEN as error:
            text = without_folders(f"This step is too broken to tell: {error!r}")
            return [Event("broken", None, printable(text))]

    @property
    def _is_plain(self) -> bool:
        return type(self.before.game.definition).events is Definition.events

    @property
    def hands_over(self) -> bool:
        """Whether the next step begins a turn, as far as the game tells."""
        return self._is_plain or self.events[-1].kind == "turn"

    def ends_turn_of(self, seat: int) -> bool:
        """In a solitaire that tells no events, each step is a turn."""
        if self.after.current_player() not in (seat, CHANCE):
            return True
        if self._is_plain:
            return self.before.game.num_players == 1
        return any(event.kind in _TURN_ENDS for event in self.events)


def ply_from(state: State, action: int) -> Ply:
    return Ply(state, action, state.child(action))


def replayed(record: GameRecord) -> Iterator[Ply]:
    for step, (before, after) in zip(
        record.steps, itertools.pairwise(record.states()), strict=True
    ):
        yield Ply(before, action_in(before, step), after)


def turns_of(plies: Sequence[Ply]) -> Iterator[list[int]]:
    """The places of each turn's decisions. The last turn may be unfinished."""
    turn: list[int] = []
    for place, ply in enumerate(plies):
        turn += [place] * (ply.player >= 0)
        if turn and ply.ends_turn_of(plies[turn[0]].player):
            yield turn
            turn = []
    if turn:
        yield turn


def _is_mid_move(states: States, tables: Tables) -> bool:
    return rules.is_mid_move(states[0], tables[0])


def only_begins_a_move(ply: Ply) -> bool:
    """As picking a tower does."""
    if ply.player < 0 or ply.after.current_player() != ply.player:
        return False
    game = ply.after.game.internal
    return bool(game.kernel(_is_mid_move)(ply.after.internal.records, game.tables))


class Move(tuple[Ply, ...]):
    """One player's steps that belong together, such as a pick and an arrival."""

    @property
    def actions(self) -> tuple[int | None, ...]:
        return tuple(ply.action for ply in self)

    @property
    def text(self) -> str:
        texts = (ply.before.action_to_string(ply.action) for ply in self if ply.action is not None)
        return printable(" ".join(texts))

    @property
    def words(self) -> str:
        """A pick goes without saying, as the step that follows names the piece."""
        told = [ply for ply in self[:-1] if ply.events[0].kind != "pick"] + [self[-1]]
        return ", then ".join(
            FORFEIT if ply.action is None else in_words(ply.before, ply.action) for ply in told
        )

    @property
    def effects(self) -> list[Event]:
        """What it does besides what its words say, until the turn passes on."""
        events = [event for ply in self for event in ply.events[1:]]
        own = itertools.takewhile(lambda event: event.kind not in (*_TURN_ENDS, "pass"), events)
        return [*own, *(event for event in events if event.kind == "end")]


def legal_moves(state: State) -> list[Move]:
    """A player must be to move."""
    moves = []
    for action in state.legal_actions():
        ply = ply_from(state, action)
        if only_begins_a_move(ply):
            moves += [Move([ply, ply_from(ply.after, way)]) for way in ply.after.legal_actions()]
        else:
            moves.append(Move([ply]))
    return moves


def move_at(plies: Sequence[Ply], place: int) -> Move:
    """The whole move that was played from this place on."""
    return Move(plies[place : place + 1 + only_begins_a_move(plies[place])])
