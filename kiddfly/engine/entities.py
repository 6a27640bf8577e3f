"""How a game declares its description: a position as sets of things, each with named features."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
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


def _is_feature(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(r"\w+(\[[1-9][0-9]?\])?", text))


@dataclass(frozen=True)
class Entities:
    """An Entities object declares one kind of thing in a game's description, such as its pieces.

    `describe` writes each as a record, `view.NAME[group, member]`. That has an int8 field for each
    feature, and the field `present`, which must be set to 1 for the entity to count.

    Attributes:
        name: The field of the `view`, and the key in `StateBatch.describe`'s result.
        groups: How many sets there are. A model tells them apart, so make one for each seat.
        members: The most entities in a set. A model ignores their order.
        features: Their names, with a length for an array, as in "moves[3]". They may come to 63
            numbers.
    """

    name: str
    groups: int
    members: int
    features: Sequence[str]

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise InputError(f'the name of a kind of entity is like "pieces", not {self.name!r}')
        whole_number(f"the groups of {self.name}", self.groups, 1, _MOST_ENTITIES)
        whole_number(f"the members of {self.name}", self.members, 1, _MOST_ENTITIES)
        if isinstance(self.features, Iterable) and not isinstance(self.features, str):
            vars(self).update(features=tuple(self.features))
        if not (isinstance(self.features, tuple) and all(map(_is_feature, self.features))):
            raise InputError(
                f'the features of {self.name} must be a list of names such as "height" or '
                f'"moves[3]", not {self.features!r}'
            )
        names = [name for name, _ in self._fields]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{self.name} has the feature {repeated[0]} already")
        if (count := len(self.columns) - 1) >= ROW:
            raise InputError(f"{self.name} may have {ROW - 1} features, not {count}; split it")

    @cached_property
    def _fields(self) -> list[tuple[str, tuple[int, ...]]]:
        given = [feature.removesuffix("]").split("[") for feature in [PRESENT, *self.features]]
        return [(name, tuple(map(int, length))) for name, *length in given]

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


def require_present(described: Mapping[str, NDArray[np.int8]]) -> None:
    for name, each in described.items():
        if each[each[..., 0] != 1].any():
            raise InputError(f"describe wrote one of the {name}, but did not set `present` to 1")


@compiled
def clipped(number: float) -> int:
    """Return the whole part of a `number`, kept within the -127 to 127 that a feature can hold."""
    return min(max(int(number), -127), 127)
