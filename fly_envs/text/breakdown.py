"""A player's score, fish by fish and goal by goal."""

from typing import Any

from fly_envs.components import Components
from fly_envs.rules.scoring import goals_held, standing, times_met
from fly_envs.rules.table import numbered_goals
from kiddfly.authoring import Record, compiled, lowest_bit, without_lowest_bit

NOT_HELD = -1


def is_silent(breakdown: dict[str, Any]) -> bool:
    """Only the Silent Angler's has its misses."""
    return "misses" in breakdown


@compiled
def count_goals(state: Record, table: Record, seat: int, times: Any) -> None:
    goals = goals_held(state.anglers[seat], table)
    while goals:
        number = lowest_bit(goals)
        times[number] = times_met(state, table, seat, table.goals[number])
        goals = without_lowest_bit(goals)


@compiled
def write_standings(state: Record, table: Record, anglers: int, standings: Any) -> None:
    for seat in range(anglers):
        standings[seat] = standing(state.anglers[seat])


class Breakdown:
    def __init__(self, components: Components) -> None:
        self._fish = [fish._asdict() for fish in components.fish]
        self._goals = {
            number: (source, str(goal), goal.points)
            for number, (source, goal) in numbered_goals(components).items()
        }

    def of(self, angler: Record, times: list[int]) -> dict[str, Any]:
        """`times` is what `count_goals` wrote over NOT_HELD."""
        landed = angler["landed"][: angler["landed_count"]].tolist()
        return {
            "score": int(angler["score"]),
            "fish": [dict(self._fish[card]) for card in landed],
            "goals": [
                {"source": source, "goal": text, "times": times[n], "points": times[n] * points}
                for n, (source, text, points) in self._goals.items()
                if times[n] != NOT_HELD
            ],
        }
