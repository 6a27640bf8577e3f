"""What a policy of any kind thinks of a position: which actions it favours, and who is ahead."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.game import Pool, State
from kiddfly.core.loading import paying_in
from kiddfly.policies import Decisions, Policy
from kiddfly.policies.interface import as_policy
from kiddfly.support.text import listed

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


def as_paid_for(policy: Policy, state: State) -> State:
    """The same position, with the rewards in which the policy counts its values."""
    return State(paying_in(as_policy(policy).value_unit, Pool([state.game]))[0], *state.internal)


def remark_on_units(policy: Policy, state: State) -> str:
    """A sentence to follow the policy's values, if they are not in the game's own rewards."""
    own, paid = state.game.options, as_paid_for(policy, state).game.options
    others = listed(f"{name}={value}" for name, value in paid.items() if value != own[name])
    return others and f" The returns are those of {others}, with which the network was trained."


def consult(policy: Policy, state: State, seed: int) -> Opinion:
    """A player must be to move."""
    policy, state = as_policy(policy), as_paid_for(policy, state)
    (action,), (odds,), to_come, _ = policy.analyse(Decisions(state, seed))
    action = int(odds.argmax() if policy.samples else action)
    if to_come is None:
        return Opinion(action, odds)
    return Opinion(action, odds, state.returns() + np.roll(to_come[0], state.current_player()))
