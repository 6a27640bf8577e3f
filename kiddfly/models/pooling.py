"""The entity model's arithmetic: from a game's description of a position to its values.

Each entity goes through a layer that all of its kind share. The results are summed in each group,
which forgets their order, and the sums go through dense layers. This is Deep Sets (Zaheer and
others, 2017). Every layer is stored as square blocks, of the size that `add_product` takes.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.memory import copy_into, fill_bytes
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.compiler.vectors import LANES, add_positive, add_product, widen
from kiddfly.engine.entities import Entities
from kiddfly.engine.kernels import ByteRows, IntegerRows, Integers, SingleRows
from kiddfly.models.dense import Layer
from kiddfly.support.arrays import aligned_records

_SUMS, _SIGNALS, _FIRST_GROUP = 0, 1, 2  # rows of `units`


class Blocks(NamedTuple):
    weights: Annotated[Any, np.float32, 3]
    """One for each kind of entity, and then the layers', output by output."""
    biases: SingleRows
    groups: IntegerRows
    """For each: its kind, and its first and last rows in a description."""
    widths: Integers
    """In blocks: the groups, and then each layer's outputs."""


class Scratch(NamedTuple):
    units: SingleRows
    """Two spare rows, the groups' sums, and each layer's outputs."""
    members: Integers


def groups_of(kinds: Sequence[Entities]) -> NDArray[np.int64]:
    sizes = [(n, kind.members) for n, kind in enumerate(kinds) for _ in range(kind.groups)]
    numbers, members = np.array(sizes, np.int64).T
    return np.column_stack([numbers, members.cumsum() - members, members.cumsum()])


def _aligned(array: NDArray[Any]) -> NDArray[np.float32]:
    copy = aligned_records(array.size, np.dtype(np.float32)).reshape(array.shape)
    copy[:] = array
    return copy


def _padded(array: NDArray[Any]) -> NDArray[Any]:
    return np.pad(array, [(0, -length % LANES) for length in array.shape])


def blocks_of(
    kinds: Sequence[Entities], encoders: Mapping[str, NDArray[Any]], layers: Sequence[Layer]
) -> Blocks:
    weights = [_padded(encoders[kind.name]).T[None] for kind in kinds]
    for weight, _ in layers:
        by_block = (whole := _padded(weight)).reshape(len(whole) // LANES, LANES, -1, LANES)
        weights.append(by_block.transpose(0, 2, 3, 1).reshape(-1, LANES, LANES))
    biases, groups = [_padded(bias).reshape(-1, LANES) for _, bias in layers], groups_of(kinds)
    widths = np.array([len(groups), *map(len, biases)], np.int64)
    return Blocks(_aligned(np.vstack(weights)), _aligned(np.vstack(biases)), groups, widths)


def scratch_for(blocks: Blocks) -> Scratch:
    units = np.zeros((_FIRST_GROUP + blocks.widths.sum(), LANES))
    most = max(stop - first for _, first, stop in blocks.groups.tolist())
    return Scratch(_aligned(units), np.zeros(most, np.int64))


@compiled
def find_members(rows: ByteRows, first: int, stop: int, members: Integers) -> int:
    """List the rows that are present, and count them. A branch would be mispredicted."""
    count = 0
    for row in range(np.uint64(first), np.uint64(stop)):
        members[np.uint64(count)] = row
        count += rows[row, 0] != 0
    return count


@compiled_once
def forward(blocks: Blocks, rows: ByteRows, scratch: Scratch) -> int:
    """Returns the first row of `scratch.units` that has the last layer's outputs."""
    weights, biases, groups, widths = blocks
    units, members = scratch
    sums, signals = units[_SUMS], units[_SIGNALS]
    for group in range(len(groups)):
        total, encoder = units[_FIRST_GROUP + group], weights[groups[group, 0]]
        fill_bytes(total, 0)
        for member in range(find_members(rows, groups[group, 1], groups[group, 2], members)):
            widen(signals, rows[np.uint64(members[member])])
            fill_bytes(sums, 0)
            add_product(sums, signals, encoder)
            add_positive(total, sums)

    first, block, bias = _FIRST_GROUP, groups[-1, 0] + 1, 0
    for layer in range(1, len(widths)):
        inputs = widths[layer - 1]
        for output in range(first + inputs, first + inputs + widths[layer]):
            copy_into(sums, biases[bias])
            for source in range(first, first + inputs):
                add_product(sums, units[source], weights[block + source - first])
            if layer + 1 < len(widths):
                fill_bytes(units[output], 0)
                add_positive(units[output], sums)
            else:
                copy_into(units[output], sums)
            block, bias = block + inputs, bias + 1
        first += inputs
    return first
