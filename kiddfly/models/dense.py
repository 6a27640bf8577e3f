"""A multilayer perceptron, which runs in compiled code, one position at a time.

Most of an observation is zero, and so is most of a layer after ReLU, so only the other inputs'
rows are read. Each sum has a fixed order, and so is the same in any batch.
"""

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.core.game import Places, Pool
from kiddfly.engine.kernels import Integers, Views, shared_kernel
from kiddfly.engine.rules import Record, rules
from kiddfly.errors import InputError, NotFiniteError
from kiddfly.models.features import Features
from kiddfly.models.fit import Retiming, retime, retiming
from kiddfly.models.interface import ObservationModel
from kiddfly.support.arrays import CACHE_LINE, aligned_records, byte_rows
from kiddfly.support.interrupts import checkpoint

Layer = tuple[NDArray[Any], NDArray[Any]]
"""An `[outputs, inputs]` weight, and a bias."""
Singles = Annotated[Any, np.float32, 1]
SingleRows = Annotated[Any, np.float32, 2]

_ROWS_AT_ONCE = 4
_ROWS_PER_CALL = 256  # so that their float32 copy stays in the cache
_WIDTH_STEP = CACHE_LINE // 4


class Stack(NamedTuple):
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


class Workspace(NamedTuple):
    stack: Stack
    scratch: Scratch
    retiming: Retiming
    views: Views
    observation: Annotated[Any, np.int8, 1]
    """The bytes of the one view."""


def _stack_of(features: Features, layers: Sequence[Layer], is_tanh: bool) -> Stack:
    """The features are folded into the first layer, so that a raw 0 stays 0."""
    scaled = layers[0][0].astype(float) * features.scale
    first = scaled, layers[0][1] - (scaled * features.mean).sum(axis=1)
    blocks, widths = [], [len(features)]
    for weight, bias in [first, *layers[1:]]:
        outputs, inputs = weight.shape
        block = np.zeros((1 + widths[-1], outputs + -outputs % _WIDTH_STEP))
        block[0, :outputs], block[1 : 1 + inputs, :outputs] = bias, weight.T
        blocks.append(block.ravel())
        widths.append(block.shape[1])
    rows = aligned_records(sum(map(len, blocks)), np.dtype(np.float32))
    np.concatenate(blocks, out=rows)
    return Stack(features.entries.copy(), rows, np.array(widths[1:], np.int64), is_tanh)


def _scratch_for(stack: Stack) -> Scratch:
    most = max([len(stack.entries), *stack.widths]) + _ROWS_AT_ONCE
    sums = aligned_records(most, np.dtype(np.float32))
    return Scratch(sums, np.zeros(most, np.float32), np.zeros(most, np.int64))


@compiled_once
def _run(stack: Stack, observation: Any, scratch: Scratch) -> None:
    """Leave the last layer's outputs in `scratch.sums`."""
    sums, signals, starts = scratch
    first, inputs = 0, len(stack.entries)
    for place in range(inputs):
        sums[place] = observation[np.uint32(stack.entries[place])]
    for depth, width in enumerate(stack.widths):
        if depth and stack.is_tanh:
            for place in range(inputs):
                sums[place] = _tanh(sums[place])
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
def _tanh(x: float) -> float:
    """As exact as float32, and unlike the C library's it compiles to vector instructions.

    It is the Pade approximant at x / 8, with the angle then doubled three times.
    """
    y = min(max(x, -10.0), 10.0) / 8
    square = y * y
    sinh, cosh = y * (945 + square * (105 + square)), 945 + square * (420 + 15 * square)
    for _ in range(3):
        sinh, cosh = 2 * sinh * cosh, sinh * sinh + cosh * cosh
    return sinh / cosh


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


@compiled
def _forward(stack: Stack, scratch: Scratch, observation: Any, outputs: Any) -> None:
    _run(stack, observation, scratch)
    for output in range(len(outputs)):
        outputs[output] = scratch.sums[output]


@compiled
def evaluate(state: Record, table: Record, place: int, work: Workspace, outputs: Any) -> bool:
    rules.observe(state, table, rules.current_player(state), work.views[0])
    retime(work.observation, place, work.retiming)
    _forward(work.stack, work.scratch, work.observation, outputs)
    return True


def _forward_all(
    stack: Stack,
    scratch: Scratch,
    how: Retiming,
    places: Integers,
    seen: SingleRows,
    out: SingleRows,
) -> None:
    for row in range(len(seen)):
        retime(seen[row], places[row], how)
        _forward(stack, scratch, seen[row], out[row])


class DenseModel(ObservationModel):
    """The last of the `layers` gives the logits and then any values.

    `limit` is the turn limit to which observations are retimed, if they are.
    """

    def __init__(
        self, features: Features, layers: Sequence[Layer], is_tanh: bool, limit: int | None
    ) -> None:
        self._features, self._limit, self._width = features, limit, len(layers[-1][1])
        self._stack = _stack_of(features, layers, is_tanh)

    def outputs(self, observation: ArrayLike) -> NDArray[np.float32]:
        """Those for observations of shape `[..., size]`, as they are."""
        seen = self._features.checked(observation)
        rows = seen.reshape(-1, seen.shape[-1])
        places = np.zeros(len(rows), np.int64)
        outputs = self._outputs(rows, places, Retiming(0, 0, places))
        return outputs.reshape(*seen.shape[:-1], self._width)

    def read(self, observation: NDArray[Any], pool: Pool, places: Places) -> NDArray[np.float32]:
        seen = self._features.checked(observation, pool, places)
        return self._outputs(seen, places, retiming(self._limit, pool))

    def _outputs(self, seen: NDArray[Any], places: Places, how: Retiming) -> NDArray[np.float32]:
        forward_all, scratch = shared_kernel(_forward_all), _scratch_for(self._stack)
        outputs = np.empty((len(seen), self._width), np.float32)
        for first in range(0, len(seen), _ROWS_PER_CALL):
            checkpoint()
            rows = slice(first, first + _ROWS_PER_CALL)
            own = seen[rows].astype(np.float32, order="C")
            forward_all(self._stack, scratch, how, places[rows], own, outputs[rows])
        if not np.isfinite(outputs).all():
            raise NotFiniteError(
                "the network's outputs are not finite, as float32 cannot hold them"
            )
        return outputs

    @property
    def is_compiled(self) -> bool:
        return self._features.reads_constants_of is None

    def plug_in(self, pool: Pool) -> tuple[ModuleType, Any]:
        if not self.is_compiled:
            return super().plug_in(pool)
        game, views = pool[0], np.zeros(1, pool.rules.view_dtype)
        # Compiled code trusts these, and a game may have been defined anew under the same id.
        own = self._features.observation_size, self._width - game.num_players
        if own != (wanted := (views.itemsize, game.num_distinct_actions())):
            raise InputError(
                f"the network's observation and actions have the sizes {own}, "
                f"not {game.id}'s {wanted}"
            )
        scratch, how = _scratch_for(self._stack), retiming(self._limit, pool)
        work = Workspace(self._stack, scratch, how, views, byte_rows(views)[0])
        return sys.modules[__name__], work
