"""What the solver asks of a game: where each move leads, and which positions are equivalent.

A move is an action, or at a chance node one of the equally likely tickets.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.compiler.bits import WORD_BITS, count_bits, lowest_bit, without_lowest_bit
from kiddfly.compiler.memory import copy_into
from kiddfly.core.definition import TurnCounter
from kiddfly.core.game import Game
from kiddfly.core.loading import as_game
from kiddfly.core.options import IntegerOption
from kiddfly.engine import play
from kiddfly.engine.kernels import Flags, Floats, Integers, Seeds, States, Tables
from kiddfly.engine.rules import CHANCE, TERMINAL, rules
from kiddfly.errors import InputError
from kiddfly.support.arrays import copy_records, take_records
from kiddfly.support.checks import as_integer, whole_number

Records = NDArray[Any]
SmallIntegers = Annotated[Any, np.int8, 1]


class Survey(NamedTuple):
    """A row for each position."""

    movers: SmallIntegers
    """A seat, `CHANCE` or `TERMINAL`."""
    payoffs: Floats
    """Seat 0's return if the game is over, and otherwise 0."""
    move_counts: Integers


def _run(game: Game, kernel: Callable[..., None], states: Records, *others: Any) -> None:
    compiled = game.internal
    compiled.kernel(kernel)(states, compiled.tables, *others)


def _survey(states: States, tables: Tables, returns: Floats, out: Survey) -> None:
    for row in range(len(states)):
        state, table = states[row], tables[0]
        mover = out.movers[row] = rules.current_player(state)
        if mover == TERMINAL:
            play.write_returns(state, table, returns)
            out.payoffs[row] = returns[0]
        elif mover == CHANCE:
            out.move_counts[row] = max(rules.count_tickets(state, table), 0)
        else:
            for bitmask in rules.legal_actions(state, table):
                out.move_counts[row] += count_bits(bitmask)


def survey(game: Game, states: Records) -> Survey:
    count = len(states)
    found = Survey(np.zeros(count, np.int8), np.zeros(count), np.zeros(count, np.int64))
    _run(game, _survey, states, np.zeros(game.num_players), found)
    return found


def _expand(states: States, tables: Tables, children: States, moves: Integers) -> None:
    table, row = tables[0], 0
    for state in states:
        mover = rules.current_player(state)
        if mover == CHANCE:
            for ticket in range(rules.count_tickets(state, table)):
                outcome = moves[row] = rules.ticket_outcome(state, table, ticket)
                copy_into(children[row], state)
                rules.apply_outcome(children[row], table, outcome)
                row += 1
        elif mover != TERMINAL:
            for index, bitmask in enumerate(rules.legal_actions(state, table)):
                while bitmask:
                    action = moves[row] = index * WORD_BITS + lowest_bit(bitmask)
                    copy_into(children[row], state)
                    rules.apply_action(children[row], table, action)
                    row, bitmask = row + 1, without_lowest_bit(bitmask)


def expand(game: Game, states: Records, surveyed: Survey) -> tuple[Records, NDArray[np.int64]]:
    """The position after each move of each state, in order, and that move's action or outcome."""
    count = int(surveyed.move_counts.sum())
    children, moves = np.zeros(count, states.dtype), np.empty(count, np.int64)
    _run(game, _expand, states, children, moves)
    return children, moves


def _put_mover_first(states: States, tables: Tables, signs: SmallIntegers, is_over: Flags) -> None:
    for row in range(len(states)):
        is_over[row] = rules.current_player(states[row]) == TERMINAL
        signs[row] = -1 if not is_over[row] and rules.put_mover_first(states[row], tables[0]) else 1


def _move_at_random(states: States, tables: Tables, streams: Seeds) -> None:
    for row in range(len(states)):
        state, table = states[row], tables[0]
        if rules.current_player(state) == CHANCE:
            outcome, streams[row] = play.draw_outcome(state, table, streams[row])
            rules.apply_outcome(state, table, outcome)
        elif rules.current_player(state) != TERMINAL:
            action, streams[row] = play.random_action(state, table, streams[row])
            rules.apply_action(state, table, action)


@dataclass(frozen=True)
class Abstraction:
    """It maps equivalent positions of a `game` to one canonical position.

    Two in which the players have changed places are equivalent. With `ignores_counter`, so are two
    that differ only in the turn counter, since a win in 31 turns is a win whenever 31 are left.
    Without it, the count is a part of the position, and the rules themselves apply any limit.
    """

    game: Game
    ignores_counter: bool

    @cached_property
    def counter(self) -> TurnCounter | None:
        """It is None too if the game declares a limit but no field that only counts turns."""
        return _checked_counter(self.game)

    @cached_property
    def explored_game(self) -> Game:
        """The game whose rules are followed, in which an ignored counter meets no limit."""
        if not (self.ignores_limit and self.counter and isinstance(self.counter.limit, str)):
            return self.game
        option = self.game.definition.valid_options[self.counter.limit]
        assert isinstance(option, IntegerOption)
        return as_game(self.game, **{self.counter.limit: option.high})

    @cached_property
    def ignores_limit(self) -> bool:
        return self.ignores_counter and self.counter is not None and self.counter.limit is not None

    def require_fit(self, game: Game) -> None:
        """It must be this game, but may have another limit if the counter is ignored."""
        if game == self.game or (game.id == self.game.id and _alike_but_for_limit(self, game)):
            return
        if repr(game) == repr(self.game):
            raise InputError(f"the solution is for {game}, but with other contents in its files")
        raise InputError(f"the solution is for {self.game}, not {game}")

    def turns_left(self, game: Game, states: Records) -> NDArray[np.float64]:
        """It is infinite without a counter and a limit."""
        if self.counter is None or (limit := game.turn_limit) is None:
            return np.full(len(states), np.inf)
        return limit - states[self.counter.field].astype(np.float64)

    def turns_taken(self, parents: Records, surveyed: Survey, children: Records) -> Integers:
        """How many turns each move completed. With no counter, every action is a turn."""
        if self.counter is None:
            return np.repeat(surveyed.movers >= 0, surveyed.move_counts).astype(np.int64)
        before = np.repeat(parents[self.counter.field].astype(np.int64), surveyed.move_counts)
        return children[self.counter.field].astype(np.int64) - before

    def canonicalise(self, states: Records) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """In place. Returns signs, -1 where the seats were swapped, and which games are over."""
        if self.ignores_counter and self.counter:
            counts = states[self.counter.field]
            np.minimum(counts, self.counter.matters_below, out=counts)
        signs, is_over = np.empty(len(states), np.int8), np.empty(len(states), np.bool_)
        _run(self.explored_game, _put_mover_first, states, signs, is_over)
        return signs, is_over

    def move_at_random(self, states: Records, streams: NDArray[np.uint64]) -> None:
        """Take each unfinished state to the canonical position after a random move."""
        _run(self.explored_game, _move_at_random, states, streams)
        self.canonicalise(states)

    def limit_is_only_a_draw(self, states: Records) -> bool:
        """Whether these positions play alike on the last two turns, and the limit pays 0."""
        if self.counter is None or (limit := self.game.turn_limit) is None:
            return True
        field, matters_below = self.counter.field, self.counter.matters_below
        if limit - 2 < matters_below:  # it cannot be tried, and so early a limit makes a small game
            return False
        is_unfinished = survey(self.game, states).movers != TERMINAL
        early = take_records(states, is_unfinished & (states[field] == matters_below))
        unlimited = _one_move_on(self.explored_game, early)
        for count in (limit - 2, limit - 1):
            late = copy_records(early)
            late[field] = count
            if not all(map(np.array_equal, unlimited, _one_move_on(self.game, late))):
                return False
        return True


@lru_cache(maxsize=16)  # a policy asks at every move
def _alike_but_for_limit(own: Abstraction, game: Game) -> bool:
    return Abstraction(game, own.ignores_counter).explored_game == own.explored_game


def _one_move_on(game: Game, states: Records) -> list[NDArray[np.generic]]:
    surveyed = survey(game, states)
    children, made = expand(game, states, surveyed)
    return [surveyed.movers, made, survey(game, children).payoffs]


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
