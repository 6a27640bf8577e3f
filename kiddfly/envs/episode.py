"""One game in play, with its chance stream: what the single-game adapters share."""

from typing import Annotated, Any

import numpy as np

from kiddfly.engine import play
from kiddfly.engine.bits import fill_bytes
from kiddfly.engine.kernels import Floats, Masks, States, Tables, Views, array_of
from kiddfly.engine.rules import record_dtype, rules
from kiddfly.engine.streams import FOR_CHANCE, checked_seed, episode_stream
from kiddfly.errors import InputError, as_integer
from kiddfly.game import Game
from kiddfly.state import State, copy_records, forfeit_rewards

_DICE = record_dtype(("seed", np.uint64), ("episode", np.int64), ("stream", np.uint64))
Dice = Annotated[Any, array_of(_DICE)]

# What `_advance` can be asked to do in place of an action.
_NEW_GAME, _FROM_POSITION = -1, -2
_ILLEGAL = -1000


def _advance(
    states: States,
    tables: Tables,
    dice: Dice,
    paid: Floats,
    rewards: Floats,
    views: Views,
    masks: Masks,
    action: int,
) -> int:
    """Play on to the next decision. Returns twice the seat to move, plus 1 if anyone was paid.

    Starting and stepping are one kernel so that the rules are compiled once.
    """
    state, table, source = states[0], tables[0], dice[0]
    if action < 0:
        source.stream = episode_stream(source.seed, 0, source.episode, FOR_CHANCE)
        fill_bytes(paid, 0)
        if action == _NEW_GAME:
            play.new_game(state, table)
    elif play.is_legal(state, table, action):
        rules.apply_action(state, table, action)
    else:
        return _ILLEGAL
    source.stream = play.resolve_chance(state, table, source.stream)
    player = rules.current_player(state)
    if player >= 0:
        rules.observe(state, table, player, views[0])
    play.write_mask(state, table, masks[0])
    return 2 * player + play.pay_rewards(state, table, paid, rewards)


class Episode:
    """`observation` and `mask` are buffers, valid for `player` until the next call."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.player: int | None = None
        self.was_paid = False
        self.rewards = np.zeros(game.num_players)
        self._paid = np.zeros(game.num_players)
        self._records = np.zeros(1, game._rules.state_dtype)
        self._dice = np.zeros(1, _DICE)
        self._views = np.zeros(1, game._rules.view_dtype)
        self._masks = np.zeros(1, game._rules.mask_dtype)
        self.observation = self._views.view(np.int8)
        self.mask = self._masks.view(np.int8)
        self._seed: int | None = None
        self._number = 0
        self._forfeiter: int | None = None
        self._num_actions = game.num_distinct_actions()
        self._kernel: Any = None
        self._arguments = (
            self._records,
            game._tables,
            self._dice,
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
        if seed is not None or self._seed is None:
            self._seed, self._number = checked_seed(seed), 0
        else:
            self._number += 1
        self._dice[0] = (self._seed, self._number, 0)
        self._forfeiter = None
        if state is not None:
            self._records.view(np.uint8)[:] = state._records.view(np.uint8)
        report = self._kernel(*self._arguments, _NEW_GAME if state is None else _FROM_POSITION)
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
        self.player, self.was_paid = report >> 1, report & 1
        return True

    def forfeit(self) -> None:
        assert self.player is not None
        self._forfeiter = self.player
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
        state = self.live_state()
        extra = self.game._definition.final_info(self._records[0])
        return {"ending": state.ending(), "scores": state.scores(), **extra}

    def __getstate__(self) -> dict[str, Any]:
        return {
            "game": self.game,
            "state": None if self.player is None else self.live_state().clone(),
            "dice": self._dice[0].item(),
            "paid": self._paid.tolist(),
            "rewards": self.rewards.tolist(),
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Episode.__init__(self, saved["game"])
        state = saved["state"]
        if state is None:
            return
        self._kernel = self.game._kernel(_advance)
        self._records.view(np.uint8)[:] = state._records.view(np.uint8)
        self._forfeiter = state._forfeiter
        self._dice[0] = saved["dice"]
        self._seed, self._number, _ = saved["dice"]
        self._paid[:], self.rewards[:] = saved["paid"], saved["rewards"]
        self.player = state.current_player()
        if not state.is_terminal():
            self.observation[:] = state.observation(self.player)
            self.mask[:] = state.legal_actions_mask()
