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
    """A StateBatch holds many positions in one array, for searches that step them together.

    As with a `State`, chance is explicit, and a finished game is not restarted. Get a batch from
    `Game.states`. The constructor is internal: it takes a `game` or pool, raw `records` and their
    `places` in the pool, and checks nothing.

    Most methods take `indices`, which is a list of indices, a boolean mask, or None for the whole
    batch. Their results have one row for each of the n selected states, in the order given. A call
    that raises leaves the batch unchanged. Do not change one batch from two threads at once.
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
        """Return the game of the positions, or raise InputError if they are from several games."""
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
        """Return a tuple of the games that the positions can belong to. Usually there is one."""
        return self._pool

    @property
    def pool_index(self) -> NDArray[np.int64]:
        """Return an `[n]` array with the index in `pool` of each position's game."""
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
        """Store a copy of `position`, which is a State or its text, at `index`."""
        place = self._places[row := self._position_of(index)]
        if isinstance(position, State) and position.game != self._pool[place]:
            place = self._pool.place_of(position.game)
        records, forfeiter = as_state(self._pool[place], position).internal
        if forfeiter is not None:
            raise InputError("a batch cannot hold a game that was forfeited")
        self._rows[row], self._places[row] = byte_rows(records)[0], place

    def __iter__(self) -> Iterator[State]:
        """Yield a copy of each position in turn."""
        return (self[index] for index in range(len(self)))

    def _chosen(self, indices: Indices, *, distinct: bool = False) -> NDArray[np.int64]:
        return chosen_indices("indices", indices, len(self), distinct=distinct)

    def _run(self, function: Any, *arguments: Any) -> Any:
        run = self._compiled.kernel(function)
        return run(self.internal, self._pool.tables, self._places, *arguments)

    def reset(self, indices: Indices = None) -> None:
        """Set the positions at `indices` to the initial state."""
        chosen = self._chosen(indices)
        for game, rows in self._pool.groups(self._places[chosen]):
            self._rows[chosen[rows]] = byte_rows(game.new_initial_state().internal.records)

    def take(self, indices: Indices = None) -> "StateBatch":
        """Return a new batch that holds copies of the states at `indices`."""
        chosen = self._chosen(indices)
        return StateBatch(self._pool, take_records(self.internal, chosen), self._places[chosen])

    def copy(self, source: Indices, target: Indices, *, origin: "StateBatch | None" = None) -> None:
        """Copy the states at the indices `source` over those at the indices `target`.

        The sources are read from the batch `origin` if that is given, and otherwise from this
        batch. There must be one source for each target, or a single source for all of them.
        """
        origin = self if origin is None else gather_states(self._pool, origin)
        sources = chosen_indices("source", source, len(origin), distinct=False)
        targets = chosen_indices("target", target, len(self), distinct=True)
        if len(sources) not in (1, len(targets)):
            raise InputError(f"{len(sources)} states cannot fill {len(targets)} places")
        self._rows[targets] = byte_rows(origin.internal)[sources]
        self._places[targets] = origin._places[sources]  # noqa: SLF001

    def apply(self, actions: ArrayLike, indices: Indices = None) -> None:
        """Play one of the `[n]` `actions` in each state at `indices`.

        At a chance node, the entry is a chance outcome. If any entry is illegal, this raises
        IllegalActionError and no state changes.
        """
        chosen = self._chosen(indices, distinct=True)
        numbers = action_array(actions, len(chosen))
        if (row := self._run(batch_kernels.apply_if_possible, chosen, numbers)) >= 0:
            complaint = illegal_action(self[chosen[row]], np.asarray(actions)[row])
            raise IllegalInBatchError(int(chosen[row]), str(complaint))

    def sample_chance(
        self, seed: ArrayLike, indices: Indices = None, *, once: bool = False
    ) -> NDArray[np.int64]:
        """Sample and play chance outcomes until a player is to move or the game is over.

        Args:
            seed: An `[n]` array of seeds, or one seed from which each index derives its own.
            indices: The states to play in.
            once: If true, at most one outcome is played in each state.

        Returns:
            An `[n]` array with the last outcome played in each state, or -1 where there was none.
        """
        chosen = self._chosen(indices, distinct=True)
        seeds, outcomes = seeds_for(seed, chosen), np.full(len(chosen), -1, np.int64)
        self._run(batch_kernels.sample_chance, chosen, seeds, 1 if once else 2**62, outcomes)
        return outcomes

    def observe(self, indices: Indices = None, player: ArrayLike | None = None) -> NDArray[np.int8]:
        """Return the observations of the states at `indices`, as an `[n, size]` array.

        `player` is the observer's seat, or an `[n]` array of seats. By default the observer is the
        player to move, or seat 0 at a chance node or in a finished game.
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
        """Return the action masks of the states at `indices`, as an `[n, actions]` array.

        A row is all zeros at a chance node or in a finished game.
        """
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
        """Return an `[n]` array that is true where a game at `indices` is over or truncated."""
        over: NDArray[np.bool_] = self.current_player(indices) == TERMINAL
        return over

    def is_truncated(self, indices: Indices = None) -> NDArray[np.bool_]:
        """Return an `[n]` array that is true where a game at `indices` was truncated."""
        return self._status(indices)[1]

    def returns(self, indices: Indices = None) -> NDArray[np.float64]:
        """Return each seat's total reward so far at `indices`, as an `[n, players]` array."""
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
