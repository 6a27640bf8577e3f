"""Many positions in one array, for a search that evaluates them together."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine import batch_kernels
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import checked_seed, seeds_for
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.state import State
from kiddfly.support.arrays import action_array, byte_rows, chosen_indices, copy_records, integers
from kiddfly.support.checks import as_integer, whole_number

if TYPE_CHECKING:
    from kiddfly.game import Game

MAX_STATES = 10**9

Indices = ArrayLike | None
"""Which states a call is about: a list of indices, a boolean mask, or None for all."""


def _restore_states(game: "Game", texts: list[str]) -> "StateBatch":
    """Pickles name this function. They hold text, which outlives any change to the record."""
    return gather_states(game, texts)


def gather_states(game: "Game", positions: Any) -> "StateBatch":
    """A StateBatch of this game from one, or from a State or text, or from several of those."""
    if isinstance(positions, StateBatch):
        if positions.game != game:
            raise InputError(f"the states belong to {positions.game}, which differs from {game}")
        return positions
    several = isinstance(positions, Iterable) and not isinstance(positions, str)
    positions = list(positions) if several else [positions]
    states = StateBatch(game, np.zeros(len(positions), game._rules.state_dtype))
    for index, position in enumerate(positions):
        try:
            states[index] = position
        except InputError as error:
            raise InputError(f"state {index}: {error}") from None
    return states


class StateBatch:
    """From `Game.states`. Chance is explicit, and a finished game stays finished.

    Results have one row for each chosen index, in the order given. A call that raises has changed
    nothing. Do not change one batch from two threads at once.
    """

    def __init__(self, game: "Game", records: NDArray[Any]) -> None:
        self._game = game
        self._records = records
        self._rows = byte_rows(records)

    @property
    def game(self) -> "Game":
        return self._game

    def __len__(self) -> int:
        return len(self._records)

    def _position_of(self, index: Any) -> int:
        number = as_integer(index)
        if number is None or not -len(self) <= number < len(self):
            raise IndexError(f"an index must be a whole number below {len(self)}, not {index!r}")
        return number % len(self)

    def __getitem__(self, index: int) -> State:
        """A copy of one position."""
        start = self._position_of(index)
        return State(self._game, copy_records(self._records[start : start + 1]))

    def __setitem__(self, index: int, position: State | str) -> None:
        state = self._game._as_state(position)
        if state._forfeiter is not None:
            raise InputError("a batch cannot hold a game that was forfeited")
        self._rows[self._position_of(index)] = byte_rows(state._records)[0]

    def __iter__(self) -> Iterator[State]:
        return (self[index] for index in range(len(self)))

    def _chosen(self, indices: Indices, *, distinct: bool = False) -> NDArray[np.int64]:
        return chosen_indices("indices", indices, len(self), distinct=distinct)

    def _run(self, function: Any, *arguments: Any) -> Any:
        return self._game._kernel(function)(self._records, self._game._tables, *arguments)

    def reset(self, indices: Indices = None) -> None:
        """Put the initial state in these places."""
        self._rows[self._chosen(indices)] = byte_rows(self._game.new_initial_state()._records)

    def take(self, indices: Indices = None) -> "StateBatch":
        """A new batch of copies of these states."""
        rows = self._rows[self._chosen(indices)]
        return StateBatch(self._game, rows.reshape(-1).view(self._records.dtype))

    def copy(self, source: Indices, target: Indices, *, origin: "StateBatch | None" = None) -> None:
        """Copy the states at `source`, in this batch or in `origin`, to the places `target`."""
        origin = self if origin is None else gather_states(self._game, origin)
        sources = chosen_indices("source", source, len(origin), distinct=False)
        targets = chosen_indices("target", target, len(self), distinct=True)
        if len(sources) not in (1, len(targets)):
            raise InputError(f"{len(sources)} states cannot fill {len(targets)} places")
        self._rows[targets] = origin._rows[sources]

    def apply(self, actions: ArrayLike, indices: Indices = None) -> None:
        """Play an action in each state; at a chance node, an outcome."""
        chosen = self._chosen(indices, distinct=True)
        self._run(batch_kernels.apply, chosen, self._legal(actions, chosen))

    def _legal(self, actions: ArrayLike, chosen: NDArray[np.int64]) -> NDArray[np.int64]:
        numbers = action_array(actions, len(chosen))
        row = self._run(batch_kernels.first_illegal, chosen, numbers)
        if row != batch_kernels.ALL_LEGAL:
            complaint = self[chosen[row]]._illegal(np.asarray(actions)[row])
            raise IllegalInBatchError(int(chosen[row]), str(complaint))
        return numbers

    def sample_chance(
        self, seed: ArrayLike, indices: Indices = None, *, once: bool = False
    ) -> NDArray[np.int64]:
        """Play chance until each state has a decision or is over; with `once`, one event at most.

        `seed` is one number, of which each index gets its own stream, or a number for each row.
        Returns the last outcome played in each, or -1 where there was none.
        """
        chosen = self._chosen(indices, distinct=True)
        if np.ndim(seed) == 0:
            seeds = seeds_for(checked_seed(seed), chosen)
        else:
            seeds = integers("seed", seed, len(chosen)).view(np.uint64)
        outcomes = np.full(len(chosen), -1, np.int64)
        self._run(batch_kernels.sample_chance, chosen, seeds, 1 if once else 2**62, outcomes)
        return outcomes

    def observe(self, indices: Indices = None, player: ArrayLike | None = None) -> NDArray[np.int8]:
        """Each state as the player to move sees it (seat 0 if none is), or as `player` does."""
        chosen, last_seat = self._chosen(indices), self._game.num_players - 1
        if player is None:
            seats = np.full(len(chosen), batch_kernels.PLAYER_TO_MOVE, np.int64)
        elif np.ndim(player) == 0:
            seats = np.full(len(chosen), whole_number("player", player, 0, last_seat), np.int64)
        else:
            seats = integers("player", player, len(chosen))
            for seat in np.unique(seats).tolist():
                whole_number("player", seat, 0, last_seat)
        views = np.empty(len(chosen), self._game._rules.view_dtype)
        self._run(batch_kernels.observe, chosen, seats, views)
        return byte_rows(views)

    def legal_actions_mask(self, indices: Indices = None) -> NDArray[np.int8]:
        """All zeros where no player is to move."""
        chosen = self._chosen(indices)
        masks = np.empty(len(chosen), self._game._rules.mask_dtype)
        self._run(batch_kernels.write_masks, chosen, masks)
        return byte_rows(masks)

    def _status(self, indices: Indices) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        chosen = self._chosen(indices)
        players, truncated = np.empty(len(chosen), np.int64), np.empty(len(chosen), np.bool_)
        self._game._kernel(batch_kernels.status)(self._records, chosen, players, truncated)
        return players, truncated

    def current_player(self, indices: Indices = None) -> NDArray[np.int64]:
        return self._status(indices)[0]

    def is_terminal(self, indices: Indices = None) -> NDArray[np.bool_]:
        over: NDArray[np.bool_] = self.current_player(indices) == TERMINAL
        return over

    def is_truncated(self, indices: Indices = None) -> NDArray[np.bool_]:
        return self._status(indices)[1]

    def returns(self, indices: Indices = None) -> NDArray[np.float64]:
        chosen = self._chosen(indices)
        returns = np.empty((len(chosen), self._game.num_players))
        self._run(batch_kernels.write_returns, chosen, returns)
        return returns

    def _starts(self, count: int) -> NDArray[np.int8]:
        """The rows with which to begin `count` episodes."""
        if len(self) not in (1, count):
            raise InputError(f"{len(self)} states cannot start {count} games")
        if (over := np.flatnonzero(self.is_terminal())).size:
            raise InputError(f"cannot start from a game that is over: state {over[0]}")
        return self._rows

    def __copy__(self) -> "StateBatch":
        return self.take()

    def __deepcopy__(self, memo: object) -> "StateBatch":
        return self.take()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_states, (self._game, [state.to_text() for state in self])

    def __repr__(self) -> str:
        return f"<StateBatch of {len(self)} {self._game.id} states>"
