"""The policies that a learner meets: one of a list for each episode."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kiddfly.core.episodes import Episodes, Indices
from kiddfly.core.game import Pool
from kiddfly.engine.streams import OPPONENT_DRAW, episode_draws
from kiddfly.errors import InputError
from kiddfly.policies.bot import RANDOM
from kiddfly.policies.interface import BasePolicy, Policy
from kiddfly.policies.names import name_of, portable, resolve
from kiddfly.policies.referee import AT_RANDOM, CALLER, Numbers, Referee
from kiddfly.support.pickling import Pickled

Opponent: TypeAlias = str | Policy | None
OneOrMore: TypeAlias = Opponent | Sequence[Opponent]


class _Entry(NamedTuple):
    name: str | None
    given: Opponent
    """As it is pickled."""
    policy: BasePolicy | None


def is_list(opponent: OneOrMore) -> bool:
    """A policy may be a NamedTuple."""
    return isinstance(opponent, list | tuple) and not callable(opponent)


def as_list(opponent: Any) -> list[Opponent]:
    if not is_list(opponent):
        return [opponent]
    if not opponent:
        raise InputError("a list of opponents needs at least one")
    return list(opponent)


def _entry_of(given: Opponent, pool: Pool) -> _Entry:
    if given is None:
        return _Entry(None, None, None)
    policy = resolve(given, pool)
    return _Entry(name_of(given), portable(given, policy), policy)


class Opponents(Pickled):
    """Who is drawn for new episodes, and who plays in each of `count` slots. None is nobody."""

    def __init__(self, pool: Pool, count: int, opponent: OneOrMore) -> None:
        self._pool = pool
        self._entries = [_entry_of(given, pool) for given in as_list(opponent)]
        self._drawable = len(self._entries)
        """So many come first. The others have been replaced, and only finish their episodes."""
        self.playing = np.zeros(count, np.int64)

    def replace(self, opponent: OneOrMore) -> None:
        fresh = [_entry_of(given, self._pool) for given in as_list(opponent)]
        busy, places = np.unique(self.playing, return_inverse=True)
        self._entries = [*fresh, *[self._entries[place] for place in busy]]
        self._drawable, self.playing = len(fresh), len(fresh) + places

    @property
    def first(self) -> BasePolicy | None:
        return self._entries[0].policy

    def drawable_names(self) -> list[str | None]:
        return [entry.name for entry in self._entries[: self._drawable]]

    def names(self) -> list[str | None]:
        return [self._entries[place].name for place in self.playing.tolist()]

    def draw(self, episodes: Episodes, chosen: Indices) -> None:
        """For the episodes that have just begun in these slots."""
        has_choice, slots = self._drawable > 1, episodes.games.slots
        drawn = episode_draws(slots[chosen], OPPONENT_DRAW, self._drawable) if has_choice else 0
        self.playing[chosen] = drawn

    def referee(
        self, episodes: Episodes, seats: Numbers, random_left: Numbers | None = None
    ) -> Referee:
        """It plays all but the learner's `seats`, and at random in games that have `random_left`.

        Those two, and the draws, may change between its rounds.
        """
        is_present = np.array([entry.policy is not None for entry in self._entries])

        def choosers(slots: Indices) -> Numbers:
            playing = self.playing[slots]
            is_theirs = is_present[playing] & (episodes.report.players[slots] != seats[slots])
            found = np.where(is_theirs, playing, CALLER)
            return found if random_left is None else np.where(random_left[slots], AT_RANDOM, found)

        policies = [entry.policy or RANDOM for entry in self._entries]
        titles = [f"the opponent {entry.name}" for entry in self._entries]
        return Referee(episodes, policies, titles, choosers)

    def _to_pickle(self) -> dict[str, Any]:
        entries = [(entry.name, entry.given) for entry in self._entries]
        drawn = {"drawable": self._drawable, "playing": self.playing.tolist()}
        return {"pool": self._pool, "entries": entries, **drawn}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        self._pool, self._drawable = Pool(contents["pool"]), contents["drawable"]
        self.playing = np.array(contents["playing"], np.int64)
        self._entries = [
            _entry_of(given, self._pool)._replace(name=name) for name, given in contents["entries"]
        ]
