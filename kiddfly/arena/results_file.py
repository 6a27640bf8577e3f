"""An arena's file: a line of JSON for the setup, and then a line for each finished game."""

import json
import math
import os
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from kiddfly.arena.schedule import Finished, Fixture, Played, PlayedAlone, Setup
from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.files.reading import read_text
from kiddfly.files.stored import checked_format, exact_fields
from kiddfly.files.writing import write_atomically
from kiddfly.records import game_from_data
from kiddfly.support.checks import whole_number
from kiddfly.support.version import __version__

KIND = "kiddfly arena result"
FORMAT = 2
_MAX_BYTES = 2_000_000_000

Games = dict[Fixture, Finished]


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy")}
    return {"kiddfly": __version__, **libraries, "python": platform.python_version()}


def header_of(setup: Setup, versions: Mapping[str, str]) -> dict[str, Any]:
    return {
        "kind": KIND,
        "format": FORMAT,
        "game": setup.game.id,
        "policies": list(setup.policies),
        "digests": dict(setup.digests),
        "seed": setup.seed,
        "random_opening": setup.random_opening,
        "versions": dict(versions),
        "options": setup.game.internal.plain_options,
    }


def json_lines(objects: Iterable[Any]) -> str:
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in objects)


def read_results(path: str | os.PathLike[str]) -> tuple[Setup, dict[str, str], Games]:
    """A last line that was cut off by a crash is left out. Any other damage is an error."""
    lines = read_text(path, _MAX_BYTES).split("\n")
    parsed = []
    for number, line in enumerate(lines, 1):
        try:
            parsed += [(number, json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError):
            if number < len(lines) or not parsed:
                raise DataFileError(f"{path}: line {number} is not a line of a {KIND}") from None
    with blaming(path):
        setup, versions = _read_header(parsed[0][1] if parsed else None)
    games: Games = {}
    for number, data in parsed[1:]:
        with blaming(f"{path}: line {number}"):
            game = _read_game(setup, data)
        games.setdefault(game.fixture, game)
    return setup, versions, games


def _read_header(data: Any) -> tuple[Setup, dict[str, str]]:
    checked_format(data, KIND, FORMAT)
    keys = ["kind", "format", "game", "policies", "seed", "random_opening", "versions", "options"]
    found = exact_fields(data, keys + ["digests"] * (data["format"] > 1))
    names, digests = found["policies"], found.get("digests", {})
    are_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    game = game_from_data(found["game"], found["options"])
    if not are_names or not min(game.num_players, 2) <= len(names) == len(set(names)):
        fewest = "one" if game.num_players == 1 else "two"
        raise InputError(f"policies must be {fewest} or more different names, not {names!r}")
    if not isinstance(found["versions"], dict):
        raise InputError(f"versions must be a table, not {found['versions']!r}")
    are_texts = isinstance(digests, dict) and {*map(type, digests.values())} <= {str, type(None)}
    if not are_texts:
        raise InputError(f"digests must be a table of texts, not {digests!r}")
    seed, opening = (whole_number(key, found[key], 0) for key in ("seed", "random_opening"))
    return Setup(game, tuple(names), seed, opening, tuple(digests.items())), found["versions"]


def _read_game(setup: Setup, data: Any) -> Finished:
    kind = PlayedAlone if setup.is_solo else Played
    found = exact_fields(data, kind._fields)
    for key in [key for key in kind._fields if key not in ("deal", "truncated")]:
        count = setup.game.internal.num_scores if key == "scores" else setup.game.num_players
        values = found[key]
        is_list = isinstance(values, list) and len(values) == count
        if not (is_list and all(type(v) in (int, float) and abs(v) < math.inf for v in values)):
            raise InputError(f"{key} must be {count} numbers, not {values!r}")
        found[key] = tuple(values)
    if not setup.is_played(found["seating"]):
        raise InputError(f"seating {list(found['seating'])} is not one that this arena plays")
    if not isinstance(found["truncated"], bool):
        raise InputError(f"truncated must be true or false, not {found['truncated']!r}")
    whole_number("deal", found["deal"], 0)
    return kind(**found)


def write_results(
    path: str | os.PathLike[str],
    setup: Setup,
    versions: Mapping[str, str],
    games: Iterable[Finished],
) -> None:
    write_atomically(
        path, json_lines([header_of(setup, versions), *[game._asdict() for game in games]])
    )
