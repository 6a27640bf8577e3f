"""Games that can be played side by side, as they differ only in their tables."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from kiddfly.errors import InputError
from kiddfly.support.arrays import integers

if TYPE_CHECKING:
    from kiddfly.game import Game

MAX_POOL = 100_000

Places = NDArray[np.int64]
"""For each of some positions or episodes, its game's place in a pool."""


class Pool(tuple["Game", ...]):
    """One game or more. To a user it is a plain tuple, and it is pickled as one."""

    def __new__(cls, games: Iterable["Game"]) -> Self:
        if isinstance(games, cls):
            return games
        pool = super().__new__(cls, games)
        if not pool:
            raise InputError("a pool needs at least one game")
        for place, game in enumerate(pool):
            if difference := _difference(game, pool[0]):
                raise InputError(
                    f"game {place} of the pool, {game}, cannot be played in one batch with "
                    f"{pool[0]}: they differ in {difference}"
                )
        return pool

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)

    def __str__(self) -> str:
        return str(self[0]) if len(self) == 1 else f"a pool of {len(self):,} games of {self[0].id}"

    @cached_property
    def tables(self) -> NDArray[Any]:
        if len(self) == 1:
            return self[0].internal.tables
        tables = np.zeros(len(self), self[0].internal.rules.table_dtype)
        for place, game in enumerate(self):
            tables[place] = game.internal.tables[0]
        return tables

    @cached_property
    def limits(self) -> NDArray[np.int64]:
        """Each game's limit on its length, in a game that declares a countdown."""
        countdown = self[0].internal.definition.countdown
        return np.array(
            [game.options[countdown[0]] for game in self] if countdown else [], np.int64
        )

    @cached_property
    def return_bounds(self) -> tuple[float, float]:
        """No seat ends any of the games with less than the first or more than the second."""
        specs = [game.return_spec for game in self]
        return float(min(spec.low for spec in specs)), float(max(spec.high for spec in specs))

    @cached_property
    def _first_places(self) -> dict["Game", int]:
        return {game: place for place, game in reversed(list(enumerate(self)))}

    @cached_property
    def first_places(self) -> Places:
        """Where each game first stands. A game may be listed again, to be drawn more often."""
        return np.array([self.place_of(game) for game in self], np.int64)

    def place_of(self, game: "Game", subject: str = "the state belongs") -> int:
        place = 0 if game is self[0] else self._first_places.get(game)
        if place is None:
            relation = "differs from" if len(self) == 1 else "is not in"
            raise InputError(f"{subject} to {game}, which {relation} {self}")
        return place

    def checked_places(self, places: Any, count: int) -> Places:
        """Stored places, which compiled code will trust, as a new array."""
        checked = integers("the places in the pool", places, count)
        if (outside := checked[(checked < 0) | (checked >= len(self))]).size:
            raise InputError(f"a position names game {outside[0]}, which is not in {self}")
        return checked

    def in_contrast_to(self, other: "Pool") -> str:
        """This pool and an unequal one, in words that tell them apart."""
        if len(self) != len(other):
            return f"{self}, not {other}"
        if len(self) == 1:
            return f"{self}, which differs from {other}"
        place = next(place for place in range(len(self)) if self[place] != other[place])
        own, others = str(self[place]), str(other[place])
        change = "whose file has changed since" if own == others else f"not {others}"
        return f"a pool in which game {place} is {own}, {change}"

    def places_from(self, other: "Pool", places: Places) -> Places:
        """Where the games at these places of another pool stand in this one."""
        if other is self:
            return places
        own = np.zeros(len(other), np.int64)
        for place in np.unique(places).tolist() if len(other) > 1 else [0]:
            own[place] = self.place_of(other[place], "the states belong")
        return own[places]

    def groups(self, places: NDArray[Any]) -> Iterator[tuple["Game", NDArray[np.int64]]]:
        """Each game that these places name, with the rows that name it."""
        if len(self) == 1:
            yield self[0], np.arange(len(places))
            return
        order = np.argsort(places, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
            if rows.size:
                yield self[places[rows[0]]], rows


def _difference(game: "Game", first: "Game") -> str:
    """What would give their arrays different shapes or meanings."""
    if game.internal.rules is not first.internal.rules:
        return f"their ids, {game.id} and {first.id}"
    if game.num_players != first.num_players:
        return f"their numbers of players, {game.num_players} and {first.num_players}"
    if (own := game.internal.num_scores) != first.internal.num_scores:
        return f"their numbers of scores, {own} and {first.internal.num_scores}"
    return ""
