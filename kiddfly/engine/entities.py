"""How a game declares its description: a position as sets of things, each with named features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.specialise import compiled
from kiddfly.compiler.vectors import LANES
from kiddfly.errors import InputError
from kiddfly.support.checks import whole_number

ROW = LANES
"""The bytes that each entity takes, of which those beyond its features stay 0."""
PRESENT = "present"
_MOST_ENTITIES = 1024


@dataclass(frozen=True)
class Entities:
    """An Entities object declares one kind of thing in a game's description, such as its pieces.

    `describe` writes each as a record, `view.NAME[group, member]`. That has an int8 field for each
    feature, and the field `present`, which must be set to 1 for the entity to count.

    Attributes:
        name: The field of the `view`, and the key in `StateBatch.describe`'s result.
        groups: How many sets there are. A model tells them apart, so make one for each seat.
        members: The most entities in a set. A model ignores their order.
        features: For each feature its name, or its name and a length for an array. They may come
            to 63 numbers.
    """

    name: str
    groups: int
    members: int
    features: Sequence[str | tuple[str, int]]

    def __post_init__(self) -> None:
        whole_number(f"the groups of {self.name}", self.groups, 1, _MOST_ENTITIES)
        whole_number(f"the members of {self.name}", self.members, 1, _MOST_ENTITIES)
        for name, shape in self._fields:
            if not isinstance(name, str) or [n for n, _ in self._fields].count(name) > 1:
                raise InputError(f"each feature of {self.name} needs a name of its own: {name!r}")
            whole_number(f"the length of {self.name}.{name}", math.prod(shape), 1)
        if (count := len(self.columns) - 1) >= ROW:
            raise InputError(f"{self.name} may have {ROW - 1} features, not {count}; split it")

    @cached_property
    def _fields(self) -> list[tuple[str, tuple[int, ...]]]:
        given = [PRESENT, *self.features]
        return [(each[0], each[1:]) if isinstance(each, tuple) else (each, ()) for each in given]

    @cached_property
    def columns(self) -> list[str]:
        """Return the name of each of an entity's numbers, in order, beginning with `present`."""
        return [
            f"{name}[{index}]" if shape else name
            for name, shape in self._fields
            for index in range(math.prod(shape))
        ]

    @property
    def dtype(self) -> np.dtype[Any]:
        """Return the layout of one entity."""
        names, shapes = zip(*self._fields, strict=True)
        formats = [np.dtype((np.int8, shape)) for shape in shapes]
        layout: Any = {"names": names, "formats": formats, "itemsize": ROW}
        return np.dtype((np.record, np.dtype(layout, align=True)), align=True)


def split_by_kind(kinds: Sequence[Entities], rows: NDArray[np.int8]) -> dict[str, NDArray[np.int8]]:
    """Views of the bytes of some descriptions, which have a row each."""
    ends = np.cumsum([ROW * kind.groups * kind.members for kind in kinds])
    return {
        kind.name: part.reshape(len(rows), kind.groups, kind.members, ROW)[..., : len(kind.columns)]
        for kind, part in zip(kinds, np.split(rows, ends[:-1], axis=1), strict=True)
    }


@compiled
def clipped(number: float) -> int:
    """Return the whole part of a `number`, kept within the -127 to 127 that a feature can hold."""
    return min(max(int(number), -127), 127)
