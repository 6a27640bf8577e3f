"""The one owner of running games: their positions, random streams, rewards, buffers and log."""

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kiddfly.core.game import (
    MAX_STATES,
    Game,
    Places,
    Pool,
    State,
    StateBatch,
    as_state,
    gather_states,
    illegal_action,
)
from kiddfly.core.logbook import Log, Logbook, NewDice, SavedBatch, log_of
from kiddfly.core.records import GameRecord
from kiddfly.engine import batch, stepper, uniform
from kiddfly.engine.kernels import kernel, shared_kernel
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.stepper import FORFEIT, FROM_POSITION, LOOK, NEW_GAME, Report, Slots, Style
from kiddfly.engine.streams import drawn_places, episode_streams
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.support.arrays import (
    INT64,
    action_array,
    byte_rows,
    copy_records,
    empty_records,
    take_records,
)
from kiddfly.support.checks import whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.parallel import SplitCall
from kiddfly.support.pickling import Pickled

Indices = NDArray[np.int64]
"""Different slots, which the caller has checked."""
Step = Callable[[Report, Indices, NDArray[np.int64]], bool]
"""It carries out a command in each of those, and says whether anyone was paid."""

_SAMPLE_GAMES, _SAMPLE_STEPS = 64, 2000
_FEW = 32  # games, whose step is over sooner than another thread would give the GIL back
_NO_WORK = uniform.Workspace()


class Episodes(Pickled):
    """`count` slots, each of which plays episode after episode of games drawn from `pool`.

    An episode that starts from a position plays that position's game. `report` shows each slot's
    last step, and `style` has the fields of a `Style`. A subclass keeps its own arguments in
    `_settings`.
    """

    _step: Step
    _sample: Callable[[Indices, Indices], None] | None = None
    _first_illegal: Callable[[Indices, Indices], int] | None = None

    def __init__(
        self, pool: Sequence[Game], count: int, threads: int = 1, record: bool = False, **style: Any
    ) -> None:
        self._settings = dict(pool=pool, count=count, threads=threads, record=record, **style)
        self.pool, self.style = Pool(pool), Style(**style)
        count = whole_number("num_envs", count, 1, MAX_STATES)
        self.everyone = np.arange(count, dtype=np.int64)
        states, slots = self.pool.blank_states(count), np.zeros(count, stepper.SLOT)
        self._rules, self._num_scores = self.pool.rules, self.pool[0].internal.num_scores
        paid = np.zeros((count, pool[0].num_players))
        legal = np.zeros(count, self._rules.legal_dtype)
        self.games = Slots(states, slots, paid, self.pool.tables, legal)
        self.renew_report()
        self.has_begun = False
        self.logbook = Logbook([None] * count, [None] * count) if record else None
        self.threads = SplitCall(threads)
        # Kernels run without the GIL, so another thread could change a game after it was checked.
        self.lock = threading.RLock()

    def renew_report(self) -> None:
        """Leave the last report's arrays to whoever has them. Step every slot next."""
        rules, shape = self._rules, self.games.paid.shape
        count, restarting = shape[0], shape[0] * self.style.restarts
        self.report = Report(
            empty_records(count, rules.view_dtype),
            empty_records(count, rules.mask_dtype),
            np.empty(count, np.int64),
            np.zeros(shape),
            np.zeros(count, np.bool_),
            np.zeros(count, np.bool_),
            empty_records(restarting, rules.state_dtype),
            np.zeros(restarting, np.int64),
            np.zeros((count - restarting, self._num_scores), np.int64),
        )

    def require_reset(self) -> None:
        if not self.has_begun:
            raise RuntimeError(f"call reset(){' for the whole batch' * self.style.restarts} first")

    def deal(self, chosen: Indices, seed: ArrayLike, game_index: ArrayLike | None = None) -> None:
        """Have the next episode of these slots be the first of this seed and game index."""
        slots = self.games.slots
        slots["seed"][chosen], slots["episodes"][chosen] = seed, 0
        if game_index is not None:
            slots["game_index"][chosen] = game_index

    def reseed(self, chosen: Indices, seeds: NDArray[np.uint64]) -> None:
        """Have the rest of these slots' episodes, and those that follow, go by new seeds."""
        slots = self.games.slots
        slots["seed"][chosen], slots["episodes"][chosen] = seeds, 1
        with np.errstate(over="ignore"):  # streams wrap round on purpose
            streams = episode_streams(seeds, slots["game_index"][chosen], np.zeros_like(chosen))
        slots["chance"][chosen], slots["choices"][chosen], slots["opponents"][chosen] = streams
        if self.logbook is not None:
            for index, stream in zip(chosen.tolist(), streams[0].tolist(), strict=True):
                self.logbook.add(index, NewDice(stream))

    def start(self, chosen: Indices, seed: int | None = None, positions: Any = None) -> bool:
        """Begin the next episode, or the first of a new `seed`.

        `positions` are where to start from: one for each slot, or one for all.
        """
        starts = None if positions is None else starting_states(self.pool, positions, len(chosen))
        if not self.has_begun:
            self._compile()  # first, so that a Ctrl-C meanwhile changes nothing
        if starts is not None:
            self.games.legal["words"][chosen] = 0  # in case of a Ctrl-C before they are found again
            byte_rows(self.games.states)[chosen] = byte_rows(starts.records)
            self.games.slots["forfeited"][chosen] = False
            self.games.slots["table"][chosen] = starts.pool_index
        if seed is not None:
            self.deal(chosen, seed)
        self.has_begun = True
        return self._tell(chosen, NEW_GAME if starts is None else FROM_POSITION)

    def look(self, chosen: Indices) -> None:
        """Report the waiting decisions again, with no rewards."""
        self._tell(chosen, LOOK)

    def forfeit(self, chosen: Indices) -> None:
        """End these games against the players who are to move."""
        offenders = self.report.players[chosen].tolist()
        self._tell(chosen, FORFEIT)
        for index, offender in zip(chosen.tolist(), offenders, strict=True):
            game = self.pool[self.games.slots["table"][index]]
            so_far = self.games.paid[index, offender]
            self.report.rewards[index] += game.internal.forfeit_rewards(offender, so_far)

    def _tell(self, chosen: Indices, command: int) -> bool:
        (commands := np.empty(len(chosen), INT64)).fill(command)  # `np.full` takes thrice as long
        return self.play(chosen, commands)

    def play(self, chosen: Indices, commands: NDArray[np.int64]) -> bool:
        """Play actions that are known to be legal, and say whether anyone was paid."""
        if self.logbook is None:
            return self._step(self.report, chosen, commands)
        for index, command in zip(chosen.tolist(), commands.tolist(), strict=True):
            if command >= 0 or command == FORFEIT:
                self.logbook.add(index, None if command == FORFEIT else command)
            elif command != LOOK:
                start = self.state(index) if command == FROM_POSITION else None
                self.logbook.begin(index, self._new_log(index, start))
        paid = self._step(self.report, chosen, commands)
        if self.style.restarts:
            for index in chosen[(self.report.terminated | self.report.truncated)[chosen]].tolist():
                self.logbook.begin(index, self._new_log(index, None, has_begun=True))
        return paid

    def bound_play(self, chosen: Indices, commands: NDArray[np.int64]) -> Callable[[], bool]:
        """`play` with these arrays, to call again and again. It lasts until `renew_report`."""
        if self.logbook is not None:
            return partial(self.play, chosen, commands)
        return partial(self._step, self.report, chosen, commands)

    def _new_log(self, index: int, start: State | None, has_begun: bool = False) -> Log:
        slot = dict(zip(stepper.SLOT.names or (), self.games.slots[index].item(), strict=True))
        seed, game_index, episode = slot["seed"], slot["game_index"], slot["episodes"] - has_begun
        if len(self.pool) > 1 and start is None and not has_begun:
            slot["table"] = drawn_places(seed, game_index, episode, len(self.pool)).item()
        return Log(seed, game_index, episode, start, table=slot["table"])

    def _compile(self) -> None:
        """This is no cached_property, since one of those slows every attribute of its object."""
        self._step = self._step_with(self.style)

    def _step_with(
        self, style: Style, bot: ModuleType = uniform, work: Any = _NO_WORK, model: Any = None
    ) -> Step:
        is_long = len(self.everyone) > _FEW or bot is not uniform
        compiled = kernel(self._rules, batch.step, threads=is_long, plug_in=bot, model=model)
        step = partial(compiled, self.games, style, work)
        return step if self.threads.count == 1 else partial(self._step_in_threads, step)

    def _step_in_threads(self, step: Step, report: Report, chosen: Indices, commands: Any) -> bool:
        return any(self.threads.run(lambda at: step(report, chosen[at], commands[at]), len(chosen)))

    def checked(self, chosen: Indices, actions: Any) -> NDArray[np.int64]:
        """The actions as a new array, if all are legal."""
        numbers = action_array(actions, len(chosen))
        if self._first_illegal is None:
            self._first_illegal = partial(self.pool.kernel(batch.first_illegal), self.games.legal)
        if (row := self._first_illegal(chosen, numbers)) >= 0:
            complaint = illegal_action(self.state(chosen[row]), np.asarray(actions)[row])
            raise IllegalInBatchError(int(chosen[row]), str(complaint))
        return numbers

    def random_actions(self, chosen: Indices) -> NDArray[np.int64]:
        """For slots in which a player is to move. It does not disturb the dice."""
        if self._sample is None:
            sample = self.pool.kernel(batch.sample_actions)
            self._sample = partial(sample, self.games.legal, self.games.slots)
        self._sample(chosen, actions := np.empty(len(chosen), INT64))
        return actions

    def draws(self, chosen: Indices, purpose: int, count: int, ahead: int = 0) -> NDArray[np.int64]:
        """A number in range(count) for each slot's episode, or that so many `ahead` of it."""
        draw, drawn = shared_kernel(batch.draw_for_episodes), np.empty(len(chosen), INT64)
        draw(self.games.slots, chosen, ahead, purpose, count, drawn)
        return drawn

    def play_at_random(self, decisions: ArrayLike) -> None:
        """Make so many random decisions, in all games or in each, or as many as one has left."""
        for made in itertools.count():
            live = np.flatnonzero((self.report.players != TERMINAL) & np.less(made, decisions))
            if not live.size:
                return
            checkpoint()
            self.play(live, self.random_actions(live))

    def state(self, index: int) -> State:
        """A copy of one position."""
        self.require_reset()
        slot, records = self.games.slots[index], copy_records(self.games.states[index : index + 1])
        state = State(self.pool[slot["table"]], records)
        return State(state.game, records, state.current_player()) if slot["forfeited"] else state

    def states(self, chosen: Indices) -> StateBatch:
        """Copies of the positions."""
        self.require_reset()
        return StateBatch(self.pool, take_records(self.games.states, chosen), self.places(chosen))

    def places(self, chosen: Indices) -> Places:
        """Which game of the pool each of these slots is playing."""
        self.require_reset()
        places: Places = self.games.slots["table"][chosen].astype(np.int64)
        return places

    def record(self, index: int, previous: bool = False) -> GameRecord:
        if self.logbook is None:
            raise InputError("nothing was recorded: make the environment with record=True")
        index = whole_number("index", index, 0, len(self.everyone) - 1)
        log = log_of((self.logbook.previous if previous else self.logbook.current)[index])
        if log is None:
            earlier = "earlier " * previous
            raise InputError(f"no {earlier}episode has been recorded at index {index}")
        return log.to_record(self.pool[log.table])

    def save(self) -> SavedBatch:
        states, slots, paid, *_ = self.games
        with self.lock:
            records = copy_records(states), copy_records(slots)
            sums = paid.copy(), self.report.rewards.copy()
            return SavedBatch(self.pool, *records, *sums, self.logbook and self.logbook.copy())

    def restore(self, saved: SavedBatch) -> None:
        if (pool := Pool(saved.pool)) != self.pool:
            raise InputError(f"the states belong to {pool.in_contrast_to(self.pool)}")
        if len(saved.slots) != (count := len(self.everyone)):
            raise InputError(f"{len(saved.slots)} games were saved, but this batch has {count}")
        pool.checked_places(saved.slots["table"], count)
        if has_begun := bool(saved.slots["episodes"].all()):
            self._compile()  # first, so that a Ctrl-C meanwhile changes nothing
        self.games.legal["words"] = 0  # as in `start`
        for own, kept in zip(self.games, (saved.states, saved.slots, saved.paid), strict=False):
            own.view(np.uint8)[:] = kept.view(np.uint8)
        if self.logbook is not None:
            self.logbook = (saved.logbook or Logbook([None] * count, [None] * count)).copy()
        self.has_begun = has_begun
        if has_begun:
            self.look(self.everyone)
            self.report.rewards[:] = saved.rewards

    def _to_pickle(self) -> dict[str, Any]:
        return {"settings": self._settings, "saved": self.save()}

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        type(self).__init__(self, **contents["settings"])
        self.restore(contents["saved"])


def first_episodes(
    pool: Sequence[Game], seed: int, game_indices: Any, positions: Any = None, **settings: Any
) -> Episodes:
    """A slot for each of the `game_indices`, in which the first episode of the `seed` has begun."""
    episodes = Episodes(pool, len(game_indices), **settings)
    episodes.deal(episodes.everyone, seed, game_indices)
    episodes.start(episodes.everyone, positions=positions)
    return episodes


def starting_state(game: Game, position: State | str) -> State:
    if (state := as_state(game, position)).is_terminal():
        raise InputError(f"cannot start from a game that is over: {state}")
    return state


def starting_states(pool: Pool, positions: Any, count: int) -> StateBatch:
    """Positions from which `count` episodes can begin: one for each, or one for all."""
    states = gather_states(pool, positions)
    if len(states) not in (1, count):
        raise InputError(f"{len(states)} states cannot start {count} games")
    if (over := np.flatnonzero(states.is_terminal())).size:
        raise InputError(f"cannot start from a game that is over: state {over[0]}")
    return states


@lru_cache(maxsize=64)
def sampled_returns(game: Game) -> NDArray[np.float64]:
    """Those of a fixed sample of random games."""
    sample = first_episodes([game], 0, np.arange(_SAMPLE_GAMES))
    sample.play_at_random(_SAMPLE_STEPS)
    return sample.states(sample.everyone).returns()


@lru_cache(maxsize=64)
def typical_return(game: Game) -> float:
    """The root mean square of the returns in a fixed sample of random play, if any is not 0."""
    returns = sampled_returns(game)
    paying = returns[returns.any(axis=1)]
    return math.sqrt(np.mean(paying**2)) if paying.size else 1.0
