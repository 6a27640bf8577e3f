"""The checks of single arguments that every entry point shares."""

import operator
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from kiddfly.errors import InputError
from kiddfly.support.text import listed


def as_integer(value: Any) -> int | None:
    """The value as an int if it is an integer of any library; a truth value is not one."""
    if type(value) is int or type(value) is np.int64:  # the usual, with no dtype to spell out
        return int(value)
    if isinstance(value, bool) or "bool" in str(getattr(value, "dtype", "")):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def as_action(value: Any) -> int | None:
    """An integer, also if it is alone in an array, as a network's output for one game is."""
    return as_integer(value[0] if getattr(value, "shape", None) == (1,) else value)


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int, after checking that it is from `low` to `high` inclusive.

    If `high` is None, there is no upper bound. For any other value, including a bool or a float, it
    raises an InputError whose message calls the value `name`.
    """
    number = value if type(value) is int else as_integer(value)
    if number is None or number < low or (high is not None and number > high):
        if high == low:
            raise InputError(f"{name} must be {low}, not {value!r}")
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return number


def real_number(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}")
    return float(value)


def require_flags(**flags: Any) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise InputError(f"{name} must be True or False, not {flag!r}")


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """Return `value` if it is among `choices`, or raise an InputError that calls it `name`."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listed(choices)}, not {value!r}")
    return value


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f'{purpose} needs the extra "{extra}": install kiddfly again with [{extra}] after its '
        f'name or path, as in pip install ".[{extra}]"'
    )
