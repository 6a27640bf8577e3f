"""Games of one learner against opponents: what Gymnasium's Env and VectorEnv share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.episodes import Episodes, Indices, Step, starting_states
from kiddfly.core.game import MAX_STATES, Game, illegal_action
from kiddfly.core.loading import GameOrPool, as_pool
from kiddfly.engine.rules import TERMINAL
from kiddfly.engine.stepper import RANDOM_SEAT, Report
from kiddfly.engine.streams import checked_seed
from kiddfly.envs.keywords import MASK_ADVICE, checked_on_illegal
from kiddfly.errors import IllegalInBatchError, InputError
from kiddfly.policies.names import name_of
from kiddfly.policies.referee import OneOrMore, Opponent, Opponents, Referee, as_list, is_list
from kiddfly.support.arrays import byte_rows
from kiddfly.support.checks import whole_number
from kiddfly.support.text import listed

_MAX_DEALS = 100
_AS_IT_IS = nullcontext()
_SETTINGS = ("game", "count", "opponent", "seat", "on_illegal", "record")


def _checked_opponents(game: Game, opponent: OneOrMore) -> list[Opponent]:
    """In a one-player game, the default stands for no opponent, and is never asked."""
    for each in (given := as_list(opponent)):
        if game.num_players > 1 and each is None:
            raise InputError(f"{game.id} needs an opponent, such as random or mcts:100")
        if game.num_players == 1 and each is not None and name_of(each) != "random":
            raise InputError(f"{game.id} has one player, so leave out the opponent {name_of(each)}")
    return given if game.num_players > 1 else ["random"] * len(given)


class Versus(Episodes):
    """Its arrays are buffers with a row for each game, from the learner's point of view."""

    def __init__(
        self,
        game: GameOrPool,
        count: int,
        opponent: OneOrMore,
        seat: int | str,
        on_illegal: str,
        record: bool,
    ) -> None:
        pool = as_pool(game)
        game = pool[0]
        given = pool if len(pool) > 1 else game, count, opponent, seat, on_illegal, record
        self.on_illegal = checked_on_illegal(on_illegal, pool)
        if isinstance(seat, str) and seat == "random":
            seat = RANDOM_SEAT
        else:
            seat = whole_number('seat, unless "random",', seat, 0, game.num_players - 1)
        count = whole_number("num_envs", count, 1, MAX_STATES)
        self.opponents = Opponents(pool, count, _checked_opponents(game, opponent))
        super().__init__(pool, count, record=record, seat=seat)
        self.referee: Referee | None = None
        """It asks the opponents that do not move inside the step, if there are any."""
        self._is_one_call = True
        self._settings = dict(zip(_SETTINGS, given, strict=True))
        self._command = np.zeros(1, np.int64)
        self.seats = self.games.slots["seat"]
        self.was_illegal = np.zeros(count, np.bool_)
        """Whether the learner's last action in each episode was."""
        self.observations, self.masks = byte_rows(self.report.views), byte_rows(self.report.masks)

    @property
    def over(self) -> NDArray[np.bool_]:
        over: NDArray[np.bool_] = self.report.players == TERMINAL
        return over

    @property
    def against(self) -> str:
        """The names of those that new episodes draw from."""
        return listed(self.opponents.drawable_names()) if self.pool[0].num_players > 1 else ""

    def set_opponent(self, opponent: OneOrMore) -> None:
        before = dict(vars(self.opponents))
        self.opponents.replace(_checked_opponents(self.pool[0], opponent))
        try:
            if self.has_begun:
                self._compile()
        except BaseException:  # such as Ctrl-C
            vars(self.opponents).update(before)
            raise
        self._settings["opponent"] = as_list(opponent)

    def _compile(self) -> None:
        """To be recorded or interrupted, a bot's moves pass through Python, which changes none."""
        count, waiting = len(self.everyone), self.style._replace(waits_for_opponent=True)
        policies = self.opponents.policies
        bots = [None if self.logbook else each.in_step(self.pool, count) for each in policies]
        steps = [self._step_with(self.style, *b) if b else self._step_with(waiting) for b in bots]
        self._step = steps[0] if len(steps) == 1 else partial(self._step_by_opponent, steps)
        self.referee = None if all(bots) else self.opponents.referee(self, self.seats)
        self._is_one_call = all(bots) and 1 in (count, len(bots))

    def _step_by_opponent(
        self, steps: list[Step], report: Report, chosen: Indices, commands: NDArray[np.int64]
    ) -> bool:
        playing = self.opponents.playing
        if len(chosen) == 1:
            return steps[playing.item(chosen.item())](report, chosen, commands)
        playing, was_paid = playing[chosen], False
        for number in set(playing.tolist()):
            rows = playing == number
            was_paid |= steps[number](report, chosen[rows], commands[rows])
        return was_paid

    def opponent_names(self) -> list[str | None]:
        self.require_reset()
        return self.opponents.names() if self.pool[0].num_players > 1 else [None] * len(self.seats)

    def all_or_nothing(self, *, always: bool = False) -> AbstractContextManager[None]:
        """Put the games back if a reset, or a step that takes several calls, stops halfway."""
        return _AS_IT_IS if self._is_one_call and not always else self._put_back_on_failure()

    @contextmanager
    def _put_back_on_failure(self) -> Iterator[None]:
        saved, playing = self.save(), self.opponents.playing.copy()
        try:
            yield
        except BaseException:
            self.opponents.playing = playing
            self.restore(saved)
            raise

    def deal_seeds(self, chosen: Indices, seeds: list[int | None]) -> None:
        """`seeds` has one for each chosen game, or None to go on to its next episode."""
        fresh = {
            index: checked_seed(seed)
            for index, seed in zip(chosen.tolist(), seeds, strict=True)
            if seed is not None or not self.has_begun
        }
        if fresh:
            self.deal(np.array(list(fresh)), np.array(list(fresh.values()), np.uint64))

    def reset(self, chosen: Indices, position: Any = None) -> None:
        starts = None if position is None else starting_states(self.pool, position, len(chosen))
        earlier, waiting = self.logbook and self.logbook.copy(), chosen
        # Gymnasium cannot show an episode that ends before the learner's first move.
        for _ in range(_MAX_DEALS):
            self.opponents.draw(self, waiting, ahead=1)
            self.start(waiting, positions=starts)
            self._ask_opponent()
            (again,) = (self.report.players[waiting] == TERMINAL).nonzero()
            if not again.size:
                self.games.paid[chosen] = 0  # what is due so far comes with the first step
                self.was_illegal[chosen] = False
                if self.logbook and earlier:  # and not a game that was dealt again
                    for index in chosen.tolist():
                        self.logbook.previous[index] = earlier.current[index]
                return
            waiting, starts = waiting[again], starts and starts.take(again % len(starts))
        raise InputError(f"{_MAX_DEALS} games in a row ended before the learner's first move")

    def step_alone(self, action: int) -> float:
        """`step` for the only game, which is live, and an action that is known to be legal."""
        self._command[0] = action
        self.play(self.everyone, self._command)
        self._ask_opponent()
        self.was_illegal[0] = False
        reward: float = self.report.rewards.item(self.seats.item())
        return reward

    def step(self, actions: NDArray[np.int64], live: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Play the learner's action in the live games, and return its rewards.

        Where one of the `actions` is replaced by a random one, that is written in its place.
        """
        in_range = (actions >= 0) & (actions < self.masks.shape[1])
        allowed = in_range & (self.masks[self.everyone, actions * in_range] != 0)
        was_illegal = live & ~allowed
        offenders, playing = was_illegal.nonzero()[0], (live & allowed).nonzero()[0]
        if offenders.size:
            if self.on_illegal == "forfeit":
                self.forfeit(offenders)
            elif self.on_illegal == "random":
                actions[offenders], playing = self.random_actions(offenders), live.nonzero()[0]
            else:
                complaint = illegal_action(self.state(offenders[0]), actions[offenders[0]])
                raise IllegalInBatchError(int(offenders[0]), f"{complaint}. {MASK_ADVICE}")
        self.play(playing, actions[playing])
        self._ask_opponent()
        self.was_illegal = was_illegal
        return np.where(live, self.report.rewards[self.everyone, self.seats], 0.0)

    def _ask_opponent(self) -> None:
        """Until each game is over or waits for the learner."""
        if self.referee:
            self.referee.play()

    def _to_pickle(self) -> dict[str, Any]:
        contents = super()._to_pickle()
        if is_list(self._settings["opponent"]):
            settings = {**self._settings, "opponent": ["random"]}
            contents |= {"settings": settings, "opponents": self.opponents}
        return contents

    def _from_pickle(self, contents: dict[str, Any]) -> None:
        Versus.__init__(self, **contents["settings"])
        self.opponents = contents.get("opponents", self.opponents)
        self.restore(contents["saved"])
