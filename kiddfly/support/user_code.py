"""A digest of a user's Python object: its code, its data, and the files that it names.

It is taken from what is in memory, which is what will run, and follows the user's own code through
every module. A library's functions and classes are known only by their names.
"""

import dis
import hashlib
import importlib
import io
import logging
import os
import random
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from kiddfly.support.arrays import off_device
from kiddfly.support.digests import code_digest, digest_of, names_in, with_inner_code
from kiddfly.support.importing import shipped_packages

UNKNOWN = "unknown"
"""Stands for the digest of something whose contents cannot be known."""

_MAX_OBJECTS, _LONGEST_PATH = 300_000, 4096
_PLAIN = (bool, int, float, complex, bytes, range, type(None))
# Their state does not say how a policy plays, and most differ in every run.
_INERT = (
    *(np.random.Generator, np.random.RandomState, random.Random, logging.Logger, io.TextIOWrapper),
    *(type(threading.Lock()), type(threading.RLock())),
)
_READERS = {"open", "load", "loadtxt", "genfromtxt", "fromfile", "load_file", "load_model"}
_READERS |= {"read_text", "read_bytes", "read_csv", "from_pretrained", "InferenceSession"}
_WRITE_MODES = {"a", "ab", "at", "w", "wb", "wt"}
_BOOKKEEPING = {"_abc_impl", "pickle_version"}

_before_use: dict[str, str] = {}


def contents_digest(value: object) -> str:
    """It is UNKNOWN if a part cannot be looked into, or reads a file that cannot be found."""
    walk = _Walk()
    try:
        digest = f"code:{digest_of(walk.digest(value), *walk.outside_inputs())}"
    except Exception:  # a user's object may refuse in any way, or be nested too deeply
        return UNKNOWN
    return _before_use.get(digest, digest)


def note_use(value: object, digest: str) -> None:
    """What the value has done to itself since it had this digest, as to a cache, is no edit."""
    if UNKNOWN not in (digest, after := contents_digest(value)):
        _before_use[after] = digest


def is_of_code(digest: str | None) -> bool:
    """Older files have None for all such."""
    return digest in (None, UNKNOWN) or str(digest).startswith("code:")


@cache
def _is_library(package: str) -> bool:
    if package == "__main__":
        return False
    if package in shipped_packages() or package in sys.builtin_module_names:
        return True
    if package in sys.modules:
        module = sys.modules[package]
        places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    else:
        spec = find_spec(package)
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    place = Path(next(filter(None, places), ""))
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(place.parts)
    return is_installed or place.is_relative_to(sysconfig.get_path("stdlib"))


def _package_of(module: object) -> str:
    return str(module or "__main__").partition(".")[0]


def _imports_in(code: CodeType) -> Iterator[tuple[str, Sequence[str], int]]:
    """The module, the names and the level of each import inside a function."""
    for part in with_inner_code(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                yield step.argval, names.argval or (), level.argval


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[object, tuple[object, str]] = {}
        self._home: str | None = None
        self._texts, self._logs, self._folders = set[str](), set[str](), {""}
        self._names = set[str]()
        self._reads_in_play = False

    def digest(self, value: Any, attributes: Sequence[str] | None = None) -> str:
        """If the value is a module, only the `attributes` that some code reads count."""
        if type(value) in _PLAIN:
            return repr(value)
        if type(value) is str or isinstance(value, PurePath):
            self._texts.add(text := str(value))
            is_path = len(text) < _LONGEST_PATH and os.path.isabs(text) and os.path.exists(text)
            return repr(os.path.basename(text) if is_path else text)  # a project may be moved
        is_module = isinstance(value, ModuleType)
        if (key := (id(value), is_module and attributes and tuple(attributes))) not in self._seen:
            if len(self._seen) > _MAX_OBJECTS:
                raise MemoryError
            self._seen[key] = value, "cycle"  # the value is kept, so that its id stays its own
            parts = self._of_module(value, attributes) if is_module else self._parts(value)
            self._seen[key] = value, digest_of(*parts)
        return self._seen[key][1]

    def _is_own(self, module: object) -> bool:
        return (package := _package_of(module)) == self._home or not _is_library(package)

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, FunctionType | type):
            package = _package_of(value.__module__)
            if self._home is None and package not in sys.stdlib_module_names | shipped_packages():
                self._home = package  # the user's own, even if it is installed
            return self._of_class(value) if isinstance(value, type) else self._of_function(value)
        if isinstance(value, _INERT) or type(value).__name__ == "Generator":  # torch's
            return [type(value).__name__]
        if hasattr(type(value), "detach") and hasattr(value, "shape"):
            value = np.asarray(off_device(value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if type(value) in (list, tuple):
            return ["[", *map(self.digest, value)]
        if type(value) in (set, frozenset):
            return ["{", *sorted(map(self.digest, value))]
        return list(map(self.digest, _contents(value)))

    def _of_module(self, module: ModuleType, attributes: Sequence[str] | None) -> list[object]:
        if not self._is_own(module.__name__):
            return [module.__name__]
        held = vars(module)
        names = [n for n in held if n[:2] != "__"] if attributes is None else attributes
        return [(name, self.digest(held[name], attributes)) for name in names if name in held]

    def _of_class(self, kind: type) -> list[object]:
        if not self._is_own(kind.__module__):
            return [kind.__qualname__]
        members = {n: v for n, v in vars(kind).items() if n[:2] != "__" or callable(v)}
        return [self.digest(kind.__bases__), self.digest(members)]

    def _of_function(self, function: FunctionType) -> list[object]:
        code, scope = function.__code__, function.__globals__
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        if not self._is_own(scope.get("__name__")):  # it may be a decorator around the user's
            return [function.__qualname__, self.digest(cells)]
        global_names, attributes = names_in(code)
        used = [scope[name] for name in global_names if name in scope]
        used += [*cells, function.__defaults__, function.__kwdefaults__]
        used += [{name: each for name, each in vars(function).items() if name[0] != "_"}]
        for module, names, level in _imports_in(code):
            if level or self._is_own(module):
                used.append(importlib.__import__(module, scope, None, names, level))
        self._note_files(function, used)
        return [code_digest(code), *[self.digest(value, attributes) for value in used]]

    def _note_files(self, function: FunctionType, used: list[Any]) -> None:
        code = function.__code__
        constants = [each for part in with_inner_code(code) for each in part.co_consts]
        texts = {str(each) for each in constants + used if isinstance(each, str | PurePath)}
        names = set[str]().union(*names_in(code))
        if names & {"write_text", "write_bytes"} or ("open" in names and texts & _WRITE_MODES):
            self._logs |= texts
            names -= {"open"}
        self._texts |= texts
        self._names |= names
        self._folders.add(os.path.dirname(code.co_filename))
        # Most other methods that read a file do so to make the object, which then holds the data.
        is_method = "." in code.co_qualname.rpartition("<locals>.")[2]
        if names & _READERS and (not is_method or code.co_name == "__call__"):
            self._reads_in_play = True

    def outside_inputs(self) -> list[str]:
        """Those of the files and the environment variables that the code names, and may read."""
        texts = {text for text in self._texts - self._logs if len(text) < _LONGEST_PATH}
        uses_environment = self._names & {"environ", "getenv"}
        variables = {os.environ[t] for t in texts if uses_environment and t in os.environ}
        files = {
            os.path.realpath(file)
            for text in (texts | variables if self._names & {*_READERS, "load_policy"} else ())
            for folder in self._folders
            for name in (text, text.rpartition(":")[2])  # as in guided:200:FILE
            if os.path.isfile(file := os.path.join(folder, os.path.expanduser(name)))
            and not file.endswith(".py")
        }
        if self._reads_in_play and not files:
            raise FileNotFoundError
        return sorted([*variables, *map(_file_digest, files)])


def _contents(value: Any) -> Sequence[object]:
    """What an object is made of. Most can say, as they would to be pickled."""
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if _is_library(_package_of(type(value).__module__)) and "__wrapped__" in dir(value):
        return [value.__wrapped__]  # as under `staticmethod`, `functools.cache` or `numba.njit`
    if isinstance(value, Mapping | Set):
        items = value.items() if isinstance(value, Mapping) else [frozenset(value)]
        kept = [item for item in items if not (type(item) is tuple and item[0] in _BOOKKEEPING)]
        return type(value), kept, getattr(value, "__dict__", None)
    reduced = value.__name__ if isinstance(value, np.ufunc) else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
