"""What a game supplies to the compiled core."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from kiddfly.engine.bits import WORD_BITS
from kiddfly.engine.specialise import Placeholder, compiled
from kiddfly.errors import InputError
from kiddfly.support.pickling import Pickled
from kiddfly.support.text import listed

Record: TypeAlias = Any
"""One element of a structured array. Its fields are attributes, in Python and compiled alike."""

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What `current_player` returns when no player is to move. The values are OpenSpiel's.
CHANCE = -1
TERMINAL = -4

COUNT_WIDTH = 4
_HIGHEST = np.iinfo(np.int8).max


def record_dtype(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """Return the dtype of a record whose `fields` are (name, type) or (name, type, shape)."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)), align=True)


class Part(NamedTuple):
    """A part is a named piece of the observation.

    Attributes:
        name: The name by which compiled code writes it and `split_observation` gives it.
        shape: Its shape, as an int8 array.
        high: Its values run from 0 to this.
        meaning: What it shows, for the documentation.
    """

    name: str
    shape: tuple[int, ...]
    high: int
    meaning: str


def _check_part(part: Part) -> None:
    if not isinstance(part, Part):
        raise InputError(f"an observation is a list of Parts, and not of {part!r}")
    if not isinstance(part.shape, Sequence):
        raise InputError(f"the shape of {part.name} must be a tuple, such as ({part.shape},)")
    if not 0 <= part.high <= _HIGHEST:
        raise InputError(
            f"the part {part.name} can go up to {_HIGHEST}, not {part.high}; see write_count"
        )


def observation_dtype(parts: Sequence[Part]) -> np.dtype[Any]:
    """Return the dtype of an observation as a record, whose `parts` are written by name."""
    return record_dtype(*[(part.name, np.int8, part.shape) for part in parts])


@compiled
def write_count(target: Any, count: int) -> None:
    """Write a `count` that may be too big for int8 into the four elements of `target`.

    The first is the count capped at 127, and the others are the whole count in base 128.
    """
    target[0] = min(count, 127)
    target[1] = count >> 14
    target[2] = count >> 7 & 127
    target[3] = count & 127


@compiled
def when(condition: Any, bit: int) -> int:
    """Return the bitmask of one `bit` if the `condition` holds, and otherwise the empty one."""
    return int(bool(condition)) << (bit & 63)  # with no branch to mispredict


@compiled
def action_bits(first: int, choices: int, index: int) -> int:
    """Return what a run of actions adds to the bitmask at `index` in `legal_actions`' result.

    The run begins at action `first`, and bit i of `choices` says whether `first + i` is legal. It
    may cross from one bitmask into the next, and has at most 63 actions.
    """
    shift = first - index * WORD_BITS
    if abs(shift) >= WORD_BITS:
        return 0
    return choices << shift if shift >= 0 else choices >> -shift


def named(members: type[IntEnum]) -> dict[int, str]:
    """Return the names of an enum's `members` as plain words, by number."""
    return {member.value: member.name.lower().replace("_", " ") for member in members}


@compiled
def _zero(state: Record, table: Record) -> int:
    return 0


@compiled
def _no_problem(state: Record, table: Record) -> int:
    return 0


@compiled
def _no_outcome(state: Record, table: Record, ticket: int) -> int:
    return 0


@compiled
def _ignore_outcome(state: Record, table: Record, outcome: int) -> None:
    """A game without chance never gets here."""


@compiled
def _never(record: Record) -> bool:
    return False


@compiled
def _start_from_zeros(state: Record, table: Record) -> None:
    """The state arrives zeroed, and that is the start."""


@compiled
def _nothing_cached(state: Record, table: Record) -> None:
    """A state that caches nothing is always fresh."""


@compiled
def _no_scores(state: Record, table: Record, out: Any) -> None:
    """The scores stay at zero."""


@compiled
def _nothing_spotted(before: Record, after: Record, table: Record, action: int, memo: Any) -> int:
    return 0


@compiled
def _nothing_foreseen(state: Record, table: Record, out: Any) -> None:
    """The returns so far are the best guess."""


@compiled
def _worth_a_try(state: Record, table: Record, action: int) -> bool:
    return False


@compiled
def _seats_differ(state: Record, table: Record) -> bool:
    return False


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules(Pickled):
    """The rules are a game's record layouts and its `@compiled` functions.

    Each function is shown with its arguments. `state` is the record that play changes, `table` is
    the read-only record of the options, and `out` is a `[players]` array. A function is only ever
    given a legal action or a possible outcome. docs/new_game.md says more about each.

    Attributes:
        name: The game's id.
        state_dtype: The layout of a state.
        table_dtype: The layout of a table. By default it has no fields.
        observation: The parts of an observation, in order.
        num_actions: The number of actions.
        reset: `(state, table)` sets up a zeroed state. By default it stays zeroed.
        current_player: `(state)` returns a seat, `CHANCE` or `TERMINAL`.
        legal_actions: `(state, table)` returns a tuple of bitmasks, each for 64 actions.
        apply_action: `(state, table, action)` plays an action.
        observe: `(state, table, seat, view)` writes every part of a seat's observation.
        returns: `(state, table, out)` writes the returns so far into zeros.
        check: `(state, table)` returns 0, or the code of an invariant that is broken.
        problems: The message for each such code.
        num_outcomes: The number of chance outcomes.
        count_tickets: `(state, table)` returns how many equally likely tickets chance draws from.
        ticket_outcome: `(state, table, ticket)` returns a ticket's outcome.
        apply_outcome: `(state, table, outcome)` plays an outcome.
        pays_early: `(table)` says whether there can be returns before the end.
        is_truncated: `(state)` says whether the game was stopped by its limit.
        ending: `(state, table)` returns the code of the way in which the game ended.
        endings: The name for each such code.
        scores: `(state, table, out)` writes the scores, in the game's own terms. Here `out` has
            the `num_scores` of the game's `Definition`.
        refresh: `(state, table)` works out again whatever the state caches.
        situations: The name of each situation that the fuzzer counts, by its bit.
        spot: `(before, after, table, action, memo)` returns the bitmask of a step's situations.
        evaluate: `(state, table, out)` turns the returns so far into a guess at the final ones.
        is_pointless: `(state, table, action)` says whether the bots may skip an action.
        playout_limit: How many decisions MCTS plays at random before it calls `evaluate`.
        put_mover_first: `(state, table)` makes two players change places if it is seat 1's turn,
            and says whether it did. The solver then needs only half the positions.
        replacements: Wherever this game's compiled code calls one of the keys, its value is called
            instead, except in that value's own body. `kiddfly.variant` fills this in.
    """

    name: str
    state_dtype: np.dtype[Any]
    table_dtype: np.dtype[Any] = field(default_factory=record_dtype)
    observation: Sequence[Part]
    num_actions: int

    reset: Callable[[Record, Record], None] = _start_from_zeros
    current_player: Callable[[Record], int]
    legal_actions: Callable[[Record, Record], tuple[int, ...]]
    apply_action: Callable[[Record, Record, int], None]
    observe: Callable[[Record, Record, int, Record], None]
    returns: Callable[[Record, Record, Any], None]
    check: Callable[[Record, Record], int] = _no_problem
    problems: Mapping[int, str] = field(default_factory=dict)

    num_outcomes: int = 0
    count_tickets: Callable[[Record, Record], int] = _zero
    ticket_outcome: Callable[[Record, Record, int], int] = _no_outcome
    apply_outcome: Callable[[Record, Record, int], None] = _ignore_outcome

    pays_early: Callable[[Record], bool] = _never
    is_truncated: Callable[[Record], bool] = _never
    ending: Callable[[Record, Record], int] = _zero
    endings: Mapping[int, str] = field(default_factory=lambda: {0: "game over"})
    scores: Callable[[Record, Record, Any], None] = _no_scores
    refresh: Callable[[Record, Record], None] = _nothing_cached

    situations: Mapping[int, str] = field(default_factory=dict)
    spot: Callable[[Record, Record, Record, int, Any], int] = _nothing_spotted

    # Advice for the bots, as in docs/policies.md.
    evaluate: Callable[[Record, Record, Any], None] = _nothing_foreseen
    is_pointless: Callable[[Record, Record, int], bool] = _worth_a_try
    playout_limit: int = 2**62

    put_mover_first: Callable[[Record, Record], bool] = _seats_differ

    replacements: Mapping[Callable[..., Any], Callable[..., Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for part in self.observation:
            _check_part(part)
        is_left_out = {
            "num_outcomes": not self.num_outcomes,
            "ticket_outcome": self.ticket_outcome is _no_outcome and self.num_outcomes > 1,
            "apply_outcome": self.apply_outcome is _ignore_outcome,
        }
        if self.count_tickets is not _zero and any(is_left_out.values()):
            lacking = listed(name for name, is_missing in is_left_out.items() if is_missing)
            raise InputError(f"rules with count_tickets also need {lacking}")

    def in_force(self, function: _Function) -> _Function:
        """Return what this game calls for a `function`: its replacement, or else itself."""
        return cast(_Function, self.replacements.get(function, function))

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        super()._from_pickle({"replacements": {}, **contents})

    @cached_property
    def view_dtype(self) -> np.dtype[Any]:
        """This is the layout of an observation, as a record."""
        return observation_dtype(self.observation)

    @cached_property
    def mask_dtype(self) -> np.dtype[Any]:
        """This is the layout of an action mask, as a record."""
        return record_dtype(("legal", np.int8, (self.num_actions,)))


rules = cast(Rules, Placeholder("rules"))
"""Stands for the game's rules in code that is written once for all games."""
