"""Kiddfly's dealings with numba. A new numba can break only the files named `numba_`."""

import inspect
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core import event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import builtin_registry
from numba.extending import is_jitted, lower_builtin, type_callable

from kiddfly.compiler import bits, llvm_forms
from kiddfly.compiler.llvm_forms import BYTE, WORD, Block
from kiddfly.compiler.numba_callees import OPTIONS, Callee, KernelCompiler
from kiddfly.compiler.numba_mistakes import UnusableError, first_to_blame, mistake_in
from kiddfly.errors import RuleError
from kiddfly.support.garbage import collector_paused
from kiddfly.support.interrupts import checkpoint, ctrl_c_at_checkpoints

# Every other setting counts as one that shapes the code, and so does any that numba adds.
_IDLE_SETTINGS = ("CACHE", "CUDA", "COLOR", "THREAD", "WARNINGS")

_VERSIONS_KEPT = 8
_LIFETIME_SECONDS = 30 * 24 * 3600
# Numba's name for an index, around the label and the digest that `kernels` gives a kernel.
_INDEX = re.compile(r"(?P<label>.+_v[0-9]+_[0-9a-f]{6})_[0-9a-f]{20}-[0-9]+\.py\w+\.nbi")


def is_numba_type(value: Any) -> bool:
    return isinstance(value, types.Type)


def python_function(value: Any) -> FunctionType | None:
    """The function behind one of numba's own `njit` functions."""
    return value.py_func if is_jitted(value) else None


def is_known_to_numba(function: FunctionType) -> bool:
    """Whether it has a form of its own there, as one with `register_jitable` has."""
    is_pending = any(function is known for known, _ in builtin_registry.globals)
    return is_pending or cpu_target.typing_context._lookup_global(function) is not None  # noqa: SLF001


def signature_of(examples: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, examples))


def is_jit_disabled() -> bool:
    numba.config.reload_config()
    return bool(numba.config.DISABLE_JIT)


def toolchain() -> tuple[Any, ...]:
    """What makes numba's machine code differ, so that runs and machines can share a cache."""
    numba.config.reload_config()
    return _fixed_at_first_use(), _settings()


@cache
def _fixed_at_first_use() -> tuple[Any, ...]:
    """Numba reads some settings only once, so the code follows both those and the present ones."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    return numba.__version__, llvm_forms.LLVM_VERSION, processor, _settings()


def _settings() -> list[tuple[str, str]]:
    names = [
        n for n in dir(numba.config) if n.isupper() and not any(i in n for i in _IDLE_SETTINGS)
    ]
    return [(name, repr(getattr(numba.config, name))) for name in names]


def compile_kernel(
    function: FunctionType,
    signature: tuple[Any, ...],
    callees: Sequence[Callee],
    settings: Mapping[str, bool],
    on_start: Callable[[], None],
) -> Any:
    """Returns the bare entry point, which skips numba's costly dispatch on record types.

    `callees` are all that it reaches, each before its callers. `on_start` is called if there is
    something to compile, and so never on a cache hit.
    """
    with (
        ctrl_c_at_checkpoints(),
        collector_paused(),
        event.install_listener("numba:compile", _Listener(on_start)),
        event.install_listener("numba:run_pass", _Listener(checkpoint)),
    ):
        try:
            return _compile_or_load(
                function, signature, {**OPTIONS, **settings, "pipeline_class": KernelCompiler}
            )
        except Exception as error:
            mistakes = [each for callee in callees for each in callee.mistakes.values()]
            if (blamed := first_to_blame([*mistakes, mistake_in(function, error)])) is None:
                raise
    raise RuleError(blamed.place.with_cause(blamed.cause))


def _compile_or_load(
    function: FunctionType, signature: tuple[Any, ...], options: Mapping[str, Any]
) -> Any:
    uncached = numba.njit(**options)(function)
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return uncached.compile(signature)
    try:
        try:
            entry_point = _from_disk(dispatcher, signature) or dispatcher.compile(signature)
        except (NumbaError, OSError, UnusableError):
            raise
        except Exception:  # a damaged cache file, which unpickling can report in any way
            dispatcher.recompile()
            entry_point = dispatcher.compile(signature)
    except OSError:  # a full disk, or another user's files
        return uncached.compile(signature)
    stats = dispatcher.stats
    note_use(Path(stats.cache_path), function.__qualname__, is_new=bool(stats.cache_misses))
    return entry_point


def _from_disk(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    """`compile` would first import all that numba can compile, which is a third of a start."""
    with global_compiler_lock:
        # These two give machine code the symbols that it may need.
        import_module("numba.cpython.hashing")
        rtsys.initialize(dispatcher.targetctx)
        stored = dispatcher._cache._load_overload(signature, dispatcher.targetctx)  # noqa: SLF001
    return stored and stored.entry_point


def note_use(folder: Path, kernel_name: str, is_new: bool) -> None:
    """Mark the kernel's index as just used, and if it is new, make room for it."""
    with suppress(OSError):  # the files may be another user's, or be pruned by another process
        for name in os.listdir(folder):
            if name.endswith(".nbi") and kernel_name in name:
                os.utime(folder / name)
        if is_new:
            _prune(folder)


def _prune(folder: Path) -> None:
    """Remove old kernels from the disk cache. Every edit to a rule leaves some behind."""
    versions = defaultdict(list)
    for found in filter(None, map(_INDEX.fullmatch, os.listdir(folder))):
        versions[found["label"]].append(((folder / found[0]).stat().st_mtime, folder / found[0]))
    for indexes in versions.values():
        for rank, (used_at, index) in enumerate(sorted(indexes, reverse=True)):
            if rank >= _VERSIONS_KEPT or used_at < time.time() - _LIFETIME_SECONDS:
                for file in [*folder.glob(f"{index.stem}.*.nbc"), index]:
                    file.unlink(missing_ok=True)


class _Listener(event.Listener):  # type: ignore[misc]
    """Numba tells it of every thread's work, and it heeds only that of its own."""

    def __init__(self, on_start: Callable[[], None]) -> None:
        self._on_start, self._thread = on_start, threading.get_ident()

    def on_start(self, _: Any) -> None:
        if threading.get_ident() == self._thread:
            self._on_start()

    def on_end(self, _: Any) -> None:
        """Numba's listeners must have both methods."""


def _fits(function: Callable[..., Any], annotation: Any, kind: Any) -> bool:
    """Whether a function's LLVM form can take an argument of this type."""
    if annotation is int:
        return isinstance(kind, types.Number | types.Boolean | types.IntEnumMember)
    is_bytes = isinstance(kind, types.NestedArray) and kind.dtype == types.int8
    if function is bits.nonzero_bits:
        return is_bytes and kind.nitems < bits.WORD_BITS
    if function is bits.gather_bits:
        return is_bytes and kind.nitems == bits.WORD_BITS
    return isinstance(kind, types.Record) or (isinstance(kind, types.Array) and kind.layout == "C")


def _as_argument(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Record):
        return Block(builder.bitcast(value, BYTE.as_pointer()), WORD(kind.size))
    if not isinstance(kind, types.Array):
        return context.cast(builder, value, kind, types.int64)
    array = context.make_array(kind)(context, builder, value)
    size = builder.mul(array.nitems, array.itemsize)
    if isinstance(kind, types.NestedArray):
        size = WORD(kind.nitems * context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    return Block(builder.bitcast(array.data, BYTE.as_pointer()), size)


def _attach(function: Callable[..., Any], forms: Mapping[str, llvm_forms.Form]) -> None:
    """Have numba compile a call to the function as its form. Its annotations give the types."""
    signature = inspect.signature(function)
    annotations = [parameter.annotation for parameter in signature.parameters.values()]
    results = {int: types.int64, bool: types.boolean, None: types.void}

    def result_type(*positional: Any, **named: Any) -> Any:
        kinds = signature.bind(*positional, **named).args
        if not all(_fits(function, *pair) for pair in zip(annotations, kinds, strict=True)):
            return None
        return results.get(signature.return_annotation) or kinds[0]

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        *_, features = context.codegen().magic_tuple()
        form = next(form for needed, form in forms.items() if needed in features)
        pairs = zip(call.args, values, strict=True)
        result = form(builder, *[_as_argument(context, builder, *pair) for pair in pairs])
        return context.get_dummy_value() if result is None else result

    result_type.__dict__["pysig"] = signature
    type_callable(function)(lambda context: result_type)
    lower_builtin(function, *[types.Any] * len(annotations))(lower)


for _function, _forms in llvm_forms.FORMS.items():
    _attach(_function, _forms)
