"""Many positions in one array, for a search that evaluates them together."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine import batch_kernels
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import seeds_for
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.state import State, as_state, illegal_action
from kiddfly.support.arrays import (
    action_array,
    byte_rows,
    chosen_indices,
    copy_records,
    integers,
    take_records,
)
from kiddfly.support.checks import as_integer, whole_number
from kiddfly.support.pickling import Pickled

if TYPE_CHECKING:
    from kiddfly.game import Game

MAX_STATES = 10**9

Indices = ArrayLike | None


def gather_states(game: "Game", positions: Any) -> "StateBatch":
    """A StateBatch of this game from one, or from a State or text, or from several of those."""
    if isinstance(positions, StateBatch):
        if positions.game != game:
            raise InputError(f"the states belong to {positions.game}, which differs from {game}")
        return positions
    several = isinstance(positions, Iterable) and not isinstance(positions, str)
    positions = list(positions) if several else [positions]
    states = StateBatch(game, game.internal.blank_states(len(positions)))
    for index, position in enumerate(positions):
        try:
            states[index] = position
        except InputError as error:
            raise InputError(f"state {index}: {error}") from None
    return states


_restore_states = gather_states  # pickles of version 1 name this


class StateBatch(Pickled):
    """This is an array of positions, with explicit chance. A finished game stays finished.

    Get one from `Game.states`, as the constructor takes a `game`'s raw `records` and checks
    nothing. The methods take `indices`, which are a list, a boolean mask, or None for all. Their
    results have a row for each of those n states, in the order given. A call that raises has
    changed nothing. Do not change one batch from two threads at once.
    """

    def __init__(self, game: "Game", records: NDArray[Any]) -> None:
        self._game, self._compiled = game, game.internal
        self.internal = records
        self._rows = byte_rows(records)

    @property
    def game(self) -> "Game":
        """This is the game that all the positions belong to."""
        return self._game

    def __len__(self) -> int:
        """Return the number of positions."""
        return len(self.internal)

    def _position_of(self, index: Any) -> int:
        number = as_integer(index)
        if number is None or not -len(self) <= number < len(self):
            raise IndexError(f"an index must be a whole number below {len(self)}, not {index!r}")
        return number % len(self)

    def __getitem__(self, index: int) -> State:
        """Return a copy of the position at `index`."""
        start = self._position_of(index)
        return State(self._game, copy_records(self.internal[start : start + 1]))

    def __setitem__(self, index: int, position: State | str) -> None:
        """Put a copy of a `position`, given as a State or its text, at `index`."""
        records, forfeiter = as_state(self._game, position).internal
        if forfeiter is not None:
            raise InputError("a batch cannot hold a game that was forfeited")
        self._rows[self._position_of(index)] = byte_rows(records)[0]

    def __iter__(self) -> Iterator[State]:
        """Give a copy of each position in turn."""
        return (self[index] for index in range(len(self)))

    def _chosen(self, indices: Indices, *, distinct: bool = False) -> NDArray[np.int64]:
        return chosen_indices("indices", indices, len(self), distinct=distinct)

    def _run(self, function: Any, *arguments: Any) -> Any:
        return self._compiled.kernel(function)(self.internal, self._compiled.tables, *arguments)

    def reset(self, indices: Indices = None) -> None:
        """Put the initial state at these `indices`."""
        initial = self._game.new_initial_state().internal.records
        self._rows[self._chosen(indices)] = byte_rows(initial)

    def take(self, indices: Indices = None) -> "StateBatch":
        """Return a new batch of copies of the states at these `indices`."""
        return StateBatch(self._game, take_records(self.internal, self._chosen(indices)))

    def copy(self, source: Indices, target: Indices, *, origin: "StateBatch | None" = None) -> None:
        """Copy the states at `source`, in this batch or in `origin`, to the indices `target`.

        There must be one source for each target, or one for all.
        """
        origin = self if origin is None else gather_states(self._game, origin)
        sources = chosen_indices("source", source, len(origin), distinct=False)
        targets = chosen_indices("target", target, len(self), distinct=True)
        if len(sources) not in (1, len(targets)):
            raise InputError(f"{len(sources)} states cannot fill {len(targets)} places")
        self._rows[targets] = byte_rows(origin.internal)[sources]

    def apply(self, actions: ArrayLike, indices: Indices = None) -> None:
        """Play the `[n]` `actions` in the states at `indices`, or at chance nodes the outcomes."""
        chosen = self._chosen(indices, distinct=True)
        numbers = action_array(actions, len(chosen))
        if (row := self._run(batch_kernels.apply_if_possible, chosen, numbers)) >= 0:
            complaint = illegal_action(self[chosen[row]], np.asarray(actions)[row])
            raise IllegalInBatchError(int(chosen[row]), str(complaint))

    def sample_chance(
        self, seed: ArrayLike, indices: Indices = None, *, once: bool = False
    ) -> NDArray[np.int64]:
        """Play chance in the states at `indices`, until each has a decision or is over.

        `seed` is one number, of which each index gets its own stream, or an `[n]` array. With
        `once`, one event at most is played. It returns the last outcome played in each state, or -1
        where there was none, as an `[n]` array.
        """
        chosen = self._chosen(indices, distinct=True)
        seeds, outcomes = seeds_for(seed, chosen), np.full(len(chosen), -1, np.int64)
        self._run(batch_kernels.sample_chance, chosen, seeds, 1 if once else 2**62, outcomes)
        return outcomes

    def observe(self, indices: Indices = None, player: ArrayLike | None = None) -> NDArray[np.int8]:
        """Return the observations of the states at `indices`, as an `[n, size]` array.

        `player` is the observer's seat, or an `[n]` array of seats. By default it is the player to
        move, or seat 0 where there is none.
        """
        chosen, last_seat = self._chosen(indices), self._game.num_players - 1
        if player is None:
            seats = np.full(len(chosen), batch_kernels.PLAYER_TO_MOVE, np.int64)
        elif np.ndim(player) == 0:
            seats = np.full(len(chosen), whole_number("player", player, 0, last_seat), np.int64)
        else:
            seats = integers("player", player, len(chosen))
            for seat in np.unique(seats).tolist():
                whole_number("player", seat, 0, last_seat)
        views = np.empty(len(chosen), self._compiled.rules.view_dtype)
        self._run(batch_kernels.observe, chosen, seats, views)
        return byte_rows(views)

    def legal_actions_mask(self, indices: Indices = None) -> NDArray[np.int8]:
        """Return the `[n, actions]` masks at `indices`, with zeros where no player is to move."""
        chosen = self._chosen(indices)
        masks = np.empty(len(chosen), self._compiled.rules.mask_dtype)
        self._run(batch_kernels.write_masks, chosen, masks)
        return byte_rows(masks)

    def _status(self, indices: Indices) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        chosen = self._chosen(indices)
        players, truncated = np.empty(len(chosen), np.int64), np.empty(len(chosen), np.bool_)
        self._compiled.kernel(batch_kernels.status)(self.internal, chosen, players, truncated)
        return players, truncated

    def current_player(self, indices: Indices = None) -> NDArray[np.int64]:
        """Return the seat to move, `CHANCE` or `TERMINAL` at `indices`, as an `[n]` array."""
        return self._status(indices)[0]

    def is_terminal(self, indices: Indices = None) -> NDArray[np.bool_]:
        """Say in an `[n]` array which games at `indices` are over, by their rules or limit."""
        over: NDArray[np.bool_] = self.current_player(indices) == TERMINAL
        return over

    def is_truncated(self, indices: Indices = None) -> NDArray[np.bool_]:
        """Say in an `[n]` array which games at `indices` were stopped by their limit."""
        return self._status(indices)[1]

    def returns(self, indices: Indices = None) -> NDArray[np.float64]:
        """Return each seat's rewards so far at `indices`, as an `[n, players]` array."""
        chosen = self._chosen(indices)
        returns = np.empty((len(chosen), self._game.num_players))
        self._run(batch_kernels.write_returns, chosen, returns)
        return returns

    def __deepcopy__(self, memo: object = None) -> "StateBatch":
        return self.take()

    __copy__ = __deepcopy__

    def _to_pickle(self) -> dict[str, Any]:
        return {"game": self._game, "texts": [state.to_text() for state in self]}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        states = gather_states(contents["game"], contents["texts"])
        StateBatch.__init__(self, states.game, states.internal)

    def __repr__(self) -> str:
        return f"<StateBatch of {len(self)} {self._game.id} states>"
