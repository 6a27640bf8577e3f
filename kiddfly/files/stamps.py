"""The stamp in a page, an animation or a plot, by which a command knows its own earlier output.

A stamp lists digests of what the file shows. A run may replace the file if it shows all that too,
as it does when a game has gone on or a league has grown.
"""

import os
import re
from collections.abc import Iterable

from kiddfly.files.reading import user_path
from kiddfly.support.digests import digest_of

_STAMP = re.compile(rb"kiddfly ((?:[0-9a-f]{20}-?)+)")
_HEAD_BYTES = 1 << 20


def stamp_of(subjects: Iterable[object]) -> str:
    return "kiddfly " + "-".join(map(digest_of, subjects))


def shows_only(path: str | os.PathLike[str], subjects: Iterable[object]) -> bool:
    """Whether the file has a stamp, all of whose subjects are among these."""
    with open(user_path(path), "rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _HEAD_BYTES, 0))  # a PDF has it at the end
        found = _STAMP.search(head) or _STAMP.search(file.read())
    return found is not None and set(found[1].decode().split("-")) <= set(map(digest_of, subjects))
