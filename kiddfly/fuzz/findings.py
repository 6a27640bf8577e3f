"""What a check has found, and the words for what the compiled checks report as a number."""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game
from kiddfly.fuzz.kernel import FAULTS, UNWRITTEN, Fault, Scratch
from kiddfly.storage.positions import fields_of
from kiddfly.support.places import Place
from kiddfly.support.text import listed


class Source(Enum):
    """The kind of check that has failed, which decides how the failure is shrunk and reported."""

    COMPILED = auto()
    RAISED = auto()
    LOOP = auto()
    ENDLESS = auto()
    CLOSE = auto()
    ORACLE = auto()


class Finding(NamedTuple):
    source: Source
    cause: str
    """What stays the same as a failure is shrunk."""
    detail: str
    steps: int
    found_by: str = "invariants"
    place: Place | None = None

    def message(self) -> str:
        text = ": ".join(filter(None, [self.cause, self.detail]))
        return text if self.place is None else f"{text}\n{self.place.with_cause('')}".rstrip()


def differing_fields(first: NDArray[Any], second: NDArray[Any]) -> str:
    """Of two arrays of one record."""
    pairs = zip(fields_of(first), fields_of(second), strict=True)
    return listed(name for (name, one), (_, other) in pairs if one.tobytes() != other.tobytes())


def in_words(fault: int, game: Game, scratch: Scratch) -> tuple[str, str]:
    """The cause and the detail, from what the kernel has left in `scratch`."""
    if fault == Fault.STALE:
        fields = differing_fields(scratch.states[:1], scratch.states[1:2])
        return "a cached value differs from what refresh gives", f"see {fields}"
    if fault != Fault.OBSERVATION:
        return FAULTS.get(fault) or game.internal.problem_text(fault), ""
    for part in game.rules.observation:
        values = scratch.views[part.name].ravel()
        if unwritten := np.count_nonzero(values == UNWRITTEN):
            detail = f"{unwritten} of its {len(values)} values are left as they were"
            return f"observe does not write all of the part {part.name}", detail
        if len(outside := values[(values < 0) | (values > part.high)]):
            cause = f"an observation is outside its space, in the part {part.name}"
            return cause, f"{outside[0]} is not from 0 to {part.high}"
    raise AssertionError("the kernel found a fault that is not there")
