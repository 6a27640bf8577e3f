"""Stands in for a policy written in Python: the kernel stops, so that Python can ask it."""

from typing import Any

from kiddfly.engine.rules import Record
from kiddfly.engine.specialise import compiled
from kiddfly.engine.streams import Stream
from kiddfly.policies.bots.uniform import NODE, room

__all__ = ["NODE", "NO_ACTION", "choose", "room"]

NO_ACTION = -1


@compiled
def choose(
    state: Record, table: Record, stream: Stream, effort: int, scratch: Any, nodes: Any
) -> int:
    return NO_ACTION
