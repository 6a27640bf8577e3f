"""Find out which policy is stronger, and how sure that is. docs/arena.md is the guide."""

from kiddfly.arena.result import ArenaResult, Pairing, Tally
from kiddfly.arena.run import PolicyError, arena
from kiddfly.arena.schedule import Played
from kiddfly.arena.statistics import Estimate

__all__ = ["ArenaResult", "Estimate", "Pairing", "Played", "PolicyError", "Tally", "arena"]
