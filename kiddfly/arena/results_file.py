"""An arena's file: a line of JSON for the setup, and then a line for each finished game."""

import json
import os
import platform
from collections.abc import Collection, Mapping
from importlib.metadata import version
from typing import Any

from kiddfly.arena.entrants import checked_groups
from kiddfly.arena.openings import BOOK, checked_openings
from kiddfly.arena.schedule import Fixture, Played, Setup
from kiddfly.arena.standard import require_standard
from kiddfly.core.game import Pool
from kiddfly.core.pool_data import own_options, pool_from_data, shared_options
from kiddfly.core.records import game_from_data
from kiddfly.errors import DataFileError, InputError, blaming
from kiddfly.storage.reading import read_text
from kiddfly.storage.stored import checked_format, exact_fields
from kiddfly.storage.writing import write_atomically
from kiddfly.support.checks import whole_number
from kiddfly.support.tuples import with_extras
from kiddfly.support.version import __version__

KIND = "kiddfly arena result"
FORMAT = 5
_MAX_BYTES, _LARGEST = 2_000_000_000, 1e100
# Each with the format that brought it.
_HEADER_KEYS = {
    **dict.fromkeys(["kind", "format", "game", "options", "policies", "seed"], 1),
    **{"random_opening": 1, "versions": 1, "digests": 2},
    **dict.fromkeys(["openings", "joiners", "protocol", "groups"], 3),
    **{"pool": 4, "rules": 5, "has_own_start": 5},
}
_BY_SEAT = ("seating", "returns", "decisions", "seconds")
_EXTRAS = ("scores", "fingerprint", "outcomes")

Games = dict[Fixture, Played]


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy")}
    return {"kiddfly": __version__, **libraries, "python": platform.python_version()}


def header_of(setup: Setup, versions: Mapping[str, str]) -> dict[str, Any]:
    return {
        "kind": KIND,
        "format": FORMAT,
        "game": setup.game.id,
        "rules": setup.rules,
        "policies": list(setup.policies),
        "digests": dict(setup.digests),
        "joiners": setup.joiners,
        "groups": dict(setup.groups),
        "protocol": setup.protocol,
        "seed": setup.seed,
        "random_opening": setup.random_opening,
        "has_own_start": setup.has_own_start,
        "versions": dict(versions),
        "options": shared_options(setup.pool),
        "openings": setup.openings,
        "pool": own_options(setup.pool) if setup.rest_of_pool else None,
    }


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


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
    keys = [key for key, since in _HEADER_KEYS.items() if data["format"] >= since]
    found = {"digests": {}, "groups": {}, "joiners": 0} | exact_fields(data, keys)
    names, digests = found["policies"], found["digests"]
    game, *rest = _read_pool(found)
    if not _are_texts(names) or not min(game.num_players, 2) <= len(names) == len(set(names)):
        fewest = "one" if game.num_players == 1 else "two"
        raise InputError(f"policies must be {fewest} or more different names, not {names!r}")
    if not isinstance(found["versions"], dict):
        raise InputError(f"versions must be a table, not {found['versions']!r}")
    if not (isinstance(digests, dict) and {*map(type, digests.values())} <= {str, type(None)}):
        raise InputError(f"digests must be a table of texts, not {digests!r}")
    if (openings := found.get("openings")) not in (None, BOOK):
        if rest:
            raise InputError(f"the openings of a pool must be null or {BOOK}, not {openings!r}")
        if not _are_texts(openings):
            raise InputError(f"openings must be null, {BOOK} or a list of texts, not {openings!r}")
        openings = checked_openings(game, openings)
    if not isinstance(rules := found.get("rules"), str | None):
        raise InputError(f"rules must be null or a text, not {rules!r}")
    if not isinstance(has_own_start := found.get("has_own_start", False), bool):
        raise InputError(f"has_own_start must be true or false, not {has_own_start!r}")
    setup = Setup(
        game,
        tuple(names),
        whole_number("seed", found["seed"], 0),
        whole_number("random_opening", found["random_opening"], 0),
        tuple(digests.items()),
        openings,
        whole_number("joiners", found["joiners"], 0, len(names) - 1),
        found.get("protocol"),
        checked_groups(found["groups"], names),
        tuple(rest),
        rules,
        has_own_start,
    )
    if setup.protocol is not None:
        require_standard(setup)
    return setup, found["versions"]


def _read_pool(header: Mapping[str, Any]) -> Pool:
    if header["format"] == 4 or header.get("pool") is not None:
        return pool_from_data(header["game"], header["options"], header["pool"])
    return Pool([game_from_data(header["game"], header["options"])])


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _numbers(found: Mapping[str, Any], key: str, count: int) -> tuple[Any, ...]:
    values = found[key]
    is_list = isinstance(values, list) and len(values) == count
    if not (is_list and all(type(v) in (int, float) and abs(v) < _LARGEST for v in values)):
        raise InputError(f"{key} must be {count} numbers, not {values!r}")
    return tuple(values)


def _read_game(setup: Setup, data: Any) -> Played:
    required = [*Played._fields, *["scores"] * setup.is_solo]
    required += ["pool_index"] * bool(setup.rest_of_pool)
    found, extras = exact_fields(data, required, _EXTRAS), {}
    by_seat = {key: _numbers(found, key, setup.game.num_players) for key in _BY_SEAT}
    if not setup.is_played(by_seat["seating"]):
        raise InputError(f"seating {found['seating']} is not one that this arena plays")
    if not isinstance(found["truncated"], bool):
        raise InputError(f"truncated must be true or false, not {found['truncated']!r}")
    if "scores" in found:
        extras["scores"] = _numbers(found, "scores", setup.game.internal.num_scores)
    if "outcomes" in found:
        extras["outcomes"] = _numbers(found, "outcomes", setup.game.num_players)
    if not isinstance(fingerprint := found.get("fingerprint"), str | None):
        raise InputError(f"fingerprint must be text, not {fingerprint!r}")
    deal = whole_number("deal", found["deal"], 0)
    if setup.rest_of_pool and found["pool_index"] != (place := int(setup.places([deal])[0])):
        raise InputError(f"pool_index must be {place} in deal {deal}, not {found['pool_index']!r}")
    played = Played(deal=deal, truncated=found["truncated"], **by_seat)
    return with_extras(played, fingerprint=fingerprint, **extras)


def game_lines(setup: Setup, games: Collection[Played]) -> str:
    def with_known_extras(game: Played, place: int) -> dict[str, Any]:
        extras = {key: getattr(game, key) for key in _EXTRAS}
        extras["pool_index"] = place if setup.rest_of_pool else None
        return game._asdict() | {key: value for key, value in extras.items() if value is not None}

    places = setup.places([game.deal for game in games]).tolist()
    return "".join(map(_line, map(with_known_extras, games, places)))


def write_results(
    path: str | os.PathLike[str],
    setup: Setup,
    versions: Mapping[str, str],
    games: Collection[Played],
) -> None:
    write_atomically(path, _line(header_of(setup, versions)) + game_lines(setup, games))
