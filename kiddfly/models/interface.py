"""What every model has, and a user's function as a model."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.specialise import compiled
from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Places, Pool
from kiddfly.engine.rules import Record
from kiddfly.errors import InputError, NotFiniteError
from kiddfly.support.arrays import finite_floats, off_device

ModelFunction: TypeAlias = Callable[[Decisions], tuple[Any, Any]]
"""From a batch of positions to their `[n, actions]` logits and `[n, players]` values."""


RULED_OUT = float(np.finfo(np.float32).min)
"""The logit of an action that a model would never play."""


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

    def plug_in(self, pool: Pool) -> tuple[ModuleType, Any]:
        """Its module, and a new workspace for these games."""
        return sys.modules[__name__], Workspace()


class ObservationModel(Model):
    """One that reads only observations and the games' constants, so that both may be changed."""

    @abstractmethod
    def read(self, observation: NDArray[Any], pool: Pool, places: Places) -> NDArray[np.float32]:
        """What `predict` gives, for observations of the games at these `places` in the `pool`."""

    def predict(self, decisions: Decisions) -> NDArray[np.float32]:
        seen, places = decisions.observation, decisions.pool_index
        if np.shape(seen)[:-1] != places.shape:
            shape = np.shape(seen)
            raise InputError(f"{len(places)} decisions cannot have observations of {shape}")
        return self.read(seen, decisions.pool, places)


def finite_outputs(outputs: NDArray[np.float32], actions: int) -> NDArray[np.float32]:
    """A model may rule an action out with a logit of minus infinity, which becomes finite here."""
    if not np.isfinite(outputs).all():
        np.maximum(outputs[:, :actions], RULED_OUT, out=outputs[:, :actions])
        for name, part in {"logits": outputs[:, :actions], "values": outputs[:, actions:]}.items():
            if (wrong := part[~np.isfinite(part)]).size:
                raise NotFiniteError(f"the model's {name} must be finite, not {wrong[0]}")
    return outputs


@dataclass(frozen=True)
class FunctionModel(Model):
    function: ModelFunction

    def predict(self, decisions: Decisions) -> NDArray[np.float32]:
        is_legal, answer = decisions.action_mask != 0, self.function(decisions)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InputError("a model must return two arrays: logits and values")
        logits = np.asarray(off_device(answer[0]))
        if logits.shape == is_legal.shape and logits.dtype.kind == "f":  # it may have masked them
            logits = np.where(is_legal, np.maximum(logits.astype(float), RULED_OUT), 0)
        logits = finite_floats("the model's logits", logits, is_legal.shape)
        by_seat = len(decisions), decisions.pool[0].num_players
        return np.hstack([logits, finite_floats("the model's values", answer[1], by_seat)])
