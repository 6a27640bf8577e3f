"""Compile a kernel for one game on first use, through the disk cache.

A kernel is a `@compiled` function that Python calls. Its annotations are its signature. The
compiled form trusts its arguments, so only this package calls it, with arrays of its own making.
"""

import inspect
import sys
import threading
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types
from numba.core.errors import NumbaError

from kiddfly.engine.rules import Rules
from kiddfly.engine.specialise import Placeholder, Specialiser, digest_of

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def array_of(dtype: Any, dimensions: int = 1) -> Any:
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


# Records travel as arrays, which numba unboxes several times faster than a lone record.
States = Annotated[Any, lambda rules, _: array_of(rules.state_dtype)]
Tables = Annotated[Any, lambda rules, _: array_of(rules.table_dtype)]
Views = Annotated[Any, lambda rules, _: array_of(rules.view_dtype)]
Masks = Annotated[Any, lambda rules, _: array_of(rules.mask_dtype)]
Nodes = Annotated[Any, lambda _, bot: array_of(bot.NODE)]
Flags = Annotated[Any, array_of(np.bool_)]
Integers = Annotated[Any, array_of(np.int64)]
IntegerRows = Annotated[Any, array_of(np.int64, 2)]
Seeds = Annotated[Any, array_of(np.uint64)]
Floats = Annotated[Any, array_of(np.float64)]
FloatRows = Annotated[Any, array_of(np.float64, 2)]
Unsigned = Annotated[int, types.uint64]

plug_in: Any = Placeholder("plug_in")
"""Stands for a `@compiled` function, or a module of them, that is chosen along with the kernel."""

# Without numba's runtime nothing can allocate, and no array is reference-counted.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CALLEE_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}

_compile_lock = threading.RLock()
_announced: set[str] = set()


def kernel(
    rules: Rules,
    function: _Kernel,
    *,
    threads: bool = False,
    plug_in: object = None,
    checked: bool = False,
) -> _Kernel:
    """The function, compiled for these rules. With `threads` it lets go of the GIL.

    With `checked`, an index out of bounds raises IndexError, in it and in all that it calls.
    """
    return cast(_Kernel, _load(rules, function, threads, plug_in, checked))


@cache
def _load(
    rules: Rules, function: FunctionType, threads: bool, plug_in: object, checked: bool
) -> Any:
    signature = tuple(
        _numba_type(parameter.annotation, rules, plug_in)
        for parameter in inspect.signature(function).parameters.values()
    )
    dtypes = (rules.state_dtype, rules.table_dtype, rules.view_dtype, rules.mask_dtype)
    salt = digest_of(rules.name, *dtypes, _toolchain())
    with _compile_lock, event.install_listener("numba:compile", _Announcer(rules.name)):
        bindings = {"rules": rules, "plug_in": plug_in}
        specialiser = Specialiser(bindings, salt, {**_CALLEE_OPTIONS, "boundscheck": checked})
        label = f"{rules.name}_{digest_of(signature, threads, _OPTIONS)[:6]}"
        copy = specialiser.copy(function, label).value
        return _compile(copy, signature, {**_OPTIONS, "nogil": threads, "boundscheck": checked})


def _numba_type(annotation: Any, rules: Rules, plug_in: object) -> Any:
    if annotation in (int, bool):
        return types.int64 if annotation is int else types.boolean
    kind = annotation.__metadata__[0]
    return kind if isinstance(kind, types.Type) else kind(rules, plug_in)


@cache
def _toolchain() -> str:
    """All that makes machine code differ, so that machines can share a cache folder safely."""
    from numba.core.registry import cpu_target

    processor = cpu_target.target_context.codegen().magic_tuple()
    return digest_of(numba.__version__, np.__version__, numba.config.BOUNDSCHECK, processor)


def _compile(function: FunctionType, signature: Any, options: dict[str, Any]) -> Any:
    """Returns the bare entry point, which skips numba's costly dispatch on record types."""
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function).compile(signature)
    try:
        try:
            return dispatcher.compile(signature)
        except (NumbaError, OSError):
            raise
        except Exception:  # a damaged cache file, which unpickling can report in any way
            dispatcher.recompile()
            return dispatcher.compile(signature)
    except OSError:  # a full disk, or another user's files
        return numba.njit(**options)(function).compile(signature)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells a person at a terminal why nothing is happening. A cache hit raises no event."""

    def __init__(self, game: str) -> None:
        self._game = game

    def on_start(self, _: Any) -> None:
        if self._game not in _announced and sys.stderr is not None and sys.stderr.isatty():
            _announced.add(self._game)
            print(
                f"kiddfly: compiling {self._game} for this machine. "
                "It takes some seconds, and is kept for next time.",
                file=sys.stderr,
            )

    def on_end(self, _: Any) -> None:
        """Numba's listeners must have both methods."""
