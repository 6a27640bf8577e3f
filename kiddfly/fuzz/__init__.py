"""Test a game's rules by playing it at random. docs/fuzzing.md is the guide."""

from kiddfly.fuzz.oracles import Reference
from kiddfly.fuzz.run import Failure, FuzzReport, Reached, fuzz

__all__ = ["Failure", "FuzzReport", "Reached", "Reference", "fuzz"]
