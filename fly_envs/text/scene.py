"""What the text and the picture of a position both show, with each score goal by goal."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fly_envs.components import ROCK_NAMES, Components, Effect
from fly_envs.rules.scoring import goals_held, standing, times_met
from fly_envs.rules.state import Phase, side_up
from fly_envs.rules.table import numbered_goals
from kiddfly.authoring import Record, compiled, counted, lowest_bit, members, without_lowest_bit

NOT_HELD = -1


@compiled
def count_goals(state: Record, table: Record, seat: int, times: Any) -> None:
    goals = goals_held(state.anglers[seat], table)
    while goals:
        number = lowest_bit(goals)
        times[number] = times_met(state, table, seat, table.goals[number])
        goals = without_lowest_bit(goals)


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


def spoken(name: object) -> str:
    """A name as a person reads it, with spaces for its underscores."""
    return str(name).replace("_", " ")


class Scene(NamedTuple):
    """A position, with the `Breakdown` of each angler's score."""

    title: str
    components: Components
    state: Record
    breakdowns: Sequence[dict[str, Any]]

    def is_silent(self, seat: int) -> bool:
        return "misses" in self.breakdowns[seat]

    @property
    def is_solo(self) -> bool:
        return self.is_silent(-1)

    @property
    def progress(self) -> str:
        return f"{self.components.name}, {counted(int(self.state.rounds), 'round')} played"

    def name_of(self, seat: int, first: bool = True) -> str:
        """With a capital letter if it comes `first` in a sentence."""
        name = "the Silent Angler" if self.is_silent(seat) else f"player {seat}"
        return name[0].upper() + name[1:] if first else name

    def winners(self) -> list[int]:
        if self.state.phase != Phase.FINISHED:
            return []
        standings = [standing(self.state.anglers[seat]) for seat in range(len(self.breakdowns))]
        return [seat for seat, own in enumerate(standings) if own == max(standings)]

    def dice(self) -> list[int]:
        return [face + 1 for face, count in enumerate(self.state.dice) for _ in range(count)]

    def rock_cards_at(self, column: int, row: int) -> int | None:
        """How many are left on a space, counted from 1. It is None if the space has no rocks."""
        spaces = self.components.rock_spaces
        return self.state.piles[spaces.index((column, row))] if (column, row) in spaces else None

    def tiles_on_board(self) -> list[int]:
        held = self.state.anglers["momentum"]
        return [tile for tile in range(len(self.components.momentum)) if tile not in held]

    def momentum_sides(self, tile: int) -> str:
        sides, up = self.components.momentum[tile], side_up(self.state, tile)
        return f"{sides[up]} (back: {sides[1 - up]})"

    def skills(self, seat: int) -> Iterator[tuple[str, str]]:
        """The letter of each that the seat holds, with "spent", "used" or "" if it is ready."""
        spent, used = members(self.state.spent_rocks), members(self.state.turn.skills_used)
        for rock in members(self.state.anglers[seat].rocks):
            if isinstance(self.components.rocks[ROCK_NAMES[rock]], Effect):
                yield ROCK_NAMES[rock], "spent" if rock in spent else "used" * (rock in used)
