"""What is kept of episodes: a log from which to write a game record, and a saved batch.

A log has only the players' actions. The chance outcomes follow from them and the episode's stream,
and are worked out when a record is asked for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.compiled import RawState
from kiddfly.core.game import Game, Pool, State, as_state
from kiddfly.core.records import GameRecord, played
from kiddfly.engine import state_kernels
from kiddfly.engine.rules import CHANCE
from kiddfly.engine.stepper import EVERY_SEAT, SLOT
from kiddfly.engine.streams import episode_streams
from kiddfly.support.arrays import byte_rows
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


@dataclass(frozen=True, eq=False, repr=False)
class SavedBatch(Pickled):
    """The positions and random streams of a batch, from `BatchEnv.save`. It can be pickled."""

    pool: Sequence[Game]
    states: NDArray[Any]
    slots: NDArray[Any]
    paid: NDArray[np.float64]
    rewards: NDArray[np.float64]
    logbook: Logbook | None

    def __repr__(self) -> str:
        return f"<SavedBatch of {len(self.slots):,} x {Pool(self.pool)}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _to_pickle(self) -> dict[str, Any]:
        """Text and named columns outlive any change to the records' layouts."""
        slots = {name: self.slots[name].tolist() for name in SLOT.names or ()}
        positions = [
            self.pool[table].internal.write_position(RawState(self.states[index:], None))
            for index, table in enumerate(slots["table"] if all(slots["episodes"]) else [])
        ]
        sums = {"paid": self.paid.tolist(), "rewards": self.rewards.tolist()}
        return dict(pool=self.pool, positions=positions, slots=slots, logbook=self.logbook, **sums)

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        vars(self).update(vars(saved_from(**contents)))


def saved_from(
    pool: Sequence[Game],
    positions: Any,
    slots: dict[str, Any],
    paid: Any,
    logbook: Logbook | None,
    rewards: Any = 0,
) -> SavedBatch:
    """From the plain data of a pickle. Games that have not begun have no positions."""
    records = np.zeros(len(paid), SLOT)
    if "table" in slots:
        Pool(pool).checked_places(slots["table"], len(paid))
    for name, values in {"seat": EVERY_SEAT, **slots}.items():
        records[name] = np.array(values, records[name].dtype)
    states, paid = Pool(pool).blank_states(len(paid)), np.array(paid, float)
    for index, position in enumerate(positions):
        raw = as_state(pool[records["table"][index]], position).internal
        byte_rows(states)[index] = byte_rows(raw.records)
        records["forfeited"][index] |= raw.forfeiter is not None
    return SavedBatch(pool, states, records, paid, np.zeros_like(paid) + rewards, logbook)
