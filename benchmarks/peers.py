"""What kiddfly is timed beside: other libraries, and the limits that the machine sets."""

import itertools
import random
import statistics
from typing import Any

import gymnasium
import numpy as np

import kiddfly
from benchmarks.measure import Work
from benchmarks.workloads import BATCH, SIMULATIONS, aec_loop, gym_steps, state_loop
from kiddfly.policies import Network
from tests.reference import new_reference


def connect_four_loop(sample: bool = False) -> Work:
    from pettingzoo.classic.connect_four import connect_four

    return aec_loop(connect_four.env(), sample)


def bare_writes(game: kiddfly.Game) -> Work:
    """Fill as many bytes as a batch's observations and masks take, and do nothing else."""
    written = np.zeros((BATCH, *np.add(game.observation_shape, game.num_distinct_actions())), "i1")

    def one_step() -> int:
        written.fill(1)
        return BATCH

    return one_step


def pgx_steps() -> Work:
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    jax.config.update("jax_platforms", "cpu")
    env = pgx.make("connect_four")

    @jax.jit
    def advance(state: Any, key: Any) -> Any:
        key, for_actions, for_resets = jax.random.split(key, 3)
        actions = act_randomly(for_actions, state.legal_action_mask)
        step = jax.vmap(auto_reset(env.step, env.init))
        return step(state, actions, jax.random.split(for_resets, BATCH)), key

    key = jax.random.PRNGKey(0)
    carried = jax.vmap(env.init)(jax.random.split(key, BATCH)), key

    def one_step() -> int:
        nonlocal carried
        carried = jax.block_until_ready(advance(*carried))
        return BATCH

    return one_step


def pgx_bytes() -> int:
    import jax
    import pgx

    state = pgx.make("connect_four").init(jax.random.PRNGKey(0))
    return sum(leaf.nbytes for leaf in jax.tree_util.tree_leaves(state))


def open_spiel_playouts(name: str) -> Work:
    """One simulation of a search whose evaluator plays many games keeps the loop in C++."""
    import pyspiel

    game, games, rng = pyspiel.load_game(name), 1000, random.Random(0)

    def length() -> int:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        return len(state.history())

    # The C++ loop does not count its moves, so the mean length is sampled here.
    mean_length = statistics.mean(length() for _ in range(10_000))
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(games, 0), 2, 1, 100, False, 0, False
    )

    def search() -> float:
        bot.mcts_search(game.new_initial_state())
        return games * mean_length

    return search


def open_spiel_search(name: str) -> Work:
    import pyspiel

    game, evaluator = pyspiel.load_game(name), pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, evaluator, 2, SIMULATIONS, 100, False, 0, False)
    return lambda: bot.mcts_search(game.new_initial_state()).explore_count


def reference_playouts(game: kiddfly.Game) -> Work:
    rng = random.Random(0)

    def one_game() -> int:
        reference, decisions = new_reference(game), 0
        while reference.player is not None:
            if reference.player == "chance":
                odds = reference.chance()
                reference.apply(rng.choices(list(odds), list(map(float, odds.values())))[0])
            else:
                reference.apply(rng.choice(reference.legal()))
                decisions += 1
        return decisions

    return one_game


def cartpole_steps() -> Work:
    env, actions = gymnasium.make("CartPole-v1"), itertools.cycle([0, 1, 1, 0, 1, 0, 0])
    return gym_steps(env, actions.__next__)


def cartpole_vector_steps(size: int) -> Work:
    """Gymnasium's own vectorised CartPole."""
    envs = gymnasium.make_vec("CartPole-v1", size)
    envs.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).integers(2, size=(7, size)))
    return lambda: len(envs.step(next(actions))[1])


def open_spiel_state_loop(name: str) -> Work:
    import pyspiel

    return state_loop(pyspiel.load_game(name))


def bare_products(network: Network, size: int) -> Work:
    """The network's float32 matrix products on one thread, with no biases, masks or sampling."""
    weights = [np.ascontiguousarray(weight.T, np.float32) for weight, _ in network.layers]
    inputs = [np.ones((size, len(weight)), np.float32) for weight in weights]

    def one_batch() -> int:
        for signals, weight in zip(inputs, weights, strict=True):
            signals @ weight
        return size

    return one_batch
