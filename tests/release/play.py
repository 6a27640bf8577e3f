"""Seeded play through every interface, boiled down to digests."""

import dataclasses
import hashlib
import random
from collections.abc import Iterator, Mapping

import numpy as np

import kiddfly
from kiddfly.arena import arena
from kiddfly.policies import Decisions, Features, load_policy

SETUPS = {
    "loyal_captain_v0": {},
    "loyal_captain_v0 wheel": {"deck": "wheel", "max_turns": 30},
    "quedah_merchant_v0": {},
    "quedah_merchant_v0 majority": {"all_laden": "majority", "opening": 3},
    "madagascar_v0": {},
    "madagascar_v0 3p": {"players": 3},
    "freshwater_fly_v0": {},
    "freshwater_fly_v0 3p": {"players": 3, "max_rounds": 4},
    "freshwater_fly_v0 4p score": {"players": 4, "reward": "score", "max_rounds": 6},
}


def load(setup):
    return kiddfly.load_game(setup.split()[0], **SETUPS[setup])


def plain(value):
    """The value in a form that has one text. Floats keep nine decimals, as sums' orders vary."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, np.ndarray):
        return str(value.dtype), plain(value.tolist())
    if isinstance(value, float | np.floating):
        return round(float(value), 9) + 0.0
    if isinstance(value, kiddfly.GameRecord):
        return plain(value.to_data())
    if dataclasses.is_dataclass(value):
        return plain({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    if isinstance(value, Mapping):
        return sorted((key, plain(entry)) for key, entry in value.items())
    if isinstance(value, list | tuple | Iterator | kiddfly.StateBatch):
        return [plain(entry) for entry in value]
    return type(value).__name__, str(value)


def digest(value):
    return hashlib.sha256(repr(plain(value)).encode()).hexdigest()[:16]


def any_legal(mask, rng):
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


def step_aec(env, steps):
    rng = random.Random(0)
    for _ in range(steps):
        if not env.agents:
            env.reset()
        seen, *_, terminated, truncated, _ = last = env.last()
        yield env.agent_selection, last, dict(env.rewards), env.observe(env.agents[-1])
        env.step(None if terminated or truncated else any_legal(seen["action_mask"], rng))
    yield env.unwrapped.game_state, env.unwrapped.game_state.rewards()


def step_batch(batch, steps):
    for _ in range(steps):
        yield batch.step(batch.random_actions())


def step_gym(env, steps):
    rng = random.Random(0)
    for _ in range(steps):
        if env.unwrapped.game_state.is_terminal():
            yield env.reset()
        yield env.step(any_legal(env.action_masks(), rng))


def step_vector(envs, steps):
    """Now and then an action is illegal, so the environments must forfeit."""
    rng = random.Random(0)
    for _ in range(steps):
        masks = envs.action_masks()
        yield envs.step([any_legal(mask, rng) if rng.random() > 0.01 else -1 for mask in masks])


def midgames(game):
    """Decisions from all stages of random games."""
    batch, positions = kiddfly.BatchEnv(game, 2, seed=5), []
    batch.reset()
    for step in range(200):
        batch.step(batch.random_actions())
        positions += batch.states if step % 10 == 0 else []
    states = game.states(len(positions))
    for index, position in enumerate(positions):
        states[index] = position
    return states


def aec(game):
    env = kiddfly.AECEnv(game, record=True)
    env.reset(seed=1)
    yield from step_aec(env, 700)
    yield env.game_record()
    env.reset(seed=2, options={"state": midgames(game)[-1]})
    yield from step_aec(env, 30)


def batch(game):
    envs = kiddfly.BatchEnv(game, 6, seed=2)
    yield envs.reset()
    yield from step_batch(envs, 500)
    yield envs.reset(seed=3, where=[4, 1], states=midgames(game).take([39, 30]))
    yield envs.observe()
    yield from step_batch(envs, 30)


def gym(game):
    env = kiddfly.GymEnv(game)
    yield env.reset(seed=3)
    yield from step_gym(env, 300)


def vector(game):
    for mode in ("NextStep", "SameStep"):
        envs = kiddfly.GymVectorEnv(game, 4, on_illegal="forfeit", autoreset_mode=mode, record=True)
        yield envs.reset(seed=4)
        yield from step_vector(envs, 150)
        yield envs.game_record(3)


def rollouts(game):
    result = kiddfly.rollouts(game, 200, seed=5)
    return result.returns, result.decisions, result.truncated, result.ending_counts


def chance(game):
    states = midgames(game)
    states.apply(states.legal_actions_mask().argmax(axis=1))
    return states.sample_chance(6), states, states.observe(), states.returns()


def features(game):
    found = Features.of(game)
    return found.entries, found.mean.round(4), found.scale.round(4)


def bots(game):
    names = ["random", "greedy", "mcts:1", "mcts:60", "mcts:400"]
    if game.num_players == 2 and not game.max_chance_outcomes():
        names += ["alphabeta:1", "alphabeta:5"]
    decisions = Decisions(midgames(game), seed=7)
    return [load_policy(name, game)(decisions) for name in names]


def matches(game):
    result = arena(game, ["random", "greedy"], games=1, seed=8, random_opening=3)
    return [played._replace(seconds=None) for played in result.games]


WAYS = {w.__name__: w for w in (aec, batch, gym, vector, rollouts, chance, features, bots, matches)}
