"""What must be remembered of an episode to write its game record later.

Only the players' actions are kept. The chance outcomes follow from them and the episode's stream,
and are worked out when a record is asked for.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kiddfly.core.game import Game, State
from kiddfly.core.records import GameRecord, played
from kiddfly.engine import state_kernels
from kiddfly.engine.rules import CHANCE
from kiddfly.engine.streams import episode_streams
from kiddfly.support.pickling import Pickled, pickled_tuple


@pickled_tuple
class NewDice(NamedTuple):
    """From here on, chance came from this stream."""

    stream: int


@pickled_tuple
class Log(NamedTuple):
    """One episode. An action of None is a forfeit."""

    seed: int
    game_index: int
    episode: int
    start: State | None = None
    actions: tuple[int | NewDice | None, ...] = ()
    table: int = 0

    def to_record(self, game: Game) -> GameRecord:
        start = game.new_initial_state() if self.start is None else self.start
        return GameRecord.from_actions(start, self._with_chance(start))

    def _with_chance(self, state: State) -> Iterator[int | None]:
        compiled, actions = state.game.internal, list(reversed(self.actions))
        seed, index, episode = np.array([self[:3]], np.uint64).T
        with np.errstate(over="ignore"):  # streams wrap round on purpose
            stream, _, _ = episode_streams(seed, index, episode)
        while (is_chance := state.current_player() == CHANCE) or actions:
            if is_chance:
                draw = compiled.kernel(state_kernels.draw_outcome)
                actions.append(draw(state.internal.records, compiled.tables, stream))
            if isinstance(action := actions.pop(), NewDice):
                stream[0] = action.stream
            else:
                yield action
                state = played(state, action)


Trail = Any
"""None, or a Log, or a pair of a Trail and the action that followed it. A trail never changes, so
adding to it takes constant time and a copy of a list of trails is a snapshot."""


def log_of(trail: Trail) -> Log | None:
    actions = []
    while type(trail) is tuple:
        trail, action = trail
        actions.append(action)
    log: Log | None = trail
    return log and log._replace(actions=(*log.actions, *reversed(actions)))


class Logbook(Pickled):
    """The trails of the current and the previous episode in each slot."""

    def __init__(self, current: list[Trail], previous: list[Trail]) -> None:
        self.current, self.previous = list(current), list(previous)

    def copy(self) -> "Logbook":
        return Logbook(self.current, self.previous)

    def begin(self, index: int, log: Log) -> None:
        self.previous[index], self.current[index] = self.current[index], log

    def add(self, index: int, action: int | NewDice | None) -> None:
        self.current[index] = (self.current[index], action)

    def _to_pickle(self) -> dict[str, Any]:
        return {name: list(map(log_of, getattr(self, name))) for name in ("current", "previous")}
