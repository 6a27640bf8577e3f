"""The solution file, whose format docs/solving.md gives.

It has each position's value but not the position, which is found again from the rules. So no record
from a file ever reaches compiled code, and a change to a record's layout spoils no file.
"""

import hashlib
import json
import os
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Game, State
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.exact.graph import checksum, explore, quietly
from kiddfly.exact.index import MAX_POSITIONS, Index
from kiddfly.exact.merging import Merging, require_solvable
from kiddfly.exact.retrograde import NO_END, Outlook
from kiddfly.exact.room import TooManyError
from kiddfly.exact.tablebase import Tablebase
from kiddfly.storage.archives import ArchiveKind, Source, open_archive, pack
from kiddfly.storage.stored import checked_format, exact_fields
from kiddfly.storage.writing import write_atomically
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.machine import memory_at_hand
from kiddfly.support.version import __version__

KIND, FORMAT = "kiddfly solution", 1

_ARCHIVE = ArchiveKind("a solution", "a solution is the .npz that `kiddfly solve --out` writes")
_FIELDS = ["kind", "format", "game", "options", "start", "positions", "checksum"]
_FIELDS += ["sets_count_aside", "tolerance"]
_OTHER_RULES = "its positions are not those that the game's rules now give; solve it again"


def _subject(start: State) -> dict[str, Any]:
    options = json.loads(json.dumps(start.game.plain_options))  # as it will be read
    return {"game": start.game.id, "options": options, "start": start.to_text()}


def _about(tablebase: Tablebase) -> dict[str, Any]:
    return {
        "kind": KIND,
        "format": FORMAT,
        **_subject(tablebase.start),
        "positions": len(tablebase.index),
        "checksum": tablebase.checksum,
        "sets_count_aside": tablebase.merging.sets_count_aside,
        "tolerance": tablebase.tolerance,
    }


def digest_of_solution(tablebase: Tablebase) -> str:
    """It covers all that decides its play, so solving the game again changes nothing."""
    digest = hashlib.sha256(json.dumps([tablebase.checksum, tablebase.tolerance]).encode())
    for array in tablebase.known:
        digest.update(array.data)
    return f"sha256:{digest.hexdigest()}"


def packed(tablebase: Tablebase) -> bytes:
    return pack({**_about(tablebase), "kiddfly": __version__}, tablebase.known._asdict())


def write(path: str | os.PathLike[str], tablebase: Tablebase) -> None:
    write_atomically(path, [packed(tablebase)])


def is_solution(path: str | os.PathLike[str], start: State | None = None) -> bool:
    """Whether the file says that it is one, and if a `start` is given, of that game from there."""
    try:
        with open_archive(path, _ARCHIVE) as archive:
            about = archive.about()
    except InputError:
        return False
    wanted = {"kind": KIND, **({} if start is None else _subject(start))}
    return isinstance(about, dict) and all(about.get(key) == wanted[key] for key in wanted)


def read(source: Source, wanted: Game | None = None) -> Tablebase:
    with open_archive(source, _ARCHIVE) as archive:
        checked_format(about := archive.about(), KIND, FORMAT)
        about = exact_fields(about, _FIELDS, ["kiddfly"])
        require_solvable(game := game_from_data(about["game"], about["options"]))
        if not isinstance(sets_count_aside := about["sets_count_aside"], bool):
            raise InputError(f"sets_count_aside must be true or false, not {sets_count_aside!r}")
        merging = Merging(game, sets_count_aside)
        merging.require_fit(wanted or game)
        if 2 * archive.unpacked_bytes > memory_at_hand():
            raise InputError("it unpacks to more than the memory at hand")
        count = whole_number("positions", about["positions"], 1, MAX_POSITIONS)
        known = _checked_arrays(archive.arrays(), count)
    tolerance = real_number("tolerance", about["tolerance"], 0, 1e300)
    with blaming("start"):
        start = game.state_from_text(about["start"])
    index, code = _positions(merging, start, count)
    if (len(index), code) != (count, about["checksum"]):
        raise InputError(_OTHER_RULES)
    return Tablebase(merging, start, index, known, tolerance, code)


def _checked_arrays(arrays: dict[str, NDArray[Any]], count: int) -> Outlook:
    known = Outlook(**exact_fields(arrays, Outlook._fields))
    for (name, array), kind in zip(known._asdict().items(), "fif", strict=True):
        if array.shape != (count,) or array.dtype.kind != kind or not np.isfinite(array).all():
            numbers = "whole numbers" if kind == "i" else "finite floats"
            raise InputError(f"{name} must be {count:,} {numbers}")
    if known.turns.min() < NO_END:
        raise InputError(f"turns must be {NO_END} or more, not {known.turns.min()}")
    return known


@lru_cache(maxsize=1)  # many environments, or a worker's many jobs, load one file
def _positions(merging: Merging, start: State, count: int) -> tuple[Index, int]:
    try:
        index, graph = explore(merging, start.internal.records, count, quietly)
    except TooManyError:
        raise InputError(_OTHER_RULES) from None
    return index, checksum(graph)
