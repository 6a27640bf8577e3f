"""Turn code written once for all games into code for one game, named by its content.

Numba's disk cache notices changes only to a kernel's own file, and its linker tells functions
apart only by name. So each function is copied, with placeholders replaced by the game's own
functions, and named by a digest of everything that it reaches. An edit anywhere gives a new name,
and no two games or versions can share a cache entry or a symbol. Digests are taken from the code
in memory, so editing a rule under a running process cannot mislabel what that process compiles.
"""

import builtins
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from kiddfly.compiler.numba_callees import Callee, register_callee
from kiddfly.compiler.numba_internals import (
    is_known_to_numba,
    is_numba_type,
    python_function,
)
from kiddfly.compiler.numba_mistakes import (
    OF_RULES,
    Contract,
    Unusable,
    contract_like,
    require_arguments,
)
from kiddfly.errors import InputError, RuleError
from kiddfly.support.digests import code_digest, digest_of, names_in
from kiddfly.support.importing import place_of

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Numba has its own versions of these, so their code and files say nothing about ours.
_BUILT_IN_PACKAGES = frozenset({"builtins", "cmath", "math", "numba", "numpy", "operator"})
_PLAIN_TYPES = (bool, int, float, complex, str, bytes, range, type(None))

_registered: dict[str, Callee] = {}


def compiled(function: _Function) -> _Function:
    """Mark `function` as callable from compiled code. Use this as a decorator on a game's rules.

    The function is compiled by numba when it is first needed, and can still be called from Python.
    """
    function.__dict__["_kiddfly_compiled"] = True
    return function


def compiled_once(function: _Function) -> _Function:
    """Mark a large `function` as `compiled` does, but keep it from being inlined.

    A `compiled` function is inlined into each of its callers. That makes small rules faster, but
    repeats the code of a large function at every call.
    """
    function.__dict__["_kiddfly_not_inlined"] = True
    return compiled(function)


def compiled_apart(function: _Function) -> _Function:
    """For what a hot loop seldom does. Inlined, its addresses would be worked out every time."""
    function.__dict__["_kiddfly_apart"] = True
    return compiled_once(function)


def compiled_like(model: Callable[..., Any], function: Any) -> Any:
    """Mark a user's `function` as `compiled` does, and require the signature of `model`.

    It returns the function. If that takes other arguments, or returns another kind of value, the
    error message points to the user's own code.
    """
    if not isinstance(plain := _unjitted(function), FunctionType):
        raise InputError(f"{model.__name__} must be a function, not {function!r}")
    require_arguments(plain, contract := contract_like(model))
    plain.__dict__["_kiddfly_contract"] = contract
    return compiled(plain)


@dataclass(frozen=True)
class Placeholder:
    """A global that gets its value when a kernel is specialised."""

    name: str


class Resolved(NamedTuple):
    value: Any
    digest: str


@cache
def file_digest(path: str) -> str:
    try:
        return digest_of(Path(path).read_bytes())
    except OSError:
        return ""


def _is_built_in(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0].lstrip("_") in _BUILT_IN_PACKAGES


class Specialiser:
    """Copies a kernel and all that it calls. `salt` covers whatever else shapes the code."""

    builtins: ClassVar[Mapping[str, Any]] = vars(builtins)

    def __init__(
        self,
        rules: Any,
        plugged: Mapping[str, Any],
        salt: str,
        checked: bool = False,
        watched: bool = False,
    ) -> None:
        self._bindings = {"rules": rules, **plugged}
        self._salt = digest_of(salt, checked, watched)
        self._checked, self._watched = checked, watched
        self._replacements = rules.replacements if rules else {}
        self._roles = {_unjitted(getattr(rules, each.role)): each for each in OF_RULES if rules}
        self._copies: dict[FunctionType, Resolved] = {}
        self._open: list[FunctionType] = []
        self.callees: list[Callee] = []
        """All that has been reached, each before its callers."""

    def copy(self, function: FunctionType, label: str = "") -> Resolved:
        if function in self._open:
            cause = "it comes to call itself, which compiled code cannot; use a loop"
            raise RuleError(place_of(function).with_cause(cause))
        self._open.append(function)
        code = function.__code__
        global_names, names = names_in(code)
        scope = function.__globals__
        used = {n: self._resolve(n, scope[n], names) for n in global_names if n in scope}
        enclosed = zip(code.co_freevars, function.__closure__ or (), strict=True)
        cells = [self._resolve(name, cell.cell_contents, names) for name, cell in enclosed]
        default = f"a default argument of {function.__qualname__}"
        defaults = [self._resolve(default, value, names) for value in function.__defaults__ or ()]
        self._open.pop()

        digest = digest_of(
            self._salt,
            function.__qualname__,
            code_digest(code),
            sorted(function.__dict__),
            self._contract_of(function),
            # A watched loop reports its place.
            [code.co_filename, code.co_firstlineno, code.co_linetable] if self._watched else "",
            *[entry.digest for entry in (*used.values(), *cells, *defaults)],
        )
        namespace = {name: entry.value for name, entry in used.items()}
        copy = FunctionType(
            code,
            {**namespace, "__name__": function.__module__, "__builtins__": self.builtins},
            function.__name__,
            tuple(default.value for default in defaults) or None,
            tuple(CellType(cell.value) for cell in cells) or None,
        )
        copy.__qualname__ = "_".join(filter(None, [function.__name__, label, digest]))
        return Resolved(copy, digest)

    def _resolve(self, name: str, value: Any, names: list[str]) -> Resolved:
        """`names` are the attributes that the code reads, of this value or of any other."""
        if isinstance(value, Placeholder):
            bound = self._bindings[value.name]
            if callable(bound):
                return self._resolve(name, bound, names)
            return self._namespace(bound, names)
        if isinstance(value, EnumType):
            # As plain constants, members cost nothing to compile and mix freely with integers.
            numbers: dict[str, Any] = value.__members__  # type: ignore[assignment]
            return self._module({key: member.value for key, member in numbers.items()}, names)
        if isinstance(value, ModuleType) and not _is_built_in(value.__name__):
            return self._namespace(value, names)
        if isinstance(value, FunctionType) and value in self._replacements:
            # In its replacement's own body, a function's name means the function as it was.
            is_own_body = self._open[-1] is _unjitted(self._replacements[value])
            value = value if is_own_body else self._replacements[value]
        if python_function(value) or getattr(value, "_kiddfly_compiled", False):
            return self._callee(_unjitted(value))
        return self._leaf(name, value, names)

    def _leaf(self, name: str, value: Any, names: list[str]) -> Resolved:
        """A value that is not copied: a constant, or something that numba has its own form of."""
        if isinstance(value, ModuleType):
            return Resolved(value, value.__name__)
        if isinstance(function := inspect.unwrap(value), FunctionType):
            if _is_built_in(function.__module__) or is_known_to_numba(value):
                return Resolved(value, self._extension_digest(function))
            return Resolved(_not_compiled(function), "unusable")
        try:
            return Resolved(value, _constant_digest(value))
        except TypeError:
            cause = (
                f"compiled code uses {name}, a {type(value).__name__}, whose changes the cache "
                "could not notice; use a number, text, an array, a tuple or a @compiled function"
            )
            return Resolved(Unusable(cause), "unusable")

    def _namespace(self, owner: object, names: list[str]) -> Resolved:
        found = {name: getattr(owner, name) for name in names if hasattr(owner, name)}
        return self._module(found, names)

    def _module(self, attributes: Mapping[str, Any], names: Iterable[str]) -> Resolved:
        """A module of the attributes in use: numba reads a module's attributes as constants."""
        module, digests = ModuleType("specialised"), []
        for name in names:
            if name in attributes:
                others = [other for other in names if other != name]
                entry = self._resolve(name, attributes[name], others)
                setattr(module, name, entry.value)
                digests += [name, entry.digest]
        return Resolved(module, digest_of(*digests))

    def _callee(self, function: FunctionType) -> Resolved:
        if function not in self._copies:
            if function in self._roles:
                require_arguments(function, self._roles[function])
            self._copies[function] = self._made_callable(function, self.copy(function))
        return self._copies[function]

    def _contract_of(self, function: FunctionType) -> Contract | None:
        return self._roles.get(function) or getattr(function, "_kiddfly_contract", None)

    def _made_callable(self, function: FunctionType, copy: Resolved) -> Resolved:
        if copy.digest not in _registered:
            _registered[copy.digest] = Callee(
                copy.value,
                is_inlined=not hasattr(function, "_kiddfly_not_inlined"),
                is_apart=hasattr(function, "_kiddfly_apart"),
                is_watched=self._watched,
                contract=self._contract_of(function),
            )
            register_callee(_registered[copy.digest], self._checked)
        self.callees.append(_registered[copy.digest])
        return Resolved(self.callees[-1].function, copy.digest)

    def _extension_digest(self, function: FunctionType) -> str:
        """Numba compiles these by itself, from their own code or from an overload in their file."""
        name = f"{function.__module__}.{function.__qualname__}"
        if _is_built_in(function.__module__):
            return name
        reached = "" if function in self._open else self.copy(function).digest
        return digest_of(name, reached, file_digest(inspect.getfile(function)))


def _unjitted(function: Any) -> Any:
    return python_function(function) or function


def _not_compiled(function: FunctionType) -> Unusable:
    if (place := place_of(function)).is_ours():
        return Unusable(f"compiled code cannot call {function.__name__}")
    return Unusable("compiled code calls this function, so mark it with @compiled", place)


def _constant_digest(value: Any) -> str:
    """It raises TypeError for a value that it cannot describe whole."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return digest_of(type(value), value.dtype, value.shape, value.strides, value.tobytes())
    if isinstance(value, tuple):
        return digest_of(_constant_digest(type(value)), *map(_constant_digest, value))
    if isinstance(value, Enum):
        return digest_of(type(value), _constant_digest(value.value))
    if isinstance(value, type) and issubclass(value, tuple | BaseException):
        defaults = tuple(getattr(value, "_field_defaults", {}).values())
        return digest_of(value, getattr(value, "_fields", ""), *map(_constant_digest, defaults))
    if type(value) in _PLAIN_TYPES or isinstance(value, np.dtype) or is_numba_type(value):
        return repr(value)
    if isinstance(value, np.ufunc):
        return value.__name__
    if isinstance(value, type | BuiltinFunctionType) and _is_built_in(value.__module__):
        return f"{value.__module__}.{value.__qualname__}"
    raise TypeError(value)
