"""The files that kiddfly writes: JSON, or NumPy arrays in a zip with a JSON header and no pickle.

An editor may lay the JSON out anew, but its keys must be as written.
"""

import io
import json
import os
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray

from kiddfly.errors import DataFileError, InputError
from kiddfly.storage.files import read_text, user_path
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed
from kiddfly.support.version import __version__

_Schema = TypeVar("_Schema")


def read_json(path: str | os.PathLike[str], max_bytes: int) -> Any:
    return parse_json(read_text(path, max_bytes), path)


def parse_json(text: str | bytes, source: object) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise DataFileError(f"{source}: it is cut short or not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the field {repeated[0]!r} is given twice")
    return dict(pairs)


def exact_fields(data: Any, required: Iterable[str], optional: Iterable[str] = ()) -> Any:
    """The mapping itself, once it is known to have all the required keys and no unknown one."""
    required = list(required)
    allowed = list(dict.fromkeys([*required, *optional]))
    if not isinstance(data, Mapping):
        raise InputError(f"must be a table with the keys {listed(allowed)}, not {data!r}")
    if unknown := [key for key in data if key not in allowed]:
        raise InputError(f"unknown key {unknown[0]!r}; the valid keys are {listed(allowed)}")
    if missing := [key for key in required if key not in data]:
        raise InputError(f"missing {listed(map(repr, missing))}")
    return data


def require_format(name: str, version: Any, newest: int) -> None:
    if (found := whole_number(name, version, 1)) > newest:
        raise InputError(f"format {found} is newer than this kiddfly reads ({newest}); upgrade it")


def checked_format(data: Any, kind: str, newest: int) -> None:
    if not isinstance(data, Mapping) or data.get("kind") != kind:
        raise InputError(f'the field "kind" does not say that this is a {kind}')
    require_format("the field format", data.get("format"), newest)


class Schema(msgspec.Struct, forbid_unknown_fields=True):
    """The fields of a stored table, with their types."""


class Header(Schema, kw_only=True):
    """How each of kiddfly's files begins. `kiddfly` is the version that wrote it."""

    kind: str
    format: int
    kiddfly: str | None = None


def parsed(data: Any, schema: type[_Schema]) -> _Schema:
    try:
        return msgspec.convert(data, schema)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


_MAX_ABOUT_BYTES = 1_000_000_000

Source = str | os.PathLike[str] | bytes
"""A file's path, or its contents."""


class ArchiveKind(NamedTuple):
    """What messages say of a kind of archive."""

    noun: str
    hint: str


def about_array(kind: str, form: int, about: Mapping[str, Any]) -> NDArray[np.str_]:
    return np.array(json.dumps({"kind": kind, "format": form, "kiddfly": __version__, **about}))


def pack(kind: str, form: int, about: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    packed, members = io.BytesIO(), {"about": about_array(kind, form, about), **arrays}
    np.savez_compressed(packed, **members)
    return packed.getvalue()


class Archive:
    def __init__(self, zipped: zipfile.ZipFile, kind: ArchiveKind) -> None:
        self._zipped, self._kind = zipped, kind
        self.unpacked_bytes = sum(member.file_size for member in zipped.infolist())

    def about(self) -> Any:
        if "about.npy" not in (names := self._zipped.namelist()):
            held = listed(names[:3]) or "nothing"
            raise InputError(f"it holds {held} but no about; {self._kind.hint}")
        if self._zipped.getinfo("about.npy").file_size > _MAX_ABOUT_BYTES:
            raise InputError(f"it unpacks to over {_MAX_ABOUT_BYTES // 10**9} GB")
        text = str(self._array("about.npy"))
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"about is not valid JSON: {error}") from None

    def arrays(self) -> dict[str, NDArray[Any]]:
        names = [name for name in self._zipped.namelist() if name != "about.npy"]
        return {name.removesuffix(".npy"): self._array(name) for name in names}

    def _array(self, name: str) -> NDArray[Any]:
        with _as_damage(self._kind), self._zipped.open(name) as member:
            array: NDArray[Any] = read_array(member, allow_pickle=False)
            member.read()  # the checksum is checked at its end
        return array


@contextmanager
def _as_damage(kind: ArchiveKind) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile and NumPy report damaged bytes in any number of ways
        message = f"it is cut short, damaged or not {kind.noun} ({error}); {kind.hint}"
        raise InputError(message) from None


@contextmanager
def open_archive(source: Source, kind: ArchiveKind) -> Iterator[Archive]:
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else open(user_path(source), "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}; {kind.hint}") from None
    with file:
        with _as_damage(kind):
            zipped = zipfile.ZipFile(file)
        yield Archive(zipped, kind)
