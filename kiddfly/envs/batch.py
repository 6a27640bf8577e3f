"""Thousands of games stepped by one compiled call."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.engine import play
from kiddfly.engine.bits import copy_past_cache, fill_bytes, finish_copies, spare_like
from kiddfly.engine.kernels import Flags, FloatRows, Integers, Masks, States, Tables, Views
from kiddfly.engine.rules import TERMINAL, rules
from kiddfly.engine.slots import (
    CARRY_ON,
    FROM_POSITION,
    NEW_GAME,
    SLOT,
    Slots,
    begin_episode,
    reseed,
    slots_from_data,
    slots_to_data,
)
from kiddfly.engine.streams import checked_seed
from kiddfly.envs.logbook import Logbook, record_from
from kiddfly.errors import InputError
from kiddfly.game import Game, as_game
from kiddfly.records import GameRecord
from kiddfly.state import State
from kiddfly.state_batch import MAX_STATES, StateBatch, gather_states
from kiddfly.support.arrays import CACHE_LINE, aligned_records, byte_rows, chosen_indices
from kiddfly.support.checks import whole_number
from kiddfly.support.parallel import SplitCall

_CACHE_BYTES = 2_000_000  # more observations than this do not stay in a core's cache


class BatchStep(NamedTuple):
    """Where a game has just ended, the first three belong to the next game in its place."""

    observation: NDArray[np.int8]
    """[num_envs, size], from the seat of the player to move."""
    action_mask: NDArray[np.int8]
    player: NDArray[np.int64]
    rewards: NDArray[np.float64]
    """[num_envs, players], by absolute seat."""
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    final_observation: NDArray[np.int8]
    """[num_envs, players, size]: every seat's last observation, and zeros where no game ended."""


@dataclass(frozen=True, eq=False)
class SavedBatch:
    """From `BatchEnv.save`: the positions and the random streams. It can be pickled."""

    _states: StateBatch
    _slots: dict[str, list[int]]
    _paid: list[list[float]]
    _logbook: Logbook | None


def _advance(
    states: States,
    tables: Tables,
    slots: Slots,
    paid: FloatRows,
    commands: Integers,
    views: Views,
    masks: Masks,
    players: Integers,
    rewards: FloatRows,
    terminated: Flags,
    truncated: Flags,
    final_views: Views,
    bypasses_cache: bool,
    start: int,
    stop: int,
) -> None:
    table, seats = tables[0], paid.shape[1]
    draft = spare_like(views[0])
    fill_bytes(rewards[start:stop], 0)
    for index in range(start, stop):
        state, slot, command = states[index], slots[index], commands[index]
        if terminated[index] | truncated[index]:  # left from the last use of these buffers
            terminated[index] = truncated[index] = False
            for seat in range(seats):
                fill_bytes(final_views[index * seats + seat], 0)
        if command >= 0:
            rules.apply_action(state, table, command)
        has_ended = False
        while True:
            if command in (NEW_GAME, FROM_POSITION):
                begin_episode(state, table, slot, command)
                fill_bytes(paid[index], 0)
            slot.chance = play.resolve_chance(state, table, slot.chance)
            player = rules.current_player(state)
            is_due = player == TERMINAL or (command >= 0 and rules.pays_early(table))
            if is_due and not has_ended:
                play.pay_rewards(state, table, paid[index], rewards[index])
            if player != TERMINAL:
                break
            if not has_ended:
                has_ended = True
                truncated[index] = rules.is_truncated(state)
                terminated[index] = not truncated[index]
                for seat in range(seats):
                    rules.observe(state, table, seat, final_views[index * seats + seat])
            command = NEW_GAME
        players[index] = player
        rules.observe(state, table, player, draft if bypasses_cache else views[index])
        if bypasses_cache:
            copy_past_cache(views[index], draft)
        play.write_mask(state, table, masks[index])
    finish_copies()


def _sample_actions(states: States, tables: Tables, slots: Slots, actions: Integers) -> None:
    for index in range(len(states)):
        slot = slots[index]
        actions[index], slot.choices = play.random_action(states[index], tables[0], slot.choices)


class BatchEnv:
    """`num_envs` games, each of which starts again when it ends.

    The games in place i depend only on the seed, on i and on the actions. With `copy=False`, every
    call writes over the arrays that the last one returned.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 4096,
        seed: int | None = 0,
        threads: int = 1,
        copy: bool = True,
        *,
        record: bool = False,
    ) -> None:
        self._game = game = as_game(game)
        count = whole_number("num_envs", num_envs, 1, MAX_STATES)
        self._workers = SplitCall(threads)
        self._states = StateBatch(game, np.zeros(count, game._rules.state_dtype))
        self._everyone = np.arange(count, dtype=np.int64)
        self._slots = np.zeros(count, SLOT)
        self._slots["game_index"] = self._everyone
        reseed(self._slots, ..., checked_seed(seed))
        self._paid = np.zeros((count, game.num_players))
        size = game._rules.view_dtype.itemsize
        self._bypasses_cache = not copy and size % CACHE_LINE == 0 and count * size > _CACHE_BYTES
        self._buffers = None if copy else self._new_buffers()
        if self._buffers is not None:
            # Touch the final observations' pages now, rather than one at a time as games end.
            byte_rows(self._buffers[-1]).fill(0)
        self._has_begun = False
        self._logbook = Logbook(count) if record else None
        # Kernels run without the GIL, so another thread could change a game after it was checked.
        self._lock = threading.RLock()

    @property
    def game(self) -> Game:
        return self._game

    @property
    def num_envs(self) -> int:
        return len(self._states)

    @property
    def states(self) -> StateBatch:
        """A copy of the positions."""
        self._require_reset()
        return self._states.take()

    def _require_reset(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() for the whole batch first")

    def _new_buffers(self) -> tuple[Any, ...]:
        count, seats, rules = self.num_envs, self._game.num_players, self._game._rules
        allocate = aligned_records if self._bypasses_cache else np.empty
        return (
            allocate(count, rules.view_dtype),
            np.empty(count, rules.mask_dtype),
            np.empty(count, np.int64),
            np.empty((count, seats)),
            np.zeros(count, np.bool_),
            np.zeros(count, np.bool_),
            np.zeros(count * seats, rules.view_dtype),
        )

    def _advance(self, commands: NDArray[np.int64]) -> BatchStep:
        advance = self._game._kernel(_advance, threads=True)
        buffers = self._buffers or self._new_buffers()
        inputs = (self._states._records, self._game._tables, self._slots, self._paid, commands)
        if self._logbook is not None:
            self._logbook.note(commands, self._slots, self._states)
        arguments: tuple[Any, ...] = (*inputs, *buffers, self._bypasses_cache)
        self._workers.run(lambda *span: advance(*arguments, *span), self.num_envs)
        views, masks, *plain, final_views = buffers
        # Views, so that reshaping what was returned cannot change what the kernel is given.
        player, rewards, terminated, truncated = (array[...] for array in plain)
        if self._logbook is not None:
            for index in np.flatnonzero(terminated | truncated).tolist():
                slot = self._slots[index]
                self._logbook.begin(index, slot, int(slot["episodes"]) - 1)
        final = byte_rows(final_views).reshape(*rewards.shape, -1)
        return BatchStep(
            byte_rows(views), byte_rows(masks), player, rewards, terminated, truncated, final
        )

    def reset(
        self,
        seed: int | None = None,
        where: ArrayLike | None = None,
        states: StateBatch | Iterable[State | str] | State | str | None = None,
    ) -> BatchStep:
        """Start new games everywhere, or in the places `where` (a mask or indices).

        Without `seed`, each place goes on to its next episode. `states` gives the positions to
        start from: one for each of those places, or one for all.
        """
        with self._lock:
            chosen = chosen_indices("where", where, self.num_envs, distinct=True)
            if len(chosen) < self.num_envs:
                self._require_reset()
            new_seed = None if seed is None else checked_seed(seed)
            commands = np.full(self.num_envs, CARRY_ON, np.int64)
            commands[chosen] = NEW_GAME if states is None else FROM_POSITION
            self._game._kernel(_advance, threads=True)  # a Ctrl-C while compiling changes nothing
            if states is not None:
                self._states._rows[chosen] = gather_states(self._game, states)._starts(len(chosen))
            if new_seed is not None:
                reseed(self._slots, chosen, new_seed)
            step = self._advance(commands)
            self._has_begun = True
            return step

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play one action in every game. If any is illegal, this raises and no game changes."""
        with self._lock:
            self._require_reset()
            return self._advance(self._states._legal(actions, self._everyone))

    def observe(self) -> BatchStep:
        """The decisions that are waiting, with no rewards and no endings."""
        with self._lock:
            self._require_reset()
            return self._advance(np.full(self.num_envs, CARRY_ON, np.int64))

    def random_actions(self) -> NDArray[np.int64]:
        """A uniformly random legal action for every game. It does not disturb the dice."""
        with self._lock:
            self._require_reset()
            sample = self._game._kernel(_sample_actions, threads=True)
            actions = np.empty(self.num_envs, np.int64)
            sample(self._states._records, self._game._tables, self._slots, actions)
            return actions

    def game_record(self, index: int, *, previous: bool = False) -> GameRecord:
        """A place's episode so far, or the one that ended last. It needs `record=True`."""
        return record_from(self._logbook, self._game, index, previous)

    def save(self) -> SavedBatch:
        with self._lock:
            logbook = self._logbook and self._logbook.copy()
            return SavedBatch(self.states, slots_to_data(self._slots), self._paid.tolist(), logbook)

    def restore(self, saved: SavedBatch) -> BatchStep:
        """Go back to what `save` returned, from this batch or one of the same game and size."""
        with self._lock:
            self._load(saved)
            return self.observe()

    def _load(self, saved: SavedBatch) -> None:
        if not isinstance(saved, SavedBatch):
            raise InputError(f"restore takes what save returned, not {type(saved).__name__}")
        states = gather_states(self._game, saved._states)
        if len(states) != self.num_envs:
            raise InputError(f"{len(states)} games were saved, but this batch has {self.num_envs}")
        self._states._rows[:] = states._rows
        self._slots[:] = slots_from_data(saved._slots)
        self._paid[:] = saved._paid
        if self._logbook is not None:
            self._logbook = (saved._logbook or Logbook(self.num_envs)).copy()
        self._has_begun = True

    def close(self) -> None:
        """Stop the threads. They start again if needed."""
        self._workers.close()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "game": self._game,
            "num_envs": self.num_envs,
            "seed": int(self._slots["seed"][0]),
            "threads": self._workers.threads,
            "copy": self._buffers is None,
            "record": self._logbook is not None,
            "saved": self.save() if self._has_begun else None,
        }

    def __setstate__(self, settings: dict[str, Any]) -> None:
        saved = settings.pop("saved")
        BatchEnv.__init__(self, **settings)
        if saved is not None:
            self._load(saved)
