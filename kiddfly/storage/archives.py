"""NumPy arrays in a zip, with a JSON header named `about` and no pickle."""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray

from kiddfly.errors import InputError
from kiddfly.storage.reading import user_path
from kiddfly.support.text import listed

_MAX_ABOUT_BYTES = 1_000_000_000

Source = str | os.PathLike[str] | bytes
"""A file's path, or its contents."""


class ArchiveKind(NamedTuple):
    """What messages say of a kind of archive."""

    noun: str
    hint: str


def pack(about: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    packed, members = io.BytesIO(), {"about": np.array(json.dumps(about)), **arrays}
    np.savez_compressed(packed, **members)  # type: ignore[arg-type]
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
        with _as_damage(self._kind):  # read whole, so that the member's checksum is checked
            array: NDArray[Any] = read_array(
                io.BytesIO(self._zipped.read(name)), allow_pickle=False
            )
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
