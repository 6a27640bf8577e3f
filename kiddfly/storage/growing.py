"""Write an archive of arrays a few rows at a time, with none of them ever whole in memory.

A zip holds its members one after another, and an array's header gives its length. So each array is
compressed into a nameless file of its own as it grows, and those are joined at the end.
"""

import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import isal_zlib  # it compresses these arrays 4 times as fast as zlib's fastest level
from numpy.lib.format import header_data_from_array_1_0, write_array_header_1_0
from numpy.typing import NDArray

from kiddfly.storage.files import atomic_file, replaceable, writing_to

_LEVEL, _NO_ZLIB_HEADER = 1, -zlib.MAX_WBITS


@contextmanager
def _spool_in(folder: Path) -> Iterator[IO[bytes]]:
    spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield spool
    finally:
        with suppress(OSError):  # a full disk has been reported already
            spool.close()


class _Member:
    """One array. Its `model` has the type, and the shape of a row."""

    def __init__(self, model: NDArray[Any], spool: IO[bytes]) -> None:
        self._form, self._spool = header_data_from_array_1_0(np.array(model, order="C")), spool
        self._compressor = isal_zlib.compressobj(_LEVEL, zlib.DEFLATED, _NO_ZLIB_HEADER)
        self._rows = self._bytes = self._checksum = 0

    def add(self, rows: NDArray[Any]) -> None:
        raw = np.ravel(rows).view(np.uint8).data
        self._spool.write(self._compressor.compress(raw))
        self._checksum = isal_zlib.crc32(raw, self._checksum)
        self._rows, self._bytes = self._rows + len(rows), self._bytes + len(raw)

    def _header(self) -> bytes:
        shape = (self._rows, *self._form["shape"][1:])
        write_array_header_1_0(header := io.BytesIO(), self._form | {"shape": shape})
        return header.getvalue()

    def write(self, name: str, zipped: zipfile.ZipFile, file: IO[bytes]) -> None:
        """`zipfile` takes no bytes that are compressed already, so store them and relabel them."""
        header, entry = self._header(), zipfile.ZipInfo(f"{name}.npy")
        opener = zlib.compressobj(wbits=_NO_ZLIB_HEADER)
        self._spool.write(self._compressor.flush())
        self._spool.seek(0)
        with zipped.open(entry, "w", force_zip64=True) as member:
            member.write(opener.compress(header) + opener.flush(zlib.Z_SYNC_FLUSH))
            shutil.copyfileobj(self._spool, member)
        self._spool.close()
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, len(header) + self._bytes
        entry.CRC = isal_zlib.crc32_combine(zlib.crc32(header), self._checksum, self._bytes)
        file.seek(entry.header_offset)
        file.write(entry.FileHeader(zip64=True))
        file.seek(0, os.SEEK_END)


class GrowingArchive:
    def __init__(self, path: str | os.PathLike[str], members: Mapping[str, _Member]) -> None:
        self._path, self._members = path, members

    def add(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        with writing_to(self._path):
            for name, rows in arrays.items():
                self._members[name].add(rows)


@contextmanager
def growing_archive(
    path: str | os.PathLike[str], about: NDArray[Any], models: Mapping[str, NDArray[Any]]
) -> Iterator[GrowingArchive]:
    """The file appears, whole, if the block ends well. `models` are the arrays with no rows."""
    folder = replaceable(path).parent
    with ExitStack() as spools:
        with writing_to(path):
            folder.mkdir(parents=True, exist_ok=True)
            members = {
                name: _Member(model, spools.enter_context(_spool_in(folder)))
                for name, model in models.items()
            }
        yield GrowingArchive(path, members)
        with atomic_file(path) as file, zipfile.ZipFile(file, "w") as zipped:
            with zipped.open("about.npy", "w") as header:
                np.save(header, about)
            for name, member in members.items():
                member.write(name, zipped, file)
