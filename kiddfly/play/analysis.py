"""What a policy thinks of a position, and what each move that was played in a game cost."""

import random
from collections import Counter
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.episodes import typical_return
from kiddfly.core.game import FORFEIT, Game, Pool, State
from kiddfly.errors import InputError
from kiddfly.play.session import DEFAULT_ADVISER, with_rewards
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import resolve
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.sharing import file_label
from kiddfly.support.text import listed

Floats = NDArray[np.float64]

_MOST_SHOWN, _LEAST_SHOWN = 8, 0.02
_SEED = 0
_SAMPLES = 12  # a die of 2, 3, 4 or 6 faces is then averaged over exactly
_LEAST_ESTIMATED_LOSS = 0.05  # of a typical return


class Opinion(NamedTuple):
    action: int
    odds: Floats
    """`[actions]`: how much the policy favours each. They sum to 1."""
    values: Floats | None = None
    """`[players]`: the final return that each seat can expect."""

    def favourites(self) -> dict[int, float]:
        """The few actions that a board has room to show, the most favoured first."""
        ranked = np.argsort(-self.odds, kind="stable")[:_MOST_SHOWN].tolist()
        least = min(_LEAST_SHOWN, self.odds.max())
        return {action: float(self.odds[action]) for action in ranked if self.odds[action] >= least}


def consult(policy: BasePolicy, state: State, seed: int) -> Opinion:
    """A player must be to move. The values count the rewards of the policy's `value_unit`."""
    state = with_rewards(state, policy.value_unit)
    with policy.lock():
        checkpoint()
        (action,), (odds,), to_come, _ = policy.analyse(Decisions(state, seed))
    action = int(odds.argmax() if policy.samples else action)
    if to_come is None:
        return Opinion(action, odds)
    return Opinion(action, odds, state.returns() + np.roll(to_come[0], state.current_player()))


def remark_on_units(policy: BasePolicy, game: Game) -> str:
    """A sentence to follow the policy's values, if they are not in the game's own rewards."""
    unit, own = policy.value_unit, game.options
    others = listed(f"{name}={value}" for name, value in unit.items() if value != own[name])
    return others and f" The returns are those of {others}, with which the network was trained."


class Mistake(NamedTuple):
    loss: float
    better: int


class Judgement(NamedTuple):
    favourites: dict[int, float]
    values: Floats | None
    mistake: Mistake | None = None


class Analyst:
    """A policy that has no values of its own gives only its preferences, and a search the rest."""

    def __init__(self, name: str, game: Game) -> None:
        self.name, pool = file_label(name), Pool([game])
        self._policy = policy = resolve(name, pool)
        self._judge = policy if policy.has_values else resolve(DEFAULT_ADVISER, pool)
        # The position after a move is judged for that move, and again as the next decision.
        self._verdict_on = lru_cache(4 * _SAMPLES)(partial(consult, self._judge, seed=_SEED))
        self._units = remark_on_units(policy, game)

    @property
    def method(self) -> str:
        """This tells a reader how far to trust the values."""
        if self._policy.tolerance is not None:
            return f"Values and mistakes are exact, from the solution {self.name}."
        if self._judge is self._policy:
            return f"Values and mistakes are estimates by {self.name}.{self._units}"
        return f"Values and mistakes are estimates by {DEFAULT_ADVISER}, as {self.name} has none."

    def knows(self, state: State) -> bool:
        """The solution of an endgame lacks the positions before it."""
        try:
            self._policy.solved_returns(state)
        except InputError:
            return False
        return True

    def judge(self, state: State, played: int | None) -> Judgement:
        if state.ending() == FORFEIT or not self.knows(state):
            return Judgement({}, None)
        if state.current_player() < 0:
            return Judgement({}, self._values(state))
        opinion = self._verdict_on(state)
        advice = opinion if self._judge is self._policy else consult(self._policy, state, _SEED)
        mistake = None if played is None else self._mistake(state, played, opinion)
        return Judgement(advice.favourites(), opinion.values, mistake)

    def _mistake(self, state: State, played: int, opinion: Opinion) -> Mistake | None:
        """Both moves are judged before the dice that follow them, so bad luck is no mistake."""
        if played == opinion.action:
            return None
        best, actual = (self._values(state.child(action)) for action in (opinion.action, played))
        loss = float((best - actual)[state.current_player()])
        if self._policy.tolerance is None:
            game = with_rewards(state, self._judge.value_unit).game
            least = _LEAST_ESTIMATED_LOSS * typical_return(game)
        else:
            least = 2 * self._policy.tolerance
        return Mistake(loss, opinion.action) if loss > least else None

    def _values(self, state: State) -> Floats:
        if (solved := self._policy.solved_returns(state)) is not None:
            return np.array(solved)
        if state.is_terminal():
            return np.array(with_rewards(state, self._judge.value_unit).returns())
        if not state.is_chance_node():
            return np.asarray(self._verdict_on(state).values)
        samples = Counter(_past_chance(state, sample) for sample in range(_SAMPLES))
        values = [self._values(reached) for reached in samples]
        return np.asarray(np.average(values, axis=0, weights=list(samples.values())))


def _past_chance(state: State, sample: int) -> State:
    """The next position at which chance is not to act. Any two moves meet the same samples."""
    depth = 0
    while state.is_chance_node():
        outcomes, odds = zip(*state.chance_outcomes(), strict=True)
        drawn = np.searchsorted(np.cumsum(odds), _quantiles(depth)[sample])
        state, depth = state.child(outcomes[drawn]), depth + 1
    return state


@cache
def _quantiles(depth: int) -> list[float]:
    """They are evenly spread, in another order for each draw in a row."""
    return random.Random(depth).sample([(n + 0.5) / _SAMPLES for n in range(_SAMPLES)], _SAMPLES)
