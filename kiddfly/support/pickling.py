"""Pickles that outlive changes to a class's private parts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from kiddfly.errors import InputError

PICKLE_VERSION = 3
"""Version 1 has no mark. Raise this whenever the contents of any class's pickle change."""


class Pickled:
    """Pickles as a dict of named contents with a version. Cached properties are left out.

    Public attributes go under their own names, which a release fixes, and so do those that a user's
    subclass adds. Each private attribute goes under the lasting key that `_pickle_keys` gives it.
    """

    __slots__ = ()
    _pickle_keys: ClassVar[Mapping[str, str]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self._to_pickle(), "pickle_version": PICKLE_VERSION}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        contents = dict(state)
        if (version := contents.pop("pickle_version", 1)) > PICKLE_VERSION:
            raise InputError(
                f"this {type(self).__name__} is a pickle of version {version}, which is newer than "
                f"this kiddfly reads ({PICKLE_VERSION}); upgrade it"
            )
        self._from_pickle(self._from_version_1(contents) if version == 1 else contents)

    def _to_pickle(self) -> dict[str, Any]:
        return self._by_key(vars(self), self._pickle_keys)

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        names = {key: name for name, key in self._pickle_keys.items()}
        vars(self).update({names.get(key, key): value for key, value in contents.items()})

    def _from_version_1(self, old: dict[str, Any]) -> dict[str, Any]:
        """Most were then the object's `__dict__`, in which a private name was `_` and its key."""
        return self._by_key(old, {f"_{key}": key for key in self._pickle_keys.values()})

    def _by_key(self, attributes: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
        kept = (n for n in attributes if type(getattr(type(self), n, None)) is not cached_property)
        return {keys.get(name, name): attributes[name] for name in kept}
