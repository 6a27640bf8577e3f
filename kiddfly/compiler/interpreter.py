"""Run a kernel as plain Python, with the results that it gives when compiled.

The game's own code objects run, so a debugger, a traceback and a coverage tool all see its lines.

In compiled code, every integer is worked on in 64 bits and wraps round, and is cut to fit where it
is stored. Python's integers never wrap, and NumPy's stay as narrow as the field that they were read
from. So the interpreter has integers, arrays and records of its own.
"""

import builtins
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.bits import WORD_BITS
from kiddfly.compiler.llvm_forms import FORMS
from kiddfly.compiler.numba_mistakes import Contract, Gives
from kiddfly.compiler.specialise import Resolved, Specialiser
from kiddfly.errors import RuleError
from kiddfly.support.importing import place_of

_Function = TypeVar("_Function", bound=Callable[..., Any])
_WHOLE = (int, np.integer, np.bool_)


def _cut(value: int, bits: int, low: int) -> int:
    return (value - low) % (1 << bits) + low


class Integer(int):
    """An int64."""

    __slots__ = ()
    low: ClassVar[int] = -(1 << WORD_BITS - 1)

    def __new__(cls, value: Any = 0) -> Any:
        return int.__new__(cls, _cut(int(value), WORD_BITS, cls.low))

    def __divmod__(self, other: int) -> tuple[int, int]:
        return self // other, self % other

    def __rdivmod__(self, other: int) -> tuple[int, int]:
        return other // self, other % self

    def __truediv__(self, other: Any) -> Any:
        return np.float64(self) / other

    def __rtruediv__(self, other: Any) -> Any:
        return other / np.float64(self)


class Unsigned(Integer):
    """A uint64."""

    __slots__ = ()
    low = 0


def _add_operator(name: str, operation: Callable[[int, int], int], is_shift: bool = False) -> None:
    def apply(left: Any, right: Any) -> Any:
        if not (isinstance(left, _WHOLE) and isinstance(right, _WHOLE)):
            return NotImplemented
        is_unsigned = type(left) is Unsigned and (is_shift or type(right) is Unsigned)
        return (Unsigned if is_unsigned else Integer)(operation(int(left), int(right)))

    setattr(Integer, f"__{name}__", apply)
    setattr(Integer, f"__r{name}__", lambda right, left: apply(left, right))


def _add_unary_operator(name: str) -> None:
    operation = getattr(operator, name)
    setattr(Integer, f"__{name}__", lambda value: type(value)(operation(int(value))))


for _name in ("add", "sub", "mul", "pow", "and", "or", "xor"):
    _add_operator(_name, getattr(operator, f"__{_name}__"))
_add_operator("floordiv", lambda left, right: right and left // right)
_add_operator("mod", lambda left, right: right and left % right)
_add_operator("lshift", lambda left, right: left << right % WORD_BITS, is_shift=True)
_add_operator("rshift", lambda left, right: left >> right % WORD_BITS, is_shift=True)
for _name in ("neg", "abs", "invert"):
    _add_unary_operator(_name)


def cast(dtype: np.dtype[Any], value: Any) -> Any:
    """A number as it reads once it has been stored under this type. Anything else is left alone."""
    if dtype.kind not in "iu" or not isinstance(value, (*_WHOLE, float, np.floating)):
        return value
    bits = 8 * dtype.itemsize
    fitted = _cut(int(value), bits, -(1 << bits - 1) if dtype.kind == "i" else 0)
    return Unsigned(fitted) if dtype == np.uint64 else Integer(fitted)


class Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        whole = (*index, ...) if isinstance(index, tuple) else (index, ...)
        # Compiled code indexes by a bool as by 0 or 1, and NumPy as by a mask.
        numbers = tuple(int(each) if isinstance(each, _WHOLE) else each for each in whole)
        return as_machine_value(np.asarray(self)[index if ... in whole[:-1] else numbers])

    def __setitem__(self, index: Any, value: Any) -> None:
        index = int(index) if isinstance(index, _WHOLE) else index
        np.asarray(self)[index] = as_plain_value(cast(self.dtype, value))

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __array_wrap__(self, result: Any, *_: Any) -> Any:
        return as_machine_value(np.asarray(result))

    def __repr__(self) -> str:
        return str(np.asarray(self).tolist())

    __str__ = __repr__


class Record:
    """Its fields are attributes, which a debugger shows. It holds an array of no dimensions."""

    __slots__ = ("__array",)

    def __init__(self, array: NDArray[Any]) -> None:
        object.__setattr__(self, "_Record__array", array)

    def __array__(self, *_: Any, **__: Any) -> NDArray[Any]:
        array: NDArray[Any] = self.__array
        return array

    def __dir__(self) -> list[str]:
        return list(self.__array.dtype.names or ())

    def __getattr__(self, name: str) -> Any:
        return as_machine_value(self.__field(name))

    def __setattr__(self, name: str, value: Any) -> None:
        field = self.__field(name)
        field[...] = as_plain_value(cast(field.dtype, value))

    __getitem__, __setitem__ = __getattr__, __setattr__

    def __field(self, name: str) -> NDArray[Any]:
        if name not in (self.__array.dtype.fields or ()):
            raise AttributeError(f"the record has no field {name}", name=name, obj=self)
        field: NDArray[Any] = self.__array[name]
        return field

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={self[name]}' for name in self.__dir__())})"


def _each_of(values: tuple[Any, ...], convert: Callable[[Any], Any]) -> tuple[Any, ...]:
    return getattr(values, "_make", tuple)(map(convert, values))


def as_machine_value(value: Any) -> Any:
    """An array stays a view of the same memory."""
    if isinstance(value, np.ndarray | np.void):
        array = np.asarray(value)
        if array.ndim:
            return array.view(Array)
        return Record(array) if array.dtype.names is not None else as_machine_value(array[()])
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        is_unsigned = isinstance(value, np.uint64 | Unsigned) or value >= -Integer.low
        return Unsigned(value) if is_unsigned else Integer(value)
    return _each_of(value, as_machine_value) if isinstance(value, tuple) else value


def as_plain_value(value: Any) -> Any:
    if isinstance(value, Array | Record):
        return np.asarray(value)
    if isinstance(value, Integer | np.bool_ | np.float64):
        return int(value) if isinstance(value, int) else value.item()
    return _each_of(value, as_plain_value) if isinstance(value, tuple) else value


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


def interpreted(
    rules: Any, function: Any, plugged: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """It takes what the compiled kernel takes. Every index is checked, as always in Python."""
    copy = _Interpreter(rules, plugged or {}, salt="").copy(function).value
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
