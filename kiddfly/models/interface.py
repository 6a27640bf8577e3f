"""What every model has, and a user's function as a model."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.specialise import compiled
from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Game, Places, Pool, StateBatch
from kiddfly.engine.rules import Record
from kiddfly.errors import InputError, NotFiniteError
from kiddfly.support.arrays import finite_floats, off_device

ModelFunction: TypeAlias = Callable[[Decisions], tuple[Any, Any]]
"""From a batch of positions to their `[n, actions]` logits and `[n, players]` values."""


DESCRIPTION = "description_"
UNJUDGED = -np.inf
"""The logit by which a compiled model leaves an action out of a search."""
_MOST_FLOAT32 = float(np.finfo(np.float32).max) / 2  # with room for rounding


class Workspace(NamedTuple):
    unused: int = 0  # numba has no type for an empty record


@compiled
def evaluate(state: Record, table: Record, place: int, work: Workspace, outputs: Any) -> bool:
    return False


class Model(ABC):
    """One that runs in Python needs only `predict`."""

    @abstractmethod
    def predict(self, decisions: Decisions) -> NDArray[np.float32]:
        """A row for each decision, with its logits and then any values. All are finite."""

    @property
    def is_compiled(self) -> bool:
        return False

    @property
    def cannot_fail(self) -> bool:
        """Whether it is compiled, and no position can make a sum overflow."""
        return False

    def plug_in(self, pool: Pool) -> tuple[ModuleType, Any]:
        """Its module, and a new workspace for these games."""
        return sys.modules[__name__], Workspace()


class ObservationModel(Model):
    """One that reads only observations and the games' constants, so that both may be changed."""

    reads_description = False
    """If so, each of its observations is followed by the bytes of the position's description."""

    def extended(self, observation: NDArray[Any], states: StateBatch) -> NDArray[Any]:
        """What `read` takes, from the observations of these `states`."""
        return with_description(observation, states) if self.reads_description else observation

    @abstractmethod
    def read(self, observation: NDArray[Any], pool: Pool, places: Places) -> NDArray[np.float32]:
        """What `predict` gives, for observations of the games at these `places` in the `pool`."""

    def predict(self, decisions: Decisions) -> NDArray[np.float32]:
        seen, places = decisions.observation, decisions.pool_index
        if np.shape(seen)[:-1] != places.shape:
            shape = np.shape(seen)
            raise InputError(f"{len(places)} decisions cannot have observations of {shape}")
        states = StateBatch(decisions.pool, decisions.records, places)
        return self.read(self.extended(seen, states), decisions.pool, places)


def description_shapes(game: Game) -> dict[str, tuple[int, int, int]]:
    """By the name that each kind of entity has as an input of a model."""
    kinds = game.rules.description
    return {f"{DESCRIPTION}{k.name}": (k.groups, k.members, len(k.columns)) for k in kinds}


def with_description(observation: NDArray[Any], states: StateBatch) -> NDArray[Any]:
    parts = states.describe().values()
    return np.hstack([observation, *[x.reshape(len(x), math.prod(x.shape[1:])) for x in parts]])


def split_description(game: Game, seen: Any) -> tuple[Any, dict[str, Any]]:
    """The reverse of `with_description`, for arrays or tensors. There may be no description."""
    parts, (start,) = {}, game.observation_shape
    for name, shape in description_shapes(game).items() if seen.shape[1] > start else ():
        parts[name] = seen[:, start : (start := start + math.prod(shape))].reshape(-1, *shape)
    return seen[:, : game.observation_shape[0]], parts


def finite_outputs(outputs: NDArray[np.float32], actions: int) -> NDArray[np.float32]:
    """A model may rule an action out with a logit of minus infinity, which becomes finite here."""
    if not np.isfinite(outputs).all():
        np.maximum(outputs[:, :actions], np.finfo(np.float32).min, out=outputs[:, :actions])
        for name, part in {"logits": outputs[:, :actions], "values": outputs[:, actions:]}.items():
            if (wrong := part[~np.isfinite(part)]).size:
                raise NotFiniteError(f"the model's {name} must be finite, not {wrong[0]}")
    return outputs


def may_overflow(largest: NDArray[Any], layers: Iterable[tuple[Any, Any]]) -> bool:
    """Whether inputs of up to these sizes could give a sum in some layer that float32 lacks."""
    sizes = [largest.astype(float)]
    for weight, bias in layers:
        sizes.append(np.minimum(abs(weight) @ sizes[-1] + abs(bias), 2 * _MOST_FLOAT32))
    return any((size > _MOST_FLOAT32).any() for size in sizes)


@dataclass(frozen=True)
class FunctionModel(Model):
    function: ModelFunction

    def predict(self, decisions: Decisions) -> NDArray[np.float32]:
        is_legal, answer = decisions.action_mask != 0, self.function(decisions)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InputError("a model must return two arrays: logits and values")
        logits = np.asarray(off_device(answer[0]))
        if logits.shape == is_legal.shape and logits.dtype.kind == "f":  # it may have masked them
            logits = np.where(
                is_legal, np.maximum(logits.astype(float), np.finfo(np.float32).min), 0
            )
        logits = finite_floats("the model's logits", logits, is_legal.shape)
        by_seat = len(decisions), decisions.pool[0].num_players
        return np.hstack([logits, finite_floats("the model's values", answer[1], by_seat)])
