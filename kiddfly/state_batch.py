"""Many positions in one array, for a search that evaluates them together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine import batch_kernels
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.streams import seeds_for
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.pool import Places, Pool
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


def gather_states(games: "Game | Pool", positions: Any) -> "StateBatch":
    """A StateBatch of these games from one, or from a State or text, or from several of those."""
    pool = _pool_of(games)
    if isinstance(positions, StateBatch):
        places = pool.places_from(positions.pool, positions.pool_index)
        return StateBatch(pool, positions.internal, places)
    several = isinstance(positions, Iterable) and not isinstance(positions, str)
    positions = list(positions) if several else [positions]
    states = StateBatch(pool, pool[0].internal.blank_states(len(positions)))
    for index, position in enumerate(positions):
        try:
            if len(pool) > 1 and isinstance(position, str):
                raise InputError("text does not say which game of the pool it is for; give a State")
            states[index] = position
        except InputError as error:
            raise InputError(f"state {index}: {error}") from None
    return states


def _pool_of(games: "Game | Sequence[Game]") -> Pool:
    return Pool(games if isinstance(games, tuple | list) else [games])  # type: ignore[list-item]


_restore_states = gather_states  # pickles of version 1 name this


class StateBatch(Pickled):
    """This is an array of positions, with explicit chance. A finished game stays finished.

    Get one from `Game.states`, as the constructor takes a `game`'s raw `records`, or a pool's with
    their `places` in it, and checks nothing. The methods take `indices`, which are a list, a
    boolean mask, or None for all. Their results have a row for each of those n states, in the order
    given. A call that raises has changed nothing. Do not change one batch from two threads at once.
    """

    def __init__(
        self, game: "Game | Sequence[Game]", records: NDArray[Any], places: Places | None = None
    ) -> None:
        self._pool = _pool_of(game)
        self._compiled = self._pool[0].internal
        self.internal, self._rows = records, byte_rows(records)
        self._places = np.zeros(len(records), np.int64) if places is None else places

    @property
    def game(self) -> "Game":
        """This is the game that all the positions belong to. It raises if they have several."""
        if len(self._pool) == 1 or not len(self):
            return self._pool[0]
        if (count := len(np.unique(self._pool.first_places[self._places]))) > 1:
            raise InputError(
                f"these positions belong to {count} different games; `pool_index` says which of "
                "`pool` each belongs to"
            )
        game: Game = self._pool[self._places[0]]
        return game

    @property
    def pool(self) -> Pool:
        """This is a tuple of the games that the positions may belong to, which is usually one."""
        return self._pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """This says in an `[n]` array which game of the `pool` each position belongs to."""
        return self._places.copy()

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
        game = self._pool[self._places[start]]
        return State(game, copy_records(self.internal[start : start + 1]))

    def __setitem__(self, index: int, position: State | str) -> None:
        """Put a copy of a `position`, given as a State or its text, at `index`."""
        place = self._places[row := self._position_of(index)]
        if isinstance(position, State) and position.game != self._pool[place]:
            place = self._pool.place_of(position.game)
        records, forfeiter = as_state(self._pool[place], position).internal
        if forfeiter is not None:
            raise InputError("a batch cannot hold a game that was forfeited")
        self._rows[row], self._places[row] = byte_rows(records)[0], place

    def __iter__(self) -> Iterator[State]:
        """Give a copy of each position in turn."""
        return (self[index] for index in range(len(self)))

    def _chosen(self, indices: Indices, *, distinct: bool = False) -> NDArray[np.int64]:
        return chosen_indices("indices", indices, len(self), distinct=distinct)

    def _run(self, function: Any, *arguments: Any) -> Any:
        run = self._compiled.kernel(function)
        return run(self.internal, self._pool.tables, self._places, *arguments)

    def reset(self, indices: Indices = None) -> None:
        """Put the initial state at these `indices`."""
        chosen = self._chosen(indices)
        for game, rows in self._pool.groups(self._places[chosen]):
            self._rows[chosen[rows]] = byte_rows(game.new_initial_state().internal.records)

    def take(self, indices: Indices = None) -> "StateBatch":
        """Return a new batch of copies of the states at these `indices`."""
        chosen = self._chosen(indices)
        return StateBatch(self._pool, take_records(self.internal, chosen), self._places[chosen])

    def copy(self, source: Indices, target: Indices, *, origin: "StateBatch | None" = None) -> None:
        """Copy the states at `source`, in this batch or in `origin`, to the indices `target`.

        There must be one source for each target, or one for all.
        """
        origin = self if origin is None else gather_states(self._pool, origin)
        sources = chosen_indices("source", source, len(origin), distinct=False)
        targets = chosen_indices("target", target, len(self), distinct=True)
        if len(sources) not in (1, len(targets)):
            raise InputError(f"{len(sources)} states cannot fill {len(targets)} places")
        self._rows[targets] = byte_rows(origin.internal)[sources]
        self._places[targets] = origin._places[sources]  # noqa: SLF001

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
        chosen, last_seat = self._chosen(indices), self._pool[0].num_players - 1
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
        returns = np.empty((len(chosen), self._pool[0].num_players))
        self._run(batch_kernels.write_returns, chosen, returns)
        return returns

    def __deepcopy__(self, memo: object = None) -> "StateBatch":
        return self.take()

    __copy__ = __deepcopy__

    def _to_pickle(self) -> dict[str, Any]:
        texts = [state.to_text() for state in self]
        if len(self._pool) == 1:
            return {"game": self.game, "texts": texts}
        return {"game": self._pool, "texts": texts, "places": self._places.tolist()}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        pool, texts = _pool_of(contents["game"]), contents["texts"]
        places = pool.checked_places(contents.get("places", [0] * len(texts)), len(texts))
        StateBatch.__init__(self, pool, pool[0].internal.blank_states(len(texts)), places)
        for index, text in enumerate(texts):
            self[index] = text

    def __repr__(self) -> str:
        return f"<StateBatch of {len(self)} {self._pool[0].id} states>"
