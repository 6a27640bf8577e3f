"""Dense layers in compiled code, for one position at a time.

Most of an observation is zero, and so is most of a layer after ReLU, so only the other inputs'
rows are read. Each sum has a fixed order, and so is the same in any batch.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import Integers
from kiddfly.engine.specialise import compiled, compiled_once
from kiddfly.support.arrays import CACHE_LINE, aligned_records

Singles = Annotated[Any, np.float32, 1]

_ROWS_AT_ONCE = 4
_WIDTH_STEP = CACHE_LINE // 4


class Stack(NamedTuple):
    """The layers. With none, it stands for a model that only Python can run."""

    entries: Integers
    """The places in an observation that the first layer takes."""
    rows: Singles
    """Layer after layer: its biases, and then a row of weights for each of its inputs."""
    widths: Integers
    """Each layer's outputs, padded to whole cache lines."""
    is_tanh: bool


class Scratch(NamedTuple):
    sums: Singles
    signals: Singles
    """The inputs that are not zero."""
    starts: Integers
    """Where the row of each of those begins."""


def stack_of(
    entries: NDArray[np.int64], layers: Sequence[tuple[NDArray[Any], NDArray[Any]]], is_tanh: bool
) -> Stack:
    """`layers` are pairs of `[outputs, inputs]` weight and bias, and take raw entries."""
    blocks, widths = [np.zeros(0)], [len(entries)]
    for weight, bias in layers:
        outputs, inputs = weight.shape
        block = np.zeros((1 + widths[-1], outputs + -outputs % _WIDTH_STEP))
        block[0, :outputs], block[1 : 1 + inputs, :outputs] = bias, weight.T
        blocks.append(block.ravel())
        widths.append(block.shape[1])
    rows = aligned_records(sum(map(len, blocks)), np.dtype(np.float32))
    np.concatenate(blocks, out=rows)
    return Stack(entries.copy(), rows, np.array(widths[1:], np.int64), is_tanh)


def scratch_for(stack: Stack) -> Scratch:
    most = max([len(stack.entries), *stack.widths]) + _ROWS_AT_ONCE
    sums = aligned_records(most, np.dtype(np.float32))
    return Scratch(sums, np.zeros(most, np.float32), np.zeros(most, np.int64))


@compiled_once
def run(stack: Stack, observation: Any, scratch: Scratch) -> None:
    """Leave the last layer's outputs in `scratch.sums`."""
    sums, signals, starts = scratch
    first, inputs = 0, len(stack.entries)
    for place in range(inputs):
        sums[place] = observation[np.uint32(stack.entries[place])]
    for depth, width in enumerate(stack.widths):
        if depth and stack.is_tanh:
            for place in range(inputs):
                sums[place] = math.tanh(sums[place])
        elif depth:
            for place in range(inputs):
                sums[place] = max(sums[place], np.float32(0))
        count = 0
        for place in range(inputs):  # a zero is written over, as a branch would be mispredicted
            signal, free = sums[place], np.uint32(count)
            signals[free], starts[free] = signal, first + (1 + place) * width
            count += signal != 0
        for spare in range(count, count + _ROWS_AT_ONCE):
            signals[spare], starts[spare] = 0, first
        _weigh(stack.rows, first, width, count, scratch)
        first, inputs = first + (1 + inputs) * width, width


@compiled
def _weigh(rows: Any, first: int, width: int, count: int, scratch: Scratch) -> None:
    """Indices are unsigned, since a test for a negative one would keep a loop from vectors."""
    sums, signals, starts = scratch
    for output in range(np.uint64(width)):
        sums[output] = rows[np.uint64(first) + output]
    for at in range(0, count, _ROWS_AT_ONCE):
        a, b, c, d = signals[at], signals[at + 1], signals[at + 2], signals[at + 3]
        row_a, row_b = np.uint64(starts[at]), np.uint64(starts[at + 1])
        row_c, row_d = np.uint64(starts[at + 2]), np.uint64(starts[at + 3])
        for output in range(np.uint64(width)):
            one_pair = a * rows[row_a + output] + b * rows[row_b + output]
            sums[output] += one_pair + (c * rows[row_c + output] + d * rows[row_d + output])
