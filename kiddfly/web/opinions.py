"""What a policy of any kind thinks of a position: which actions it favours, and who is ahead."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import kernel
from kiddfly.game import paying_in
from kiddfly.policies import Decisions, Network, Policy
from kiddfly.policies.bot import Bot
from kiddfly.policies.bots import mcts
from kiddfly.policies.guided import GuidedPolicy, search
from kiddfly.policies.network import observation_for
from kiddfly.pool import Pool
from kiddfly.sitting import choice_of
from kiddfly.solver.solution import PerfectPolicy, Solution
from kiddfly.state import State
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


def has_values(policy: Policy) -> bool:
    if isinstance(policy, Network):
        return policy.value_head is not None
    if isinstance(policy, Bot):
        return policy.kind in ("mcts", "alphabeta")
    return isinstance(policy, GuidedPolicy | PerfectPolicy)


def as_paid_for(policy: Policy, state: State) -> State:
    """The same position, with the rewards in which the policy counts its values."""
    network = policy.network if isinstance(policy, GuidedPolicy) else policy
    if not isinstance(network, Network):
        return state
    return State(paying_in(network.value_unit, Pool([state.game]))[0], *state.internal)


def remark_on_units(policy: Policy, state: State) -> str:
    """A sentence to follow the policy's values, if they are not in the game's own rewards."""
    own, paid = state.game.options, as_paid_for(policy, state).game.options
    others = listed(f"{name}={value}" for name, value in paid.items() if value != own[name])
    return others and f" The returns are those of {others}, with which the network was trained."


def consult(policy: Policy, state: State, seed: int) -> Opinion:
    """A player must be to move."""
    state = as_paid_for(policy, state)
    decisions = Decisions(state, seed)
    match policy:
        case PerfectPolicy():
            (is_best,) = policy.internal.best_actions(state.game, decisions.internal)
            values = np.array(Solution(policy.internal).returns(state))
            return Opinion(int(is_best.argmax()), is_best / is_best.sum(), values)
        case GuidedPolicy():
            found = search(decisions, policy.network, policy.simulations, 0, skips_forced=False)
            values = _final_returns(state, found.values[0])
            return Opinion(int(found.action[0]), found.action_weights[0], values)
        case Network():
            return _of_network(policy, state, decisions)
        case Bot(kind="mcts"):
            return _of_tree_search(policy, state, decisions)
        case Bot():
            (action,), (odds,), (value,), _ = policy.search(decisions)
            if not has_values(policy):
                return Opinion(int(action), odds)
            return Opinion(int(action), odds, np.roll([value, -value], state.current_player()))
    odds = np.zeros(state.game.num_distinct_actions())
    odds[action := choice_of(policy, state, seed)] = 1
    return Opinion(action, odds)


def _final_returns(state: State, still_to_come: Floats) -> Floats:
    """A network counts the seats from the mover, and leaves out what has been paid."""
    return np.asarray(state.returns() + np.roll(still_to_come, state.current_player()))


def _of_network(network: Network, state: State, decisions: Decisions) -> Opinion:
    odds = network.probabilities(decisions)[0]
    if not has_values(network):
        return Opinion(int(odds.argmax()), odds)
    (still_to_come,) = network.values(observation_for(network, decisions))
    return Opinion(int(odds.argmax()), odds, _final_returns(state, still_to_come))


def _of_tree_search(bot: Bot, state: State, decisions: Decisions) -> Opinion:
    game = state.game
    visits = np.zeros(game.num_distinct_actions())
    totals = np.zeros((len(visits), game.num_players))
    study = kernel(game.internal.rules, mcts.study, threads=True)
    position = decisions.internal, game.internal.tables, decisions.seed
    action = study(*position, bot.workspace(game), visits, totals)
    return Opinion(action, visits / visits.sum(), totals[action] / visits[action])
