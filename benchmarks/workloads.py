"""Uniformly random play through each interface, ours and the peers'."""

import itertools
import random
import statistics
import tracemalloc
from typing import Any

import numpy as np

import kiddfly
from benchmarks.measure import Work
from kiddfly.policies import Decisions, load_policy
from tests.reference import new_reference

BATCH, SIMULATIONS = 4096, 1000


def aec_loop(env: Any, sample: bool = False) -> Work:
    """The same loop serves our environments and PettingZoo's. A final step(None) is not counted."""
    rng = random.Random(0)
    env.reset(seed=0)

    def one_game() -> int:
        env.reset()
        decisions = 0
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
                continue
            mask = observation["action_mask"]
            env.step(
                env.action_space(agent).sample(mask) if sample else rng.choice(np.flatnonzero(mask))
            )
            decisions += 1
        return decisions

    return one_game


def connect_four_loop(sample: bool = False) -> Work:
    from pettingzoo.classic.connect_four import connect_four

    return aec_loop(connect_four.env(), sample)


def batch_steps(game: kiddfly.Game | list[kiddfly.Game], size: int = BATCH) -> Work:
    batch = kiddfly.BatchEnv(game, size, seed=0, copy=False)
    batch.reset()
    # Games that begin together stay in step for a while, which flatters the branch predictor.
    positions = kiddfly.BatchEnv(game, BATCH, seed=1, copy=False)
    positions.reset()
    for step in range(1000):
        positions.step(positions.random_actions())
        if step < 500:
            positions.reset(where=np.arange(BATCH) % 500 == step)
    batch.reset(states=positions.states.take(np.arange(size) % BATCH))

    def one_step() -> int:
        batch.step(batch.random_actions())
        return size

    return one_step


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


def batch_bytes(game: kiddfly.Game) -> float:
    """For each game, with the buffers that it reuses."""
    kiddfly.BatchEnv(game, 1, seed=0).reset()
    tracemalloc.start()
    batch = kiddfly.BatchEnv(game, BATCH, seed=0, copy=False)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / batch.num_envs


def pgx_bytes() -> int:
    import jax
    import pgx

    state = pgx.make("connect_four").init(jax.random.PRNGKey(0))
    return sum(leaf.nbytes for leaf in jax.tree_util.tree_leaves(state))


def playouts(game: kiddfly.Game, threads: int = 1) -> Work:
    games = int(4e6 * threads / kiddfly.rollouts(game, 500).decisions.mean())
    seeds = itertools.count()
    return lambda: int(kiddfly.rollouts(game, games, next(seeds), threads).decisions.sum())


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


def search(game: kiddfly.Game) -> Work:
    bot, seeds = load_policy(f"mcts:{SIMULATIONS}", game), itertools.count()

    def one_decision() -> int:
        bot(Decisions(game.new_initial_state(), next(seeds)))
        return SIMULATIONS

    return one_decision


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
