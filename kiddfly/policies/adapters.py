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
    """Make a policy from a `function` that takes one State and returns an action.

    With `seeded`, it is called as `function(state, seed)`, with a seed for that decision.
    """
    return _OneAtATime(function, takes_state=True, takes_seed=seeded)


def from_observation_function(function: Callable[..., Any], *, seeded: bool = False) -> _OneAtATime:
    """Make a policy from a `function` that takes one observation and mask, and returns an action.

    It is called as `function(observation, action_mask)`, with arrays of shape `[size]` and
    `[actions]`. With `seeded`, a seed for that decision is passed as a third argument.
    """
    return _OneAtATime(function, takes_state=False, takes_seed=seeded)
