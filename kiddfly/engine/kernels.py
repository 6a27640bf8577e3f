"""Compile a kernel for one game on first use, through the disk cache.

A kernel is a function that Python calls. Its annotations are its signature: `int`, `float`, `bool`,
an array as named here, or a NamedTuple of those. The compiled form trusts its arguments, so only
this package calls it, with arrays of its own making.
"""

import inspect
import sys
import threading
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Annotated, Any, TypeVar, cast

import numpy as np

from kiddfly.compiler import llvm_forms, numba_callees, numba_internals, numba_libraries
from kiddfly.compiler.interpreter import interpreted
from kiddfly.compiler.specialise import Placeholder, Specialiser, file_digest
from kiddfly.engine.rules import Rules
from kiddfly.support.digests import digest_of

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# After `Any` come the dtype, or the name of one in the game's `Rules`, and the dimensions.
# Records travel as arrays, which numba unboxes several times faster than a lone record.
States = Annotated[Any, "state_dtype", 1]
Tables = Annotated[Any, "table_dtype", 1]
Views = Annotated[Any, "view_dtype", 1]
Descriptions = Annotated[Any, "description_dtype", 1]
Masks = Annotated[Any, "mask_dtype", 1]
Bytes = Annotated[Any, np.uint8, 1]
Flags = Annotated[Any, np.bool_, 1]
Integers = Annotated[Any, np.int64, 1]
IntegerRows = Annotated[Any, np.int64, 2]
Seeds = Annotated[Any, np.uint64, 1]
Floats = Annotated[Any, np.float64, 1]
FloatRows = Annotated[Any, np.float64, 2]
Singles = Annotated[Any, np.float32, 1]
SingleRows = Annotated[Any, np.float32, 2]
ByteRows = Annotated[Any, np.int8, 2]
Unsigned = Annotated[int, np.uint64, 0]

plug_in: Any = Placeholder("plug_in")
"""Stands for a `@compiled` function, or a module of them, that is chosen along with the kernel."""
Workspace = Annotated[Any, "Workspace"]
"""Stands for the NamedTuple of this name in the plugged-in module."""
model: Any = Placeholder("model")
"""Stands for the module of a model that the plug-in uses."""
ModelWorkspace = Annotated[Any, "ModelWorkspace"]

_NO_GAME = "shared"
_RECORDS = ("state", "table", "view", "description", "mask")
_compile_lock = threading.RLock()


def kernel(
    rules: Rules,
    function: Kernel,
    *,
    threads: bool = False,
    plug_in: object = None,
    model: object = None,
    checked: bool = False,
    watched: bool = False,
) -> Kernel:
    """The function, compiled for these rules. With `threads` it lets go of the GIL.

    With `checked`, an index out of bounds raises IndexError, in it and in all that it calls. With
    `watched`, a callee that loops for ever raises EndlessLoop. Under NUMBA_DISABLE_JIT it is plain
    Python, in which nothing is watched, since Ctrl-C works and a debugger may be waiting.
    """
    return cast(Kernel, _load(rules, function, threads, plug_in, model, checked, watched))


def shared_kernel(function: Kernel) -> Kernel:
    """A function that uses no game's rules, compiled once for all. It lets go of the GIL."""
    return cast(Kernel, _load(None, function, True, None, None, False, False))


@cache
def _load(
    rules: Rules | None,
    function: FunctionType,
    threads: bool,
    plug_in: object,
    model: object,
    checked: bool,
    watched: bool,
) -> Any:
    plugged = {"plug_in": plug_in, "model": model}
    if numba_internals.is_jit_disabled():
        return interpreted(rules, function, plugged)
    parameters = inspect.signature(function).parameters.values()
    examples = tuple(_example(parameter.annotation, rules, plugged) for parameter in parameters)
    signature = numba_internals.signature_of(examples)
    name = _NO_GAME if rules is None else rules.name
    dtypes = [getattr(rules, f"{kind}_dtype", "") for kind in _RECORDS]
    compilers = llvm_forms, numba_callees, numba_internals, numba_libraries
    forms = [file_digest(inspect.getfile(module)) for module in compilers]
    salt = digest_of(name, *dtypes, *forms, np.__version__, numba_internals.toolchain())
    fields = [getattr(example, "_fields", "") for example in examples]
    names = [getattr(each, "__name__", "") for each in plugged.values()]
    call = digest_of(signature, fields, threads, checked, *names)
    with _compile_lock:
        specialiser = Specialiser(rules, plugged, salt, checked, watched)
        copy = specialiser.copy(function, f"{name}_{call[:6]}").value
        settings = {"nogil": threads, "boundscheck": checked}
        return numba_internals.compile_kernel(
            copy, signature, specialiser.callees, settings, lambda: _tell(name)
        )


def _example(annotation: Any, rules: Rules | None, plugged: dict[str, Any]) -> Any:
    """A value of the type that the annotation stands for."""
    if annotation is Workspace or annotation is ModelWorkspace:
        annotation = plugged["plug_in" if annotation is Workspace else "model"].Workspace
    if hasattr(annotation, "_fields"):
        fields = annotation.__annotations__.values()
        return annotation(*[_example(field, rules, plugged) for field in fields])
    if annotation in (int, float, bool):
        return annotation()
    dtype, dimensions = annotation.__metadata__
    array = np.zeros([1] * dimensions, getattr(rules, dtype) if isinstance(dtype, str) else dtype)
    return array if dimensions else array[()]


@cache
def _tell(game: str) -> None:
    """Say once, to a person at a terminal, why nothing is happening."""
    if game != _NO_GAME and sys.stderr is not None and sys.stderr.isatty():
        message = "It takes some seconds, and is kept for next time."
        sys.stderr.write(f"kiddfly: compiling {game} for this machine. {message}\n")
