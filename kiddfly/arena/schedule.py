"""Which games an arena plays.

Policies meet two at a time. A **deal** is one seed for the dice, the draws and any random opening.
Each pair plays each deal in every seating that has them both.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kiddfly.game import Game

Seating = tuple[int, ...]
"""The policy in each seat, by its place in the list."""


class Fixture(NamedTuple):
    deal: int
    seating: Seating


class Played(NamedTuple):
    """One finished game. The last three are by seat."""

    deal: int
    seating: Seating
    truncated: bool
    returns: tuple[float, ...]
    decisions: tuple[int, ...]
    """Those of the random opening are not counted."""
    seconds: tuple[float, ...]

    @property
    def fixture(self) -> Fixture:
        return Fixture(self.deal, self.seating)


@dataclass(frozen=True)
class Setup:
    """All that decides the games' results."""

    game: Game
    policies: tuple[str, ...]
    seed: int
    random_opening: int

    @cached_property
    def seatings(self) -> dict[tuple[int, int], list[Seating]]:
        pairs = itertools.combinations(range(len(self.policies)), 2)
        return {
            (first, second): [
                seating
                for seating in itertools.product((first, second), repeat=self.game.num_players)
                if len(set(seating)) == 2
            ]
            for first, second in pairs
        }

    @cached_property
    def seating_numbers(self) -> dict[Seating, int]:
        return {seating: n for n, seating in enumerate(itertools.chain(*self.seatings.values()))}

    @property
    def games_per_deal(self) -> int:
        """For one pair."""
        return len(self.seatings[0, 1])

    def game_index(self, fixture: Fixture) -> int:
        return fixture.deal * len(self.seating_numbers) + self.seating_numbers[fixture.seating]
