"""Turn code written once for all games into code for one game, named by its content.

Numba's disk cache notices changes only to a kernel's own file, and its linker tells functions
apart only by name. So each function is copied, with placeholders replaced by the game's own
functions, and named by a digest of everything that it reaches. An edit anywhere gives a new name,
and no two games or versions can share a cache entry or a symbol. Digests are taken from the code
in memory, so editing a rule under a running process cannot mislabel what that process compiles.
"""

import dis
import hashlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kiddfly.engine.numba_internals import (
    Undescribed,
    is_numba_type,
    python_function,
    register_callee,
)

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Numba has its own versions of these, so their code and files say nothing about ours.
_BUILT_IN_PACKAGES = frozenset({"builtins", "cmath", "math", "numba", "numpy", "operator"})
_PLAIN_TYPES = (bool, int, float, complex, str, bytes, range, type(None))

_registered: dict[str, FunctionType] = {}


def compiled(function: _Function) -> _Function:
    """Mark `function` as one that compiled code may call. It is compiled when first needed."""
    function.__dict__["_kiddfly_compiled"] = True
    return function


def compiled_once(function: _Function) -> _Function:
    """Mark a large `function` as `compiled` does, but to be called and not copied into its callers.

    All others are inlined, as calls between small rules cost up to 40% of a playout.
    """
    function.__dict__["_kiddfly_not_inlined"] = True
    return compiled(function)


def compiled_apart(function: _Function) -> _Function:
    """For what a hot loop seldom does. Inlined, its addresses would be worked out every time."""
    function.__dict__["_kiddfly_apart"] = True
    return compiled_once(function)


@dataclass(frozen=True)
class Placeholder:
    """A global that gets its value when a kernel is specialised."""

    name: str


class Resolved(NamedTuple):
    value: Any
    digest: str


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:20]


def _code_digest(code: CodeType) -> str:
    constants = [_code_digest(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_argcount
    return digest_of(code.co_code.hex(), code.co_exceptiontable, *names, *constants)


@cache
def _names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code reads, and the attributes."""
    global_names: set[str] = set()
    attributes: set[str] = set()
    for step in dis.get_instructions(code):
        if step.opcode in dis.hasname:
            (global_names if step.opname == "LOAD_GLOBAL" else attributes).add(step.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            global_names.update(_names_in(inner)[0])
            attributes.update(_names_in(inner)[1])
    return sorted(global_names), sorted(attributes)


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

    def __init__(self, bindings: Mapping[str, object], salt: str, checked: bool) -> None:
        self._bindings = bindings
        self._salt = digest_of(salt, checked)
        self._checked = checked
        self._callees: dict[FunctionType, Resolved] = {}
        self._open: set[FunctionType] = set()

    def copy(self, function: FunctionType, label: str = "") -> Resolved:
        if function in self._open:
            raise TypeError(f"{function.__qualname__} is recursive, which kernels cannot be")
        self._open.add(function)
        code = function.__code__
        global_names, names = _names_in(code)
        scope = function.__globals__
        used = {n: self._resolve(n, scope[n], names) for n in global_names if n in scope}
        enclosed = zip(code.co_freevars, function.__closure__ or (), strict=True)
        cells = [self._resolve(name, cell.cell_contents, names) for name, cell in enclosed]
        default = f"a default argument of {function.__qualname__}"
        defaults = [self._resolve(default, value, names) for value in function.__defaults__ or ()]
        self._open.remove(function)

        digest = digest_of(
            self._salt,
            function.__qualname__,
            _code_digest(code),
            sorted(function.__dict__),
            *[entry.digest for entry in (*used.values(), *cells, *defaults)],
        )
        namespace = {name: entry.value for name, entry in used.items()}
        copy = FunctionType(
            code,
            {**namespace, "__name__": function.__module__, "__builtins__": __builtins__},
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
        if isinstance(value, ModuleType):
            if _is_built_in(value.__name__):
                return Resolved(value, value.__name__)
            return self._namespace(value, names)
        if jitted := python_function(value):
            return self._callee(jitted)
        if getattr(value, "_kiddfly_compiled", False):
            return self._callee(value)
        if isinstance(function := inspect.unwrap(value), FunctionType):
            return Resolved(value, self._extension_digest(function))
        try:
            return Resolved(value, _constant_digest(value))
        except TypeError:
            return Resolved(Undescribed(name, type(value).__name__), "undescribed")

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
        if function not in self._callees:
            inlined = not hasattr(function, "_kiddfly_not_inlined")
            copy, digest = self.copy(function)
            if digest not in _registered:
                is_apart = hasattr(function, "_kiddfly_apart")
                _registered[digest] = register_callee(copy, inlined, is_apart, self._checked)
            self._callees[function] = Resolved(_registered[digest], digest)
        return self._callees[function]

    def _extension_digest(self, function: FunctionType) -> str:
        """Numba compiles these by itself, from their own code or from an overload in their file."""
        name = f"{function.__module__}.{function.__qualname__}"
        if _is_built_in(function.__module__):
            return name
        reached = "" if function in self._open else self.copy(function).digest
        return digest_of(name, reached, file_digest(inspect.getfile(function)))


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
