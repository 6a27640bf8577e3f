"""Games in play, put aside."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.compiled import RawState
from kiddfly.core.game import Game, Pool, as_state
from kiddfly.core.logbook import Logbook
from kiddfly.engine.stepper import EVERY_SEAT, SLOT
from kiddfly.support.arrays import byte_rows
from kiddfly.support.pickling import Pickled


@dataclass(frozen=True, eq=False, repr=False)
class SavedBatch(Pickled):
    """The positions and random streams of a batch, from `BatchEnv.save`. It can be pickled."""

    pool: Sequence[Game]
    states: NDArray[Any]
    slots: NDArray[Any]
    paid: NDArray[np.float64]
    rewards: NDArray[np.float64]
    logbook: Logbook | None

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
