"""Search guided by a network or any other model, as a function and as a policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiddfly.engine.kernels import kernel
from kiddfly.engine.streams import branch
from kiddfly.errors import InputError
from kiddfly.game import Game, paying_in
from kiddfly.policies.bots import dense, guided
from kiddfly.policies.bots.gumbel import NOTE, Settings
from kiddfly.policies.bots.lookahead import NONE
from kiddfly.policies.bots.tree import NODE
from kiddfly.policies.countdown import limit_of
from kiddfly.policies.decisions import Decisions
from kiddfly.policies.network import (
    Network,
    fitted,
    joined_layers,
    require_fit_for_batch,
    value_head_of,
)
from kiddfly.pool import Pool
from kiddfly.running.episodes import Episodes
from kiddfly.state_batch import StateBatch
from kiddfly.support.arrays import (
    byte_rows,
    finite_floats,
    integers,
    off_device,
    rotated,
    take_records,
)
from kiddfly.support.blas import one_blas_thread
from kiddfly.support.checks import real_number, whole_number
from kiddfly.support.interrupts import checkpoint
from kiddfly.support.pickling import Pickled

Model: TypeAlias = Callable[[Decisions], tuple[Any, Any]]
"""From a batch of leaves to their `[n, actions]` logits and `[n, players]` values."""

MAX_GUIDED_SIMULATIONS = 100_000
_MAX_NODES = 40_000_000  # room is reserved for them, and only that which is used takes memory
_SAMPLE_GAMES, _SAMPLE_STEPS = 64, 2000
_NO_LAYERS = dense.stack_of(np.zeros(0, np.int64), [], is_tanh=False)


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
    network: Network | Model,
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
        network: A `Network` with a value head, which runs in compiled code. It can also be any
            function that takes the `Decisions` of n leaves and returns `[n, actions]` logits and
            `[n, players]` values, defined as for `Network.values`.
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
    model: Network | Model,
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
    if not callable(model):
        raise InputError(f"network must be a Network or a function of leaves, not {model!r}")
    pool = decisions.pool
    if isinstance(model, Network):
        model, stack = _prepared(model, pool[0])
        require_fit_for_batch(model, decisions)
        _require_same_sizes(model, pool[0])
        pool, judge = paying_in(model.value_unit, pool), _judge_for(model, stack, pool)
    else:
        judge = _judge_for(None, _NO_LAYERS, pool)
    if least_spread is None:
        least_spread = typical_return(model.game if isinstance(model, Network) else pool[0]) / 20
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
    return _search_all(
        decisions, pool, None if isinstance(model, Network) else model, judge, settings
    )


def _search_all(
    decisions: Decisions, pool: Pool, model: Model | None, judge: guided.Judge, settings: Settings
) -> GuidedResult:
    game, count, places = pool[0], len(decisions), decisions.pool_index
    seeds = integers("seed", decisions.seed, count).view(np.uint64)
    states = StateBatch(pool, decisions.internal, places)
    found = guided.Found(
        action=np.full(count, NONE, np.int64),
        action_weights=np.zeros((count, game.num_distinct_actions())),
        values=0 - rotated(states.returns(), states.current_player()),  # the search adds the rest
        proved=np.zeros(count, np.bool_),
    )
    forest = _new_forest(game, 1 if model is None else count, settings.simulations)
    advance = kernel(game.internal.rules, guided.advance, threads=True)
    together = max(count, 1) if model is None else len(forest.leaves)
    for first in range(0, count, together):
        rows = slice(first, first + together)
        roots = guided.Roots(states.internal[rows], pool.tables, places[rows], seeds[rows])
        answers = guided.Found(*[column[rows] for column in found])
        while (answers.action == NONE).any():
            row = 0
            while row < len(roots.states):
                checkpoint()
                row = advance(roots, forest, judge, settings, answers, row)
            if model is not None:
                _ask(model, pool, roots, forest, decisions.game_index[rows])
    value = found.values[:, 0].copy()
    return GuidedResult(found.action, found.action_weights, value, found.values, found.proved)


def _new_forest(game: Game, wanted: int, simulations: int) -> guided.Forest:
    """With as many of the `wanted` trees as there is room for."""
    actions, seats, visits = game.num_distinct_actions(), game.num_players, 1 + simulations
    nodes = visits * (1 + actions)
    if nodes > _MAX_NODES:
        most = _MAX_NODES // (1 + actions) - 1
        raise InputError(f"with {actions:,} actions, a search has at most {most:,} simulations")
    trees = max(min(wanted, _MAX_NODES // nodes), 1)
    return guided.Forest(
        nodes=np.empty((trees, nodes), NODE),
        notes=np.empty((trees, nodes), NOTE),
        returns=np.empty((trees, visits, seats)),
        first_moves=np.empty((trees, visits), np.int32),
        progress=np.zeros(trees, guided.PROGRESS),
        leaves=game.internal.blank_states(trees),
        outputs=np.empty((trees, actions + seats), np.float32),
    )


def _ask(
    model: Model, pool: Pool, roots: guided.Roots, forest: guided.Forest, game_index: NDArray[Any]
) -> None:
    """Have the model judge the leaves that wait for it."""
    if not (rows := np.flatnonzero(forest.progress["is_waiting"])).size:
        return
    states = StateBatch(pool, take_records(forest.leaves, rows), roots.places[rows])
    seeds = branch(roots.seeds[rows], 2 + forest.progress["visits"][rows])
    answer = model(Decisions(states, seeds, game_index[rows]))
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError("a model must return two arrays: logits and values")
    logits, is_legal = np.asarray(off_device(answer[0])), states.legal_actions_mask() != 0
    if logits.shape == is_legal.shape and logits.dtype.kind == "f":  # it may have masked them
        logits = np.where(is_legal, np.maximum(logits.astype(float), np.finfo(np.float32).min), 0)
    forest.outputs[rows] = np.hstack(
        [
            finite_floats("the model's logits", logits, is_legal.shape),
            finite_floats("the model's values", answer[1], (len(rows), pool[0].num_players)),
        ]
    )


@lru_cache(maxsize=16)
def _prepared(network: Network, like: Game) -> tuple[Network, dense.Stack]:
    """The network for this game's version, and its layers with the features folded in."""
    value_head_of(network)
    if network.game.id != like.id:
        network = fitted(network, Pool([like]))
    (weight, bias), *rest = joined_layers(network)
    weight, features = weight * network.features.scale, network.features
    with one_blas_thread:
        layers = [(weight, bias - weight @ features.mean), *rest]
    return network, dense.stack_of(features.entries, layers, network.activation == "tanh")


def _require_same_sizes(network: Network, game: Game) -> None:
    """Compiled code trusts them, and a game may have been defined anew under the same id."""
    own = network.features.observation_size, len(network.layers[-1][1])
    if own != (wanted := (*game.observation_shape, game.num_distinct_actions())):
        raise InputError(
            f"the network's observation and actions have the sizes {own}, not {game.id}'s {wanted}"
        )


def _judge_for(network: Network | None, stack: dense.Stack, pool: Pool) -> guided.Judge:
    game, place, usual = pool[0], NONE, 0
    countdown = game.internal.definition.countdown
    if countdown and network and not network.any_limit:
        usual = limit_of(network.game) or 0
        place = game.observation_parts[countdown[1]].start if (pool.limits != usual).any() else NONE
    views = np.zeros(1, game.internal.rules.view_dtype)
    scratch = dense.scratch_for(stack)
    return guided.Judge(stack, scratch, views, byte_rows(views)[0], place, usual, pool.limits)


@lru_cache(maxsize=64)
def sampled_returns(game: Game) -> NDArray[np.float64]:
    """Those of a fixed sample of random games."""
    sample = Episodes([game], _SAMPLE_GAMES)
    sample.deal(sample.everyone, 0, sample.everyone)
    sample.start(sample.everyone)
    sample.play_at_random(_SAMPLE_STEPS)
    return sample.states(sample.everyone).returns()


@lru_cache(maxsize=64)
def typical_return(game: Game) -> float:
    """The root mean square of the returns in a fixed sample of random play, if any is not 0."""
    returns = sampled_returns(game)
    paying = returns[returns.any(axis=1)]
    return math.sqrt(np.mean(paying**2)) if paying.size else 1.0


@dataclass(frozen=True)
class GuidedPolicy(Pickled):
    """`guided:N`, which plays the strongest action that the search finds."""

    name: str
    network: Network
    simulations: int

    plays_pools = True

    def __call__(self, batch: Decisions) -> NDArray[np.int64]:
        return search(batch, self.network, self.simulations, noise=0, skips_forced=True).action
