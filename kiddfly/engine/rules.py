"""What a game supplies to the compiled core."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from kiddfly.compiler.bits import WORD_BITS
from kiddfly.compiler.specialise import Placeholder, compiled
from kiddfly.engine.entities import Entities
from kiddfly.errors import InputError
from kiddfly.support.text import listed

Record: TypeAlias = Any
"""A record is one element of a NumPy structured array, much like a C struct.

Its fields are read and written as attributes, both in Python and in compiled code.
"""

_Function = TypeVar("_Function", bound=Callable[..., Any])

# What `current_player` returns when no player is to move. The values are OpenSpiel's.
CHANCE = -1
"""`current_player` returns this at a chance node, where a roll or a draw comes next."""
TERMINAL = -4
"""`current_player` returns this once the game is over, whether it ended or was truncated."""

COUNT_WIDTH = 4
"""A count that `write_count` writes takes this many entries of an observation."""
_HIGHEST = np.iinfo(np.int8).max


def record_dtype(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """Return the NumPy dtype of a record, such as a game's state or table.

    Each of the `fields` is a tuple `(name, type)`, or `(name, type, shape)` for an array.
    """
    return np.dtype((np.record, np.dtype(list(fields), align=True)), align=True)


class Part(NamedTuple):
    """A Part declares one named piece of a game's observation.

    Attributes:
        name: The field that `observe` writes, and the key in `Game.split_observation`'s result.
        shape: The shape of its int8 array, as a tuple.
        high: Its largest value, which is at most 127. Its smallest is 0.
        meaning: A description of what it shows, for the documentation.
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


def _check_description(kinds: Sequence[Entities]) -> None:
    if not (isinstance(kinds, Sequence) and all(isinstance(kind, Entities) for kind in kinds)):
        raise InputError(f"a description is a list of Entities, not {kinds!r}")
    names = [kind.name for kind in kinds]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"the description has two kinds of entity named {repeated[0]}")


def observation_dtype(parts: Sequence[Part]) -> np.dtype[Any]:
    """Return the dtype of an observation as a record, with a field for each of the `parts`."""
    return record_dtype(*[(part.name, np.int8, part.shape) for part in parts])


@compiled
def write_count(target: Any, count: int) -> None:
    """Write a `count` that may be too large for int8 into the four entries of `target`.

    The first entry is the count capped at 127. The other three are its digits in base 128, with the
    most significant first.
    """
    target[0] = min(count, 127)
    target[1] = count >> 14
    target[2] = count >> 7 & 127
    target[3] = count & 127


@compiled
def when(condition: Any, bit: int) -> int:
    """Return a bitmask with only `bit` set if `condition` is true, and otherwise 0."""
    return int(bool(condition)) << (bit & 63)  # with no branch to mispredict


@compiled
def action_bits(first: int, choices: int, index: int) -> int:
    """Return the bits that a range of actions sets in bitmask number `index` of `legal_actions`.

    The range begins at action `first`, and bit i of `choices` says whether action `first + i` is
    legal. It has at most 63 actions, and may cross from one 64-bit bitmask into the next.
    """
    shift = first - index * WORD_BITS
    if abs(shift) >= WORD_BITS:
        return 0
    return choices << shift if shift >= 0 else choices >> -shift


def named(members: type[IntEnum]) -> dict[int, str]:
    """Map each value of the IntEnum `members` to its name, in lower case and with spaces.

    Use it to make the `problems`, `endings` and `situations` of a game's `Rules`.
    """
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
def _nothing_to_describe(state: Record, table: Record, seat: int, view: Record) -> None:
    """A game with no description has no entities."""


@compiled
def _worth_describing(state: Record, table: Record) -> bool:
    return False


@compiled
def _seats_differ(state: Record, table: Record) -> bool:
    return False


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules:
    """A Rules object holds a game's record layouts and its `@compiled` functions.

    All arguments are keywords. These are required: `name`, `state_dtype`, `observation`,
    `num_actions`, `current_player`, `legal_actions`, `apply_action`, `observe` and `returns`.

    Each function is shown below with its arguments. `state` is the record that holds the position,
    `table` is a read-only record made from the game's options, and `out` is a `[players]` array to
    write into. The functions are only given legal actions and possible outcomes. docs/new_game.md
    has a whole example.

    Attributes:
        name: The game's id, such as `my_game_v0`.
        state_dtype: The layout of a state, from `record_dtype`.
        table_dtype: The layout of the table. By default it has no fields.
        observation: The parts of an observation, in order.
        num_actions: The size of the action space.
        reset: `(state, table)` turns a state of zeros into the initial state. By default the
            initial state is all zeros.
        current_player: `(state)` returns the seat to move, `CHANCE` or `TERMINAL`.
        legal_actions: `(state, table)` returns a tuple of bitmasks. Action a is legal if bit
            `a % 64` of bitmask `a // 64` is set.
        apply_action: `(state, table, action)` plays an action by changing the state.
        observe: `(state, table, seat, view)` writes every part of that seat's observation into the
            record `view`.
        returns: `(state, table, out)` writes each seat's total reward so far into `out`, which
            starts as zeros.
        check: `(state, table)` returns 0 if the state is valid, or else the code of a broken
            invariant.
        problems: The error message for each code that `check` can return.
        num_outcomes: The number of different chance outcomes.
        count_tickets: `(state, table)` returns the number of tickets at a chance node. The
            environment draws one ticket uniformly, so for uneven odds let several give the same
            outcome.
        ticket_outcome: `(state, table, ticket)` returns the outcome that a ticket gives.
        apply_outcome: `(state, table, outcome)` plays a chance outcome by changing the state.
        pays_early: `(table)` returns whether there can be rewards before the end of the game.
        is_truncated: `(state)` returns whether the game was stopped by its limit on length.
        ending: `(state, table)` returns a code for the way in which the game ended.
        endings: The name for each code that `ending` can return.
        scores: `(state, table, out)` writes the scores, such as victory points. Here the length of
            `out` is the `num_scores` of the game's `Definition`.
        refresh: `(state, table)` recomputes any fields of the state that cache derived values.
        situations: The name of each situation whose coverage the fuzzer reports, by its bit number.
        spot: `(before, after, table, action, memo)` returns a bitmask of the situations that
            occurred in one step. `memo` is an array of 8 integers that is zeroed for each game.
        evaluate: `(state, table, out)` is the bots' heuristic. `out` holds the returns so far, and
            the function changes them into an estimate of the final returns.
        is_pointless: `(state, table, action)` returns whether the search bots may skip an action.
        playout_limit: The number of random decisions after which MCTS stops a rollout and calls
            `evaluate`.
        description: The kinds of `Entities` that `describe` writes. A game that has some gets the
            model that plays on any deck or components.
        describe: `(state, table, seat, view)` writes the position as that seat sees it into the
            record `view`, which starts as zeros. It must not depend on how things are numbered.
        is_mid_move: `(state, table)` returns whether the last action only began a move, as picking
            a piece does. The model then goes by the best way to finish it.
        put_mover_first: `(state, table)` swaps the two players if it is seat 1's turn, and returns
            whether it did. The solver then needs to store only half of the positions.
        replacements: A mapping from compiled functions to those that replace them in this game. A
            replacement can still call the function that it replaces. `kiddfly.variant` fills this
            in.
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

    description: Sequence[Entities] = ()
    describe: Callable[[Record, Record, int, Record], None] = _nothing_to_describe
    is_mid_move: Callable[[Record, Record], bool] = _worth_describing

    put_mover_first: Callable[[Record, Record], bool] = _seats_differ

    replacements: Mapping[Callable[..., Any], Callable[..., Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for part in self.observation:
            _check_part(part)
        _check_description(self.description)
        if bool(self.description) == (self.describe is _nothing_to_describe):
            raise InputError("rules need both description and describe, or neither")
        is_left_out = {
            "num_outcomes": not self.num_outcomes,
            "ticket_outcome": self.ticket_outcome is _no_outcome and self.num_outcomes > 1,
            "apply_outcome": self.apply_outcome is _ignore_outcome,
        }
        if self.count_tickets is not _zero and any(is_left_out.values()):
            lacking = listed(name for name, is_missing in is_left_out.items() if is_missing)
            raise InputError(f"rules with count_tickets also need {lacking}")

    def in_force(self, function: _Function) -> _Function:
        """Return this game's replacement for `function`, or the function itself if it has none."""
        return cast(_Function, self.replacements.get(function, function))

    @cached_property
    def view_dtype(self) -> np.dtype[Any]:
        """Return the dtype of an observation, as a record with a field for each part."""
        return observation_dtype(self.observation)

    @cached_property
    def description_dtype(self) -> np.dtype[Any]:
        """Return the dtype of a description, as a record with a field for each kind of entity."""
        kinds = self.description
        return record_dtype(*[(k.name, k.dtype, (k.groups, k.members)) for k in kinds])

    @cached_property
    def legal_dtype(self) -> np.dtype[Any]:
        """Return the dtype of the legal actions' bitmasks, as a record with one int64 array."""
        return record_dtype(("words", np.int64, (-(-self.num_actions // WORD_BITS),)))

    @cached_property
    def mask_dtype(self) -> np.dtype[Any]:
        """Return the dtype of an action mask, as a record with one int8 array."""
        return record_dtype(("legal", np.int8, (self.num_actions,)))


rules = cast(Rules, Placeholder("rules"))
"""Stands for the game's rules in code that is written once for all games."""
