"""A pool as plain data, in full for a file and in short for a report."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from kiddfly.core.game import MAX_POOL, Pool
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.support.text import listed, printable


def shared_options(pool: Pool) -> dict[str, Any]:
    """Those that are the same in all its games, as plain data."""
    first, *others = (game.plain_options for game in pool)
    return {
        name: value
        for name, value in first.items()
        if all(name in other and other[name] == value for other in others)
    }


def own_options(pool: Pool) -> list[dict[str, Any]]:
    """Each game's other options."""
    shared = shared_options(pool)
    return [
        {name: value for name, value in game.plain_options.items() if name not in shared}
        for game in pool
    ]


def pool_from_data(game_id: Any, shared: Any, own: Any) -> Pool:
    """The pool that had these `shared_options` and `own_options`."""
    if not isinstance(shared, Mapping):
        raise InputError(f"options: must be a table, not {shared!r}")
    if not (isinstance(own, list) and 2 <= len(own) <= MAX_POOL):
        raise InputError(f"pool must list the options of 2 to {MAX_POOL:,} games")
    games = []
    for place, options in enumerate(own):
        with blaming(f"game {place} of the pool"):
            if not isinstance(options, Mapping):
                raise InputError(f"must be a table of options, not {options!r}")
            games.append(game_from_data(game_id, {**shared, **options}))
    return Pool(games)


def _shared_labels(pool: Pool) -> dict[str, Any]:
    return {name: pool[0].option_labels[name] for name in shared_options(pool)}


def in_brief(pool: Pool) -> dict[str, Any]:
    """How a report's JSON begins. Two games or more are not listed, but known by a digest."""
    brief = {"game": pool[0].id, "options": _shared_labels(pool)}
    if len(pool) == 1:
        return brief
    whole = json.dumps([game.plain_options for game in pool], sort_keys=True)
    differing = sorted({name for options in own_options(pool) for name in options})
    digest = f"sha256:{hashlib.sha256(whole.encode()).hexdigest()}"
    return brief | {"pool": {"games": len(pool), "differ_in": differing, "digest": digest}}


def title_of(pool: Pool) -> str:
    """It names one game as the game does, and a pool with the options that its games share."""
    if len(pool) == 1:
        return str(pool)
    shared = listed(f"{name}={label}" for name, label in _shared_labels(pool).items())
    return printable(f"{pool}({shared})")
