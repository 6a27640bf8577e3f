"""Pickles of version 1 name these two classes here."""

from kiddfly.running.logbook import Log, Logbook

__all__ = ["Log", "Logbook"]
