"""Pickles that outlive changes to the code.

A pickle names one function, `new`, and a kind of object, which is its class's name. So a class can
move to any module. What an object holds is pickled with a version, from which it is migrated.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, SupportsIndex, TypeVar

from kiddfly.errors import InputError

PICKLE_VERSION = 4
"""Raise this whenever the contents of any class's pickle change."""

Contents = dict[str, Any]
KINDS: dict[str, type[Any]] = {}
UPGRADES: list[Callable[[type[Any], Contents, int], Contents]] = []
"""Each is given a class, the contents of an older pickle and its version. See `migrations`."""

_Tuple = TypeVar("_Tuple", bound=type[tuple[Any, ...]])


def new(kind: str, *fields: Any) -> Any:
    """Every pickle names this function, so it can never move."""
    if kind not in KINDS:
        raise InputError(f"this pickle holds a {kind}, which this kiddfly lacks; upgrade it")
    cls: Any = KINDS[kind]
    return cls.__new__(cls, *fields)


def pickled_tuple(cls: _Tuple) -> _Tuple:
    """Have a NamedTuple pickle by its kind. It may gain fields that have defaults."""
    kind: Any = cls
    KINDS[cls.__name__] = cls
    kind.__reduce__ = lambda fields: (new, (cls.__name__, *fields))
    return cls


class Pickled:
    """Pickles its attributes, less cached properties, unless `_to_pickle` says otherwise.

    A subclass outside kiddfly is named by its module, as is one that sets `by_module`.
    """

    __slots__ = ()

    def __init_subclass__(cls, by_module: bool = False, **others: Any) -> None:
        super().__init_subclass__(**others)
        if cls.__module__.startswith("kiddfly.") and not by_module:
            KINDS[cls.__name__] = cls

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if KINDS.get(kind := type(self).__name__) is not type(self):
            return super().__reduce_ex__(protocol)
        return new, (kind,), self.__getstate__()

    def __getstate__(self) -> Contents:
        return {**self._to_pickle(), "pickle_version": PICKLE_VERSION}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        contents = dict(state)
        if (version := contents.pop("pickle_version", 1)) > PICKLE_VERSION:
            raise InputError(
                f"this {type(self).__name__} is a pickle of version {version}, which is newer than "
                f"this kiddfly reads ({PICKLE_VERSION}); upgrade it"
            )
        for upgrade in UPGRADES if version < PICKLE_VERSION else []:
            contents = upgrade(type(self), contents, version)
        self._from_pickle(contents)

    def _to_pickle(self) -> Contents:
        return {
            name: value
            for name, value in vars(self).items()
            if type(getattr(type(self), name, None)) is not cached_property
        }

    def _from_pickle(self, contents: Contents) -> None:
        vars(self).update(contents)
