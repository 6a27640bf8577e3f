"""Test suites: the positions on which policies are graded, with what each action there is worth.

A suite is sampled from a solution, or ships with a game in the format that docs/solving.md gives.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from kiddfly.core.game import Game, State, StateBatch, gather_states
from kiddfly.core.records import game_from_data
from kiddfly.errors import InputError, blaming
from kiddfly.exact.positions import Records, survey
from kiddfly.exact.retrograde import NO_END
from kiddfly.exact.tablebase import Tablebase
from kiddfly.storage.stored import Header, Schema, checked_format, parsed, read_json
from kiddfly.support.arrays import byte_rows, take_records

KIND, FORMAT = "kiddfly test suite", 1

_MAX_BYTES, _LARGEST = 100_000_000, 10**9
_AT_ONCE = 4096


class _Entry(Schema):
    position: str
    turns_to_end: Annotated[int, Meta(ge=1, le=_LARGEST)] | None
    values: dict[str, Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]]


class _File(Header):
    game: str
    options: dict[str, Any]
    positions: Annotated[list[_Entry], Meta(min_length=1)]


class Suite(NamedTuple):
    states: StateBatch
    values: NDArray[np.float64]
    """`[n, actions]`, for the player to move, with NaN for an action that is not legal."""
    turns: NDArray[Any]
    """`[n]`, those to the end, or NO_END."""
    tolerance: float
    source: str


def _shuffled(count: int, seed: int) -> NDArray[np.int64]:
    """NumPy promises that this generator, unlike its default one, will never change."""
    return np.random.RandomState(np.random.MT19937(seed)).permutation(count)


def _choice_matters(values: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    return np.asarray(np.nanmax(values, axis=1) - np.nanmin(values, axis=1) > tolerance)


def sampled_suite(tablebase: Tablebase, game: Game, count: int, seed: int) -> Suite:
    """At most so many positions, drawn uniformly from those in which the choice matters."""
    tablebase.abstraction.require_fit(game)
    order, found = _shuffled(len(tablebase.index), seed), list[Records]()
    for first in range(0, len(order), _AT_ONCE):
        states = _decisions(tablebase, game, order[first : first + _AT_ONCE])
        values, _ = tablebase.action_values(game, states)
        found.append(byte_rows(states)[_choice_matters(values, tablebase.tolerance)])
        if sum(map(len, found)) >= count:
            break
    if not len(states := np.concatenate(found)[:count].reshape(-1).view(states.dtype)):
        raise InputError(f"the choice matters in no position of this solution of {game}")
    values, turns = tablebase.action_values(game, states)[0], tablebase.probe(game, states).turns
    source = f"a solution of {len(order):,} positions"
    return Suite(StateBatch(game, states), values, turns, tablebase.tolerance, source)


def _decisions(tablebase: Tablebase, game: Game, numbers: NDArray[np.int64]) -> Records:
    """Those of these positions in which a player is to move, at the turn count of the start."""
    states, abstraction = tablebase.index.states(numbers), tablebase.abstraction
    if abstraction.ignores_counter and (counter := abstraction.counter):
        counts, at_start = states[counter.field], tablebase.start.internal.records[counter.field]
        counts[counts == counter.matters_below] = max(at_start.item(), counter.matters_below)
    states = take_records(states, abstraction.turns_left(game, states) > 0)
    return take_records(states, survey(game, states).movers >= 0)


def shipped_suite(game: Game, count: int | None = None, seed: int = 0) -> Suite | None:
    """At most so many of its positions. It is None unless there is one for just these options."""
    folder = game.definition.suites
    if folder is None or not (path := folder / f"{game.id}_{game.num_players}p.json").exists():
        return None
    data = read_json(path, _MAX_BYTES)
    with blaming(path):
        checked_format(data, KIND, FORMAT)
        file = parsed(data, _File)
        if game_from_data(file.game, file.options) != game:
            return None
        rows = [_row(game, number, entry) for number, entry in enumerate(file.positions, 1)]
    chosen = [rows[index] for index in np.sort(_shuffled(len(rows), seed)[:count])]
    states, values, turns = zip(*chosen, strict=True)
    batch = gather_states(game, states)
    return Suite(batch, np.array(values), np.array(turns), 0, "the test suite")


def _row(game: Game, number: int, entry: _Entry) -> tuple[State, NDArray[np.float64], int]:
    with blaming(f"position {number}"):
        if (state := game.state_from_text(entry.position)).current_player() < 0:
            raise InputError("a player must be to move")
        values = np.full(game.num_distinct_actions(), np.nan)
        values[list(map(state.string_to_action, entry.values))] = list(entry.values.values())
        if lacking := [action for action in state.legal_actions() if np.isnan(values[action])]:
            raise InputError(f"the action {state.action_to_string(lacking[0])} has no value")
        if not _choice_matters(values[None], 0):
            raise InputError("all its actions have one value, so there is nothing to grade")
    return state, values, entry.turns_to_end or NO_END
