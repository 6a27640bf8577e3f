"""Which games an arena plays.

Policies meet two at a time. A **deal** is one seed for the dice, the draws and any random opening.
Each pair plays each deal in every seating that has them both. In a one-player game, each policy
plays each deal once, alone.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kiddfly.game import Game
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed

Seating = tuple[int, ...]
"""The policy in each seat, by its place in the list."""


class Fixture(NamedTuple):
    deal: int
    seating: Seating


class Played(NamedTuple):
    """This is one finished game of an arena.

    Attributes:
        deal: The number of the deal, which decides the dice, the draws and any random opening.
        seating: The policy in each seat, by its place in the list of policies.
        truncated: Whether the game was stopped by its limit.
        returns: Each seat's return.
        decisions: How many each seat made. Those of a random opening are not counted.
        seconds: The time that each seat's policy took.
    """

    deal: int
    seating: Seating
    truncated: bool
    returns: tuple[float, ...]
    decisions: tuple[int, ...]
    seconds: tuple[float, ...]

    @property
    def fixture(self) -> Fixture:
        """This is the deal with the seating, which together tell one game from another."""
        return Fixture(self.deal, self.seating)


class PlayedAlone(NamedTuple):
    """This is one finished game of an arena in a one-player game. It is a `Played` with scores.

    Attributes:
        deal: The number of the deal.
        seating: The policy, by its place in the list of policies.
        truncated: Whether the game was stopped by its limit.
        returns: The player's return.
        decisions: How many the policy made.
        seconds: The time that it took.
        scores: The final scores, as `State.scores` gives them.
    """

    deal: int
    seating: Seating
    truncated: bool
    returns: tuple[float, ...]
    decisions: tuple[int, ...]
    seconds: tuple[float, ...]
    scores: tuple[int, ...]

    @property
    def fixture(self) -> Fixture:
        """This is the deal with the seating, which together tell one game from another."""
        return Fixture(self.deal, self.seating)


Finished = Played | PlayedAlone


@dataclass(frozen=True)
class Setup(Pickled):
    """All that decides the games' results."""

    game: Game
    policies: tuple[str, ...]
    seed: int
    random_opening: int
    digests: tuple[tuple[str, str | None], ...] = ()
    """Each policy's name, and what tells it from another of that name. Format 1 has none."""

    @property
    def is_solo(self) -> bool:
        return self.game.num_players == 1

    @property
    def party_size(self) -> int:
        """How many different policies play in each game."""
        return 1 if self.is_solo else 2

    @cached_property
    def seatings(self) -> dict[tuple[int, ...], list[Seating]]:
        """By party: a pair of policies, or in a one-player game a policy alone."""
        parties = itertools.combinations(range(len(self.policies)), self.party_size)
        return {
            party: list(
                filter(self.is_played, itertools.product(party, repeat=self.game.num_players))
            )
            for party in parties
        }

    @cached_property
    def seating_numbers(self) -> dict[Seating, int]:
        return {seating: n for n, seating in enumerate(itertools.chain(*self.seatings.values()))}

    def is_played(self, seating: Seating) -> bool:
        """Without listing the seatings, whose number is quadratic in that of the policies."""
        are_known = all(type(p) is int and 0 <= p < len(self.policies) for p in seating)
        return are_known and len(set(seating)) == self.party_size

    @property
    def games_per_deal(self) -> int:
        """For one party."""
        return 1 if self.is_solo else int(2**self.game.num_players - 2)

    @property
    def games_in_whole_deal(self) -> int:
        return math.comb(len(self.policies), self.party_size) * self.games_per_deal

    def note_of(self, seating: Seating) -> str:
        """What a game's record says."""
        return f"Seats: {listed(self.policies[number] for number in seating)}."

    def game_index(self, fixture: Fixture) -> int:
        return fixture.deal * len(self.seating_numbers) + self.seating_numbers[fixture.seating]
