"""One game in play, with its chance stream: what the single-game adapters share."""

from typing import Any

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.bits import fill_bytes
from kiddfly.engine.kernels import Floats, Masks, States, Tables, Views
from kiddfly.engine.rules import rules
from kiddfly.engine.slots import (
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
from kiddfly.envs.logbook import Logbook
from kiddfly.errors import InputError
from kiddfly.game import Game
from kiddfly.state import State, forfeit_rewards
from kiddfly.support.arrays import copy_records
from kiddfly.support.checks import as_integer

_ILLEGAL = -1000


def _advance(
    states: States,
    tables: Tables,
    slots: Slots,
    paid: Floats,
    rewards: Floats,
    views: Views,
    masks: Masks,
    action: int,
) -> int:
    """Play on to the next decision. Returns twice the seat to move, plus 1 if anyone was paid.

    Starting and stepping are one kernel so that the rules are compiled once.
    """
    state, table, slot = states[0], tables[0], slots[0]
    if action < 0:
        begin_episode(state, table, slot, action)
        fill_bytes(paid, 0)
    elif play.is_legal(state, table, action):
        rules.apply_action(state, table, action)
    else:
        return _ILLEGAL
    slot.chance = play.resolve_chance(state, table, slot.chance)
    player = rules.current_player(state)
    if player >= 0:
        rules.observe(state, table, player, views[0])
    play.write_mask(state, table, masks[0])
    return 2 * player + play.pay_rewards(state, table, paid, rewards)


class Episode:
    """`observation` and `mask` are buffers, valid for `player` until the next call."""

    def __init__(self, game: Game, record: bool = False) -> None:
        self.game = game
        self.logbook = Logbook(1) if record else None
        self.player: int | None = None
        self.was_paid = False
        self.rewards = np.zeros(game.num_players)
        self._paid = np.zeros(game.num_players)
        self._records = np.zeros(1, game._rules.state_dtype)
        self._slots = np.zeros(1, SLOT)
        self._views = np.zeros(1, game._rules.view_dtype)
        self._masks = np.zeros(1, game._rules.mask_dtype)
        self.observation = self._views.view(np.int8)
        self.mask = self._masks.view(np.int8)
        self._forfeiter: int | None = None
        self._num_actions = game.num_distinct_actions()
        self._kernel: Any = None
        self._arguments = (
            self._records,
            game._tables,
            self._slots,
            self._paid,
            self.rewards,
            self._views,
            self._masks,
        )

    def start(self, seed: int | None, position: State | str | None) -> None:
        """Without a seed, this is the next episode of the last seed."""
        state = None if position is None else self.game._as_state(position)
        if state is not None and state.is_terminal():
            raise InputError(f"cannot start from a game that is over: {state}")
        self._kernel = self.game._kernel(_advance)
        if seed is not None or self.player is None:
            reseed(self._slots, 0, checked_seed(seed))
        self._forfeiter = None
        if self.logbook is not None:
            slot = self._slots[0]
            self.logbook.begin(0, slot, int(slot["episodes"]), state and state.clone())
        if state is not None:
            self._records.view(np.uint8)[:] = state._records.view(np.uint8)
        report = self._kernel(*self._arguments, NEW_GAME if state is None else FROM_POSITION)
        self.player, self.was_paid = report >> 1, report & 1

    def step(self, action: Any) -> bool:
        """Play the action if it is legal, and say whether it was."""
        if type(action) is not int:
            action = int(action) if type(action) is np.int64 else as_integer(action)
        if action is None or not 0 <= action < self._num_actions:
            return False
        report = self._kernel(*self._arguments, action)
        if report == _ILLEGAL:
            return False
        if self.logbook is not None:
            self.logbook.add(0, action)
        self.player, self.was_paid = report >> 1, report & 1
        return True

    def forfeit(self) -> None:
        assert self.player is not None
        self._forfeiter = self.player
        if self.logbook is not None:
            self.logbook.add(0, None)
        self.rewards[:] = forfeit_rewards(self.game.num_players, self.player)
        self.mask[:] = 0
        self.player, self.was_paid = self.live_state().current_player(), True

    def live_state(self) -> State:
        """A State over the episode's own record, for reading at once."""
        if self.player is None:
            raise RuntimeError("call reset() first")
        return State(self.game, self._records, self._forfeiter)

    def state(self) -> State:
        state = self.live_state()
        state._records = copy_records(self._records)
        state._earlier_returns = (state.returns() - self.rewards).tolist()
        return state

    def final_info(self) -> dict[str, Any]:
        scores = self.live_state().scores()
        return {"scores": scores, **self.game._definition.final_info(self._records[0])}

    def __getstate__(self) -> dict[str, Any]:
        return {
            "game": self.game,
            "logbook": self.logbook,
            "state": None if self.player is None else self.live_state().clone(),
            "slots": slots_to_data(self._slots),
            "paid": self._paid.tolist(),
            "rewards": self.rewards.tolist(),
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Episode.__init__(self, saved["game"])
        self.logbook, state = saved["logbook"], saved["state"]
        if state is None:
            return
        self._kernel = self.game._kernel(_advance)
        self._records.view(np.uint8)[:] = state._records.view(np.uint8)
        self._forfeiter = state._forfeiter
        self._slots[:] = slots_from_data(saved["slots"])
        self._paid[:], self.rewards[:] = saved["paid"], saved["rewards"]
        self.player = state.current_player()
        if not state.is_terminal():
            self.observation[:] = state.observation(self.player)
            self.mask[:] = state.legal_actions_mask()
