"""The bot that draws an action from a compiled model's logits, with no search.

It plays inside an environment's step, where nothing is explained. `draw_all` makes the same draws
from the logits of any model.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from kiddfly.compiler.specialise import compiled, compiled_once
from kiddfly.engine import play
from kiddfly.engine.kernels import (
    FloatRows,
    Floats,
    Integers,
    Masks,
    ModelWorkspace,
    Seeds,
    SingleRows,
    Singles,
    model,
)
from kiddfly.engine.rules import Record
from kiddfly.engine.streams import Stream, branch


class Workspace(NamedTuple):
    model: ModelWorkspace
    temperature: float
    outputs: Singles
    odds: Floats
    masks: Masks


@compiled
def _draw(logits: Any, mask: Any, temperature: float, seed: Stream, odds: Any) -> int:
    """Write the softmax over the legal actions, and draw from it."""
    best, chosen = -np.inf, 0
    for action in range(len(odds)):
        if mask[action]:
            best, chosen = max(best, logits[action]), action
    total = 0.0
    for action in range(len(odds)):
        odds[action] = 0
        if mask[action]:
            gap = logits[action] - best
            odds[action] = math.exp(gap / temperature) if temperature else gap == 0
            total += odds[action]
    left = total * (branch(seed, 0) >> np.uint64(12)) / 2**52
    for action in range(len(odds)):
        chosen = action if 0 <= left < odds[action] else chosen
        left -= odds[action]
        odds[action] /= total
    return chosen


@compiled_once
def choose(state: Record, table: Record, place: int, stream: Stream, work: Workspace) -> int:
    model.evaluate(state, table, place, work.model, work.outputs)
    play.write_mask(state, table, work.masks[0])
    return _draw(work.outputs, work.masks[0].legal, work.temperature, stream, work.odds)


def draw_all(
    logits: SingleRows,
    masks: Annotated[Any, np.bool_, 2],
    temperature: float,
    seeds: Seeds,
    odds: FloatRows,
    actions: Integers,
) -> None:
    for row in range(len(actions)):
        actions[row] = _draw(logits[row], masks[row], temperature, seeds[row], odds[row])
