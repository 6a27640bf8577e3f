"""Find out which policy is stronger, and how sure that is. docs/arena.md is the guide."""

from kiddfly.arena.comparison import Comparison, compare
from kiddfly.arena.findings import Difference, Pairing, Tally
from kiddfly.arena.result import ArenaResult
from kiddfly.arena.run import PolicyError, arena
from kiddfly.arena.schedule import Played
from kiddfly.support.statistics import Estimate

__all__ = [
    "ArenaResult",
    "Comparison",
    "Difference",
    "Estimate",
    "Pairing",
    "Played",
    "PolicyError",
    "Tally",
    "arena",
    "compare",
]
