"""Search guided by a network or any other model, as a function and as a policy."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kiddfly.core.decisions import Decisions
from kiddfly.core.episodes import typical_return
from kiddfly.core.game import Pool
from kiddfly.core.loading import paying_in
from kiddfly.errors import InputError
from kiddfly.models.interface import FunctionModel, Model, ModelFunction
from kiddfly.policies.entity_network import EntityNetwork
from kiddfly.policies.interface import Analysis, BasePolicy
from kiddfly.policies.network import Network
from kiddfly.policies.onnx_network import OnnxNetwork
from kiddfly.policies.trained import TrainedPolicy
from kiddfly.search import guided
from kiddfly.search.gumbel import Settings
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.pickling import Pickled, pickled_tuple

MAX_GUIDED_SIMULATIONS = 100_000


@pickled_tuple
class GuidedResult(NamedTuple):
    """A GuidedResult holds the results of `guided_search`, with one row for each of n decisions.

    Attributes:
        action: `[n]`, the action to play.
        action_weights: `[n, actions]`, the search's improved policy, for use as a training target.
            Each row sums to 1.
        value: `[n]`, the total reward that the player to move can expect from that action onward.
        values: `[n, players]`, the same for every seat. Column 0 is the player to move, and the
            others follow in the order of play.
        proved: `[n]`, true where the search has proved the value, so that it is not an estimate.
    """

    action: NDArray[np.int64]
    action_weights: NDArray[np.float64]
    value: NDArray[np.float64]
    values: NDArray[np.float64]
    proved: NDArray[np.bool_]


def guided_search(
    decisions: Decisions,
    network: EntityNetwork | Network | OnnxNetwork | ModelFunction,
    simulations: int = 128,
    *,
    noise: float = 1.0,
    considered: int | None = None,
    value_scale: float = 0.1,
    least_spread: float | None = None,
) -> GuidedResult:
    """Run a Gumbel AlphaZero tree search from each position, guided by a network.

    Each result depends on its own position and seed, and not on the rest of the batch. The guide is
    docs/search.md.

    Args:
        decisions: The positions to search from, with their seeds.
        network: An `EntityNetwork` or a `Network` with a value head, which run in compiled code, or
            an `OnnxNetwork` with values. It can also be any function that takes the `Decisions` of
            n leaves and returns `[n, actions]` logits and `[n, players]` values, as those of
            `Network.values`.
        simulations: The maximum number of leaves that each search evaluates, besides its root.
        noise: The scale of the Gumbel noise at the root. With 1 the action is sampled, as self-play
            needs. With 0 the search plays the action that it rates best.
        considered: The maximum number of actions that are tried at the root. By default it is a
            quarter of `simulations`, and at least 2.
        value_scale: The weight of the search's values relative to the network's logits.
        least_spread: The values of a node's actions are normalised by dividing by their range, and
            this is the smallest divisor allowed. It stops the search from magnifying tiny
            differences. By default it is a twentieth of the root mean square return in random play.
    """
    tuning = noise, considered, value_scale, least_spread
    return search(decisions, network, simulations, *tuning, skips_forced=False)


def search(
    decisions: Decisions,
    network: TrainedPolicy | Model | ModelFunction,
    simulations: int,
    noise: float,
    considered: int | None = None,
    value_scale: float = 0.1,
    least_spread: float | None = None,
    *,
    skips_forced: bool,
) -> GuidedResult:
    """With `skips_forced`, the value of a decision with one legal action is the model's own."""
    if not isinstance(decisions, Decisions):
        raise InputError(f"decisions must be Decisions, not {type(decisions).__name__}")
    if not (callable(network) or isinstance(network, Model)):
        raise InputError(f"network must be a Network or a function of leaves, not {network!r}")
    pool = decisions.pool
    typical = partial(typical_return, pool[0])
    model: Model
    if isinstance(network, TrainedPolicy):
        network = network.as_guide(decisions)
        model, typical = network.as_model, partial(network.typical_return, pool)
        pool = paying_in(network.value_unit, pool)
    else:
        model = network if isinstance(network, Model) else FunctionModel(network)
    least_spread = typical() / 20 if least_spread is None else least_spread
    simulations = whole_number("simulations", simulations, 1, MAX_GUIDED_SIMULATIONS)
    considered = max(simulations // 4, 2) if considered is None else considered
    settings = Settings(
        simulations,
        whole_number("considered", considered, 1, MAX_GUIDED_SIMULATIONS),
        real_number("noise", noise, 0, 1000),
        real_number("value_scale", value_scale, 0, 1000),
        real_number("least_spread", least_spread, 1e-12, 1e12),
        *pool.return_bounds,
        skips_forced,
    )
    action, weights, values, proved = guided.search(decisions, pool, model, settings)
    return GuidedResult(action, weights, values[:, 0].copy(), values, proved)


@dataclass(frozen=True)
class GuidedPolicy(BasePolicy, Pickled):
    """`guided:N`, which plays the strongest action that the search finds."""

    name: str
    network: TrainedPolicy
    simulations: int

    has_values = True

    def choose(self, decisions: Decisions) -> NDArray[np.int64]:
        return search(decisions, self.network, self.simulations, noise=0, skips_forced=True).action

    def analyse(self, decisions: Decisions) -> Analysis:
        found = search(decisions, self.network, self.simulations, noise=0, skips_forced=False)
        return Analysis(found.action, found.action_weights, found.values, found.proved)

    def digest(self) -> str:
        return f"guided:{self.simulations}:{self.network.digest()}"

    @property
    def value_unit(self) -> dict[str, Any]:
        return self.network.value_unit

    def fitted(self, pool: Pool) -> "GuidedPolicy":
        return replace(self, network=self.network.fitted(pool))

    def caveat(self, pool: Pool) -> str | None:
        return self.network.caveat(pool)
