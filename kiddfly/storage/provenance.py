"""How a job knows its own earlier work: by the digests of its inputs, or by a file's stamp.

A stamp, in a page, an animation or a plot, lists digests of what the file shows. A run may replace
the file if it shows all that too, as it does when a game has gone on or a league has grown.
"""

import os
import re
import warnings
from collections.abc import Iterable, Mapping

from kiddfly.errors import DataFileError
from kiddfly.storage.files import user_path
from kiddfly.support.digests import digest_of
from kiddfly.support.user_code import UNKNOWN

Digests = Mapping[str, str | None]
"""By what a message calls each input, such as "the policy mine:play"."""


def require_unchanged(work: object, stored: Digests, now: Digests, assume_unchanged: bool) -> None:
    """An input that has no `stored` digest is from a release that kept none, and is trusted."""
    faults = []
    for name, digest in now.items():
        if digest is None:
            continue
        if (earlier := stored.get(name)) is None:
            message = f"{work} has no digest of {name}, which is taken to be unchanged"
            warnings.warn(message, stacklevel=2)
        elif UNKNOWN in (earlier, digest):
            faults.append(f"{name} may have changed, as its contents cannot be known")
        elif earlier != digest:
            faults.append(f"{name} has changed")
    if faults and not assume_unchanged:
        raise DataFileError(
            f"{work} cannot be resumed: {'; '.join(faults)}. Give another --out, or if nothing "
            "that matters is different, --assume-unchanged (assume_unchanged=True)"
        )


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
