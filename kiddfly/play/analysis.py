"""What each turn of a game cost its player, by the judgement of a policy."""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from kiddfly.core.episodes import typical_return
from kiddfly.core.game import FORFEIT, Game, Pool, State
from kiddfly.errors import InputError
from kiddfly.play.advice import Advice, Floats, advice_on, consult, scale_of, with_rewards
from kiddfly.play.moves import Ply, ply_from
from kiddfly.play.seats import DEFAULT_ADVISER
from kiddfly.policies.interface import BasePolicy
from kiddfly.policies.names import resolve
from kiddfly.support.sharing import file_label

_BEST_JUDGE = "guided:200"
_SAMPLES = 12  # a die of 2, 3, 4 or 6 faces is then averaged over exactly
# These are in typical returns. Without chance, a true mistake changes the result, and a small loss
# is mostly a slower win or a quicker defeat. `python -m benchmarks.analysis` measures their effect.
_LEAST_LOSS, _LEAST_MEAN_LOSS_WITHOUT_CHANCE = 0.05, 0.15
_LONGEST_LINE = 50  # in decisions, for a judge that would never end a turn
_REMEMBERED = 4096


class Mistake(NamedTuple):
    loss: float
    """The whole turn's."""
    decision: int
    """Which of the turn's decisions lost the most."""
    better: list[Ply]
    """The judge's steps from there, until the turn ends or chance acts."""


class _Look(NamedTuple):
    """How far the judge is to play on before it gives its values, and how far it has come."""

    turns: int
    seed: int = 0
    seat: int | None = None
    """Whose turn is under way."""
    samples: Sequence[int] = range(_SAMPLES)
    """The samples of chance that lead here. Any two lines meet the same ones."""
    draws: int = 0
    decisions: int = 0


_FIRST_LOOK, _SECOND_LOOK = _Look(turns=1), _Look(turns=2, seed=1)


def _judge(pool: Pool) -> tuple[str, BasePolicy]:
    """The best that can play the game, for a policy that has no values."""
    with suppress(InputError):
        return _BEST_JUDGE, resolve(_BEST_JUDGE, pool)
    return DEFAULT_ADVISER, resolve(DEFAULT_ADVISER, pool)


class Analyst:
    """A policy that has no values of its own gives only its preferences, and a search the rest."""

    def __init__(self, name: str, game: Game) -> None:
        self.name, pool = file_label(name), Pool([game])
        self._policy = policy = resolve(name, pool)
        self.judge_name, self._judge = (self.name, policy) if policy.has_values else _judge(pool)
        self._verdict_on = lru_cache(_REMEMBERED)(partial(consult, self._judge))
        self._ask = self._verdict_on if policy.has_values else partial(consult, policy)
        self._ply_from = lru_cache(_REMEMBERED)(ply_from)  # its events are slow to tell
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
        return advice_on(state, lambda asked: self._ask(asked, 0)) if is_decision else None

    def values(self, state: State) -> Floats | None:
        return self._expected(state, _Look(turns=0)) if self.knows(state) else None

    def mistake(self, turn: Sequence[Ply]) -> Mistake | None:
        """Compare a turn, given as its decisions, with the one that the judge would have played.

        Values in mid-turn are not on the scale of those after it, so each step and the judge's own
        are both played out to the turn's end. That is done before the cards and dice that followed,
        so luck is no mistake. The steps' losses add up to the turn's.

        Of many estimates, the largest are often noise. So a second look must see the loss too, with
        other samples and through the next turn as well, and the mean of the two counts.
        """
        (least, least_mean), looks = self._least_losses(turn), []
        for look in (_FIRST_LOOK, _SECOND_LOOK):
            looks.append([self._loss(ply, look._replace(seat=ply.player)) for ply in turn])
            if sum(looks[-1]) <= least:
                return None
        losses = np.mean(looks, axis=0)
        if losses.sum() <= least_mean:
            return None
        worst = int(losses.argmax())
        return Mistake(float(losses.sum()), worst, self._line_from(turn[worst].before))

    def _least_losses(self, turn: Sequence[Ply]) -> tuple[float, float]:
        """What each look must exceed, and what their mean must."""
        if self._policy.tolerance is not None:
            return 2 * self._policy.tolerance * len(turn), 0
        game = with_rewards(turn[0].before, self._judge.value_unit).game
        least_mean = 0 if game.max_chance_outcomes() else _LEAST_MEAN_LOSS_WITHOUT_CHANCE
        return _LEAST_LOSS * typical_return(game), least_mean * typical_return(game)

    def _loss(self, ply: Ply, look: _Look) -> float:
        if ply.action is None or not self.knows(ply.before):
            return 0
        if (best := self._best_ply(ply.before)).action == ply.action:
            return 0
        return float((self._after(best, look) - self._after(ply, look))[ply.player])

    def _best_ply(self, state: State, seed: int = 0) -> Ply:
        return self._ply_from(state, self._verdict_on(state, seed).action)

    def _line_from(self, state: State) -> list[Ply]:
        line, seat = [self._best_ply(state)], state.current_player()
        while len(line) < _LONGEST_LINE and not line[-1].ends_turn_of(seat):
            if line[-1].after.is_chance_node():
                break
            line.append(self._best_ply(line[-1].after))
        return line

    def _after(self, ply: Ply, look: _Look) -> Floats:
        if look.seat is not None and ply.ends_turn_of(look.seat):
            look = look._replace(turns=look.turns - 1, seat=None, draws=0)
        return self._expected(ply.after, look)

    def _expected(self, state: State, look: _Look) -> Floats:
        """The values at the first decision after the look's turns, which the judge plays out."""
        if (solved := self._policy.solved_returns(state)) is not None:
            return np.array(solved)
        if state.is_terminal():
            return np.array(with_rewards(state, self._judge.value_unit).returns())
        if state.is_chance_node():
            total = np.zeros(self._game.num_players)
            for outcome, samples in _by_outcome(state, look).items():
                further = look._replace(samples=samples, draws=look.draws + 1)
                total += len(samples) * self._after(self._ply_from(state, outcome), further)
            return total / len(look.samples)
        if not look.turns or look.decisions == _LONGEST_LINE:
            return np.asarray(self._verdict_on(state, look.seed).values)
        further = look._replace(seat=state.current_player(), decisions=look.decisions + 1)
        return self._after(self._best_ply(state, look.seed), further)


def _by_outcome(state: State, look: _Look) -> dict[int, list[int]]:
    outcomes, odds = zip(*state.chance_outcomes(), strict=True)
    quantiles = _quantiles(f"{look.seed} {look.turns} {look.draws}")
    groups, bounds = defaultdict(list), np.cumsum(odds)
    for sample in look.samples:
        groups[outcomes[np.searchsorted(bounds, quantiles[sample])]].append(sample)
    return groups


@cache
def _quantiles(draw: str) -> list[float]:
    """They are evenly spread, in another order for each draw."""
    return random.Random(draw).sample([(n + 0.5) / _SAMPLES for n in range(_SAMPLES)], _SAMPLES)
