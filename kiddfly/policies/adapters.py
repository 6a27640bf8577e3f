"""Policies from functions that make one decision at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kiddfly.policies.decisions import Decisions
from kiddfly.support.pickling import Pickled


@dataclass(frozen=True)
class _OneAtATime(Pickled):
    function: Callable[..., Any]
    takes_state: bool
    takes_seed: bool

    plays_pools = True

    def __call__(self, batch: Decisions) -> list[Any]:
        seen: Any = [batch.states] if self.takes_state else [batch.observation, batch.action_mask]
        seeds = [batch.seed.tolist()] if self.takes_seed else []
        return list(map(self.function, *seen, *seeds))

    @property
    def __name__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)


def from_state_function(function: Callable[..., Any], *, seeded: bool = False) -> _OneAtATime:
    """Return a policy that calls `function(state)`, or with `seeded`, `function(state, seed)`."""
    return _OneAtATime(function, takes_state=True, takes_seed=seeded)


def from_observation_function(function: Callable[..., Any], *, seeded: bool = False) -> _OneAtATime:
    """Return a policy that calls `function(observation, action_mask)` for each decision.

    Their shapes are `[size]` and `[actions]`. With `seeded`, a seed comes third.
    """
    return _OneAtATime(function, takes_state=False, takes_seed=seeded)
