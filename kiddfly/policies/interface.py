"""What every policy can do, and a user's function as a policy."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Pool, State, StateBatch
from kiddfly.support.arrays import action_array
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.user_code import contents_digest

Policy: TypeAlias = Callable[[Decisions], Any]
"""A policy is any callable that takes `Decisions` and returns one legal action for each."""

_USERS_CODE = threading.RLock()


@pickled_tuple
class Analysis(NamedTuple):
    """An Analysis is what a policy makes of n decisions.

    Attributes:
        action: `[n]`, the action that the policy chooses with these seeds.
        action_weights: `[n, actions]`, how much it favours each action. Each row sums to 1.
        values: `[n, players]`, the rewards that each seat can still expect, or None if the policy
            has no opinion. Column 0 is the player to move, and the others follow in order of play.
        proved: `[n]`, true where the policy has proved the result.
    """

    action: NDArray[np.int64]
    action_weights: NDArray[np.float64]
    values: NDArray[np.float64] | None
    proved: NDArray[np.bool_]


class InStep(NamedTuple):
    """A policy as a bot that moves inside the compiled step."""

    bot: ModuleType
    work: Any
    model: ModuleType | None = None


class BasePolicy(ABC):
    """BasePolicy is the class of every built-in policy. Calling one is the same as `choose`.

    A plain function is a policy too. Subclass this, and write `choose`, to give yours an `analyse`
    for hints and replays.
    """

    plays_pools = True
    """It accepts a batch of `Decisions` that mixes the games of a pool."""
    samples = False
    """Whether its choice is a draw from its action weights, and so may not be the best."""
    tolerance: float | None = None
    """The largest error in its values, if it has solved the game."""

    @abstractmethod
    def choose(self, decisions: Decisions) -> Any:
        """Return a legal action for each of the `decisions`, as an `[n]` array."""

    def __call__(self, batch: Decisions) -> Any:
        """Return what `choose` does for a `batch`, a game at a time unless it `plays_pools`."""
        if len(batch.pool) == 1 or self.plays_pools:
            return self.choose(batch)
        actions = np.empty(len(batch), np.int64)
        for _, rows in batch.pool.groups(batch.pool_index):
            own = Decisions(batch.states.take(rows), batch.seed[rows], batch.game_index[rows])
            actions[rows] = action_array(self.choose(own), len(rows))
        return actions

    def analyse(self, decisions: Decisions) -> Analysis:
        """Return the `Analysis` of the `decisions`. By default the choice has all the weight."""
        actions = action_array(self(decisions), len(decisions))
        # The policy is free to have changed `states`, so the check has a copy of its own.
        StateBatch(decisions.pool, decisions.records, decisions.pool_index).take().apply(actions)
        weights = np.arange(decisions.pool.rules.num_actions) == actions[:, None]
        return Analysis(actions, weights.astype(float), None, np.zeros(len(actions), np.bool_))

    def digest(self) -> str:
        """Return a text that changes whenever the policy may play differently."""
        return contents_digest(self)

    @property
    def has_values(self) -> bool:
        """Say whether its analyses have values."""
        return False

    @property
    def value_unit(self) -> Mapping[str, Any]:
        """Return the options that set the rewards which its values count, if not the game's own."""
        return {}

    def fitted(self, pool: Pool) -> "BasePolicy":
        """Return the policy as the games of a `pool` need it, or raise InputError if it cannot."""
        return self

    def caveat(self, pool: Pool) -> str | None:
        """Return a warning if it may play worse than usual in the games of a `pool`."""
        return None

    def solved_returns(self, state: State) -> list[float] | None:
        """Return the final returns from a `state` if it has solved the game, and otherwise None.

        The solution of an endgame raises InputError for a position that it lacks.
        """
        return None

    def warm_up(self, nothing: Decisions) -> None:
        """Compile what it needs, for the games of `nothing`, which is an empty batch."""
        _ = nothing.observation, nothing.action_mask
        if self.is_built_in:
            self.choose(nothing)

    def in_step(self, pool: Pool, count: int) -> InStep | None:
        """Return it as a bot, if it can move inside a step of `count` games of a `pool`."""
        return None

    @property
    def is_built_in(self) -> bool:
        """Say whether it runs none of a user's code."""
        return type(self).__module__.startswith("kiddfly.")

    def lock(self) -> AbstractContextManager[Any]:
        """Return what kiddfly's threads hold while they call it, as users' code may need one."""
        return nullcontext() if self.is_built_in else _USERS_CODE


class FunctionPolicy(BasePolicy):
    """A user's callable."""

    is_built_in = False

    def __init__(self, function: Policy) -> None:
        self._function, self.plays_pools = function, getattr(function, "plays_pools", False)

    def choose(self, decisions: Decisions) -> Any:
        return self._function(decisions)

    def digest(self) -> str:
        return contents_digest(self._function)


def as_policy(policy: Policy) -> BasePolicy:
    return policy if isinstance(policy, BasePolicy) else FunctionPolicy(policy)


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
