"""What a policy thinks of a position, as a hint or beside a replay."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.game import Game, Pool, State
from kiddfly.core.loading import paying_in
from kiddfly.play.moves import Move, only_begins_a_move, ply_from
from kiddfly.policies.interface import BasePolicy
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.text import listed, printable

Floats = NDArray[np.float64]

_MOST_SHOWN, _LEAST_SHOWN = 8, 0.02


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


class Advice(NamedTuple):
    opinion: Opinion
    best: Move
    favourites: list[tuple[Move, float]]
    """The whole moves that the opinion's favourites begin, the most favoured first."""


def with_rewards(state: State, options: Mapping[str, Any]) -> State:
    """The same position, under these values of the options that change only the rewards."""
    return State(paying_in(options, Pool([state.game]))[0], *state.internal)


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


def advice_on(state: State, ask: Callable[[State], Opinion]) -> Advice:
    """Where an action only begins a move, the policy is asked again how it would go on."""
    opinion, favourites, best = ask(state), [], Move()
    for action, odds in ({opinion.action: 0.0} | opinion.favourites()).items():
        ply = ply_from(state, action)
        chosen, whole = Move([ply]), [(Move([ply]), odds)]
        if only_begins_a_move(ply):
            later = ask(ply.after)
            chosen = Move([ply, ply_from(ply.after, later.action)])
            ways = later.favourites().items()
            whole = [(Move([ply, ply_from(ply.after, way)]), odds * share) for way, share in ways]
        best = best or chosen
        favourites += [each for each in whole if each[1] >= _LEAST_SHOWN or each[0] == best]
    return Advice(opinion, best, sorted(favourites, key=lambda each: -each[1])[:_MOST_SHOWN])


def scale_of(policy: BasePolicy, game: Game) -> str:
    """What the policy's values count."""
    counted = paying_in(policy.value_unit, Pool([game]))[0]
    spec, unit = counted.return_spec, policy.value_unit
    is_for_wins = (spec.low, spec.high) == (-1, 1)
    scale = "+1 is a win" if is_for_wins else "it counts the rewards of the whole game"
    others = listed(
        f"{name}={value}" for name, value in unit.items() if value != game.options[name]
    )
    return scale + (others and f", with {others} as in the network's training")


def hint_text(name: str, policy: BasePolicy, advice: Advice) -> str:
    state, values = advice.best[0].before, advice.opinion.values
    text = f"{printable(name)} would play: {advice.best.words}."
    if values is None:
        return text
    value = f"{values[state.current_player()]:+z.2f}"
    return f"{text} It rates your position at {value} ({scale_of(policy, state.game)})."
