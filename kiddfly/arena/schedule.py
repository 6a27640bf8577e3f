"""Which games an arena plays.

A **deal** is one seed for the dice and the draws, or in a game with neither, one opening. With a
pool, it also draws the game. A **party** is a pair of policies, which plays each deal in every
seating that has them both. In a one-player game it is one policy, which plays each deal once.
"""

import fnmatch
import itertools
import math
import platform
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from numpy.typing import ArrayLike

from kiddfly.core.game import Game, Places, Pool
from kiddfly.engine.streams import drawn_places
from kiddfly.errors import InputError
from kiddfly.policies.names import name_of
from kiddfly.support.pickling import Pickled, pickled_tuple
from kiddfly.support.sharing import file_labels
from kiddfly.support.text import listed
from kiddfly.support.version import __version__

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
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


@cache
def _patterns(seats: int) -> dict[tuple[int, ...], int]:
    """The number of each way to seat a party, whose policies are called 0 and 1."""
    both = list(itertools.product(range(2), repeat=seats))[1:-1]
    return {pattern: number for number, pattern in enumerate(both or [(0,)])}


def _current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy")}
    return {"kiddfly": __version__, **libraries, "python": platform.python_version()}


@dataclass(frozen=True)
class Setup(Pickled):
    """All that decides the games' results. It is also the schema of a results file's first line."""

    pool: Pool
    policies: tuple[str, ...]
    seed: Annotated[int, Meta(ge=0)]
    random_opening: Count = 0
    openings: str | tuple[str, ...] | None = None
    """BOOK, or the texts of the user's positions, or None for the game's own start."""
    has_own_start: bool = False
    """Whether the caller said how deals start."""
    protocol: str | None = None
    joiners: Count = 0
    """How many policies, at the end of the list, joined after the founders' first games."""
    seeds_by_game_index: bool = False
    """Whether the founders' seeds go by `game_index`, and so depend on who else plays."""
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    digests: Mapping[str, str | None] = field(default_factory=dict)
    """What tells each policy from another of its name."""
    rules: str | None = None
    """The digest of the game's code, unless it ships."""
    versions: Mapping[str, str] = field(default_factory=_current_versions)

    def __post_init__(self) -> None:
        if (count := len(self.policies)) < self.party_size:
            fewest = "one" if self.is_solo else "two"
            raise InputError(f"an arena needs {fewest} or more policies, not {count}")
        if len(set(self.policies)) < count:
            raise InputError(f"policies must be different names, not {listed(self.policies)}")
        if self.joiners >= count:
            raise InputError(f"joiners must be fewer than the {count} policies, not {self.joiners}")

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        super()._from_pickle(contents | {"pool": Pool(contents["pool"])})

    @property
    def game(self) -> Game:
        """The only one, or a pool's first, whose id and shapes all its games share."""
        return self.pool[0]

    @cached_property
    def labels(self) -> dict[str, str]:
        """What each policy is called in a record or a plot, which may be shared."""
        return file_labels(self.policies)

    def places(self, deals: ArrayLike) -> Places:
        """Which game of the pool each deal plays. It is the one that `Episodes` would draw."""
        return drawn_places(self.seed % 2**64, deals, 0, len(self.pool))

    def game_of(self, deal: int) -> Game:
        game: Game = self.pool[self.places([deal])[0]]
        return game

    @property
    def is_solo(self) -> bool:
        return self.game.num_players == 1

    @property
    def party_size(self) -> int:
        return 1 if self.is_solo else 2

    @property
    def games_per_deal(self) -> int:
        """For one party."""
        return len(_patterns(self.game.num_players))

    def parties(self, entrants: Iterable[str], hosts: Iterable[str] | None) -> list[Party]:
        """Those of the `entrants`. With `hosts`, a pair must include one of them."""
        numbers = sorted(map(self.policies.index, entrants))
        wanted = set(numbers if hosts is None or self.is_solo else map(self.policies.index, hosts))
        return [p for p in itertools.combinations(numbers, self.party_size) if wanted & set(p)]

    def parties_of(self, policy: int, other: int) -> list[Party]:
        """Those whose games compare the two."""
        return [(policy,), (other,)] if self.is_solo else [(min(policy, other), max(policy, other))]

    def fixtures(self, party: Party, deals: Iterable[int]) -> list[Fixture]:
        seatings = [tuple(party[n] for n in each) for each in _patterns(self.game.num_players)]
        return [Fixture(deal, seating) for deal in deals for seating in seatings]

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
        """With the deal, it decides the seeds that the policies are given."""
        if self.seeds_by_game_index and not self.has_joiner(fixture):
            return self.game_index(fixture)
        return self.index_in_party(fixture)


def checked_groups(groups: Any, policies: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each group's name with those of its members, which may be given as patterns like `ppo*`."""
    if not isinstance(groups, Mapping):
        raise InputError(f"groups must be a dict of names and lists of policies, not {groups!r}")
    checked = {str(name): _members(str(name), given, policies) for name, given in groups.items()}
    if taken := [name for name in checked if name in policies]:
        raise InputError(f"the group {taken[0]} has the name of a policy; give it another")
    counts = Counter(member for members in checked.values() for member in members)
    if twice := [member for member, count in counts.items() if count > 1]:
        raise InputError(f"the policy {twice[0]} is in two groups")
    return checked


def _members(group: str, given: Any, policies: Sequence[str]) -> tuple[str, ...]:
    members = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        name = name_of(entry)
        if not (found := [name] if name in policies else fnmatch.filter(policies, name)):
            raise InputError(
                f"the group {group} has {name}, which is none of the policies {listed(policies)}"
            )
        members += found
    if len(distinct := tuple(dict.fromkeys(members))) < 2:
        raise InputError(f"the group {group} needs two policies or more, to show their spread")
    return distinct
