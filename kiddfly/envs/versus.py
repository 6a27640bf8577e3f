"""Games of one learner against opponents: what Gymnasium's Env and VectorEnv share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine import play
from kiddfly.engine.bits import fill_bytes
from kiddfly.engine.kernels import (
    Flags,
    FloatRows,
    IntegerRows,
    Integers,
    Masks,
    Nodes,
    Seeds,
    States,
    Tables,
    Views,
    kernel,
    plug_in,
)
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
from kiddfly.engine.streams import checked_seed, draw, next_seed
from kiddfly.envs.aec import ON_ILLEGAL
from kiddfly.envs.logbook import Logbook
from kiddfly.errors import IllegalActionError, IllegalInBatchError, InputError
from kiddfly.game import Game
from kiddfly.policies.bot import Bot
from kiddfly.policies.decisions import Decisions, Policy
from kiddfly.policies.names import load_policy, name_of
from kiddfly.state import State
from kiddfly.state_batch import MAX_STATES, StateBatch, gather_states
from kiddfly.support.arrays import byte_rows
from kiddfly.support.checks import one_of, whole_number

_RANDOM_SEAT = -1
_MAX_DEALS = 100
_PLAIN_ARRAYS = ("seats", "players", "scores", "truncated", "forfeited", "_returns", "_paid")


def _play_until_asked(
    states: States,
    tables: Tables,
    slots: Slots,
    commands: Integers,
    fixed_seat: int,
    seats: Integers,
    players: Integers,
    seeds: Seeds,
    returns: FloatRows,
    truncated: Flags,
    scores: IntegerRows,
    views: Views,
    masks: Masks,
    effort: int,
    scratch: States,
    nodes: Nodes,
) -> None:
    """Play each game on until it is over, or the learner or a Python opponent is to move."""
    table = tables[0]
    for index in range(len(states)):
        state, slot, action = states[index], slots[index], commands[index]
        if action == CARRY_ON:
            continue
        if action < 0:
            begin_episode(state, table, slot, action)
            seat, slot.opponents = draw(slot.opponents, returns.shape[1])
            seats[index] = seat if fixed_seat == _RANDOM_SEAT else fixed_seat
        while True:
            if action >= 0:
                rules.apply_action(state, table, action)
            slot.chance = play.resolve_chance(state, table, slot.chance)
            player = rules.current_player(state)
            if player == TERMINAL or player == seats[index]:
                break
            seeds[index], slot.opponents = next_seed(slot.opponents)
            action = plug_in.choose(state, table, seeds[index], effort, scratch, nodes)
            if action < 0:
                break
        players[index] = player
        truncated[index] = rules.is_truncated(state)
        play.write_returns(state, table, returns[index])
        rules.observe(state, table, seats[index], views[index])
        play.write_mask(state, table, masks[index])
        if player == TERMINAL:
            rules.scores(state, table, scores[index])
            fill_bytes(masks[index], 1)


class Versus:
    """Its arrays are buffers with a row for each game, from the learner's point of view."""

    def __init__(
        self,
        game: Game,
        count: int,
        opponent: str | Policy,
        seat: int | str,
        on_illegal: str,
        record: bool,
    ) -> None:
        self._settings = (game, count, opponent, seat, on_illegal, record)
        self.game = game
        count = whole_number("num_envs", count, 1, MAX_STATES)
        self.forfeits = one_of("on_illegal", on_illegal, ON_ILLEGAL) == "forfeit"
        self._fixed_seat = (
            _RANDOM_SEAT
            if isinstance(seat, str) and seat == "random"
            else whole_number('seat, unless "random",', seat, 0, game.num_players - 1)
        )
        self._opponent, self._opponent_name = load_policy(opponent, game), name_of(opponent)
        self.logbook = Logbook(count) if record else None
        # To be recorded, a bot's moves must pass through Python. They are the same moves.
        bot = Bot("python", "deferred")
        if isinstance(self._opponent, Bot) and not record:
            bot = self._opponent
        self._module, self._workspace = bot.module, bot.workspace(game)
        self._may_fail = bot is not self._opponent

        self.has_begun = False
        self.states = StateBatch(game, np.zeros(count, game._rules.state_dtype))
        self._slots = np.zeros(count, SLOT)
        self._seeds = np.zeros(count, np.uint64)
        self._returns, self._paid = np.zeros((count, game.num_players)), np.zeros(count)
        self.seats, self.players = np.zeros(count, np.int64), np.zeros(count, np.int64)
        self.scores = np.zeros((count, game.num_players), np.int64)
        self.truncated, self.forfeited = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        self._views = np.zeros(count, game._rules.view_dtype)
        self._masks = np.zeros(count, game._rules.mask_dtype)
        self.observations, self.masks = byte_rows(self._views), byte_rows(self._masks)
        self._everyone = np.arange(count, dtype=np.int64)

    @property
    def over(self) -> NDArray[np.bool_]:
        over: NDArray[np.bool_] = self.players == TERMINAL
        return over

    def require_reset(self) -> None:
        if not self.has_begun:
            raise RuntimeError("call reset() first")

    def state(self, index: int) -> State:
        self.require_reset()
        state = self.states[index]
        state._forfeiter = int(self.seats[index]) if self.forfeited[index] else None
        return state

    @contextmanager
    def all_or_nothing(self, *, always: bool = False) -> Iterator[None]:
        """An opponent in Python can fail halfway through a step, and so can any reset; the games
        are then put back.
        """
        names = (*_PLAIN_ARRAYS, "_slots", "observations", "masks")
        arrays = [self.states._rows, *(getattr(self, name) for name in names)]
        kept = [(array, array.copy()) for array in arrays] if always or self._may_fail else []
        logbook = self.logbook and self.logbook.copy()
        try:
            yield
        except BaseException:
            self.logbook = logbook
            for array, copy in kept:
                array[...] = copy
            raise

    def reset(
        self, chosen: NDArray[np.int64], seeds: list[int | None] | None = None, position: Any = None
    ) -> None:
        """`seeds` has one for each chosen game, or None to go on to its next episode."""
        starts = None if position is None else gather_states(self.game, position).take()
        if starts is not None:
            starts._starts(len(chosen))
        if seeds is not None:
            fresh = {
                index: checked_seed(seed)
                for index, seed in zip(chosen.tolist(), seeds, strict=True)
                if seed is not None or not self.has_begun
            }
            reseed(self._slots, list(fresh), np.array(list(fresh.values()), np.uint64))
        self._paid[chosen], self.forfeited[chosen] = 0, False
        waiting = np.ones(len(chosen), np.bool_)
        earlier = self.logbook and self.logbook.copy()
        # Gymnasium cannot show an episode that ends before the learner's first move.
        for _ in range(_MAX_DEALS):
            commands = np.full(len(self.states), CARRY_ON, np.int64)
            commands[chosen[waiting]] = NEW_GAME if starts is None else FROM_POSITION
            if starts is not None:
                rows = starts._rows if len(starts) == 1 else starts._rows[waiting]
                self.states._rows[chosen[waiting]] = rows
            self._play(commands)
            waiting = self.over[chosen]
            if not waiting.any():
                self.has_begun = True
                if self.logbook and earlier:  # and not a game that was dealt again
                    for index in chosen.tolist():
                        self.logbook.previous[index] = earlier.current[index]
                return
        raise InputError(f"{_MAX_DEALS} games in a row ended before the learner's first move")

    def step(self, actions: NDArray[np.int64], live: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Play the learner's action in the live games, and return its rewards."""
        in_range = (actions >= 0) & (actions < self.masks.shape[1])
        allowed = in_range & (self.masks[self._everyone, actions * in_range] != 0)
        offenders = np.flatnonzero(live & ~allowed)
        if offenders.size and not self.forfeits:
            complaint = self.states[offenders[0]]._illegal(actions[offenders[0]])
            raise IllegalInBatchError(int(offenders[0]), str(complaint))
        self._play(np.where(live & allowed, actions, CARRY_ON))
        for index in offenders.tolist():
            if self.logbook is not None:
                self.logbook.add(index, None)
            self.forfeited[index], self.players[index], self.masks[index] = True, TERMINAL, 1
            self.scores[index] = self.state(index).scores()
            self._returns[index] = self.state(index).returns()
        earned = self._returns[self._everyone, self.seats]
        rewards: NDArray[np.float64] = np.where(live, earned - self._paid, 0.0)
        self._paid += rewards
        return rewards

    def _play(self, commands: NDArray[np.int64]) -> None:
        run: Any = kernel(self.game._rules, _play_until_asked, threads=True, plug_in=self._module)
        while True:
            if self.logbook is not None:
                self.logbook.note(commands, self._slots, self.states)
            run(
                *(self.states._records, self.game._tables, self._slots, commands),
                *(self._fixed_seat, self.seats, self.players, self._seeds, self._returns),
                *(self.truncated, self.scores, self._views, self._masks, *self._workspace),
            )
            if not self._may_fail:
                return
            asked = np.flatnonzero((self.players != self.seats) & ~self.over)
            if not asked.size:
                return
            answers = self._opponent(Decisions(self.states.take(asked), self._seeds[asked], asked))
            commands = np.full(len(self.states), CARRY_ON, np.int64)
            try:
                commands[asked] = self.states._legal(answers, asked)
            except IllegalActionError as error:
                raise IllegalActionError(f"the opponent {self._opponent_name}: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {
            "settings": self._settings,
            "states": self.states if self.has_begun else None,
            "logbook": self.logbook,
            "slots": slots_to_data(self._slots),
            **{name.lstrip("_"): getattr(self, name).tolist() for name in _PLAIN_ARRAYS},
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Versus.__init__(self, *saved["settings"])
        if saved["states"] is None:
            return
        self.has_begun, self.logbook = True, saved["logbook"]
        self.states._rows[:] = saved["states"]._rows
        self._slots[:] = slots_from_data(saved["slots"])
        for name in _PLAIN_ARRAYS:
            getattr(self, name)[:] = saved[name.lstrip("_")]
        self.observations[:] = self.states.observe(player=self.seats)
        self.masks[:] = self.states.legal_actions_mask() | self.over[:, None]
