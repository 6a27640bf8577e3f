"""What a run is asked to do. Nothing here needs torch."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from typing import TypeVar

from kiddfly.core.game import Pool
from kiddfly.errors import InputError
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.text import listed

_Number = TypeVar("_Number", int, float)
_Settings = TypeVar("_Settings")

ALGORITHMS = ("ppo", "alphazero")
_HELD, _MAX_HELD = ("num_envs", "steps", "window"), 10**7  # the decisions in memory at once


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `kiddfly train`, whose help says what each is."""

    pool: Pool
    given_options: Collection[str]
    """The names of the game's options that were set, and not left to their defaults."""
    algorithm: str
    changes: list[str]
    minutes: float | None
    decisions: int | None
    out: str
    start: str | None
    against: str | None
    width: int | None
    depth: int | None
    ignore: list[str]
    opening: int | None
    symmetries: bool
    temperature: float | None
    snapshots: int
    games: int
    seed: int
    threads: int
    assume_unchanged: bool
    force: bool
    command: str


def setting(default: _Number, low: float, high: float) -> _Number:
    """A field of an algorithm's `Settings`, with the range that `--set` allows."""
    return field(default=default, metadata={"range": (low, high)})


def with_changes(kind: type[_Settings], texts: Iterable[str]) -> _Settings:
    """An algorithm's settings, from texts such as `learning_rate=1e-3`."""
    known, changes = {each.name: each for each in fields(kind)}, {}  # type: ignore[arg-type]
    for text in texts:
        name, _, number = text.partition("=")
        if (name := name.strip().replace("-", "_")) not in known:
            raise InputError(f"--set {text}: the algorithm's settings are {listed(known)}")
        try:
            value = float(number)
        except ValueError:
            raise InputError(
                f"--set {text}: give a number, as in {name}={known[name].default}"
            ) from None
        check = whole_number if known[name].type is int else real_number
        exact = int(value) if value.is_integer() else value
        changes[name] = check(name, exact, *known[name].metadata["range"])
    settings = kind(**changes)
    if math.prod(getattr(settings, name, 1) for name in _HELD) > _MAX_HELD:
        held = " times ".join(name for name in _HELD if name in known)
        raise InputError(f"{held} may come to at most {_MAX_HELD:,} decisions")
    return settings
