"""Each algorithm's hyperparameters, which `--set` changes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from kiddfly.errors import InputError
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.text import listed

_HELD, _MAX_HELD = ("num_envs", "steps", "window"), 10**7  # the decisions in memory at once


def setting(default: Any, *bounds: float, **option: Any) -> Any:
    """A field with any `bounds` on its value. `option` says how a flag is shown in the help."""
    return field(default=default, metadata={"bounds": bounds, "option": option})


def checked_setting(name: str, value: Any, declared: Field[Any]) -> Any:
    check = whole_number if declared.type in (int, int | None) else real_number
    return check(name, value, *declared.metadata["bounds"])


FINE_TUNING_RATE = 1e-3
"""TD's `learning_rate` from a trained network, which the usual one would first undo."""


@dataclass(frozen=True)
class TDSettings:
    num_envs: int = setting(1024, 1, 10**6)
    steps: int = setting(32, 1, 10**4)
    """Decisions in each game for an update."""
    minibatch: int = setting(1024, 1, 10**6)
    epochs: int = setting(1, 1, 100)
    learning_rate: float = setting(5e-3, 0, 1)
    gamma: float = setting(0.98, 0, 1)
    heuristic: float = setting(0.0, 0, 1)
    """`Collector` says what these two do."""
    td_lambda: float = setting(0.8, 0, 1)
    """With 0 a value learns the next one alone, and with 1 all that followed."""
    exploration: float = setting(0.01, 0, 100)
    """The temperature of the softmax over the actions' values, in typical returns."""
    epsilon: float = setting(0.05, 0, 1)
    """The part of the decisions that are made at random."""


@dataclass(frozen=True)
class PPOSettings:
    num_envs: int = setting(1024, 1, 10**6)
    steps: int = setting(32, 1, 10**4)
    """Decisions in each game for an update."""
    minibatch: int = setting(4096, 1, 10**6)
    epochs: int = setting(1, 1, 100)
    """New games cost less than going over old ones again."""
    learning_rate: float = setting(2e-3, 0, 1)
    entropy: float = setting(0.1, 0, 100)
    barrier: float = setting(0.02, 0, 100)
    """Entropy stops pulling on an action once it is rare. A log barrier never does."""
    value_weight: float = setting(1.0, 0, 100)
    gamma: float = setting(0.99, 0, 1)
    heuristic: float = setting(1.0, 0, 1)
    """`Collector` says what these two do."""
    gae_lambda: float = setting(0.85, 0, 1)


@dataclass(frozen=True)
class AlphaZeroSettings:
    simulations: int = setting(16, 2, 10**4)
    considered: int = setting(8, 2, 10**4)
    """The most actions that a search tries at its root."""
    value_scale: float = setting(0.1, 0, 1000)
    least_spread: float = setting(0.2, 1e-6, 1000)
    """As for `guided_search`, in typical returns."""
    num_envs: int = setting(512, 1, 10**6)
    steps: int = setting(16, 1, 10**4)
    """Decisions in each game for an update."""
    window: int = setting(8, 1, 10**4)
    """It learns from the decisions of so many of the latest updates."""
    reuse: float = setting(2.0, 0, 100)
    """How many times it learns from a decision, on average."""
    minibatch: int = setting(2048, 1, 10**6)
    learning_rate: float = setting(3e-3, 0, 1)
    value_weight: float = setting(1.0, 0, 100)
    gamma: float = setting(0.99, 0, 1)
    heuristic: float = setting(1.0, 0, 1)
    """`Collector` says what these two do."""
    td_lambda: float = setting(0.8, 0, 1)
    """With 0 the values learn the search's alone, and with 1 only what followed."""

    @property
    def gae_lambda(self) -> float:
        return self.td_lambda


@dataclass(frozen=True)
class ImitationSettings:
    steps: int = setting(64, 1, 10**4)
    """Minibatches in an update."""
    minibatch: int = setting(256, 1, 10**6)
    learning_rate: float = setting(3e-3, 0, 1)
    value_weight: float = setting(0.25, 0, 100)
    """It is low, as all the decisions of a game share one result, which is soon learnt by heart."""
    held_out: float = setting(0.05, 0.001, 0.5)
    """The part of the games that is never learnt from."""


SETTINGS: dict[str, type[Any]] = {
    "td": TDSettings,
    "ppo": PPOSettings,
    "alphazero": AlphaZeroSettings,
    "imitation": ImitationSettings,
}


def name_in(change: str) -> str:
    return change.partition("=")[0].strip().replace("-", "_")


def with_changes(kind: type[Any], texts: Iterable[str], usual: Mapping[str, float]) -> Any:
    """An algorithm's settings, from texts such as `learning_rate=1e-3` and a game's `usual`."""
    known, changes = {each.name: each for each in fields(kind)}, {}
    for text in [*(f"{name}={value}" for name, value in usual.items()), *texts]:
        name, number = name_in(text), text.partition("=")[2]
        if name not in known:
            raise InputError(f"--set {text}: the algorithm's settings are {listed(known)}")
        try:
            value = float(number)
        except ValueError:
            raise InputError(
                f"--set {text}: give a number, as in {name}={known[name].default}"
            ) from None
        changes[name] = checked_setting(
            name, int(value) if value.is_integer() else value, known[name]
        )
    settings = kind(**changes)
    if math.prod(getattr(settings, name, 1) for name in _HELD) > _MAX_HELD:
        held = " times ".join(name for name in _HELD if name in known)
        raise InputError(f"{held} may come to at most {_MAX_HELD:,} decisions")
    return settings
