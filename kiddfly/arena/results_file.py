"""An arena's file: a line of JSON for the setup, and then a line for each finished game."""

import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import fields, replace
from types import GenericAlias
from typing import Annotated, Any

import msgspec
import numpy as np

from kiddfly.arena.openings import BOOK, checked_openings
from kiddfly.arena.played import GameTable, Numbers, Played, joined, table_of
from kiddfly.arena.schedule import Count, Setup, checked_groups
from kiddfly.arena.standard import require_standard
from kiddfly.core.game import Pool
from kiddfly.core.records import game_from_data, own_options, pool_from_data, shared_options
from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.storage.files import read_text, write_atomically
from kiddfly.storage.migrations.results import current_header, with_fingerprints
from kiddfly.storage.stored import Schema, checked_format, exact_fields, parsed

KIND, FORMAT = "kiddfly arena result", 6
_MAX_BYTES = 2_000_000_000
# Lines take far more memory as objects than as rows of a table, so few are objects at a time.
_LINES_AT_ONCE, _LETTERS_AT_ONCE = 1024, 200_000
_SETTINGS = [field.name for field in fields(Setup) if field.name != "pool"]
_Real = Annotated[float, msgspec.Meta(gt=-1e100, lt=1e100)]
_Score = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_WrittenLine = msgspec.defstruct(
    "_WrittenLine",
    [(name, Any, None) for name in [*(field.name for field in fields(Played)), "pool_index"]],
    omit_defaults=True,
)


def _lines_of(text: str) -> Iterator[str]:
    """`text.split("\\n")`, a part at a time."""
    start = 0
    while (end := text.find("\n", start + _LETTERS_AT_ONCE)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")


def read_results(path: str | os.PathLike[str]) -> tuple[Setup, GameTable]:
    """A last line that was cut off by a crash is left out. Any other damage is an error."""
    whole = read_text(path, _MAX_BYTES)
    lines = ((number, text) for number, text in enumerate(_lines_of(whole), 1) if text.strip())
    last = whole.count("\n") + 1
    del whole  # so that it is freed with its last line
    number, text = next(lines, (1, "null"))
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        raise DataFileError(f"{path}: line {number} is not a line of a {KIND}") from None
    with blaming(path):
        setup = _read_header(header)
        games = _read_games(setup, lines, last)
    if None in games.fingerprint:
        games = table_of(setup, with_fingerprints(setup, list(games.played())))
    return setup, games.without_repeats()


def _read_header(data: Any) -> Setup:
    checked_format(data, KIND, FORMAT)
    keys = ["kind", "format", "game", "options", "pool", *_SETTINGS]
    header = exact_fields(current_header(data), keys)
    if header["pool"] is None:
        pool = Pool([game_from_data(header["game"], header["options"])])
    else:
        pool = pool_from_data(header["game"], header["options"], header["pool"])
    setup = parsed(header | {"pool": pool}, Setup)
    if (openings := setup.openings) not in (None, BOOK):
        if not isinstance(openings, tuple):
            raise InputError(f"openings must be null, {BOOK} or a list of texts, not {openings!r}")
        openings = checked_openings(pool, openings)
    if setup.protocol is not None:
        require_standard(setup)
    return replace(setup, openings=openings, groups=checked_groups(setup.groups, setup.policies))


def _line_schema(setup: Setup) -> Any:
    """The fields of a Played, with the lengths that this game gives them, and then `pool_index`."""

    def array(kind: Any, length: int = setup.game.num_players) -> Any:
        return GenericAlias(tuple, (kind,) * length)

    scores = array(_Score, setup.game.definition.num_scores())
    kinds: list[Any] = [
        ("deal", Count),
        ("seating", array(Annotated[int, msgspec.Meta(ge=0, lt=len(setup.policies))])),
        ("truncated", bool),
        ("returns", array(_Real)),
        ("decisions", array(Count)),
        ("seconds", array(_Real)),
        ("scores", scores) if setup.is_solo else ("scores", scores, None),
        ("fingerprint", str | None, None),
        ("outcomes", array(_Real), None),
        ("pool_index", Count) if len(setup.pool) > 1 else ("pool_index", Count, 0),
    ]
    return msgspec.defstruct("Line", kinds, bases=(Schema,), kw_only=True)


def _read_games(setup: Setup, lines: Iterator[tuple[int, str]], last: int) -> GameTable:
    decode, tables = msgspec.json.Decoder(_line_schema(setup)).decode, []
    numbers, places = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    while some := list(itertools.islice(lines, _LINES_AT_ONCE)):
        found = {}
        for number, text in some:
            try:
                found[number] = decode(text)
            except msgspec.ValidationError as error:
                raise InputError(f"line {number}: {error}") from None
            except msgspec.DecodeError:
                if number < last:
                    raise InputError(f"line {number} is not a line of a {KIND}") from None
        tables.append(table_of(setup, list(found.values())))
        numbers.append(np.fromiter(found, np.int64))
        places.append(np.fromiter([line.pool_index for line in found.values()], np.int64))
    games = joined(setup, tables)
    _require_scheduled(setup, games, np.concatenate(places), np.concatenate(numbers))
    return games


def _require_scheduled(setup: Setup, games: GameTable, places: Numbers, lines: Numbers) -> None:
    party_sizes = 1 + np.count_nonzero(np.diff(np.sort(games.seating)), axis=1)
    is_seated, drawn = party_sizes == setup.party_size, setup.places(games.deal)
    for row in np.flatnonzero(~is_seated | (places != drawn))[:1]:
        fault = f"pool_index must be {drawn[row]} in deal {games.deal[row]}"
        if not is_seated[row]:
            fault = f"{tuple(games.seating[row].tolist())} is not a seating of this arena"
        raise InputError(f"line {lines[row]}: {fault}")


def game_lines(setup: Setup, games: GameTable) -> Iterator[bytes]:
    """Some whole lines at a time."""
    encode = msgspec.json.Encoder().encode
    for first in range(0, games.size, _LINES_AT_ONCE):
        some = games.take(slice(first, first + _LINES_AT_ONCE))
        places = [setup.places(some.deal).tolist()] if len(setup.pool) > 1 else []
        lines = map(encode, map(_WrittenLine, *some.fields(), *places))
        yield b"\n".join([msgspec.json.format(line, indent=0) for line in lines]) + b"\n"


def write_results(path: str | os.PathLike[str], setup: Setup, games: GameTable) -> None:
    header = {
        "kind": KIND,
        "format": FORMAT,
        "game": setup.game.id,
        **{name: getattr(setup, name) for name in _SETTINGS},
        "options": shared_options(setup.pool),
        "pool": own_options(setup.pool) if len(setup.pool) > 1 else None,
    }
    first = (json.dumps(header, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
    write_atomically(path, itertools.chain([first], game_lines(setup, games)))
