"""Find out which policy is stronger, and how sure that is. docs/arena.md is the guide."""

from kiddfly.arena.comparison import Comparison, compare
from kiddfly.arena.league import arena
from kiddfly.arena.match import PolicyError
from kiddfly.arena.played import Played
from kiddfly.arena.results import ArenaResult, Difference, Pairing, Tally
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
