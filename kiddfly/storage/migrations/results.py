"""An arena's results files of formats 1 to 5, and old pickles of results."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kiddfly.errors import InputError
from kiddfly.storage.migrations import fly_v0
from kiddfly.storage.migrations.pickles import (
    current,
    made,
    privatised,
    upgrades,
    was_a_tuple,
)
from kiddfly.support.pickling import Contents
from kiddfly.support.text import listed
from kiddfly.support.user_code import is_of_code

_ADDED_IN_FORMAT: dict[int, Contents] = {
    2: {"digests": {}},
    3: {"openings": None, "joiners": 0, "protocol": None, "groups": {}},
    4: {"pool": None},
    5: {"rules": None, "has_own_start": False},
    6: {"seeds_by_game_index": None},
}


def current_header(header: Contents) -> Contents:
    """A file's first line, whose `format` has been checked."""
    if not (added := _added_since(header["format"])):
        return header
    if early := added.keys() & header.keys():
        raise InputError(f"unknown key {min(early)!r} for format {header['format']}")
    return _current_settings(added | header)


def _added_since(old: int) -> Contents:
    later = [added for since, added in _ADDED_IN_FORMAT.items() if since > old]
    return {key: value for added in later for key, value in added.items()}


def _current_settings(old: Contents) -> Contents:
    """With no openings and no protocol, the founders' seeds went by `game_index`."""
    if isinstance(protocol := old["protocol"], str):
        protocol = "/".join(map(fly_v0.current_id, protocol.split("/")))
    by_index = old["openings"] is None and protocol is None
    return old | {"protocol": protocol, "seeds_by_game_index": by_index}


def with_fingerprints(setup: Any, games: Sequence[Any]) -> list[Any]:
    """Games from formats 1 and 2 have none, and are taken to differ.

    The exception is a seating whose games all began alike, and ended alike after as many decisions.
    """
    begin_alike = not (setup.game.max_chance_outcomes() or setup.random_opening or setup.openings)
    ends = defaultdict(set)
    for game in games:
        if game.fingerprint is None:
            ends[game.seating].add((game.returns, game.decisions))

    def marked(game: Any) -> Any:
        deal = "any" if begin_alike and len(ends[game.seating]) == 1 else game.deal
        return replace(game, fingerprint=f"deal {deal}, seating {listed(game.seating)}")

    return [marked(game) if game.fingerprint is None else game for game in games]


def stored_digest(stored: Mapping[str, str | None], name: str, now: str | None) -> str | None:
    """Format 1 kept no digests, but a bot's is its name. Formats 2 to 4 kept null for all code."""
    if name not in stored:
        return now if now == name else None
    return "code" if stored[name] is None and not is_of_code(now) else stored[name]


def former_note(names: Sequence[str]) -> str:
    """A game's record once gave its policies' names in full, with their folders."""
    return f"Seats: {listed(names)}."


def _was_a_tuple(kind: str, fields: str, **extras: Any) -> None:
    """Its pickle makes it from these fields, and then sets those `extras` that it had."""

    def from_fields(*values: Any) -> Any:
        return made(kind, **dict(zip(fields.split(), values, strict=True)), **extras)

    was_a_tuple(kind, from_fields)


_was_a_tuple("Played", "deal seating truncated returns decisions seconds")
_was_a_tuple(
    "Pairing", "share mean_return", games=0, distinct_games=0, verdict="not clear", reason=None
)


@upgrades("Setup")
def _setup(old: Contents) -> Contents:
    """Version 1 also held caches. Its result has the versions."""
    names = ["policies", "seed", "random_opening", *(added := _added_since(1))]
    settings = _current_settings(added | {name: old[name] for name in names if name in old})
    tables = {name: dict(settings[name]) for name in ("digests", "groups")}
    return settings | tables | {"pool": [old["game"], *old.get("rest_of_pool", ())], "versions": {}}


@upgrades("ArenaResult")
def _arena_result(old: Contents) -> Contents:
    setup = replace(privatised(old, "setup")["_setup"], versions=old["versions"])
    return {
        "_setup": setup,
        "games": tuple(with_fingerprints(setup, [*map(current, old["games"])])),
    }


@upgrades("RolloutResult")
def _rollout_result(old: Contents) -> Contents:
    return {"_holdings": {}} | privatised(old, "holdings", "fingerprints", "outcomes")
