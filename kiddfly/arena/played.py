"""An arena's finished games: one as an object, and many as arrays."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.arena.schedule import Fixture, Party, Seating, Setup
from kiddfly.support.pickling import Pickled

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Played(Pickled):
    """A Played describes one finished game of an arena.

    Attributes:
        deal: The number of the deal, which decides the dice, the draws and the opening.
        seating: For each seat, the index of its policy in `ArenaResult.policies`.
        truncated: Whether the game was stopped by its limit on turns or rounds.
        returns: Each seat's return.
        decisions: The number of decisions that each seat made, not counting the opening.
        seconds: The time that each seat's policy took.
        scores: The final scores, as `State.scores` returns them, or None from a file that lacks
            them.
        fingerprint: A text that is the same for identical games.
        outcomes: What each seat would have got if only winning counted, as it does not under
            `reward="score"`. It is None where the returns say who won, or if a file lacks it.
    """

    deal: int
    seating: Seating
    truncated: bool
    returns: tuple[float, ...]
    decisions: tuple[int, ...]
    seconds: tuple[float, ...]
    scores: tuple[int, ...] | None = None
    fingerprint: str | None = None
    outcomes: tuple[float, ...] | None = None

    @property
    def fixture(self) -> Fixture:
        """Return the pair `(deal, seating)`, which identifies the game within its arena."""
        return Fixture(self.deal, self.seating)


class GameTable(NamedTuple):
    """The fields of a Played, with a row for each game."""

    deal: Numbers
    seating: Numbers
    truncated: Flags
    returns: NDArray[np.float64]
    decisions: Numbers
    seconds: NDArray[np.float64]
    scores: Numbers
    fingerprint: NDArray[np.object_]
    outcomes: NDArray[np.float64]
    """They are the returns in a game that has none."""
    has_scores: Flags
    has_outcomes: Flags

    @property
    def size(self) -> int:
        return len(self.deal)

    def take(self, rows: NDArray[Any] | slice) -> "GameTable":
        return GameTable._make(column[rows] for column in self)

    def order(self) -> Numbers:
        """The rows by deal and then by seating."""
        return np.lexsort([*self.seating.T[::-1], self.deal])

    def without_repeats(self) -> "GameTable":
        """Only the first game of each fixture."""
        order = self.order()
        fixtures = np.column_stack([self.deal, self.seating])[order]
        repeats = order[1:][(fixtures[1:] == fixtures[:-1]).all(axis=1)]
        return self.take(np.delete(np.arange(self.size), repeats)) if repeats.size else self

    def rows_by_party(self) -> dict[Party, Numbers]:
        """The parties are sorted, and each one's rows are in the table's order."""
        low, high = self.seating.min(axis=1), self.seating.max(axis=1)
        order = np.argsort(codes := low << 32 | high, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if self.size else []
        return {Fixture(0, self.seating[rows[0]].tolist()).party: rows for rows in groups}

    def fields(self) -> list[Iterable[Any]]:
        """Each field of a Played, as plain values for all the games."""

        def values(column: NDArray[Any]) -> Iterable[Any]:
            return zip(*column.T.tolist(), strict=True) if column.ndim > 1 else column.tolist()

        def only_if(flags: Flags, column: NDArray[Any]) -> Iterator[Any]:
            given = iter(values(column[flags]))
            return (next(given) if flag else None for flag in flags.tolist())

        scores = only_if(self.has_scores, self.scores)
        outcomes = only_if(self.has_outcomes, self.outcomes)
        return [*map(values, self[:6]), scores, values(self.fingerprint), outcomes]

    def played(self) -> Iterator[Played]:
        return map(Played, *self.fields())


def table_of(setup: Setup, games: Sequence[Any]) -> GameTable:
    """The `games` have the fields of a Played."""
    seats, no_scores = setup.game.num_players, (0,) * setup.game.internal.num_scores

    def column(name: str, kind: type) -> NDArray[Any]:
        return np.fromiter(map(attrgetter(name), games), kind, len(games))

    def rows(values: Iterable[Any], kind: type, width: int = seats) -> NDArray[Any]:
        return np.fromiter(itertools.chain.from_iterable(values), kind).reshape(len(games), width)

    return GameTable(
        column("deal", np.int64),
        rows([game.seating for game in games], np.int64),
        column("truncated", bool),
        rows([game.returns for game in games], float),
        rows([game.decisions for game in games], np.int64),
        rows([game.seconds for game in games], float),
        rows([game.scores or no_scores for game in games], np.int64, len(no_scores)),
        column("fingerprint", object),
        rows([game.outcomes or game.returns for game in games], float),
        column("scores", bool),
        column("outcomes", bool),
    )


def joined(setup: Setup, tables: Sequence[GameTable]) -> GameTable:
    if len(tables) == 1:
        return tables[0]
    return GameTable._make(map(np.concatenate, zip(table_of(setup, []), *tables, strict=True)))
