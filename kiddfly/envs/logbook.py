"""What an environment must remember to write a game record later.

Only the players' actions are kept. The chance outcomes follow from them and the episode's stream,
and are worked out when a record is asked for.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import Integers, Seeds, States, Tables
from kiddfly.engine.rules import rules
from kiddfly.engine.slots import FROM_POSITION, NEW_GAME
from kiddfly.engine.streams import draw, episode_streams
from kiddfly.errors import InputError
from kiddfly.game import Game
from kiddfly.records import GameRecord
from kiddfly.state import State
from kiddfly.state_batch import StateBatch
from kiddfly.support.checks import whole_number


def _open_stream(key: Seeds, place: Integers) -> None:
    key[0] = episode_streams(key[0], place[0], place[1])[0]


def _draw_outcome(states: States, tables: Tables, stream: Seeds) -> int:
    ticket, stream[0] = draw(stream[0], rules.count_tickets(states[0], tables[0]))
    return rules.ticket_outcome(states[0], tables[0], ticket)


class Log(NamedTuple):
    """One episode. It never changes, so a copy of a list of logs is a snapshot. Pickles name it."""

    seed: int
    game_index: int
    episode: int
    start: State | None = None
    actions: tuple[int | None, ...] = ()

    def to_record(self, game: Game, note: str = "") -> GameRecord:
        start = game.new_initial_state() if self.start is None else self.start
        return GameRecord.from_actions(start, self._with_chance(start.clone()), note)

    def _with_chance(self, state: State) -> Iterator[int | None]:
        stream = np.array([self.seed], np.uint64)
        state.game._kernel(_open_stream)(
            stream, np.array([self.game_index, self.episode], np.int64)
        )
        actions = iter(self.actions)
        while not state.is_terminal():
            action = (
                state._run(_draw_outcome, stream) if state.is_chance_node() else next(actions, -1)
            )
            if action == -1:
                return
            yield action
            if action is None:
                return
            state.apply_action(action)


class Logbook:
    """The current and the previous episode in each of an environment's places."""

    def __init__(self, count: int) -> None:
        self.current: list[Log | None] = [None] * count
        self.previous: list[Log | None] = [None] * count

    def copy(self) -> "Logbook":
        copy = Logbook(0)
        copy.current, copy.previous = list(self.current), list(self.previous)
        return copy

    def begin(self, index: int, slot: Any, episode: int, start: State | None = None) -> None:
        self.previous[index] = self.current[index]
        self.current[index] = Log(int(slot["seed"]), int(slot["game_index"]), episode, start)

    def add(self, index: int, action: int | None) -> None:
        if (log := self.current[index]) is not None:
            self.current[index] = log._replace(actions=(*log.actions, action))

    def note(self, commands: NDArray[np.int64], slots: NDArray[Any], states: StateBatch) -> None:
        """Call this just before a kernel carries out the commands."""
        for index, command in enumerate(commands.tolist()):
            if command >= 0:
                self.add(index, command)
            elif command in (NEW_GAME, FROM_POSITION):
                start = states[index] if command == FROM_POSITION else None
                self.begin(index, slots[index], int(slots["episodes"][index]), start)


def record_from(logbook: Logbook | None, game: Game, index: int, previous: bool) -> GameRecord:
    if logbook is None:
        raise InputError("nothing was recorded: make the environment with record=True")
    index = whole_number("index", index, 0, len(logbook.current) - 1)
    log = (logbook.previous if previous else logbook.current)[index]
    if log is None:
        raise InputError(f"no {'earlier ' * previous}episode has been recorded at index {index}")
    return log.to_record(game)
