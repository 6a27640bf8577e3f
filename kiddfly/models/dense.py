"""A multilayer perceptron, which runs in compiled code.

Most of an observation is zero, and so is most of a layer after ReLU, so only the other inputs'
rows are read. Each sum has a fixed order, and so is the same in any batch. A **tile** is the
weights of LANES outputs, and serves several positions in turn while it is in the cache.
"""

import sys
from collections.abc import Sequence
from functools import cached_property
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.compiler.memory import copy_into
from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.compiler.vectors import LANES, ROWS_AT_ONCE, add_rows
from kiddfly.core.game import Places, Pool
from kiddfly.engine.kernels import Integers, SingleRows, Views, shared_kernel
from kiddfly.engine.rules import Record, rules
from kiddfly.errors import InputError, NotFiniteError
from kiddfly.models.features import Features
from kiddfly.models.fit import Retiming, retime, retiming
from kiddfly.models.interface import ObservationModel, may_overflow
from kiddfly.support.arrays import aligned_records, byte_rows
from kiddfly.support.interrupts import checkpoint

Layer = tuple[NDArray[Any], NDArray[Any]]
"""An `[outputs, inputs]` weight, and a bias."""

_TOGETHER = 32  # positions
_ROWS_PER_CALL = 256  # so that their float32 copy stays in the cache


class Stack(NamedTuple):
    entries: Integers
    """The places in an observation that the first layer takes."""
    rows: SingleRows
    """Tile after tile: its biases, and then a row of weights for each input."""
    widths: Integers
    """Each layer's outputs, padded to whole tiles."""
    is_tanh: bool


class Scratch(NamedTuple):
    """A row for each position."""

    sums: SingleRows
    signals: SingleRows
    """The inputs that are not zero."""
    sources: Annotated[Any, np.int32, 2]
    """The row of each of those in a tile."""
    counts: Integers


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
        block = np.zeros((1 + widths[-1], outputs + -outputs % LANES))
        block[0, :outputs], block[1 : 1 + inputs, :outputs] = bias, weight.T
        blocks += np.hsplit(block, block.shape[1] // LANES)
        widths.append(block.shape[1])
    rows = aligned_records(sum(map(np.size, blocks)), np.dtype(np.float32)).reshape(-1, LANES)
    np.concatenate(blocks, out=rows)
    return Stack(features.entries.copy(), rows, np.array(widths[1:], np.int64), is_tanh)


def _scratch_for(stack: Stack, positions: int) -> Scratch:
    shape = positions, max(len(stack.entries), *stack.widths.tolist()) + ROWS_AT_ONCE
    sums, signals = np.empty((2, *shape), np.float32)
    return Scratch(sums, signals, np.empty(shape, np.int32), np.empty(positions, np.int64))


@compiled
def _take_in(stack: Stack, observation: Any, sums: Any) -> None:
    """Indices are unsigned, since a test for a negative one would keep a loop from vectors."""
    for place in range(len(stack.entries)):
        sums[place] = observation[np.uint32(stack.entries[place])]


@compiled
def _activate(sums: Any, inputs: int, is_tanh: bool) -> None:
    if is_tanh:
        for place in range(inputs):
            sums[place] = _tanh(sums[place])
    else:
        for place in range(inputs):
            sums[place] = max(sums[place], np.float32(0))


@compiled
def _list_signals(sums: Any, inputs: int, signals: Any, sources: Any) -> int:
    """Returns how many there are, with zeros to make up the number that `add_rows` needs."""
    count = 0
    for place in range(inputs):  # a zero is written over, as a branch would be mispredicted
        signal, free = sums[place], np.uint64(count)
        signals[free], sources[free] = signal, 1 + place
        count += signal != 0
    for spare in range(ROWS_AT_ONCE):
        signals[count + spare], sources[count + spare] = 0, 0
    return max(count + -count % ROWS_AT_ONCE, ROWS_AT_ONCE)


@compiled_once
def _run(stack: Stack, scratch: Scratch, positions: int) -> None:
    """Turn the first layer's inputs, in `scratch.sums`, into the last layer's outputs."""
    sums, signals, sources, counts = scratch
    first, inputs = 0, len(stack.entries)
    for depth, width in enumerate(stack.widths):
        for own in range(positions):
            if depth:
                _activate(sums[own], inputs, stack.is_tanh)
            counts[own] = _list_signals(sums[own], inputs, signals[own], sources[own])
        for output in range(0, width, LANES):
            tile, first = stack.rows[first:], first + 1 + inputs
            for own in range(positions):
                lanes = sums[own][output:]
                copy_into(lanes, tile[0])
                add_rows(lanes, tile, signals[own], sources[own], counts[own])
        inputs = width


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
def evaluate(state: Record, table: Record, place: int, work: Workspace, outputs: Any) -> bool:
    rules.observe(state, table, rules.current_player(state), work.views[0])
    retime(work.observation, place, work.retiming)
    _take_in(work.stack, work.observation, work.scratch.sums[0])
    _run(work.stack, work.scratch, 1)
    copy_into(outputs, work.scratch.sums[0])
    return True


def _forward_all(
    stack: Stack,
    scratch: Scratch,
    how: Retiming,
    places: Integers,
    seen: SingleRows,
    out: SingleRows,
) -> None:
    for first in range(0, len(seen), len(scratch.sums)):
        positions = min(len(scratch.sums), len(seen) - first)
        for own in range(positions):
            retime(seen[first + own], places[first + own], how)
            _take_in(stack, seen[first + own], scratch.sums[own])
        _run(stack, scratch, positions)
        for own in range(positions):
            copy_into(out[first + own], scratch.sums[own])


class DenseModel(ObservationModel):
    """The last of the `layers` gives a logit for each of the `actions`, and then any values.

    `limit` is the turn limit to which observations are retimed, if they are.
    """

    def __init__(
        self,
        features: Features,
        layers: Sequence[Layer],
        actions: int,
        is_tanh: bool,
        limit: int | None,
    ) -> None:
        self._actions = actions
        self._features, self._limit, self._width = features, limit, len(layers[-1][1])
        self._stack, self._layers = _stack_of(features, layers, is_tanh), layers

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
        forward_all = shared_kernel(_forward_all)
        scratch = _scratch_for(self._stack, min(len(seen), _TOGETHER))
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

    @cached_property
    def cannot_fail(self) -> bool:
        largest = (128 + abs(self._features.mean.astype(float))) * abs(self._features.scale)
        return self.is_compiled and not may_overflow(largest, self._layers)

    def plug_in(self, pool: Pool) -> tuple[ModuleType, Any]:
        if not self.is_compiled:
            return super().plug_in(pool)
        game, views = pool[0], np.zeros(1, pool.rules.view_dtype)
        # Compiled code trusts these, and a game may have been defined anew under the same id.
        own = self._features.observation_size, self._actions
        if own != (wanted := (views.itemsize, game.num_distinct_actions())):
            raise InputError(
                f"the network's observation and actions have the sizes {own}, "
                f"not {game.id}'s {wanted}"
            )
        scratch, how = _scratch_for(self._stack, 1), retiming(self._limit, pool)
        work = Workspace(self._stack, scratch, how, views, byte_rows(views)[0])
        return sys.modules[__name__], work
