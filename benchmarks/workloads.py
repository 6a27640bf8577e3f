"""Play through each of kiddfly's interfaces. It is uniformly random unless it says otherwise."""

import itertools
import random
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import kiddfly
from benchmarks.measure import Work
from kiddfly.policies import Decisions, Features, Network, load_policy
from kiddfly.training import Collector

BATCH, SIMULATIONS = 4096, 1000
Games = kiddfly.Game | list[kiddfly.Game]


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


def midgames(game: Games, size: int) -> kiddfly.StateBatch:
    """Games that begin together stay in step for a while, which flatters the branch predictor."""
    batch = kiddfly.BatchEnv(game, BATCH, seed=1, copy=False)
    batch.reset()
    for step in range(1000):
        batch.step(batch.random_actions())
        if step < 500:
            batch.reset(where=np.arange(BATCH) % 500 == step)
    return batch.states.take(np.arange(size) % BATCH)


def batch_steps(game: Games, size: int = BATCH, copy: bool = False, finals: bool = False) -> Work:
    """With `finals`, the final observations are read at each step."""
    batch, steps = kiddfly.BatchEnv(game, size, seed=0, copy=copy), max(BATCH // size, 1)
    batch.reset(states=midgames(game, size))

    def some_steps() -> int:
        for _ in range(steps):
            step = batch.step(batch.random_actions())
            if finals:
                _ = step.final_observation
        return size * steps

    return some_steps


def gym_steps(env: Any, choose: Callable[[], Any]) -> Work:
    """The same loop serves our environments and CartPole. Resets are timed, but not counted."""
    env.reset(seed=0)

    def some_steps() -> int:
        for _ in range(100):
            _, _, terminated, truncated, _ = env.step(choose())
            if terminated or truncated:
                env.reset()
        return 100

    return some_steps


def masked_steps(game: kiddfly.Game, **settings: Any) -> Work:
    """The learner asks for its mask, and plays a random legal action."""
    env = kiddfly.GymEnv(game, **settings)
    numbers = itertools.cycle(np.random.default_rng(0).integers(2**20, size=100_003).tolist())

    def choose() -> Any:
        (legal,) = env.action_masks().nonzero()
        return legal[next(numbers) % len(legal)]

    return gym_steps(env, choose)


def vector_steps(game: kiddfly.Game, size: int, **settings: Any) -> Work:
    """The learner asks for its masks, and plays the first legal actions."""
    envs = kiddfly.GymVectorEnv(game, size, **settings)
    envs.reset(seed=0)

    def one_step() -> int:
        envs.step(envs.action_masks().argmax(axis=1))
        return size

    for _ in range(100):
        one_step()
    return one_step


def state_loop(game: Any) -> Work:
    """The same loop serves our games without chance and OpenSpiel's."""
    rng = random.Random(0)

    def one_game() -> int:
        state, decisions = game.new_initial_state(), 0
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
            decisions += 1
        return decisions

    return one_game


def expansions(game: kiddfly.Game, size: int) -> Work:
    """What a search written on a StateBatch does for each new node."""
    roots, tree, rows = midgames(game, size), game.states(size), np.arange(size)
    actions, seeds = roots.legal_actions_mask().argmax(axis=1), itertools.count()

    def one_layer() -> int:
        tree.copy(rows, rows, origin=roots)
        tree.apply(actions)
        tree.sample_chance(next(seeds))
        tree.observe(), tree.legal_actions_mask()
        return size

    return one_layer


def collecting(game: kiddfly.Game, size: int, **settings: Any) -> Work:
    """The actor costs next to nothing."""
    batch, zeros = kiddfly.BatchEnv(game, size, seed=0, copy=False), np.zeros(size, np.float32)
    batch.reset(states=midgames(game, size))
    collector = Collector(batch, **settings)

    def one_rollout() -> int:
        collector.collect(lambda *_: (batch.random_actions(), zeros, zeros), 32)
        return 32 * size

    return one_rollout


def untrained(game: kiddfly.Game, hidden: list[int]) -> Network:
    """An MLP with He's initialisation, in which half of the units are active."""
    features, rng = Features.of(game), np.random.default_rng(0)
    sizes = itertools.pairwise([len(features), *hidden, game.num_distinct_actions()])
    layers = [(rng.normal(0, (2 / a) ** 0.5, (b, a)), np.zeros(b)) for a, b in sizes]
    return Network(game, layers, features)


def choices(policy: Any, game: kiddfly.Game, size: int) -> Work:
    """Each call gets new `Decisions`, and so also pays for any observations and masks."""
    positions = midgames(game, BATCH)
    parts = itertools.cycle([positions.take(np.arange(size) + at * size) for at in range(16)])
    seeds = np.arange(size, dtype=np.uint64)
    return lambda: len(policy(Decisions(next(parts), seeds)))


def batch_bytes(game: kiddfly.Game) -> float:
    """For each game, with the buffers that it reuses."""
    positions = midgames(game, BATCH)
    tracemalloc.start()
    batch = kiddfly.BatchEnv(game, BATCH, seed=0, copy=False)
    batch.reset(states=positions)
    batch.step(batch.random_actions())
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / batch.num_envs


def playouts(game: kiddfly.Game, threads: int = 1) -> Work:
    games = int(4e6 * threads / kiddfly.rollouts(game, 500).decisions.mean())
    seeds = itertools.count()
    return lambda: int(kiddfly.rollouts(game, games, next(seeds), threads).decisions.sum())


def search(game: kiddfly.Game) -> Work:
    bot, seeds = load_policy(f"mcts:{SIMULATIONS}", game), itertools.count()

    def one_decision() -> int:
        bot(Decisions(game.new_initial_state(), next(seeds)))
        return SIMULATIONS

    return one_decision
