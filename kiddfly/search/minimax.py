"""Alpha-beta search on the entity model's values, which deepens until it has judged enough."""

from typing import NamedTuple

from kiddfly.compiler.specialise import compiled
from kiddfly.engine.rules import Record
from kiddfly.models import entity
from kiddfly.search.alphabeta import Search, choose, explain

__all__ = ["Workspace", "choose", "explain"]


class Workspace(NamedTuple):
    search: Search
    model: entity.Workspace
    positions: int
    """No deeper search is begun once it has judged so many."""


@compiled
def goes_on(state: Record, table: Record, chooser: int) -> bool:
    return entity.is_mid_move(state, table, chooser)


@compiled
def estimate(
    state: Record, table: Record, place: int, chooser: int, seat: int, work: Workspace
) -> float:
    entity.judge(state, table, chooser, place, work.model, 0)
    return float(work.model.returns[0, seat])


@compiled
def is_deep_enough(work: Workspace) -> bool:
    return bool(work.search.progress[0].judged >= work.positions)
