"""Run a kernel as plain Python, with the results that it gives when compiled.

The game's own code objects run, so a debugger, a traceback and a coverage tool all see its lines.
"""

import builtins
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, ClassVar, TypeVar

import numpy as np

from kiddfly.compiler.contracts import Contract, Gives
from kiddfly.compiler.llvm_forms import FORMS
from kiddfly.compiler.machine_values import Integer, as_machine_value, as_plain_value, cast
from kiddfly.compiler.specialise import Resolved, Specialiser
from kiddfly.errors import RuleError
from kiddfly.support.places import place_of

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Range:
    def __init__(self, *ends: int) -> None:
        self._numbers = range(*ends)

    def __iter__(self) -> Iterator[Integer]:
        return map(Integer, self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getattr__(self, name: str) -> Any:
        return Integer(getattr(self._numbers, name))


def _primitive(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    plain = {name: as_plain_value(value) for name, value in named.items()}
    result = function(*map(as_plain_value, arguments), **plain)
    return Integer(result) if type(result) is int else as_machine_value(result)


def _giving_something(contract: Contract, function: Callable[..., Any], *arguments: Any) -> Any:
    """The compiler lets pass a function that returns nothing on only some of its paths."""
    if (result := function(*arguments)) is None:
        cause = f"{contract.role} must return {contract.gives.value}, but here it returned nothing"
        raise RuleError(place_of(function).with_cause(cause))
    return result


def in_numpy(quick: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Give a long loop of ours a twin for the interpreter, which would take too long over it."""

    def mark(function: _Function) -> _Function:
        function.__dict__["_kiddfly_in_numpy"] = quick
        return function

    return mark


class _Interpreter(Specialiser):
    builtins: ClassVar[Mapping[str, Any]] = {
        **vars(builtins),
        "int": Integer,
        "float": np.float64,  # which divides by 0 without raising
        "range": _Range,
        "len": lambda sized: Integer(len(sized)),
    }

    def _leaf(self, name: str, value: Any, names: list[str]) -> Resolved:
        if isinstance(value, ModuleType):
            return self._namespace(value, names)
        if isinstance(value, FunctionType) and value in FORMS:
            return Resolved(partial(_primitive, value), "")
        if isinstance(value, type) and issubclass(value, np.integer):
            return Resolved(partial(cast, np.dtype(value)), "")
        return Resolved(as_machine_value(value), "")

    def _made_callable(self, function: FunctionType, copy: Resolved) -> Resolved:
        quick = getattr(function, "_kiddfly_in_numpy", None)
        if quick is not None:
            return Resolved(partial(_primitive, quick), "")
        contract = self._contract_of(function)
        if contract is None or contract.gives in (Gives.ANYTHING, Gives.CODE):
            return copy
        return Resolved(partial(_giving_something, contract, copy.value), "")

    def copy(self, function: FunctionType, label: str = "") -> Resolved:
        copy = super().copy(function, label)
        copy.value.__qualname__ = function.__qualname__
        return copy


def interpreted(rules: Any, function: Any, plug_in: object = None) -> Callable[..., Any]:
    """It takes what the compiled kernel takes. Every index is checked, as always in Python."""
    copy = _Interpreter(rules, plug_in, salt="").copy(function).value
    parameters = inspect.signature(function).parameters.values()
    annotations = [parameter.annotation for parameter in parameters]

    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return as_plain_value(copy(*map(_as_argument, annotations, arguments)))

    return run


def _as_argument(annotation: Any, value: Any) -> Any:
    """A compiled kernel turns a lone number into the type of its annotation."""
    if getattr(annotation, "__metadata__", None) == (np.uint64, 0):
        return cast(np.dtype(np.uint64), value)
    return as_machine_value(value)
