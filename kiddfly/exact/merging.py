"""Which positions the solver takes to be one and the same.

Those that differ only in the turn counter are, since a win in 31 turns is a win whenever there are
31 left. So are two in which the players have changed places.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.definition import TurnCounter
from kiddfly.core.game import Game
from kiddfly.core.loading import as_game
from kiddfly.core.options import IntegerOption
from kiddfly.engine.rules import TERMINAL
from kiddfly.errors import InputError
from kiddfly.exact import moves
from kiddfly.exact.moves import Records, Survey
from kiddfly.support.arrays import copy_records, take_records
from kiddfly.support.checks import as_integer, whole_number


@dataclass(frozen=True)
class Merging:
    game: Game
    sets_count_aside: bool
    """If not, the count is a part of the position, and the rules themselves apply any limit."""

    @cached_property
    def counter(self) -> TurnCounter | None:
        return _checked_counter(self.game)

    @cached_property
    def explored_game(self) -> Game:
        """The game whose rules are followed, in which a count that is set aside meets no limit."""
        if not (self.sets_count_aside and self.counter and isinstance(self.counter.limit, str)):
            return self.game
        option = self.game.definition.valid_options[self.counter.limit]
        assert isinstance(option, IntegerOption)
        return as_game(self.game, **{self.counter.limit: option.high})

    @property
    def ignores_a_limit(self) -> bool:
        return self.sets_count_aside and self.game.turn_limit is not None

    def require_fit(self, game: Game) -> None:
        """It must be this game, but may have another limit if the count is set aside."""
        if game == self.game or (game.id == self.game.id and _alike_but_for_limit(self, game)):
            return
        if repr(game) == repr(self.game):
            raise InputError(f"the solution is for {game}, but with other contents in its files")
        raise InputError(f"the solution is for {self.game}, not {game}")

    def turns_taken(
        self, parents: Records, surveyed: Survey, children: Records
    ) -> NDArray[np.int64]:
        """How many turns each move completed. With no counter, every action is a turn."""
        if self.counter is None:
            return np.repeat(surveyed.movers >= 0, surveyed.move_counts).astype(np.int64)
        before = np.repeat(parents[self.counter.field].astype(np.int64), surveyed.move_counts)
        turns: NDArray[np.int64] = children[self.counter.field].astype(np.int64) - before
        return turns

    def merge(self, states: Records) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """Make each state the one that stands for its kind. Returns as `put_mover_first` does."""
        if self.sets_count_aside and self.counter:
            counts = states[self.counter.field]
            np.minimum(counts, self.counter.matters_below, out=counts)
        return moves.put_mover_first(self.explored_game, states)

    def limit_is_only_a_draw(self, states: Records) -> bool:
        """Whether these merged positions play alike on the last two turns, and the limit pays 0."""
        if self.counter is None or (limit := self.game.turn_limit) is None:
            return True
        field, matters_below = self.counter.field, self.counter.matters_below
        if limit - 2 < matters_below:  # it cannot be tried, and so early a limit makes a small game
            return False
        is_unfinished = moves.survey(self.game, states).movers != TERMINAL
        early = take_records(states, is_unfinished & (states[field] == matters_below))
        unlimited = _one_move_on(self.explored_game, early)
        for count in (limit - 2, limit - 1):
            late = copy_records(early)
            late[field] = count
            if not all(map(np.array_equal, unlimited, _one_move_on(self.game, late))):
                return False
        return True


@lru_cache(maxsize=16)  # a policy asks at every move
def _alike_but_for_limit(merging: Merging, game: Game) -> bool:
    return Merging(game, merging.sets_count_aside).explored_game == merging.explored_game


def _one_move_on(game: Game, states: Records) -> list[NDArray[np.generic]]:
    surveyed = moves.survey(game, states)
    children, made = moves.expand(game, states, surveyed)
    return [surveyed.movers, made, moves.survey(game, children).payoffs]


def require_solvable(game: Game) -> None:
    if game.num_players > 2:
        raise InputError(
            f"{game} has {game.num_players} players, and only a game of one or two can be solved: "
            "with more, the result depends on whom a losing player favours"
        )
    if game.num_players == 2 and not game.return_spec.zero_sum:
        raise InputError(f"{game} is not zero-sum, so it has no one value to solve for")
    _checked_counter(game)


def _checked_counter(game: Game) -> TurnCounter | None:
    definition = game.definition
    if (counter := definition.turn_counter()) is None:
        return None
    record, name = game.rules.state_dtype, f"turn_counter of {game.id}"
    if not isinstance(counter, TurnCounter):
        raise InputError(f"{name} must give a TurnCounter or None, not {counter!r}")
    if counter.field is None:
        return None
    if counter.field not in (record.names or ()) or record[counter.field].kind not in "iu":
        raise InputError(f"{name} names {counter.field!r}, which is no integer field of a state")
    is_option = isinstance(definition.valid_options.get(str(counter.limit)), IntegerOption)
    if not (is_option or counter.limit is None or as_integer(counter.limit) is not None):
        raise InputError(f"the limit in {name} is no number or IntegerOption: {counter.limit!r}")
    highest = int(np.iinfo(record[counter.field]).max)
    whole_number(f"matters_below in {name}", counter.matters_below, 0, highest)
    return counter


def turns_left(game: Game, states: Records) -> NDArray[np.float64]:
    """It is infinite in a game with no limit."""
    counter, limit = game.definition.turn_counter(), game.turn_limit
    if counter is None or counter.field is None or limit is None:
        return np.full(len(states), np.inf)
    left: NDArray[np.float64] = limit - states[counter.field].astype(np.float64)
    return left
