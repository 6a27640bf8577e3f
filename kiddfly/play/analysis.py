"""Judge each decision of a game: what a policy prefers, and what the move that was played cost."""

import random
from collections import Counter
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from kiddfly.core.episodes import typical_return
from kiddfly.core.game import FORFEIT, Game, State
from kiddfly.errors import InputError
from kiddfly.exact.solution import PerfectPolicy, Solution
from kiddfly.play.opinions import Floats, Opinion, as_paid_for, consult, remark_on_units
from kiddfly.play.session import DEFAULT_ADVISER
from kiddfly.policies import Policy, load_policy
from kiddfly.policies.interface import as_policy
from kiddfly.support.sharing import file_label

_SEED = 0
_SAMPLES = 12  # a die of 2, 3, 4 or 6 faces is then averaged over exactly
_LEAST_ESTIMATED_LOSS = 0.05  # of a typical return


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
        self.name, self._policy = file_label(name), load_policy(name, game)
        self._judge: Policy = self._policy
        if not as_policy(self._policy).has_values:
            self._judge = load_policy(DEFAULT_ADVISER, game)
        # The position after a move is judged for that move, and again as the next decision.
        self._verdict_on = lru_cache(4 * _SAMPLES)(partial(consult, self._judge, seed=_SEED))
        self._units = remark_on_units(self._policy, game.new_initial_state())
        self._solution = None
        if isinstance(self._policy, PerfectPolicy):
            self._solution = Solution(self._policy.internal)

    @property
    def method(self) -> str:
        """This tells a reader how far to trust the values."""
        if self._solution is not None:
            return f"Values and mistakes are exact, from the solution {self.name}."
        if self._judge is self._policy:
            return f"Values and mistakes are estimates by {self.name}.{self._units}"
        return f"Values and mistakes are estimates by {DEFAULT_ADVISER}, as {self.name} has none."

    def knows(self, state: State) -> bool:
        """The solution of an endgame lacks the positions before it."""
        try:
            return self._solution is None or bool(self._solution.returns(state))
        except InputError:
            return False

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
        if self._solution is None:
            least = _LEAST_ESTIMATED_LOSS * typical_return(as_paid_for(self._judge, state).game)
        else:
            least = 2 * self._solution.tolerance
        return Mistake(loss, opinion.action) if loss > least else None

    def _values(self, state: State) -> Floats:
        if self._solution is not None:
            return np.array(self._solution.returns(state))
        if state.is_terminal():
            return np.array(as_paid_for(self._judge, state).returns())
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
