"""Seeded play through every interface. It runs on each release as it does on today's code."""

import random
import re
import tomllib
from importlib.resources import files

import numpy as np

import kiddfly
from fly_envs import load_components
from kiddfly.policies import Decisions
from tests.release.facts import ATTRIBUTES, columns, digest, named

CAPTAIN, QUEDAH, MADAGASCAR = "loyal_captain_v0", "quedah_merchant_v0", "madagascar_v0"
FLY_V0, FLY, SOLO = "freshwater_fly_v0", "freshwater_fly_v1", "freshwater_fly_solo_v0"


def box_text(number):
    """The stand-in components, with other cards, goals, effects and rock spaces for each number."""
    rng = random.Random(number)
    text = (files("fly_envs") / "boxes/standin.toml").read_text("utf-8")
    text = re.sub(r"(?m)^#.*\n", "", text).replace('"standin"', f'"box_{number}"')
    text = text.replace("column = 2", f"column = {1 + number % 5}")
    for key, most in {"points": 9, "strength": 3, "amount": 2, "cost": 2}.items():
        text = re.sub(rf"(?<={key} = )\d+", lambda _, n=most: str(1 + int(n * rng.random())), text)
    return text


def on_boxes(game_id, numbers, **options):
    boxes = [load_components(tomllib.loads(box_text(number))) for number in numbers]
    return [kiddfly.load_game(game_id, components=box, **options) for box in boxes]


def any_legal(mask, rng):
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


def step_aec(env, steps):
    rng, rows = random.Random(0), []
    for _ in range(steps):
        if not env.agents:
            env.reset()
        seen, reward, terminated, truncated, _ = env.last()
        rows.append(
            {
                **seen,
                "agent": env.possible_agents.index(env.agent_selection),
                "reward": reward,
                "rewards": [env.rewards.get(agent, 0) for agent in env.possible_agents],
                "ended": [terminated, truncated],
                "last_agents_observation": env.observe(env.agents[-1])["observation"],
            }
        )
        env.step(None if terminated or truncated else any_legal(seen["action_mask"], rng))
    state = env.unwrapped.game_state
    return {**columns(rows), "state": state, "last_rewards": state.rewards()}


def step_batch(batch, steps):
    """It copies each step, as a batch may write the next one over it."""
    shown = (
        named(batch.step(batch.random_actions()), ATTRIBUTES["BatchStep"]) for _ in range(steps)
    )
    return columns({name: array.copy() for name, array in step.items()} for step in shown)


def _gym_row(observation, reward, terminated, truncated, info):
    return {
        "observation": observation,
        "reward": reward,
        "ended": [terminated, truncated],
        "action_mask": info["action_mask"],
        "seat": info["seat"],
    }


def step_gym(env, steps):
    rng, rows, scores = random.Random(0), [], []
    for _ in range(steps):
        if env.unwrapped.game_state.is_terminal():
            env.reset()
        *_, terminated, truncated, info = step = env.step(any_legal(env.action_masks(), rng))
        rows.append(_gym_row(*step))
        scores += list(info["scores"]) if terminated or truncated else []
    return {**columns(rows), "final_scores": np.array(scores), "state": env.unwrapped.game_state}


def step_vector(envs, steps, mistakes=0.0):
    """`mistakes` is the share of the actions that are illegal."""
    rng, rows, finals = random.Random(0), [], []
    for _ in range(steps):
        masks = envs.action_masks()
        step = envs.step(
            [any_legal(mask, rng) if rng.random() > mistakes else -1 for mask in masks]
        )
        rows.append(_gym_row(*step))
        finals += [final for final in step[-1].get("final_obs", []) if final is not None]
    states = digest([state.to_text().partition(" ")[2] for state in envs.unwrapped.game_states])
    return {**columns(rows), "final_observation": np.array(finals), "states": states}


def midgames(game):
    """Forty positions from all stages of random games."""
    batch, positions = kiddfly.BatchEnv(game, 2, seed=5), []
    batch.reset()
    for step in range(200):
        batch.step(batch.random_actions())
        positions += batch.states if step % 10 == 0 else []
    states = game.states(len(positions))
    for index, position in enumerate(positions):
        states[index] = position
    return states


def decisions(game):
    return Decisions(midgames(game), seed=7)


def games_of(result):
    """All that an arena's games hold but their times."""
    names = "deal seating truncated returns decisions scores fingerprint"
    found = columns(named(played, names) for played in result.games)
    return {
        name: array if array.dtype.kind in "bif" else digest(array.tolist())
        for name, array in found.items()
    }
