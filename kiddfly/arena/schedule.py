"""Which games an arena plays.

A **deal** is one seed for the dice and the draws, or in a game with neither, one opening. With a
pool, it also draws the game. A **party** is a pair of policies, which plays each deal in every
seating that has them both. In a one-player game it is one policy, which plays each deal once.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any, NamedTuple

from kiddfly.core.game import Game, Places, Pool
from kiddfly.engine.streams import drawn_places
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.sharing import file_labels
from kiddfly.support.text import listed
from kiddfly.support.tuples import WithExtras

Seating = tuple[int, ...]
"""The policy in each seat, by its place in the list."""
Party = tuple[int, ...]
"""Policies by their places, in order."""

_JOINERS_SHIFT = 40  # beyond the index of any game between founders


@pickled_tuple
class Fixture(NamedTuple):
    deal: int
    seating: Seating

    @property
    def party(self) -> Party:
        return tuple(sorted(set(self.seating)))


class _PlayedFields(NamedTuple):
    deal: int
    seating: Seating
    truncated: bool
    returns: tuple[float, ...]
    decisions: tuple[int, ...]
    seconds: tuple[float, ...]


class Played(WithExtras, _PlayedFields):
    """A Played describes one finished game of an arena.

    As a tuple it unpacks to the first six values below. The last three are attributes only.

    Attributes:
        deal: The number of the deal, which decides the dice, the draws and the opening.
        seating: For each seat, the index of its policy in `ArenaResult.policies`.
        truncated: Whether the game was stopped by its limit on turns or rounds.
        returns: Each seat's return.
        decisions: The number of decisions that each seat made, not counting the opening.
        seconds: The time that each seat's policy took.
        scores: The final scores, as `State.scores` returns them, or None from a file that lacks
            them.
        fingerprint: A hash that is the same for identical games, or None from a file that lacks it.
        outcomes: What each seat would have got if only winning counted, as it does not under
            `reward="score"`. It is None where the returns say who won, and from an older file.
    """

    scores: tuple[int, ...] | None = None
    fingerprint: str | None = None
    outcomes: tuple[float, ...] | None = None

    @property
    def fixture(self) -> Fixture:
        """Return the pair `(deal, seating)`, which identifies the game within its arena."""
        return Fixture(self.deal, self.seating)


@cache
def _patterns(seats: int) -> dict[tuple[int, ...], int]:
    """The number of each way to seat a party, whose policies are called 0 and 1."""
    both = list(itertools.product(range(2), repeat=seats))[1:-1]
    return {pattern: number for number, pattern in enumerate(both or [(0,)])}


@dataclass(frozen=True)
class Setup(Pickled):
    """All that decides the games' results, and how they are to be read."""

    game: Game
    """The only one, or a pool's first, whose id and shapes all its games share."""
    policies: tuple[str, ...]
    seed: int
    random_opening: int
    digests: tuple[tuple[str, str | None], ...] = ()
    """Each policy's name, and what tells it from another of that name. Format 1 has none."""
    openings: str | tuple[str, ...] | None = None
    """BOOK, or the texts of the user's positions, or None for the game's own start."""
    joiners: int = 0
    """How many policies, at the end of the list, joined after the first games were played."""
    protocol: str | None = None
    groups: tuple[tuple[str, tuple[str, ...]], ...] = ()
    rest_of_pool: tuple[Game, ...] = ()
    rules: str | None = None
    """The digest of the game's code, unless it ships. Formats before 5 have none."""
    has_own_start: bool = False
    """Whether the caller said how deals start. Formats before 5 do not tell."""

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        """An older one may hold caches that are no longer kept."""
        super()._from_pickle({f.name: contents[f.name] for f in fields(self) if f.name in contents})

    @cached_property
    def pool(self) -> Pool:
        return Pool([self.game, *self.rest_of_pool])

    @cached_property
    def labels(self) -> dict[str, str]:
        """What each policy is called in a record or a plot, which may be shared."""
        return file_labels(self.policies)

    def places(self, deals: Sequence[int]) -> Places:
        """Which game of the pool each deal plays. It is the one that `Episodes` would draw."""
        return drawn_places(self.seed % 2**64, [n % 2**64 for n in deals], 0, len(self.pool))

    def game_of(self, deal: int) -> Game:
        game: Game = self.pool[self.places([deal])[0]]
        return game

    @property
    def is_solo(self) -> bool:
        return self.game.num_players == 1

    @property
    def is_zero_sum(self) -> bool:
        return all(game.return_spec.zero_sum for game in self.pool)

    @property
    def party_size(self) -> int:
        return 1 if self.is_solo else 2

    @property
    def games_per_deal(self) -> int:
        """For one party."""
        return len(_patterns(self.game.num_players))

    def parties(self) -> Iterator[Party]:
        return itertools.combinations(range(len(self.policies)), self.party_size)

    def parties_of(self, policy: int, other: int) -> list[Party]:
        """Those whose games compare the two."""
        return [(policy,), (other,)] if self.is_solo else [(min(policy, other), max(policy, other))]

    def fixtures(self, party: Party, deal: int) -> list[Fixture]:
        patterns = _patterns(self.game.num_players)
        return [Fixture(deal, tuple(party[which] for which in pattern)) for pattern in patterns]

    def is_played(self, seating: Seating) -> bool:
        are_known = all(type(p) is int and 0 <= p < len(self.policies) for p in seating)
        return are_known and len(set(seating)) == self.party_size

    def note_of(self, seating: Seating) -> str:
        """What a game's record says."""
        return f"Seats: {listed(self.labels[self.policies[number]] for number in seating)}."

    def has_joiner(self, fixture: Fixture) -> bool:
        return max(fixture.seating) >= len(self.policies) - self.joiners

    def index_in_party(self, fixture: Fixture) -> int:
        pattern = tuple(map(fixture.party.index, fixture.seating))
        return fixture.deal * self.games_per_deal + _patterns(self.game.num_players)[pattern]

    def game_index(self, fixture: Fixture) -> int:
        """The founders' games are counted from 0, deal by deal. No newcomer changes an index."""
        first, last, index = fixture.party[0], fixture.party[-1], self.index_in_party(fixture)
        if self.has_joiner(fixture):
            return (math.comb(last + 1, 2) + first << _JOINERS_SHIFT) + index
        founders, games = len(self.policies) - self.joiners, self.games_per_deal
        pairs_before = math.comb(founders, 2) - math.comb(founders - first, 2) + last - first - 1
        place = first if self.is_solo else pairs_before
        return (fixture.deal * math.comb(founders, self.party_size) + place) * games + index % games

    def seed_label(self, fixture: Fixture) -> int:
        """With the deal, it decides the seeds that the policies are given.

        It is best if a pair's games do not depend on who else plays. But where the release could
        have played the arena, its games stay as they were.
        """
        is_as_released = self.openings is None and self.protocol is None
        if is_as_released and not self.has_joiner(fixture):
            return self.game_index(fixture)
        return self.index_in_party(fixture)
