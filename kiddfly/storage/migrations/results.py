"""Old pickles of results."""

from kiddfly.storage.migrations.pickles import privatised, upgrades
from kiddfly.support.pickling import Contents


@upgrades("ArenaResult")
def _arena_result(old: Contents, version: int) -> Contents:
    """Version 1 also held caches."""
    return {key: privatised(old, "setup")[key] for key in ("_setup", "versions", "games")}


@upgrades("RolloutResult")
def _rollout_result(old: Contents, version: int) -> Contents:
    return privatised(old, "holdings", "fingerprints", "outcomes")
