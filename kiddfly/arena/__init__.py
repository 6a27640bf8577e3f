"""Find out which policy is stronger, and how sure that is. docs/arena.md is the guide."""

from kiddfly.arena.result import ArenaResult, Difference, Pairing, Tally
from kiddfly.arena.run import PolicyError, arena
from kiddfly.arena.schedule import Played, PlayedAlone
from kiddfly.arena.statistics import Estimate

__all__ = [
    "ArenaResult",
    "Difference",
    "Estimate",
    "Pairing",
    "Played",
    "PlayedAlone",
    "PolicyError",
    "Tally",
    "arena",
]
