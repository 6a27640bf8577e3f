"""What each turn of a game cost its player, by the judgement of a policy."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from kiddfly.core.episodes import typical_return
from kiddfly.core.game import FORFEIT, Game, Pool, State
from kiddfly.errors import InputError
from kiddfly.play.advice import Advice, Floats, advice_on, consult, scale_of, with_rewards
from kiddfly.play.moves import Ply, ply_from
from kiddfly.play.seats import DEFAULT_ADVISER
from kiddfly.policies.names import resolve
from kiddfly.support.sharing import file_label

_SEED = 0
_SAMPLES = 12  # a die of 2, 3, 4 or 6 faces is then averaged over exactly
_LEAST_ESTIMATED_LOSS = 0.05  # of a typical return
_LONGEST_TURN = 50  # in decisions, for a judge that would never end one
_REMEMBERED = 4096


class Mistake(NamedTuple):
    loss: float
    """The whole turn's."""
    decision: int
    """Which of the turn's decisions lost the most."""
    better: list[Ply]
    """The judge's steps from there, until the turn ends or chance acts."""


class Analyst:
    """A policy that has no values of its own gives only its preferences, and a search the rest."""

    def __init__(self, name: str, game: Game) -> None:
        self.name, pool = file_label(name), Pool([game])
        self._policy = policy = resolve(name, pool)
        self._judge = policy if policy.has_values else resolve(DEFAULT_ADVISER, pool)
        self.judge_name = self.name if policy.has_values else DEFAULT_ADVISER
        self._verdict_on = lru_cache(_REMEMBERED)(partial(consult, self._judge, seed=_SEED))
        self._ask = self._verdict_on if policy.has_values else partial(consult, policy, seed=_SEED)
        self._game = game

    @property
    def method(self) -> str:
        """This tells a reader who judged, and how far to trust it."""
        if self._policy.tolerance is not None:
            return f"Values and mistakes are exact, from the solution {self.name}."
        cause = f", as {self.name} has none" * (self._judge is not self._policy)
        scale = scale_of(self._judge, self._game)
        return f"Values and mistakes are estimates by {self.judge_name}{cause} ({scale})."

    def knows(self, state: State) -> bool:
        """The solution of an endgame lacks the positions before it."""
        try:
            self._policy.solved_returns(state)
        except InputError:
            return False
        return state.ending() != FORFEIT

    def advice(self, state: State) -> Advice | None:
        is_decision = state.current_player() >= 0 and self.knows(state)
        return advice_on(state, self._ask) if is_decision else None

    def values(self, state: State) -> Floats | None:
        return self._expected(state, None, range(_SAMPLES)) if self.knows(state) else None

    def mistake(self, turn: Sequence[Ply]) -> Mistake | None:
        """Compare a turn, given as its decisions, with the one that the judge would have played.

        Values in mid-turn are not on the scale of those after it, so each step and the judge's own
        are both played out to the turn's end. That is done before the cards and dice that followed,
        so luck is no mistake. The steps' losses add up to the turn's.
        """
        losses = [self._loss(ply) for ply in turn]
        if self._policy.tolerance is None:
            game = with_rewards(turn[0].before, self._judge.value_unit).game
            least = _LEAST_ESTIMATED_LOSS * typical_return(game)
        else:
            least = 2 * self._policy.tolerance * len(turn)
        if sum(losses) <= least:
            return None
        worst = int(np.argmax(losses))
        return Mistake(sum(losses), worst, self._line_from(turn[worst].before))

    def _loss(self, ply: Ply) -> float:
        if ply.action is None or not self.knows(ply.before):
            return 0
        if (best := self._best_ply(ply.before)).action == ply.action:
            return 0
        better, actual = (self._after(each, ply.player, range(_SAMPLES)) for each in (best, ply))
        return float((better - actual)[ply.player])

    def _best_ply(self, state: State) -> Ply:
        return ply_from(state, self._verdict_on(state).action)

    def _line_from(self, state: State) -> list[Ply]:
        line, seat = [self._best_ply(state)], state.current_player()
        while len(line) < _LONGEST_TURN and not line[-1].ends_turn_of(seat):
            if line[-1].after.is_chance_node():
                break
            line.append(self._best_ply(line[-1].after))
        return line

    def _after(
        self, ply: Ply, seat: int | None, samples: Sequence[int], draws: int = 0, steps: int = 0
    ) -> Floats:
        goes_on = seat is not None and steps < _LONGEST_TURN and not ply.ends_turn_of(seat)
        return self._expected(ply.after, seat if goes_on else None, samples, draws, steps)

    def _expected(
        self, state: State, seat: int | None, samples: Sequence[int], draws: int = 0, steps: int = 0
    ) -> Floats:
        """The values at the first decision after this `seat`'s turn, which the judge plays out.

        Any two lines meet the same `samples` of chance.
        """
        if (solved := self._policy.solved_returns(state)) is not None:
            return np.array(solved)
        if state.is_terminal():
            return np.array(with_rewards(state, self._judge.value_unit).returns())
        if state.is_chance_node():
            groups = _by_outcome(state, samples, draws)
            values = [
                self._after(ply_from(state, outcome), seat, group, draws + 1, steps)
                for outcome, group in groups.items()
            ]
            return np.asarray(np.average(values, axis=0, weights=list(map(len, groups.values()))))
        if seat is None:
            return np.asarray(self._verdict_on(state).values)
        return self._after(self._best_ply(state), seat, samples, draws, steps + 1)


def _by_outcome(state: State, samples: Sequence[int], draws: int) -> dict[int, list[int]]:
    outcomes, odds = zip(*state.chance_outcomes(), strict=True)
    groups, bounds = defaultdict(list), np.cumsum(odds)
    for sample in samples:
        groups[outcomes[np.searchsorted(bounds, _quantiles(draws)[sample])]].append(sample)
    return groups


@cache
def _quantiles(draws: int) -> list[float]:
    """They are evenly spread, in another order for each draw in a row."""
    return random.Random(draws).sample([(n + 0.5) / _SAMPLES for n in range(_SAMPLES)], _SAMPLES)
