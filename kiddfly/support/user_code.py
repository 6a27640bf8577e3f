"""A digest of a user's Python object: its code, its data, and the files that it names.

It is taken from what is in memory, which is what will run, and follows the user's own code through
every module. A library's functions and classes are known only by their names.
"""

import dis
import hashlib
import importlib
import io
import itertools
import logging
import os
import random
import re
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from kiddfly.support.arrays import off_device
from kiddfly.support.digests import code_digest, digest_of, names_in, with_inner_code
from kiddfly.support.importing import shipped_packages

LONGEST_PATH = 4096

_READERS = {"open", "load", "loadtxt", "genfromtxt", "fromfile", "load_file", "load_model"}
_READERS |= {"read_text", "read_bytes", "read_csv", "from_pretrained", "InferenceSession"}
_OPAQUE = {"import_module", "__import__", "exec", "subprocess", "Popen", "check_output", "popen"}
_OPAQUE |= {"socket", "requests", "httpx", "urlopen", "glob", "listdir", "iterdir"}
_FILE_ENDING = re.compile(r"\.(?!py\Z)[A-Za-z]\w{0,10}\Z")


class UnknowableError(Exception):
    """The code takes something from where it cannot be followed."""


def _writes(code: CodeType, names: set[str]) -> bool:
    """Whether it opens a file with a mode for writing, or writes a Path."""
    steps = [step for part in with_inner_code(code) for step in dis.get_instructions(part)]
    has_mode = any(
        step.argval in ("a", "ab", "at", "w", "wb", "wt") and "SUBSCR" not in after.opname
        for step, after in itertools.pairwise(steps)
        if step.opname == "LOAD_CONST"
    )
    return bool(names & {"write_text", "write_bytes"} or ("open" in names and has_mode))


class OutsideInputs:
    """`texts` and `names` are all those of the code and the data that have been reached."""

    def __init__(self) -> None:
        self.texts, self.names = set[str](), set[str]()
        self._functions: list[tuple[CodeType, set[str], set[str]]] = []
        self._logs: set[str] = set()

    def add(self, code: CodeType, texts: Iterable[str]) -> None:
        """Take a function, with the `texts` in its globals, closure and defaults."""
        constants = [each for part in with_inner_code(code) for each in part.co_consts]
        own = {*texts, *[each for each in constants if isinstance(each, str)]}
        names = set[str]().union(*names_in(code))
        if _writes(code, names) and not names & {*_READERS, "read", "readlines"} - {"open"}:
            self._logs |= own  # which change with every run
            names -= {"open"}
        self._functions.append((code, names, own))
        self.texts |= own
        self.names |= names

    def digests(self) -> list[str]:
        """Those of the files and the environment variables. Raises UnknowableError."""
        texts = {text for text in self.texts - self._logs if len(text) < LONGEST_PATH}
        uses_environment = self.names & {"environ", "getenv"}
        variables = {os.environ[t] for t in texts if uses_environment and t in os.environ}
        files = self._files(texts | variables) if self.names & {*_READERS, "load_policy"} else {}
        for code, names, own in self._functions:
            lacks_one = not files or any(_FILE_ENDING.search(t) and t not in files for t in own)
            if self._runs_in_play(code) and (names & _OPAQUE or (names & _READERS and lacks_one)):
                raise UnknowableError
        paths = {path for paths in files.values() for path in paths}
        return sorted([*variables, *map(_file_digest, paths)])

    def _runs_in_play(self, code: CodeType) -> bool:
        """A method that nothing here calls was used to make the object, which holds the result."""
        is_method = "." in code.co_qualname.rpartition("<locals>.")[2]
        others = (names for other, names, _ in self._functions if other is not code)
        is_called = code.co_name in {"__call__", "forward"}.union(*others)
        return not is_method or (is_called and code.co_name != "__init__")

    def _files(self, texts: set[str]) -> dict[str, set[str]]:
        """The files that each text names, alone or in a folder that another names."""
        forms = {
            text: {os.path.expanduser(text), text.lstrip("/\\"), text.rpartition(":")[2]}
            for text in texts
            if text and not text.endswith(".py")
        }

        def found(folders: set[str], is_wanted: Callable[[str], bool]) -> dict[str, set[str]]:
            paths = {
                text: {os.path.join(folder, name) for folder in folders for name in names}
                for text, names in forms.items()
            }
            wanted = {
                text: set(map(os.path.realpath, filter(is_wanted, paths[text]))) for text in paths
            }
            return {text: wanted[text] for text in wanted if wanted[text]}

        folders = {"", *[os.path.dirname(code.co_filename) for code, _, _ in self._functions]}
        for _ in range(2):
            folders = folders.union(*found(folders, os.path.isdir).values())
        return found(folders, os.path.isfile)


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


UNKNOWN = "unknown"
"""Stands for the digest of something whose contents cannot be known."""

_MAX_OBJECTS = 300_000
_PLAIN = (bool, int, float, complex, bytes, range, type(None))
# Their state does not say how a policy plays, and most differ in every run.
_INERT = (
    *(np.random.Generator, np.random.RandomState, random.Random, logging.Logger, io.TextIOWrapper),
    *(type(threading.Lock()), type(threading.RLock())),
)
_BOOKKEEPING = {"_abc_impl", "pickle_version"}

_before_use: dict[str, str] = {}


def contents_digest(value: object) -> str:
    """It is UNKNOWN if a part cannot be looked into, or reads a file that cannot be found."""
    walk = _Walk()
    try:
        digest = f"code:{digest_of(walk.digest(value), *walk.modules(), *walk.outside.digests())}"
    except Exception:  # a user's object may refuse in any way, or be nested too deeply
        return UNKNOWN
    return _before_use.get(digest, digest)


def note_use(value: object, digest: str) -> None:
    """What the value has done to itself since it had this digest, as to a cache, is no edit."""
    if UNKNOWN not in (digest, after := contents_digest(value)):
        _before_use[after] = digest


def is_of_code(digest: str | None) -> bool:
    """Whether it is that of a user's code, or is missing."""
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
        self.outside = OutsideInputs()
        self._seen: dict[int, tuple[object, str]] = {}
        self._modules: dict[str, ModuleType] = {}
        self._home: str | None = None

    def digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if type(value) is str or isinstance(value, PurePath):
            self.outside.texts.add(text := str(value))
            is_path = len(text) < LONGEST_PATH and os.path.isabs(text) and os.path.exists(text)
            return repr(os.path.basename(text) if is_path else text)  # a project may be moved
        if isinstance(value, ModuleType):
            if self._is_own(value.__name__):
                self._modules[value.__name__] = value
            return value.__name__
        if id(value) not in self._seen:
            if len(self._seen) > _MAX_OBJECTS:
                raise UnknowableError
            self._seen[id(value)] = value, "cycle"  # it is kept, so that its id stays its own
            self._seen[id(value)] = value, digest_of(*self._parts(value))
        return self._seen[id(value)][1]

    def modules(self) -> list[tuple[tuple[str, str], str]]:
        """Each attribute of the user's modules that any code names, as they may be passed round."""
        found: dict[tuple[str, str], str] = {}
        while waiting := sorted(
            (module, name)
            for module in self._modules
            for name in vars(self._modules[module]).keys()
            & (self.outside.names | self.outside.texts)
            if (module, name) not in found and name[:2] != "__"
        ):
            found |= {(m, name): self.digest(vars(self._modules[m])[name]) for m, name in waiting}
        return sorted(found.items())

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
        used = [scope[name] for name in names_in(code)[0] if name in scope]
        used += [*cells, function.__defaults__, function.__kwdefaults__]
        used += [{name: each for name, each in vars(function).items() if name[0] != "_"}]
        for module, names, level in _imports_in(code):
            if level or self._is_own(module):
                used.append(importlib.__import__(module, scope, None, names, level))
        self.outside.add(code, [str(each) for each in used if isinstance(each, str | PurePath)])
        return [code_digest(code), *map(self.digest, used)]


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
